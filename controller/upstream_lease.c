#include "controller/upstream_lease.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/metrics.h"

#define STOCK_LEASE_NAME "tidb-controller-manager"

static const Field lease_fields[] = {
    STRUCT("metadata", meta_fields, StockLease, meta),
    WITHIN("spec", FIELD("holderIdentity", TEXT, StockLease, holder), FIELD("renewTime", TEXT, StockLease, renewed),
           FIELD("leaseDurationSeconds", INT, StockLease, seconds)),
    END_FIELDS,
};

static const Kind lease_kind = {"coordination.k8s.io/v1", "Lease", "leases", true, sizeof(StockLease),
                                .fields = lease_fields};

ApiReply stock_leases(Outside *outside, StockLeases *out)
{
    Objects all = {0};
    /* Every node has a Lease too. */
    ApiReply reply = api_list_where(outside, &lease_kind, NULL, NULL, "metadata.namespace!=kube-node-lease", &all);

    EACH (object, all) {
        const StockLease *lease = *object;
        const char *suffix = text_after(lease->meta.name, STOCK_LEASE_NAME);

        if (suffix && (!*suffix || *suffix == '-'))
            PUSH(*out, *lease);
    }
    return reply;
}

static void recall(StockLease *lease, StockLeases before, Millis now)
{
    lease->quiet_since = now;
    EACH (earlier, before) {
        if (!text_equal(earlier->meta.uid, lease->meta.uid))
            continue;
        bool renewed = !text_equal(earlier->renewed, lease->renewed);
        lease->seen_renewed = earlier->seen_renewed || renewed;
        lease->quiet_since = renewed ? now : earlier->quiet_since;
    }
}

StockPresence stock_presence(StockLeases *leases, StockLeases before, Millis now, Millis patience,
                             const StockLease **cause)
{
    StockPresence presence = STOCK_ABSENT;

    EACH (lease, *leases) {
        recall(lease, before, now);
        /* A stock that restarts waits out its own Lease first, so one duration of silence proves nothing. */
        Millis duration = LEAST(MOST(lease->seconds, 0), DAY / SECOND) * SECOND;
        StockPresence shown = lease->seen_renewed ? STOCK_LIVE : STOCK_UNKNOWN;

        if (now - lease->quiet_since < duration + patience && shown > presence) {
            presence = shown;
            *cause = lease;
        }
    }
    return presence;
}

struct StockWatch {
    Outside *outside;
    Custody *custody;
    Millis period, patience;
    Latch *stopping;
    pthread_t thread;

    Arena arena; /* of the last look that succeeded */
    StockLeases leases;
    bool looked, failing;
};

static Metric standing_by = {"tidegate_standing_by", "1 while no cluster is reconciled for this reason.", METRIC_GAUGE,
                             .labels = {"reason"}};

static void publish(StockWatch *watch, StockPresence presence)
{
    atomic_store(&watch->custody->stock, presence);
    metric_set(&standing_by, LABELS("StockIsLive"), presence == STOCK_LIVE);
    metric_set(&standing_by, LABELS("StockNotRuledOut"), presence == STOCK_UNKNOWN);
}

static void explain(StockPresence presence, const StockLease *lease)
{
    if (!lease)
        log_info("TiDB Operator is not running, so every cluster is tidegate's");
    else if (presence == STOCK_LIVE)
        log_warn("not reconciling: TiDB Operator is renewing the Lease %s/%s. Stop it, or give each operator a "
                 "--selector of its own",
                 lease->meta.namespace, lease->meta.name);
    else
        log_warn("not reconciling yet: watching whether TiDB Operator still renews the Lease %s/%s. If it is "
                 "uninstalled, delete that Lease to end the wait",
                 lease->meta.namespace, lease->meta.name);
}

static void look(StockWatch *watch)
{
    scoped(arena_free) Arena arena = {0};
    ARENA_USE(&arena);
    StockLeases leases = {0};
    const StockLease *cause = NULL;
    Millis asked_at = clock_steady();
    ApiReply reply = stock_leases(watch->outside, &leases);

    if (reply.outcome != API_OK && !watch->failing)
        log_warn("%scannot list Leases to see whether TiDB Operator runs: %s",
                 atomic_load(&watch->custody->stock) == STOCK_ABSENT ? "" : "not reconciling: ", reply.problem);
    watch->failing = reply.outcome != API_OK;
    if (watch->failing)
        return;

    StockPresence presence = stock_presence(&leases, watch->leases, asked_at, watch->patience, &cause);
    if (!watch->looked || presence != atomic_load(&watch->custody->stock))
        explain(presence, cause);
    publish(watch, presence);
    watch->looked = true;
    watch->leases = leases;

    Arena older = watch->arena;
    watch->arena = arena;
    arena = older;
}

static void *run(void *context)
{
    StockWatch *watch = context;

    do
        look(watch);
    while (!latch_wait(watch->stopping, watch->period));
    return NULL;
}

StockWatch *stock_watch_start(Client *client, Custody *custody, Millis period, Millis patience)
{
    StockWatch *watch = heap_alloc(sizeof *watch);

    *watch = (StockWatch){client_outside(client), custody, period, patience, .stopping = latch_new()};
    publish(watch, STOCK_UNKNOWN);
    watch->thread = thread_spawn("stock-lease", run, watch);
    return watch;
}

void stock_watch_stop(StockWatch *watch)
{
    if (!watch)
        return;
    latch_set(watch->stopping);
    pthread_join(watch->thread, NULL);
    latch_free(watch->stopping);
    arena_free(&watch->arena);
    free(watch);
}
