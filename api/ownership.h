/* Which clusters are tidegate's to reconcile. */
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
    atomic_bool upstream_seems_gone;   /* by the times in its Leases, which another machine's clock wrote */
} Ownership;

typedef enum Holding { HELD, NOT_SELECTED, RELEASED, LEFT_TO_UPSTREAM, UPSTREAM_NOT_RULED_OUT } Holding;

/* `cluster` is a TidbCluster's. A NULL `ownership` counts as zero. */
Holding ownership_of(const Ownership *ownership, const Meta *cluster);

/*
 * Whether the cluster is held, or will be once a stale Lease has been waited out. The reconciler can wait to be sure,
 * but the webhook must answer now, and each new replica starts that wait again.
 */
bool ownership_expected(const Ownership *ownership, const Meta *cluster);

/* The Advanced StatefulSet that owns a Pod, or NULL. */
const char *advanced_set_of(const Meta *pod);

#define UPSTREAM_SCHEDULER "tidb-scheduler"
#define UPSTREAM_SCHEDULER_GOES \
    "tidb-scheduler is part of TiDB Operator's chart. Once that is uninstalled, new and restarted Pods stay Pending"
