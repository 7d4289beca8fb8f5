/* The order in which components start and change, and the releases that they may be given. */
#pragma once

#include "reconcile/safety/obstacle.h"

const char *start_obstacle(const ComponentPlan *w);
const ComponentPlan *earlier_rollout(const ComponentPlan *w);
const char *version_obstacle(const ComponentPlan *w, Version version, bool *final);
const Member *first_failed_pod(const ComponentPlan *w, const Member *next);

Obstacle may_suspend(const ComponentPlan *w, const Member *member);
