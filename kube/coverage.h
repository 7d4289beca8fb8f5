/*
 * When a cache that one watch for each namespace feeds counts as filled.
 *
 * A deleted namespace takes our rights there with it, and must not hold up the others. So a namespace is passed over,
 * as if it were not watched, while it is shut: no list of any kind has been answered there. Once one is, every cache
 * waits for that namespace again, or a TidbCluster could be seen without its Pods.
 */
#pragma once

#include "kube/cache.h"
#include "kube/client/client.h"

/* One watch's part in its cache. Any thread may use one. */
typedef struct Share Share;

/* Make all of a cache's shares before using one. `namespace` is copied, and is NULL for a cache's only share. */
Share *share_new(const Client *client, Cache *cache, const char *namespace);
void share_free(Share *share);

void share_forbidden(Share *share); /* its list got a 403 */
void share_answered(Share *share);  /* a page has come; call it before anything of that page is put in the cache */
void share_listed(Share *share);    /* its list is complete */

bool share_is_shut(const Share *share);
