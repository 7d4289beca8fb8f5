/* The settings that a cluster keeps for life, whatever its spec says later. */
#pragma once

#include "reconcile/steps/component_plan.h"

void keep_immutable_settings(const Snapshot *s, Plan *plan);
