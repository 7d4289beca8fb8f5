/*
 * Whether stock is running, judged by its Lease. Only a renewal that was seen counts: the Lease outlives an
 * uninstall, and the times in it are another machine's.
 */
#pragma once

#include "api/ownership.h"
#include "kube/api.h"
#include "kube/client/client.h"

typedef struct StockLease {
    Meta meta;
    const char *holder, *renewed; /* the time, as a text that changes */
    int64_t seconds;

    Millis quiet_since; /* by our steady clock */
    bool seen_renewed;
} StockLease;
typedef LIST(StockLease) StockLeases;

/* Stock's Leases, in every namespace. */
ApiReply stock_leases(Outside *outside, StockLeases *out);

/* Adds the earlier look to the new one. `cause` gets the Lease that decided, unless stock is absent. */
StockPresence stock_presence(StockLeases *leases, StockLeases before, Millis now, Millis patience,
                             const StockLease **cause);

/* A thread that keeps Custody.stock current, with a log line and a metric. */
typedef struct StockWatch StockWatch;

StockWatch *stock_watch_start(Client *client, Custody *custody, Millis period, Millis patience);
void stock_watch_stop(StockWatch *watch); /* takes NULL */
