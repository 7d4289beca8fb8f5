/* For check --assume-running: a manifest in Git has no status, so nothing in it shows that its cluster holds data. */
#pragma once

#include "base/json/json.h"

/* A TidbCluster with the status that it has once it runs as its spec says. One that has a status keeps it. */
Json cluster_assumed_running(Json manifest);
