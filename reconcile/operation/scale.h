/* Scaling. A member leaves the database first, then its claims are marked as dead, and only then does its Pod go. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_scale(ComponentPlan *w);
