/* Online keys that the file has, on their way to the servers that started before it did. */
#pragma once

#include "reconcile/config/edit.h"

void record_online_keys(ComponentPlan *w, const ConfigEdit *edit);
void plan_online_keys(ComponentPlan *w);

bool sends_config(const ComponentLedger *ledger);
