/* What every controller runs on: the Lease, the caches, the queues and their workers, the write fence and Events. */
#pragma once

#include "controller/pass.h"
#include "kube/client/client.h"

typedef struct RuntimeOptions {
    Client *client;
    Events *events;
    const char *namespace, *identity; /* of the Lease, and this process's name in it */
    Millis lease_duration, lease_renew_deadline, lease_retry_period;
    int workers;
    Settings settings;
    const Ownership *ownership; /* must outlive the Runtime */
} RuntimeOptions;

typedef struct Runtime Runtime;

Runtime *runtime_start(const RuntimeOptions *options, const Controller *const *controllers, size_t count);

/* So that a webhook in the same process needs no second cache. NULL if no controller watches it. */
Cache *runtime_cache(const Runtime *runtime, WatchedId id);

bool runtime_ready(const Runtime *runtime);

/* Ends the passes under way, gives the Lease up and frees all. Stop the client's HttpPool first. Takes NULL. */
void runtime_stop(Runtime *runtime);
