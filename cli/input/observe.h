/* The reconciler's view of a cluster, from outside it and without a write. */
#pragma once

#include "cli/terminal/invocation.h"
#include "reconcile/observe/snapshot.h"

typedef struct Observation {
    Inventory inventory;
    Database database;
    const char *stored_because; /* why PD's figures come from the TidbCluster's status; NULL when they are live */
} Observation;

/* Reads the cluster's objects, and asks its servers through the API server's proxy. */
bool observe(Invocation *call, const TidbCluster *cluster, Observation *out, Error *err);

/* `cluster` is the one observed, or an edit of it. One look has no history, so PD's word is taken at once. */
const Snapshot *observed_snapshot(const Observation *observation, const TidbCluster *cluster);

/* The sentence that says so, or NULL. */
const char *stored_figures_note(const Observation *observation);
