/* Taking a component down once its section is gone from the spec. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_removal_of_component(ComponentPlan *w);
