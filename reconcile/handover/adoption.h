/* A component's first entry in the ledger. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool plan_adoption(ComponentPlan *w); /* false while the component cannot exist yet */
void plan_inheritance(ComponentPlan *tikv);
