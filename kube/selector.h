/* Label selectors as kubectl writes them: `a=b`, `a==b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a`, `!a`, `a>1`, `a<1`.
 */
#pragma once

#include "kube/objects.h"

enum { SELECTOR_SIZE_LIMIT = 4096 };

/* Commas join requirements. A blank text gives a selector that is not `present`. */
bool selector_parse(const char *text, Selector *out, Error *err);
