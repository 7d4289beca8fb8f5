/* Online keys whose live value is not the file's. They are shown, and never sent. */
#pragma once

#include "reconcile/steps/component_plan.h"

void report_drift(ComponentPlan *w);
