/* Deleting Pods. `./dev lint` checks that nothing else in the reconciler does. */
#pragma once

#include "reconcile/safety/disruption.h"

Step *stop_pod(const Permit *permit, const char *reason, const char *message);

/* With a permit for the whole component: the Pods that the deletion of its StatefulSet does not take. */
void stop_orphans(const Permit *permit, const char *reason, const char *why);
