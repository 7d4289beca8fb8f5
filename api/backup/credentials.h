/* Credentials that people write into a URL or into br's options. */
#pragma once

#include "base/text.h"

const char *url_without_login(const char *url); /* with "hidden" for its user and password. NULL stays NULL */

/* `before` is the argument ahead of it, or NULL: a flag's value may stand apart. */
bool argument_holds_credential(const char *argument, const char *before);
