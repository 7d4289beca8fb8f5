/* Most of what an API server sends is maps within maps, in ASCII, with no space and no escape. */
#pragma once

enum { PLAIN_MAP_DEPTH_LIMIT = 64 };

/* Where a number, true, false or null ends. NULL if none starts there. */
typedef const char *ScalarCheck(void *context, const char *at);

/*
 * Checks such a map many bytes at a time, and returns where it ends. NULL says only that it is not one: it may
 * have a list in it, or end too near `end`.
 */
const char *plain_map_end(const char *at, const char *end, ScalarCheck *check_scalar, void *context);

/* The same, as on a processor without AVX2. */
const char *plain_map_end_portably(const char *at, const char *end, ScalarCheck *check_scalar, void *context);
