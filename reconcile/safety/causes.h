/* Why a member does not serve, in words for status. */
#pragma once

#include "reconcile/steps/component_plan.h"

const char *rollout_progress(const ComponentPlan *w); /* "12 of 33 stores done" */
const char *pd_trouble(const Snapshot *s);
const char *trouble_of(const ComponentPlan *w, const Member *member); /* "db-tikv-2 is Down" */
void report_members_down(ComponentPlan *w);
