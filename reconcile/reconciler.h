/* The running reconciler: its watches, its Lease and its workers. */
#pragma once

#include "api/ownership.h"
#include "controller/settings.h"
#include "kube/cache.h"
#include "kube/client/client.h"
#include "kube/events.h"

/* The controller of backups, which works under the same Lease and reads the same caches. */
typedef struct Follower {
    void (*leads)(void *owner, bool leading);
    CacheListener *changed;
    void *owner;
} Follower;

typedef struct ReconcilerOptions {
    Client *client;
    Events *events;
    const char *namespace, *identity; /* of the Lease, and this process's name in it */
    Millis lease_duration, lease_renew_deadline, lease_retry_period;
    int workers;
    Settings settings;
    const Ownership *ownership; /* must outlive the Reconciler */
    Follower follower;
} ReconcilerOptions;

typedef struct Reconciler Reconciler;

Reconciler *reconciler_start(const ReconcilerOptions *options);

/* Its cache of a kind, so that a webhook in the same process needs no second one. NULL if it keeps none. */
Cache *reconciler_cache(Reconciler *reconciler, const Kind *kind);

bool reconciler_ready(Reconciler *reconciler);     /* its caches are filled */
bool reconciler_may_write(Reconciler *reconciler); /* it holds the Lease at this instant */

/* Ends the passes under way, gives the Lease up and frees all. Stop the client's HttpPool first. Takes NULL. */
void reconciler_stop(Reconciler *reconciler);
