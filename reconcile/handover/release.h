/*
 * Handing a cluster back. First the other planners bring it to rest. Then Ledger.releasing stops them, and the sets
 * return to RollingUpdate. The ledger goes last but one, and the annotation that ends our ownership last.
 */
#pragma once

#include "reconcile/steps/component_plan.h"

/* True when the plan is to hold nothing else. */
bool plan_release_of_unadopted(const Snapshot *s, Plan *plan);
void plan_release_request(ComponentPlan *all); /* after every component has been planned */

/* True when the plan is to hold nothing else. */
bool plan_handover(ComponentPlan *all);
