/* When a component gets a new Pod template or config. Any lost Pod returns on it, so this is the dangerous step. */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_template(ComponentPlan *w);
