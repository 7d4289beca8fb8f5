/*
 * The first store's Bootstrap call, which must meet a steady PD. One that times out is committed later, and PD is then
 * bootstrapped without its first region. So the first stores wait for PD to have its members, and PD then waits for
 * them.
 */
#pragma once

#include "reconcile/steps/component_plan.h"

const char *bootstrap_obstacle(const ComponentPlan *w);  /* to starting the first stores */
const char *pd_change_obstacle(const ComponentPlan *pd); /* to a join, a restart or a removal of a PD that serves */
void report_missing_region(ComponentPlan *tikv);
