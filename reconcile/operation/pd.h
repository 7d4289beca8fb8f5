/* PD's membership: who may found, and who may join. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_pd_starts(ComponentPlan *pd);
