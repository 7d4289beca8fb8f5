/* Reading a cluster's Kubernetes objects. */
#pragma once

#include "controller/pass.h"
#include "kube/api.h"
#include "reconcile/observe/snapshot.h"

/* Its `cluster` is NULL when there is no such TidbCluster. */
Inventory inventory_from_caches(const PassContext *context, const char *namespace, const char *name);

/*
 * Caches lag our own writes and each other. This reads again, from the API server, all that an irreversible
 * step rests on. `instance` is the label that the cluster's objects carry.
 */
ApiReply inventory_refresh(Outside *outside, Inventory *inventory, const char *instance);

/* Whether both hold the same versions of all that inventory_refresh() reads. */
bool inventory_same(const Inventory *a, const Inventory *b);

/* What the StatefulSet controller last said about a Pod that it could not create, or NULL. */
const char *creation_failure_of(Outside *outside, const StatefulSet *set);

/* The first object that its template needs and that is not found. What we may not read counts as there. */
MissingReference missing_reference_of(Outside *outside, const Inventory *inventory, const StatefulSet *set);
