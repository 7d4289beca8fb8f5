/* What keeps valid objects from being made. Admission can be absent, so the reconciler asks too. */
#pragma once

#include "api/cluster.h"

/* Why no valid objects can be made from a component's spec, or NULL. */
const char *spec_problem(const TidbCluster *cluster, ComponentId id);
