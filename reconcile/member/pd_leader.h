/* Moving PD's leadership. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool move_pd_leadership_from(ComponentPlan *pd, const Member *member, const char *why); /* true if it does not lead */
void plan_pd_leadership(ComponentPlan *pd);
