/*
 * Node drains. A Pod whose eviction was asked for takes the same restart lock as a rolling restart, and hands over its
 * leaders in the same way. It is then marked rather than deleted, and the eviction hook lets the next try through.
 */
#pragma once

#include "reconcile/safety/disruption.h"

void grant_drain(const Permit *permit);
bool plan_granted_drain(ComponentPlan *w); /* true while a Pod is marked for eviction: no other may be stopped */
