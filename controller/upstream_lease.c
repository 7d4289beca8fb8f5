#include "controller/upstream_lease.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/metrics.h"

#define UPSTREAM_LEASE_NAME "tidb-controller-manager"

/* Every Service has an Endpoints object, so they are all searched only this often. */
#define SEARCH_PERIOD MINUTE

static const Field lock_fields[] = {
    FIELD("holderIdentity", TEXT, UpstreamLease, holder),
    FIELD("renewTime", TEXT, UpstreamLease, renewed),
    FIELD("leaseDurationSeconds", INT, UpstreamLease, seconds),
    END_FIELDS,
};

static const Field lease_fields[] = {
    STRUCT("metadata", meta_fields, UpstreamLease, meta),
    {NAMED("spec"), .type = FIELD_STRUCT, .fields = lock_fields},
    END_FIELDS,
};

static const Kind lease_kind = {"coordination.k8s.io/v1", "Lease", "leases", true, sizeof(UpstreamLease),
                                .fields = lease_fields};

static const Field endpoints_fields[] = {STRUCT("metadata", meta_fields, UpstreamLease, meta), END_FIELDS};

/* TiDB Operator 1.5 and earlier keep their lock in an annotation of an Endpoints object. */
static void read_lock(void *object)
{
    UpstreamLease *lease = object;
    const char *text = pairs_get(lease->meta.annotations, "control-plane.alpha.kubernetes.io/leader");
    Json lock;

    lease->in_endpoints = true;
    if (text && json_check(text, strlen(text), &lock, NULL))
        decode(lock, lock_fields, lease, NULL);
}

static const Kind endpoints_kind = {
    "v1", "Endpoints", "endpoints", true, sizeof(UpstreamLease), .fields = endpoints_fields, .finish = read_lock};

static void add_locks(Objects all, UpstreamLeases *out)
{
    EACH (object, all) {
        const UpstreamLease *lease = *object;
        const char *suffix = text_after(lease->meta.name, UPSTREAM_LEASE_NAME);

        if (suffix && (!*suffix || *suffix == '-') && (!lease->in_endpoints || lease->renewed))
            PUSH(*out, *lease);
    }
}

ApiReply upstream_leases(Outside *outside, const UpstreamLeases *known, UpstreamLeases *out)
{
    Objects all = {0}, endpoints = {0};
    /* Every node has a Lease too. */
    ApiReply reply =
        api_list_where(outside, &lease_kind, NULL, (ListFilter){.fields = "metadata.namespace!=kube-node-lease"}, &all);

    if (reply.outcome == API_OK && !known)
        reply = api_list(outside, &endpoints_kind, NULL, NULL, &endpoints);
    for (size_t i = 0; known && i < known->count && reply.outcome == API_OK; i++) {
        const UpstreamLease *lock = &known->items[i];
        ApiReply read = lock->in_endpoints ? api_get(outside, &endpoints_kind, lock->meta.namespace, lock->meta.name)
                                           : (ApiReply){.outcome = API_NOT_FOUND};

        if (read.outcome == API_OK)
            PUSH(endpoints, kind_decode(&endpoints_kind, read.body));
        else if (read.outcome != API_NOT_FOUND)
            reply = read;
    }
    add_locks(all, out);
    add_locks(endpoints, out);
    return reply;
}

static void recall(UpstreamLease *lease, UpstreamLeases before, Millis now)
{
    lease->quiet_since = lease->seen_at = now;
    EACH (earlier, before) {
        if (!text_equal(earlier->meta.uid, lease->meta.uid))
            continue;
        bool renewed = !text_equal(earlier->renewed, lease->renewed);
        /* While the API server was away, TiDB Operator could not renew either. */
        Millis unwatched = earlier->missed ? now - earlier->seen_at : 0;

        lease->seen_renewed = earlier->seen_renewed || renewed;
        lease->quiet_since = renewed ? now : earlier->quiet_since + unwatched;
    }
}

/* A TiDB Operator that restarts waits out its own Lease first, so one duration of silence proves nothing. */
static Millis longest_silence(const UpstreamLease *lease, Millis patience)
{
    return LEAST(MOST(lease->seconds, 0), DAY / SECOND) * SECOND + patience;
}

UpstreamPresence upstream_presence(UpstreamLeases *leases, UpstreamLeases before, Millis now, Millis patience,
                                   const UpstreamLease **cause)
{
    UpstreamPresence presence = UPSTREAM_ABSENT;

    EACH (lease, *leases) {
        recall(lease, before, now);
        UpstreamPresence shown = lease->seen_renewed ? UPSTREAM_LIVE : UPSTREAM_UNKNOWN;

        if (now - lease->quiet_since < longest_silence(lease, patience) && shown > presence) {
            presence = shown;
            *cause = lease;
        }
    }
    return presence;
}

bool upstream_seems_gone(UpstreamLeases leases, Millis wall, Millis patience)
{
    EACH (lease, leases) {
        Millis renewed;

        if (!time_parse(text_or(lease->renewed, ""), &renewed) || wall - renewed < longest_silence(lease, patience))
            return false;
    }
    return true;
}

struct UpstreamWatch {
    Outside *outside;
    Ownership *ownership;
    Millis period, patience;
    Latch *stopping;
    pthread_t thread;

    Arena arena; /* of the last look that succeeded */
    UpstreamLeases leases;
    Millis searched_at;
    bool looked, failing;
    atomic_bool answered;
};

static Metric standing_by = {"tidegate_standing_by", "1 while no cluster is reconciled for this reason.", METRIC_GAUGE,
                             .labels = {"reason"}};

static void publish(UpstreamWatch *watch, UpstreamPresence presence)
{
    atomic_store(&watch->ownership->upstream, presence);
    if (watch->ownership->selector.present)
        return;
    metric_set(&standing_by, LABELS("StockIsLive"), presence == UPSTREAM_LIVE);
    metric_set(&standing_by, LABELS("StockNotRuledOut"), presence == UPSTREAM_UNKNOWN);
}

static void explain(UpstreamPresence presence, const UpstreamLease *lease)
{
    const char *kind = lease && lease->in_endpoints ? "lock in the Endpoints" : "Lease";

    if (!lease)
        log_info("TiDB Operator is not running, so every cluster is tidegate's");
    else if (presence == UPSTREAM_LIVE)
        log_warn("not reconciling: TiDB Operator is renewing the %s %s/%s. Stop it, or give each operator a "
                 "--selector of its own",
                 kind, lease->meta.namespace, lease->meta.name);
    else
        log_warn("not reconciling yet: watching whether TiDB Operator still renews the %s %s/%s. If it is "
                 "uninstalled, delete that to end the wait",
                 kind, lease->meta.namespace, lease->meta.name);
}

static void look(UpstreamWatch *watch)
{
    scoped(arena_free) Arena arena = {0};
    ARENA_USE(&arena);
    UpstreamLeases leases = {0};
    const UpstreamLease *cause = NULL;
    Millis asked_at = clock_steady();
    bool searches = !watch->looked || asked_at - watch->searched_at >= SEARCH_PERIOD;
    ApiReply reply = upstream_leases(watch->outside, searches ? NULL : &watch->leases, &leases);

    if (reply.outcome != API_OK && !watch->failing)
        log_warn("%scannot list Leases and Endpoints to see whether TiDB Operator runs: %s",
                 atomic_load(&watch->ownership->upstream) == UPSTREAM_ABSENT || watch->ownership->selector.present
                     ? ""
                     : "not reconciling: ",
                 reply.problem);
    watch->failing = reply.outcome != API_OK;
    if (watch->failing) {
        EACH (lease, watch->leases)
            lease->missed = true;
        if (reply.outcome == API_FORBIDDEN || reply.outcome == API_NOT_FOUND)
            watch->answered = true;
        return;
    }

    UpstreamPresence presence = upstream_presence(&leases, watch->leases, asked_at, watch->patience, &cause);
    if (!watch->ownership->selector.present && (!watch->looked || presence != atomic_load(&watch->ownership->upstream)))
        explain(presence, cause);
    watch->ownership->upstream_seems_gone = upstream_seems_gone(leases, clock_wall(), watch->patience);
    publish(watch, presence);
    watch->looked = true;
    watch->answered = true;
    watch->searched_at = searches ? asked_at : watch->searched_at;
    watch->leases = leases;

    Arena older = watch->arena;
    watch->arena = arena;
    arena = older;
}

static void *run(void *context)
{
    UpstreamWatch *watch = context;

    do
        look(watch);
    while (!latch_wait(watch->stopping, watch->period));
    return NULL;
}

UpstreamWatch *upstream_watch_start(Client *client, Ownership *ownership, Millis period, Millis patience)
{
    UpstreamWatch *watch = heap_alloc(sizeof *watch);

    *watch = (UpstreamWatch){client_outside(client), ownership, period, patience, .stopping = latch_new()};
    publish(watch, UPSTREAM_UNKNOWN);
    watch->thread = thread_spawn("upstream-lease", run, watch);
    return watch;
}

bool upstream_watch_pending(const UpstreamWatch *watch)
{
    return watch && !watch->ownership->selector.present && !watch->answered;
}

void upstream_watch_stop(UpstreamWatch *watch)
{
    if (!watch)
        return;
    latch_set(watch->stopping);
    pthread_join(watch->thread, NULL);
    latch_free(watch->stopping);
    arena_free(&watch->arena);
    free(watch);
}
