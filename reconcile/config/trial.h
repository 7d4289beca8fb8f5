/*
 * One TiKV or TiDB takes an edit's online keys before the file has them. If it refuses them or dies of them, it and
 * every other member can still start.
 */
#pragma once

#include "reconcile/config/edit.h"

/* Whether the file may have the edit now. Until then, it takes the trial a step further. */
bool passes_trial(ComponentPlan *w, const ConfigEdit *edit);

/* Ends a trial that the spec no longer asks for, and gives its member back what it had. */
void plan_abandoned_trial(ComponentPlan *w);
