/* Which clusters are tidegate's to reconcile. The reconciler and the webhook ask the same function. */
#pragma once

#include <stdatomic.h>

#include "kube/objects.h"

/* On a TidbCluster. `tidegate release` sets the first value, and the reconciler's last write sets the second. */
#define ANNOTATION_RELEASE "tidegate.io/release"
#define RELEASE_REQUESTED "requested"
#define RELEASE_DONE "done"

/* Whether TiDB Operator runs anywhere in the Kubernetes cluster. */
typedef enum UpstreamPresence { UPSTREAM_ABSENT, UPSTREAM_UNKNOWN, UPSTREAM_LIVE } UpstreamPresence;

/* Zero takes every cluster. Any thread may read it. */
typedef struct Ownership {
    Selector selector;
    _Atomic UpstreamPresence upstream; /* with a selector, it matters only for a cluster that both operators write */
} Ownership;

typedef enum Holding { HELD, NOT_SELECTED, RELEASED, LEFT_TO_UPSTREAM, UPSTREAM_NOT_RULED_OUT } Holding;

/* `cluster` is a TidbCluster's. A NULL `ownership` counts as zero. */
Holding ownership_of(const Ownership *ownership, const Meta *cluster);

/* The Advanced StatefulSet that owns a Pod, or NULL. */
const char *advanced_set_of(const Meta *pod);

#define UPSTREAM_SCHEDULER "tidb-scheduler"
#define UPSTREAM_SCHEDULER_GOES \
    "tidb-scheduler is part of TiDB Operator's chart. Once that is uninstalled, new and restarted Pods stay Pending"
