/* What a change of a component's file amounts to, and the note of it that the other files here work from. */
#pragma once

#include "api/config/changes.h"
#include "api/config/faults.h"
#include "reconcile/steps/component_plan.h"

typedef struct ConfigEdit {
    bool known; /* false where there was no file to compare with */
    Config before, after;
    KeyChanges changes;
    const ConfigFault *fault; /* the first that the edit brings, and that the server is certain to exit on */
} ConfigEdit;

ConfigEdit config_edit(const ComponentPlan *w, const Rendering *before, const Rendering *after);

/* To be called once the ledger has a new file. `restarts` is whether it has a new template too. */
void record_config_edit(ComponentPlan *w, const Rendering *before, bool restarts);
