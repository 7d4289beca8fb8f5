/* Failover: one more Pod for each member that stays down, within the cap, and the way back. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_failover(ComponentPlan *w);

bool may_fail_over(const ComponentPlan *w);
