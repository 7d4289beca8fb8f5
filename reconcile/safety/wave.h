/* Whether stores may restart together with the one that holds the lock. */
#pragma once

#include "reconcile/safety/obstacle.h"

/* A clause: why its holder must restart alone, whatever the regions show. NULL if it need not. */
const char *why_alone(const ComponentPlan *tikv);

bool placement_is_known(const Snapshot *s); /* every region has been read, and not long ago */
bool is_in_holders_zone(const ComponentPlan *tikv, const Member *member);

/* For one that is in the wave, or is to be added to it. */
Obstacle wave_is_safe(const ComponentPlan *tikv, const Member *member);
