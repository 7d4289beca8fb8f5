/* The restart lock is held until each member that was stopped under it is back. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool follow_restart_lock(ComponentPlan *w); /* true while one is still awaited */

Millis leaders_back_timeout(const ComponentPlan *w);
