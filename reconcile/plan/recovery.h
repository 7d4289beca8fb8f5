/* A cluster's side of a Restore. Under spec.recoveryMode PD runs as ever, and all else waits for its turn. */
#pragma once

#include "api/backup/recovery.h"
#include "reconcile/plan/planner.h"

#define CONDITION_RESTORED "Restored"

/* It outlasts spec.recoveryMode, if that is cleared by hand while the data is not usable. */
bool in_recovery(const Snapshot *s);

/* Takes the place of the other planners for every component but PD. */
void plan_component_in_recovery(ComponentPlan *w);

/* The ledger's record, the mirror annotation, and the end. */
void plan_recovery(ComponentPlan *tikv);

/* For Restores of every mode. Its status is NULL when none concerns the cluster. */
Condition restored_condition(const Snapshot *s);
