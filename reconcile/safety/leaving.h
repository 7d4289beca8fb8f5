/* Whether a member may leave the database, and lose its volumes. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle may_leave(const ComponentPlan *w, const Member *member);
Obstacle volumes_hold_nothing(const ComponentPlan *w, const Member *member);

Obstacle last_replacement_is_back(const ComponentPlan *w, const Member *member);
Obstacle new_volumes_can_be_made(const ComponentPlan *w, const Member *member);

Obstacle copies_have_a_place(const ComponentPlan *w, const Member *member);
Obstacle pd_stays_silent(const ComponentPlan *w, const Member *member);
Obstacle its_zone_has_a_store(const ComponentPlan *w, const Member *member);
