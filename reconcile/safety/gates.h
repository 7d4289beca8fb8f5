/* The safety gates. They have no switch: levels and overrides affect admission only. */
#pragma once

#include "reconcile/steps/component_plan.h"

const char *pod_deletion_obstacle(const ComponentPlan *w, const Member *member);
bool started_version_noted(const ComponentPlan *w, const Member *member);
bool store_caught_up(const ComponentPlan *w, const Member *member);
const char *restart_obstacle(const ComponentPlan *w, const Member *member, bool *certain);
const char *removal_obstacle(const ComponentPlan *w, const Member *member, bool *final);
bool may_wipe(const ComponentPlan *w, const Member *member);
