/* What the owner's maintenance window and canary period let begin now. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle window_is_open_now(const ComponentPlan *w, const Member *member);

/* The same, but a drain and a repair go on. */
Obstacle window_allows(const ComponentPlan *w, const Member *member);
bool needs_repair(const ComponentPlan *w, const Member *member);

/* An upgrade of TiDB that the window is likely to cut does not begin, since user DDL would stay paused. */
Obstacle upgrade_fits_window(const ComponentPlan *w, const Member *member, const char *image);
Obstacle ddl_pause_fits_window(const ComponentPlan *w, const Member *member); /* with the image of its template */

/* The first Pod to go pauses DDL. A missed probe must not skip that, nor a hung Pod hold the upgrade for ever. */
Obstacle ddl_can_be_paused(const ComponentPlan *w, const Member *member);

bool canary_has_begun(const ComponentPlan *w); /* its first Pod has been stopped */
bool canary_holds(const ComponentPlan *w);     /* and has not passed */
Obstacle canary_has_passed(const ComponentPlan *w, const Member *member);
