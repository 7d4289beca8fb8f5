/* Suspending takes the Pods away, last component first, and keeps all else. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool plan_suspension(ComponentPlan *w); /* true while it is suspended */
