#include "reconcile/safety/availability.h"

#include <inttypes.h>

#include "api/addresses.h"
#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/obstacle.h"

/* A region of two copies has no leader while one is away, so nobody tells PD that it lags. */
static bool copies_are_missing(const PdView *pd)
{
    int64_t copies = 0, stores = 0;

    EACH (store, pd->stores) {
        if (store->state != STORE_TOMBSTONE && !pd_store_is_tiflash(store)) {
            copies += store->regions;
            stores++;
        }
    }
    return stores > 1 && (pd->max_replicas <= 0 || copies / pd->max_replicas < pd->regions - pd->regions / 100);
}

/* From v7.1.6, v7.5.4 and v8.1, a TiKV says that it is busy until it has applied what its leaders have committed. */
static bool tells_of_lag(Version version)
{
    int first_patch = version.minor == 1 ? 6 : version.minor == 5 ? 4 : INT32_MAX;

    return version_compare_minor(version, (Version){true, 8, 1, 0}) >= 0
               ? version.known
               : version.major == 7 && version.patch >= first_patch;
}

/*
 * A peer is pending only when it is behind the truncated log, so the store's own word counts too, and one that cannot
 * give it gets time. Load alone makes peers pending and stores busy, so this holds a rollout up only after a start.
 */
bool store_caught_up(const ComponentPlan *w, const Member *member)
{
    const PdStore *store = member->store;
    Millis run_time = held_for(w->s, member->container->running_since);

    if (!store || run_time >= w->s->settings->catch_up_timeout)
        return true;
    if (!w->s->leaders_known || store->pending_peers > 0)
        return false;
    if (w->id != TIKV)
        return true;
    if (copies_are_missing(&w->s->database.pd) && run_time < w->s->settings->pd_settle_period)
        return false;
    return store->reported && !store->busy &&
           (tells_of_lag(version_parse(store->version)) ||
            held_for(w->s, member->seen.up_since) >= steady_period(w->s) ||
            run_time >= w->s->settings->pd_settle_period);
}

/* The same for a store whose Pod we do not see. */
static bool peer_caught_up(const Snapshot *s, const PdStore *store)
{
    Millis run_time = s->now - LEAST(MOST(store->started, 0), INT32_MAX * (int64_t)2) * SECOND;

    return run_time >= s->settings->catch_up_timeout ||
           (store->pending_peers == 0 && !store->busy &&
            (tells_of_lag(version_parse(store->version)) || run_time >= s->settings->pd_settle_period));
}

/* Members and stores of other TidbClusters share the quorum. */
static const char *peer_obstacle(const ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;

    EACH (peer, pd->members)
        if (w->id == PD && !peer->healthy &&
            (!peer->peer_urls.count || address_ordinal(w->s->cluster, PD, peer->peer_urls.items[0]) < 0))
            return text_format("PD's member %" PRIu64 " is unhealthy", peer->id);
    EACH (store, pd->stores) {
        if (!is_of_group(w, store) || address_ordinal(w->s->cluster, w->id, store->address) >= 0)
            continue;
        if (store->state == STORE_DOWN || store->state == STORE_DISCONNECTED)
            return text_format("store %" PRIu64 " of another cluster is %s", store->id, store_state_name(store->state));
        if (store->state == STORE_UP && !peer_caught_up(w->s, store))
            return text_format("store %" PRIu64 " of another cluster is still catching up", store->id);
    }
    return NULL;
}

static Obstacle obstacle_in(const ComponentPlan *w, const Member *other)
{
    if (is_leaving(other))
        return (Obstacle){text_format("the store on %s is being removed", other->name), .certain = true};
    if (!other->serving)
        return (Obstacle){trouble_of(w, other),
                          .certain = !other->running || (!other->up && (!other->store || w->s->pd_trusted))};
    /* One that only a sidecar keeps unready still holds its share of the quorum, but shows a bad template. */
    if (other->updated && !other->ready)
        return waiting(trouble_of(w, other));
    if (w->id == TIKV && requested(other, ANNOTATION_EVICT_LEADER, "none") &&
        ids_have(w->plan->ledger.evictions, other->id))
        return waiting(
            text_format("%s is being drained, as its annotation " ANNOTATION_EVICT_LEADER " asks", other->name));
    return waiting(store_caught_up(w, other) ? NULL : text_format("%s is still catching up", other->name));
}

/* Fewer remain after a member was removed and its successor cannot start. */
static bool can_spare_one(const ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;
    int64_t stores = 0;

    EACH (store, pd->stores)
        stores += is_of_group(w, store) && store->state == STORE_UP;
    return w->id == PD ? pd->members.count >= 3 : stores >= (w->id == TIKV ? MOST(pd->max_replicas, 3) : 2);
}

/* It holds no copy and no vote, and the rollout may be what makes room for it. */
static bool is_new_and_finds_no_node(const ComponentPlan *w, const Member *other)
{
    return components[w->id].holds_data && other->pod && !other->pod->spec.node && !other->pod->meta.deleted_at &&
           held_for(w->s, other->pod->meta.created_at) >= steady_period(w->s) && never_joined(w, other) &&
           can_spare_one(w);
}

static Obstacle obstacle_in_others(const ComponentPlan *w, const Member *member, bool comes_back)
{
    if (!w->group->known)
        return waiting(pd_trouble(w->s));
    EACH_MEMBER (other, w) {
        bool counts = other->id || other->ordinal < LEAST(wanted_count(w), w->ledger->replicas);
        Obstacle obstacle = other != member && counts && !(comes_back && is_new_and_finds_no_node(w, other))
                                ? obstacle_in(w, other)
                                : (Obstacle){0};

        if (obstacle.text)
            return obstacle;
    }
    if (w->disturbed)
        return waiting("another member is being stopped or removed");
    return waiting(text_or(peer_obstacle(w), w->id == PD ? pd_change_obstacle(w) : NULL));
}

Obstacle others_serve(const ComponentPlan *w, const Member *member)
{
    return obstacle_in_others(w, member, true);
}

Obstacle all_others_serve(const ComponentPlan *w, const Member *member)
{
    return obstacle_in_others(w, member, false);
}

Obstacle quorum_is_kept_as_asked(const ComponentPlan *w, const Member *member)
{
    const char *annotation = "tidb.pingcap.com/pd-check-quorum-before-upgrade";

    (void)member;
    if (w->id != PD || w->s->database.pd.members.count >= 3 || !text_equal(cluster_annotation(w, annotation), "true"))
        return (Obstacle){0};
    return blocking(
        text_format("PD would lose its quorum. Scale it to three members, or remove the annotation %s", annotation));
}
