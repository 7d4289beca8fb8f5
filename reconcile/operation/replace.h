/* Giving a member empty volumes: it leaves the database, loses its claims, and joins again. */
#pragma once

#include "reconcile/steps/component_plan.h"

bool begin_replacement(ComponentPlan *w, const Member *member); /* false while another has the turn */
void plan_replacement(ComponentPlan *w);
