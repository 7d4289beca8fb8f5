/* One turn for each component of a database, whichever TidbClusters it spans. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle has_the_turn(const ComponentPlan *w, const Member *member);

bool another_may_have_the_turn(const ComponentPlan *w); /* it has, or that could not be read */

/* Stores leave side by side, and a PD that is down has no vote to lose. */
Obstacle has_the_turn_to_leave(const ComponentPlan *w, const Member *member);

/* Takes, renews or frees it. After every request for a disruption. */
void plan_turn(ComponentPlan *w);
