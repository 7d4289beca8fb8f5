/* A rollout in a snapshot that is made by hand, on the second day of 1970: a Friday. */
#pragma once

#include "reconcile/steps/component_plan.h"
#include "tests/support/test.h"

/* A component whose Pods are all outdated, have run for an hour, and serve. `spec` is more of spec.tikv. */
ComponentPlan *rollout(ComponentId id, int replicas, const char *annotations, const char *spec);

/* The messages of the steps, when planning this long after the start. */
const char *steps_after(ComponentPlan *w, Millis time);

/* Makes the last Pod one that we restarted, and that has just come back. */
Member *come_back(ComponentPlan *w);
