/* Deleting a member's Pod. */
#pragma once

#include "reconcile/steps/component_plan.h"

Step *stop_pod(ComponentPlan *w, const Member *member, const char *reason, const char *message);
