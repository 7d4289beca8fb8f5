/* What places data and requests: the labels of each server's node, and placement rules for TiFlash. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_store_labels(ComponentPlan *w);
void plan_server_labels(ComponentPlan *w); /* of TiDB and TiProxy */
void plan_placement_rules(ComponentPlan *tiflash);
