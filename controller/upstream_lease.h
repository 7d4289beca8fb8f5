/*
 * Whether TiDB Operator is running, judged by its Lease. Only a renewal that was seen counts: the Lease outlives an
 * uninstall, and the times in it are another machine's.
 */
#pragma once

#include "api/ownership.h"
#include "kube/api.h"
#include "kube/client/client.h"

typedef struct UpstreamLease {
    Meta meta;
    const char *holder, *renewed; /* the time, as a text that changes */
    int64_t seconds;
    bool in_endpoints; /* it is no Lease, but an annotation of an Endpoints object */

    Millis quiet_since, seen_at; /* by our steady clock */
    bool seen_renewed;
    bool missed; /* a look has failed since `seen_at` */
} UpstreamLease;
typedef LIST(UpstreamLease) UpstreamLeases;

/* TiDB Operator's locks, in every namespace. Of Endpoints it reads only those in `known`, unless that is NULL. */
ApiReply upstream_leases(Outside *outside, const UpstreamLeases *known, UpstreamLeases *out);

/* Adds the earlier look to the new one. `cause` gets the Lease that decided, unless TiDB Operator is absent. */
UpstreamPresence upstream_presence(UpstreamLeases *leases, UpstreamLeases before, Millis now, Millis patience,
                                   const UpstreamLease **cause);

/* Whether every Lease says of itself that it has been silent for that long. Too weak a reason to reconcile. */
bool upstream_seems_gone(UpstreamLeases leases, Millis wall, Millis patience);

/* A thread that keeps Ownership.upstream current, with a log line and a metric. */
typedef struct UpstreamWatch UpstreamWatch;

UpstreamWatch *upstream_watch_start(Client *client, Ownership *ownership, Millis period, Millis patience);
void upstream_watch_stop(UpstreamWatch *watch); /* takes NULL */

/* Whose the clusters are depends on a first look, which has neither succeeded nor been refused. Takes NULL. */
bool upstream_watch_pending(const UpstreamWatch *watch);
