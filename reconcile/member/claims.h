/* Giving up a member's volumes. */
#pragma once

#include "reconcile/safety/disruption.h"

void delete_claims(ComponentPlan *w, const Member *member, const char *why);
void empty_member_volumes(const Permit *permit, const char *why);
bool mark_claims(ComponentPlan *w, const Member *member);
