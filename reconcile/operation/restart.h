/* Rolling restarts. Broken Pods go first and are asked nothing; the others go under a restart lock. */
#pragma once

#include "reconcile/steps/component_plan.h"

void replace_broken_pods(ComponentPlan *w);
void plan_restarts(ComponentPlan *w);
