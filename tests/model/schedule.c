/* PD's schedulers and checkers: one round of moving leaders and peers. A peer moves in one step, never as a learner. */
#include "tests/model/state.h"

enum { EVICTION_BATCH = 3 };

static bool evicting(const ModelCluster *cluster, const Store *store)
{
    return cluster->evictions_loaded && model_evicts(cluster, store->id);
}

static bool takes_peers(const Store *store)
{
    return store->state == MODEL_STORE_UP && store_current(store) && !store->tiflash && !store->unlisted;
}

/* The follower with the fewest leaders among those that may have one more. */
static Store *best_follower(const ModelCluster *cluster, const Placement *placement)
{
    Store *best = NULL;

    for (int i = 0; i < placement->count; i++) {
        Store *store = placement->peers[i];

        if (store != placement->leader && takes_peers(store) && !evicting(cluster, store) &&
            (!best || store->leaders < best->leaders))
            best = store;
    }
    return best;
}

/* How many of a region's other peers are not known to be in another zone than this store. */
static int crowd(const Placement *placement, const Store *without, const Store *store)
{
    int count = 0;

    for (int i = 0; i < placement->count; i++) {
        const Store *peer = placement->peers[i];

        count += peer != without && (!peer->zone || !store->zone || peer->zone == store->zone);
    }
    return count;
}

/* To take the place of `without`, which may be NULL: as far from the others as can be, and then the emptiest. */
static Store *best_newcomer(const ModelCluster *cluster, const Placement *placement, const Store *without)
{
    Store *best = NULL;

    EACH (store, cluster->stores) {
        if (!takes_peers(*store) || !(*store)->has_statistics || placement_find(placement, *store) >= 0)
            continue;
        int order = best ? crowd(placement, without, *store) - crowd(placement, without, best) : -1;
        if (order < 0 || (order == 0 && (*store)->peers < best->peers))
            best = *store;
    }
    return best;
}

static bool move_leader(const ModelCluster *cluster, Region *region)
{
    Store *from = region->placement.leader, *to = best_follower(cluster, &region->placement);
    bool must = evicting(cluster, from) || from->state != MODEL_STORE_UP;

    if (!to || (!evicting(cluster, from) && !cluster->prepared) || (!must && from->leaders <= to->leaders + 1))
        return false;
    model_set_leader(region, to);
    return true;
}

/* Either store may be NULL. Fails when the leader would have to go and has no successor. */
static bool move_peer(const ModelCluster *cluster, Region *region, Store *from, Store *to)
{
    Placement *placement = &region->placement;

    if (from && from == placement->leader) {
        Store *successor = best_follower(cluster, placement);

        if (!successor && (!to || evicting(cluster, to)))
            return false;
        model_set_leader(region, successor ? successor : to);
    }
    if (from) {
        int place = placement_find(placement, from);

        placement->peers[place] = placement->peers[--placement->count];
        from->peers--;
    }
    if (to) {
        placement->peers[placement->count++] = to;
        to->peers++;
    }
    return true;
}

bool model_must_leave(const Model *model, const ModelCluster *cluster, const Store *store)
{
    return store->state != MODEL_STORE_UP ||
           (!store_alive(store) && model->now - store->heartbeat > cluster->store_down &&
            model->now - store->lost_at >= LEAST(model->periods.peer_down, cluster->store_down));
}

/* For a better place, or to even the stores out where that costs no distance. */
static bool improve_placement(const ModelCluster *cluster, Region *region)
{
    const Placement *placement = &region->placement;
    Store *from = NULL, *to = NULL;

    for (int i = 0; i < placement->count; i++) {
        Store *peer = placement->peers[i], *other = best_newcomer(cluster, placement, peer);
        int gain = other ? crowd(placement, peer, peer) - crowd(placement, peer, other) : -1;

        if ((gain > 0 || (gain == 0 && peer->peers > other->peers + 1)) && (!from || peer->peers > from->peers)) {
            from = peer;
            to = other;
        }
    }
    return from && move_peer(cluster, region, from, to);
}

static bool place_peers(const Model *model, const ModelCluster *cluster, Region *region)
{
    const Placement *placement = &region->placement;
    Store *leaving = NULL, *fullest = placement->leader;

    for (int i = 0; i < placement->count; i++) {
        Store *store = placement->peers[i];

        if (model_must_leave(model, cluster, store) && (!leaving || !store_alive(store)))
            leaving = store;
        if (store->peers > fullest->peers)
            fullest = store;
    }
    if (placement->count > cluster->replication.max_replicas)
        return move_peer(cluster, region, leaving ? leaving : fullest, NULL);
    bool lacks_one = placement->count < cluster->replication.max_replicas;
    Store *to = best_newcomer(cluster, placement, lacks_one ? NULL : leaving);
    if (!to)
        return false;
    if (lacks_one)
        return move_peer(cluster, region, NULL, to);
    if (leaving)
        return move_peer(cluster, region, leaving, to);
    return placement_count(placement, store_current) == placement->count && improve_placement(cluster, region);
}

static void find_zones(ModelCluster *cluster)
{
    const char *labels = cluster->replication.location_labels;
    size_t size = strcspn(labels, ",");

    EACH (store, cluster->stores) {
        (*store)->zone = NULL;
        EACH (label, (*store)->labels)
            if (size > 0 && strncmp(label->key, labels, size) == 0 && !label->key[size])
                (*store)->zone = label->value;
        for (Store **earlier = cluster->stores.items; (*store)->zone && earlier < store; earlier++)
            if (text_equal((*earlier)->zone, (*store)->zone))
                (*store)->zone = (*earlier)->zone;
    }
}

bool model_schedule(Model *model, ModelCluster *cluster)
{
    size_t count = cluster->regions.count, first = dice_index(&model->dice, count);
    size_t allowed = 1 + dice_index(&model->dice, EVICTION_BATCH) + count / 8, moves = 0;

    find_zones(cluster);
    for (size_t i = 0; i < count && moves < allowed; i++) {
        Region *region = &cluster->regions.items[(first + i) % count];

        /* PD can only instruct a leader that it knows. */
        if (!region->placement.leader || region->placement.leader->unlisted ||
            region->report.placement.leader != region->placement.leader)
            continue;
        bool led = move_leader(cluster, region),
             placed = !led && cluster->prepared && place_peers(model, cluster, region);
        if (led || placed) {
            region->moved_at = placed ? model->now : region->moved_at;
            model_report(model, cluster, region);
            moves++;
        }
    }
    EACH (store, cluster->stores)
        if ((*store)->state == MODEL_STORE_UP && !(*store)->has_statistics)
            return true;
    return moves > 0;
}
