/* Keeps the StatefulSet, ConfigMap, Services and disruption budget as the ledger and the spec have them. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_set(ComponentPlan *w);
void plan_services(ComponentPlan *w);
void plan_budget(ComponentPlan *w);
