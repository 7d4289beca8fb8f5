/* tidegate.io/canary-period: the first Pod on a new template is watched for that long, and judged. */
#pragma once

#include "reconcile/steps/component_plan.h"

/* As a member is about to stop. It becomes the canary if the rollout has none yet. */
void choose_canary(ComponentPlan *w, const Member *member, int64_t leaders_before);

void plan_canary(ComponentPlan *w);
