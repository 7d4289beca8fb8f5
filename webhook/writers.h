/* The writers whose requests are never refused or changed: tidegate itself, stock, and Kubernetes' controllers. */
#pragma once

#include <regex.h>

#include "base/error.h"

typedef struct Writers {
    const char *own_account; /* borrowed; may be NULL */
    regex_t stock_account;
} Writers;

/* NULL for `stock_pattern` takes the default. */
bool writers_open(Writers *writers, const char *own_account, const char *stock_pattern, Error *err);
void writers_close(Writers *writers);

bool writers_include(const Writers *writers, const char *user);
