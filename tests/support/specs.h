/* TidbClusters for tests of rendering. */
#pragma once

#include "api/cluster.h"
#include "tests/support/test.h"

/* A spec with all six components and nothing optional, after a merge patch written as for json_literal(), or NULL. */
cJSON *plain_spec(const char *changes);

/* The cluster "db" in the namespace "shop". */
const TidbCluster *cluster_with(const cJSON *spec);
