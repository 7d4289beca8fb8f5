/* Giving up a member's volumes. */
#pragma once

#include "reconcile/safety/disruption.h"

void delete_claims(ComponentPlan *w, const Member *member, const char *why);
void empty_member_volumes(const Permit *permit, const char *why);
void delete_outdated_claims(const Permit *permit); /* of a member that holds no data. Its others stay */
bool mark_claims(ComponentPlan *w, const Member *member);
