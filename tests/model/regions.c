/* Regions: where their peers and leaders really are, and the later and poorer picture that PD has of them. */
#include "tests/model/state.h"

void model_set_leader(Region *region, Store *leader)
{
    if (region->placement.leader)
        region->placement.leader->leaders--;
    if (leader)
        leader->leaders++;
    region->placement.leader = leader;
    region->elect_at = NEVER;
}

void model_report(Model *model, ModelCluster *cluster, Region *region)
{
    Report report = {.placement = region->placement, .heard = true};

    if (!cluster->leader || !region->placement.leader || region->placement.leader->unlisted)
        return;
    for (int i = 0; i < report.placement.count; i++) {
        const Store *store = report.placement.peers[i];

        report.pending |= (unsigned)store_behind_log(model, store) << i;
        report.down |= (unsigned)(!store_alive(store) && model->now - store->lost_at >= model->periods.peer_down) << i;
        report.offline |= (unsigned)(store->state == MODEL_STORE_OFFLINE) << i;
    }
    region->report = report;
}

static void report_regions_of(Model *model, ModelCluster *cluster, const Store *store)
{
    EACH (region, cluster->regions)
        if (placement_find(&region->placement, store) >= 0)
            model_report(model, cluster, region);
}

static void add_region(Model *model, ModelCluster *cluster, Placement placement)
{
    Millis report_at = model->now + dice_between(&model->dice, 1, model->periods.region_heartbeat);
    Region *region =
        PUSH(cluster->regions, (Region){++cluster->last_id, placement, NEVER, report_at, {.heard = false}, model->now});

    for (int i = 0; i < placement.count; i++)
        placement.peers[i]->peers++;
    placement.leader->leaders++;
    model_report(model, cluster, region);
}

void model_bootstrap(Model *model, ModelCluster *cluster, Store *first)
{
    cluster->bootstrapped_at = model->now;
    cluster->bootstrapper = NULL;
    cluster->prepared = false;
    first->was_alive = true;
    first->leading_since = model->now;
    add_region(model, cluster, (Placement){.peers = {first}, .count = 1, .leader = first});
}

void model_revive_regions(Model *model, ModelCluster *cluster)
{
    LIST(Store *) stores = {0};

    EACH (store, cluster->stores) {
        (*store)->peers = (*store)->leaders = 0;
        (*store)->leading_since = model->now;
        if (!(*store)->tiflash && store_alive(*store))
            PUSH(stores, *store);
    }
    cluster->regions.count = 0;
    cluster->awaits_data = false;
    for (size_t i = 0; stores.count > 0 && i < 3 * stores.count; i++) {
        Placement placement = {.count = LEAST(cluster->replication.max_replicas, (int)stores.count)};

        for (int peer = 0; peer < placement.count; peer++)
            placement.peers[peer] = stores.items[(i + (size_t)peer) % stores.count];
        placement.leader = placement.peers[0];
        add_region(model, cluster, placement);
    }
    model->changed = true;
}

static void review_store(Model *model, ModelCluster *cluster, Store *store)
{
    if (store->was_alive == store_alive(store))
        return;
    store->was_alive = store_alive(store);
    if (!store->was_alive && !store->catching_up)
        store->behind_since = model->now;
    store->catching_up = store->was_alive && store->peers + store->learners > 0;
    if (!store->was_alive)
        store->lost_at = model->now;
    if (store->catching_up) {
        store->caught_up_at =
            model->now + dice_between(&model->dice, model->periods.catch_up / 3, model->periods.catch_up);
        report_regions_of(model, cluster, store);
    }
}

void model_review_regions(Model *model, ModelCluster *cluster)
{
    if (!cluster->bootstrapped_at)
        return;
    EACH (region, cluster->regions) {
        const Placement *placement = &region->placement;
        bool may_elect = placement_has_quorum(placement) && !cluster->awaits_data;

        if (!may_elect || (placement->leader && !store_alive(placement->leader)))
            model_set_leader(region, NULL);
        if (!placement->leader && region->elect_at == NEVER && may_elect)
            region->elect_at =
                model->now + model->periods.election + dice_between(&model->dice, 0, model->periods.probe);
    }
    EACH (store, cluster->stores)
        review_store(model, cluster, *store);
    cluster->round_due = LEAST(cluster->round_due, model->now + model->periods.schedule);
}

/* Raft knows nothing of evictions: any live peer may win, though one with the whole log comes first. */
static void elect(Model *model, ModelCluster *cluster, Region *region)
{
    bool (*eligible)(const Store *) = placement_count(&region->placement, store_current) ? store_current : store_alive;
    int candidates = 0;

    for (int i = 0; i < region->placement.count; i++)
        if (eligible(region->placement.peers[i]) && dice_one_in(&model->dice, ++candidates))
            model_set_leader(region, region->placement.peers[i]);
    model_report(model, cluster, region);
    model->changed = true;
}

size_t model_regions_known(const ModelCluster *cluster)
{
    size_t count = 0;

    EACH (region, cluster->regions)
        count += region->report.placement.count > 0;
    return count;
}

static void prepare(const Model *model, ModelCluster *cluster)
{
    size_t known = 0;
    bool loads = true;

    EACH (region, cluster->regions)
        known += region->report.placement.leader != NULL;
    if (known * 10 < model_regions_known(cluster) * 9 &&
        model->now - cluster->leader_since < model->periods.prepare_timeout)
        return;
    cluster->prepared = true;
    /* One forgotten store keeps the whole scheduler from loading. */
    EACH (id, cluster->evictions)
        loads &= model_store(cluster, *id) != NULL;
    cluster->evictions_loaded |= loads && cluster->evictions.count;
}

void model_inherit_regions(Model *model, ModelCluster *cluster, const Server *heir)
{
    bool synced = heir->synced_at <= cluster->vacant_since, syncing = heir->synced_at != NEVER;

    model_unlist_erased_stores(model, cluster);
    cluster->first_region_loaded = cluster->region_storage_off;
    EACH (store, cluster->stores) {
        (*store)->heartbeat = (*store)->saved_heartbeat;
        (*store)->has_statistics = false;
    }
    EACH (region, cluster->regions) {
        region->report = (Report){.placement = region->report.placement};
        if (!synced && !(syncing && dice_one_in(&model->dice, 8)))
            region->report.placement.leader = NULL;
    }
    cluster->prepared = cluster->evictions_loaded = false;
    if (cluster->bootstrapped_at)
        prepare(model, cluster);
}

static bool split(Model *model, ModelCluster *cluster)
{
    size_t wanted = (size_t)model->region_count, before = cluster->regions.count;

    if (!wanted)
        EACH (store, cluster->stores)
            wanted += (*store)->state == MODEL_STORE_UP && !(*store)->tiflash ? 3 : 0;
    for (size_t i = 0; i < before && cluster->regions.count < wanted; i++)
        if (cluster->regions.items[i].placement.leader)
            add_region(model, cluster, cluster->regions.items[i].placement);
    return cluster->regions.count > before;
}

/* Returns whether there is more to come. */
static bool run_raft(Model *model, ModelCluster *cluster)
{
    Millis period = model->periods.region_heartbeat;
    bool busy = false;

    EACH (known, cluster->stores) {
        Store *store = *known;

        if (!store->leaders)
            store->leading_since = model->now;
        if (store->catching_up && store->caught_up_at <= model->now) {
            store->catching_up = false;
            report_regions_of(model, cluster, store);
        }
        busy |= store->state == MODEL_STORE_OFFLINE ||
                (store->state == MODEL_STORE_UP && (!store_current(store) || !store->serving));
    }
    EACH (region, cluster->regions) {
        if (region->elect_at <= model->now)
            elect(model, cluster, region);
        if (region->report_at <= model->now) {
            /* Rounds stop while all is at rest. The heartbeats that fell in such a gap said nothing new. */
            if ((model->now - region->report_at) % period < model->periods.schedule)
                model_report(model, cluster, region);
            region->report_at += ((model->now - region->report_at) / period + 1) * period;
        }
        busy |= !region->report.heard || region->report.pending || !region->placement.leader ||
                region->report.placement.leader != region->placement.leader;
    }
    return busy;
}

void model_round(Model *model, ModelCluster *cluster)
{
    bool busy = run_raft(model, cluster);

    if (cluster->leader && model_has_quorum(cluster)) {
        busy |= cluster->prepared ? split(model, cluster) : true;
        busy |= cluster->held_until > model->now || model_schedule(model, cluster);
        busy |= cluster->prepared && model_place_learners(model, cluster);
        busy |= model_schedule_captures(model, cluster);
        if (!cluster->prepared)
            prepare(model, cluster);
        if (cluster->burial_due <= model->now) {
            model_bury_stores(model, cluster);
            cluster->burial_due = model->now + model->periods.store_heartbeat;
        }
    }
    cluster->round_due = model->now + (busy ? model->periods.schedule : model->periods.tombstone_life / 30);
}
