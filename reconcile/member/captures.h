/* A TiCDC capture gives up ownership and hands its tables over before it stops. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool drain_capture(ComponentPlan *ticdc, const Member *member); /* true once it may stop */
void plan_drain_record(ComponentPlan *ticdc);
