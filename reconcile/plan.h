/* The planner: a pure function of one snapshot. It runs the operations in order, and a wait in one component holds up
 * no other. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* plan_cluster(), leaving each component's plan behind. They stay untouched if the cluster is not planned. */
Plan *plan_with(const Snapshot *s, ComponentPlan *work);
Plan *plan_cluster(const Snapshot *s);
