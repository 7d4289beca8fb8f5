/* The metrics of each cluster. They repeat its status, so every replica has the same, whichever one leads. */
#pragma once

#include "api/cluster.h"

/* As a CacheListener hears of it: `before` or `after` is NULL for a cluster that is new or gone. */
void gauges_follow(const TidbCluster *before, const TidbCluster *after);
