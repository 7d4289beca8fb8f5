/* Whether the whole database may be stopped, to change its TLS. Each check takes PD's plan and no member. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle certificates_are_sound(const ComponentPlan *pd, const Member *member);
Obstacle configs_are_ours(const ComponentPlan *pd, const Member *member);

/* After every component has been planned. */
Obstacle cluster_is_at_rest(const ComponentPlan *pd, const Member *member);
const char *first_trouble(const ComponentPlan *pd); /* of a member that is wanted and does not serve, or NULL */
