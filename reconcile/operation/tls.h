/*
 * Turning TLS on or off in a cluster that runs. No server speaks both, so all stop, get the other templates and start
 * again. Meanwhile each PD has a peer address of either scheme: no member leaves, and the way back stays open.
 */
#pragma once

#include "reconcile/steps/component_plan.h"

/* Both take every component's plan. The first goes before they are planned, and the second after. */
void plan_tls_outage(ComponentPlan *all);
void plan_tls_switch(ComponentPlan *all);

bool tls_can_be_switched(const Snapshot *s); /* no other TidbCluster shares the database */
