/* Writing the ledger. */
#pragma once

#include "reconcile/steps/plan.h"

/* Its new text, or NULL if it is to stay. */
const char *ledger_change(const Snapshot *snapshot, const Ledger *next);

/* Holds only if the ledger is still the one in the snapshot. */
StepOutcome store_ledger(Outside *outside, const Snapshot *snapshot, const char *text);
