/*
 * Status is most of a cluster, and an edit leaves it alone. Where the cache has it decoded, a review need neither check
 * nor decode it again. These are guesses: each is used only where the review has the very same bytes.
 */
#pragma once

#include "api/cluster.h"
#include "kube/cache.h"

/* For review_decode(), from a body that is not yet checked. Absent if there is no guess. `clusters` may be NULL. */
Json cached_status_text(Cache *clusters, const char *body, size_t size);

/* For kind_decode_versions(). NULL if there is no guess. */
const TidbCluster *cached_status_twin(Cache *clusters, const char *namespace, const char *name);
