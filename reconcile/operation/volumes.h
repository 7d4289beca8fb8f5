/* Growing claims without a restart. Volumes from additionalVolumes are not among a member's claims. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_volumes(ComponentPlan *w);
