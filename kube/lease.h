/* Leader election on a Lease, in a thread of its own. */
#pragma once

#include "kube/outside.h"

typedef struct LeaseOptions {
    const char *namespace, *name, *identity;       /* copied */
    Millis duration, renew_deadline, retry_period; /* each shorter than the last; otherwise as 15 to 10 to 2 */
    void (*changed)(void *context, bool leading);  /* on the Lease's thread; may be NULL */
    void *context;
} LeaseOptions;

typedef struct Lease Lease;

Lease *lease_start(Outside *outside, const LeaseOptions *options);

/* Judged by the clock at this instant, so a process that was frozen wakes to false. Ask before each write. */
bool lease_held(Lease *lease);

/* Gives the Lease up if it is held, ends the thread and frees it. Takes NULL. */
void lease_stop(Lease *lease);
