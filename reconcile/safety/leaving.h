/* Whether a member may leave the database, and lose its volumes. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle may_leave(const ComponentPlan *w, const Member *member);
Obstacle volumes_hold_nothing(const ComponentPlan *w, const Member *member);
