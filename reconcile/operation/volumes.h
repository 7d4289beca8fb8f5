/* Editing claims in place: their size and their attributes class. Volumes from additionalVolumes are not among a
 * member's claims. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_volumes(ComponentPlan *w);
