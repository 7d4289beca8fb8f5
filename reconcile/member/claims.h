/* Giving up a member's volumes. */
#pragma once

#include "reconcile/steps/component_plan.h"

void delete_claims(ComponentPlan *w, const Member *member, const char *why);
void empty_member_volumes(ComponentPlan *w, const Member *member, const char *why);
bool mark_claims(ComponentPlan *w, const Member *member);
