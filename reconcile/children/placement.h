/* What PD needs to place data: each store's labels, and placement rules for TiFlash. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_store_labels(ComponentPlan *w);
void plan_placement_rules(ComponentPlan *tiflash);
