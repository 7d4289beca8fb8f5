/* Whether a Pod that is deleted would come back, on its data and on a template that it should have. */
#pragma once

#include "reconcile/safety/obstacle.h"

Obstacle returns_on_its_data(const ComponentPlan *w, const Member *member);
Obstacle template_is_not_held(const ComponentPlan *w, const Member *member);
Obstacle template_has_worked(const ComponentPlan *w, const Member *member);
Obstacle template_has_started(const ComponentPlan *w, const Member *member);
Obstacle release_is_noted(const ComponentPlan *w, const Member *member);

Obstacle references_exist(const ComponentPlan *w, const Member *member);

Obstacle canary_allows(const ComponentPlan *w, const Member *member);
