/*
 * The restarts after pd-recover. A store registers with PD only as it starts, and a client that was told that a store
 * does not exist never asks again. The Pods of a round are on record before any goes, so each is restarted once.
 */
#pragma once

#include "reconcile/steps/component_plan.h"

void plan_rejoin(ComponentPlan *all);
