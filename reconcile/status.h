/* Status, in TiDB Operator's schema: a report that nothing depends on. Pure. */
#pragma once

#include "api/conditions.h"
#include "reconcile/steps/plan.h"

/* The conditions, with no times. One that does not apply has a NULL status. */
Conditions judge_conditions(const Snapshot *snapshot, const Plan *plan);

Condition restored_condition(const Snapshot *s);

/* The merge patch that brings status up to date, or NULL. Leader counts alone are no reason to write, but for an
 * evicted store's zero. */
cJSON *status_patch(const Snapshot *snapshot, const Plan *plan, Conditions conditions);
