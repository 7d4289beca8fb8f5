/* Taking a store or a PD member out of the database. */
#pragma once

#include "reconcile/safety/disruption.h"

bool is_being_replaced(const ComponentPlan *w, const Member *member);
void remove_identity(ComponentPlan *w, const Member *member, Disruption purpose, const char *why);

/* Before anything is removed in this pass. */
void follow_departure(ComponentPlan *pd);
