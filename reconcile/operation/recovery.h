/* Starting on restored volumes: TiKV once they are ready, TiFlash once the data is whole, TiKV again, the rest. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* Takes the place of the other planners for every component but PD. */
void plan_component_in_recovery(ComponentPlan *w);

/* The ledger's record, the mirror annotation, and the end. */
void plan_recovery(ComponentPlan *tikv);
