/* Whether the database can spare one member for a while. */
#pragma once

#include "reconcile/safety/obstacle.h"

bool store_caught_up(const ComponentPlan *w, const Member *member);

/* One member at a time, and never a healthy one while another is down. */
Obstacle others_serve(const ComponentPlan *w, const Member *member);
Obstacle all_others_serve(const ComponentPlan *w, const Member *member); /* even those that never joined */
Obstacle quorum_is_kept_as_asked(const ComponentPlan *w, const Member *member);
