/* PD's keys that move data: they are judged against the live stores, and the move is followed to its end. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* Those of `keys` that may be sent now. It reports why the others may not. */
OnlineKeys keys_that_stores_allow(ComponentPlan *w, OnlineKeys keys);

void begin_copy_change(ComponentPlan *w, const OnlineKey *arrived);
void plan_copy_change(ComponentPlan *w);
