/* Facts written on Pods, claims and volumes. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_labels(ComponentPlan *w);
