/* How far apart two names are, for "did you mean". */
#pragma once

#include "base/macros.h"

/* Letters added, dropped, changed or swapped. Case does not count. SIZE_MAX if a name has 100 bytes or more. */
size_t spelling_distance(const char *a, const char *b);
