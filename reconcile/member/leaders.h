/* Evicting TiKV's leaders. An eviction never expires in PD, so each is checked on every pass and ended on every exit.
 */
#pragma once

#include "reconcile/steps/component_plan.h"

typedef enum Eviction { LEADERS_LEAVING, LEADERS_GONE, LEADERS_OVERDUE } Eviction;

/* Both are for a store under the restart lock. */
Eviction follow_eviction(ComponentPlan *tikv, const Member *member);
bool drain_store(ComponentPlan *tikv, const Member *member); /* true once it may stop */
void plan_evictions(ComponentPlan *tikv);
