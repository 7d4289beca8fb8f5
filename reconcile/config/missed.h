/* Keys that need a restart, in a file that was changed in place: which Pods still run without them. */
#pragma once

#include "reconcile/config/edit.h"

void record_missed_keys(ComponentPlan *w, const ConfigEdit *edit);
void plan_missed_edits(ComponentPlan *w);

Texts keys_missed_by(const ComponentPlan *w, const Member *member);
