/* TiKV: how it registers and reports, and how PD keeps and buries its record. */
#include <string.h>

#include "tests/model/replies.h"

enum { BOOTSTRAP_TRIES = 60 };

Store *model_store(const ModelCluster *cluster, uint64_t id)
{
    EACH (store, cluster->stores)
        if ((*store)->id == id)
            return *store;
    return NULL;
}

bool model_evicts(const ModelCluster *cluster, uint64_t id)
{
    EACH (evicted, cluster->evictions)
        if (*evicted == id)
            return true;
    return false;
}

static void update_cluster_version(ModelCluster *cluster)
{
    Version lowest = {0};

    EACH (store, cluster->stores)
        if ((*store)->state != MODEL_STORE_TOMBSTONE &&
            (!lowest.known || version_compare((*store)->version, lowest) < 0))
            lowest = (*store)->version;
    if (lowest.known)
        cluster->version = lowest;
}

static const char *registration_refusal(const ModelCluster *cluster, const Server *server)
{
    const Disk *disk = server->process.spec.disk;

    if (disk->cluster_id != cluster->id)
        return "cluster ID mismatch: you are trying to connect to another cluster";
    if (version_compare_minor(server->version, cluster->version) < 0)
        return "version should compatible with version of the cluster";
    EACH (known, cluster->stores) {
        const Store *store = *known;

        if (store->id == disk->id && store->state == MODEL_STORE_TOMBSTONE)
            return "store is tombstone";
        if (store->id != disk->id && store->state != MODEL_STORE_TOMBSTONE && !store->destroyed &&
            model_same_host(store->host, server->address))
            return "duplicated store address";
    }
    return NULL;
}

static Store *put_store(ModelCluster *cluster, const Server *server)
{
    const ProcessSpec *spec = &server->process.spec;
    Store *store = model_store(cluster, spec->disk->id);
    Texts labels = text_split(spec->labels, ',');

    if (!store)
        store = model_relist_store(cluster, spec->disk->id);
    /* An ID that PD has forgotten is accepted again. */
    if (!store)
        store = *PUSH(cluster->stores, NEW(Store));
    store->id = spec->disk->id;
    store->host = spec->host;
    store->disk = spec->disk;
    store->erased = false;
    store->version = server->version;
    store->started_at = server->process.started_at;
    store->tiflash = spec->kind == TIFLASH;
    if (store->tiflash)
        PUSH(labels, "engine=tiflash");
    EACH (label, labels) {
        const char *equals = strchr(*label, '=');

        if (equals)
            pairs_set(&store->labels, text_slice(*label, (size_t)(equals - *label)), equals + 1);
    }
    return store;
}

static void enrol(Model *model, ModelCluster *cluster, Server *server)
{
    Store *store = put_store(cluster, server);

    store->server = server;
    server->cluster = cluster;
    server->store = store;
    server->ready_at = model->now + model->periods.catch_up;
    update_cluster_version(cluster);
    model_serve(model, server);
    if (!cluster->bootstrapped_at || cluster->bootstrapper == store)
        model_bootstrap(model, cluster, store);
    server->due = model->now + model->periods.transfer;
}

/*
 * A Bootstrap that reaches a leader without a quorum times out, and is committed when the quorum is back. PD is then
 * bootstrapped, with that store and no region, and the store asks for its region until it gives up.
 */
static bool bootstrap_hangs(Model *model, ModelCluster *cluster, Server *server)
{
    if (!cluster->bootstrapped_at && !model_has_quorum(cluster)) {
        cluster->bootstrapper = put_store(cluster, server);
        cluster->bootstrapped_at = model->now;
        cluster->first_region_loaded = false;
    }
    if (!cluster->bootstrapper || cluster->bootstrapper->id != server->process.spec.disk->id ||
        cluster->first_region_loaded)
        return false;
    if (model->now - server->process.started_at >= BOOTSTRAP_TRIES * model->periods.probe)
        model_exit(model, server, 1, "get the first region failed: bootstrapped cluster failed");
    else
        server->due = model->now + model->periods.probe;
    return true;
}

static void start(Model *model, Server *server)
{
    ModelCluster *cluster = model_reach_pd(model, server, server->process.spec.pd);
    Disk *disk = server->process.spec.disk;
    bool first_try = !server->tried;

    server->tried = true;
    if (cluster && !cluster->leader && first_try && dice_one_in(&model->dice, 3)) {
        model_exit(model, server, 1, "failed to start node: PD has no leader");
        return;
    }
    /* Only a TiKV can bootstrap a cluster. */
    if (!cluster || !cluster->leader || (server->process.spec.kind == TIFLASH && !cluster->bootstrapped_at))
        return;
    /* PD's mark is read only here. Under it a store keeps its own ID and takes the cluster's. */
    if (cluster->recovering && server->process.spec.kind == TIKV) {
        if (!disk->has_data) {
            model_exit(model, server, 1, "panic: there is no store identity on the disk to recover");
            return;
        }
        server->process.in_recovery = true;
        disk->cluster_id = cluster->id;
        cluster->last_id = MOST(cluster->last_id, disk->id);
        cluster->awaits_data |= !cluster->bootstrapped_at;
    }
    /* The disk gets its identity first, and keeps it if PD then refuses the store. */
    if (!disk->has_data)
        *disk = (Disk){.has_data = true, .cluster_id = cluster->id, .id = ++cluster->last_id, .highest = disk->highest};

    const char *refusal = registration_refusal(cluster, server);
    if (refusal)
        model_exit(model, server, 1, refusal);
    else if (!bootstrap_hangs(model, cluster, server))
        enrol(model, cluster, server);
}

/* A store that has lost its leader calls the members that it knew. */
static bool meets_another_cluster(Model *model, const Server *server)
{
    const ModelCluster *reached = model_reach_pd(model, server, server->process.spec.pd);

    return reached && reached->leader && reached->id != server->cluster->id;
}

static bool tells_of_lag(Version version)
{
    int first_patch = version.minor == 1 ? 6 : version.minor == 5 ? 4 : INT32_MAX;

    return version.major > 7 || (version.major == 7 && version.patch >= first_patch);
}

static void beat(Model *model, Server *server, Store *store)
{
    store->busy = !server->applied && !store->tiflash && tells_of_lag(server->version) &&
                  model->now - server->process.started_at <= model->periods.busy_at_most;
    /* A new leader saves the first that it gets. */
    if (!store->has_statistics || model->now - store->saved_heartbeat >= model->periods.heartbeat_save) {
        store->saved_heartbeat = model->now;
        store->erased = false;
    }
    store->heartbeat = model->now;
    store->has_statistics = true;
}

void model_tikv_step(Model *model, Server *server)
{
    Store *store = server->store;

    if (!store) {
        start(model, server);
        return;
    }
    server->due = model->now + model->periods.store_heartbeat;
    server->beats++;
    server->leader_metric = store->leaders;
    server->applied |= !store->catching_up;
    if (!server->cluster->leader && meets_another_cluster(model, server))
        model_exit(model, server, 1, "panic: PD no longer belongs to this cluster");
    else if (server_alive(server) && server->cluster->leader && store->state != MODEL_STORE_TOMBSTONE &&
             !store->unlisted)
        beat(model, server, store);
}

void model_forget_tombstones(ModelCluster *cluster, Millis silent_since)
{
    for (size_t i = cluster->stores.count; i-- > 0;) {
        const Store *store = cluster->stores.items[i];

        if (store->state == MODEL_STORE_TOMBSTONE && store->heartbeat <= silent_since)
            REMOVE(cluster->stores, &cluster->stores.items[i]);
    }
}

void model_bury_stores(Model *model, ModelCluster *cluster)
{
    EACH (known, cluster->stores) {
        Store *store = *known;

        store->serving |= store->heartbeat != 0;
        /* By what PD has heard, which after pd-recover may be nothing. */
        if (store->state == MODEL_STORE_OFFLINE && model_share(model, cluster, store).peers == 0) {
            store->state = MODEL_STORE_TOMBSTONE;
            store->saved_heartbeat = store->heartbeat = store->heartbeat ? store->heartbeat : model->now;
            update_cluster_version(cluster);
        }
    }
    model_forget_tombstones(cluster, model->now - model->periods.tombstone_life);
}

ModelReply model_tikv_answer(Model *model, Server *server, const char *method, const char *target, const char *body)
{
    Buf metrics = {0};

    if (text_after(target, "/config"))
        return text_equal(method, "POST") ? model_set_tikv_settings(model, server, target, body)
                                          : model_get_settings(server);
    if (text_equal(method, "GET") && text_equal(target, "/status"))
        return reply_as(200, "", "");
    if (!text_equal(method, "GET") || !text_equal(target, "/metrics"))
        return reply_as(404, "", "path not found");
    buf_format(&metrics, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %ld\n",
               (long)(server->process.started_at / SECOND));
    /* The first beat comes at the start, and the first refresh one period later. */
    if (server->beats > 1)
        buf_format(&metrics,
                   "# TYPE tikv_raftstore_region_count gauge\n"
                   "tikv_raftstore_region_count{type=\"buckets\"} 0\n"
                   "tikv_raftstore_region_count{type=\"leader\"} %d\n"
                   "tikv_raftstore_region_count{type=\"region\"} %d\n",
                   server->leader_metric, server->store->peers);
    return reply_as(200, "text/plain; version=0.0.4", buf_text(&metrics));
}
