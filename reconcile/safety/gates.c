#include "reconcile/safety/gates.h"

#include <inttypes.h>

#include "api/releases.h"
#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "tidb/servers.h"

/* What holds for every Pod that we delete, serving or not. */
const char *pod_deletion_obstacle(const ComponentPlan *w, const Member *member)
{
    Version template = version_parse(image_tag(pod_spec_image(&w->group->set->pod, components[w->id].name)));
    Version seen = data_version(w, member);

    if (rollback_harm(w->id, seen, template))
        return text_format("%s has run %s and would come back on %s. Set that version again", member->name,
                           version_format(seen), version_format(template));
    EACH (claim, member->claims)
        if ((*claim)->meta.deleted_at && (member->id || !w->group->known))
            return text_format(
                "the claim %s was deleted, and would go with its Pod. Annotate %s with " ANNOTATION_REPLACE_VOLUME
                "=true to move its data off first",
                (*claim)->meta.name, member->name);
    return NULL;
}

/* The Pod is the only other witness of what ran on its volume. plan_labels() writes the note. */
bool started_version_noted(const ComponentPlan *w, const Member *member)
{
    Version version = pod_version(w, member);

    if (!member->data || !member->started || !version.known || claim_marked(member->data) ||
        member->data->meta.deleted_at)
        return true;
    Version noted = version_parse(pairs_get(member->data->meta.annotations, ANNOTATION_STARTED_VERSION));
    return noted.known && version_compare(noted, version) >= 0;
}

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

/* Members and stores of other TidbClusters share the quorum. */
static const char *peer_obstacle(const ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;

    EACH (peer, pd->members)
        if (w->id == PD && !peer->healthy &&
            (!peer->peer_urls.count || address_ordinal(w->s->cluster, PD, peer->peer_urls.items[0]) < 0))
            return text_format("PD's member %" PRIu64 " is unhealthy", peer->id);
    EACH (store, pd->stores)
        if (is_of_group(w, store) && (store->state == STORE_DOWN || store->state == STORE_DISCONNECTED) &&
            address_ordinal(w->s->cluster, w->id, store->address) < 0)
            return text_format("store %" PRIu64 " of another cluster is %s", store->id, store_state_name(store->state));
    return NULL;
}

/* One member at a time, and never a healthy one while another is down. `certain` is set if PD is not to blame. */
const char *restart_obstacle(const ComponentPlan *w, const Member *member, bool *certain)
{
    if (!w->group->known)
        return pd_trouble(w->s);
    EACH_MEMBER (other, w) {
        if (other == member || !(other->id || other->ordinal < LEAST(wanted_count(w), w->ledger->replicas)))
            continue;
        if (is_leaving(other)) {
            *certain = true;
            return text_format("the store on %s is being removed", other->name);
        }
        if (!other->serving) {
            *certain = !other->running || (!other->up && (!other->store || w->s->pd_trusted));
            return trouble_of(w, other);
        }
        /* One that only a sidecar keeps unready still holds its share of the quorum, but shows a bad template. */
        if (other->updated && !other->ready)
            return trouble_of(w, other);
        if (w->id == TIKV && requested(other, ANNOTATION_EVICT_LEADER, "none") &&
            ids_have(w->plan->ledger.evictions, other->id))
            return text_format("%s is being drained, as its annotation " ANNOTATION_EVICT_LEADER " asks", other->name);
        if (!store_caught_up(w, other))
            return text_format("%s is still catching up", other->name);
    }
    if (w->disturbed)
        return "another member is being stopped or removed";
    return text_or(peer_obstacle(w), w->id == PD ? pd_change_obstacle(w) : NULL);
}

static const char *store_removal_obstacle(const ComponentPlan *w, const Member *member, bool *final)
{
    const PdView *pd = &w->s->database.pd;
    int64_t possible = wanted_count(w) - (member->ordinal < wanted_count(w)), serving = 0;

    if (!pd->answered[PD_REPLICATION])
        return pd_trouble(w->s);
    EACH (store, pd->stores) {
        int ordinal = address_ordinal(w->s->cluster, w->id, store->address);

        if (store->id == member->id || store->state == STORE_TOMBSTONE || store->state == STORE_OFFLINE ||
            pd_store_is_tiflash(store))
            continue;
        possible += ordinal < 0;
        serving += ordinal < 0 ? store->state == STORE_UP
                               : ordinal < wanted_count(w) && member_at(w->s, w->id, ordinal)->serving;
    }
    *final = possible < pd->max_replicas;
    if (*final)
        return text_format("%" PRId64 " stores would remain, and PD keeps %" PRId64
                           " copies (max-replicas). Raise spec.tikv.replicas, or lower max-replicas in PD",
                           possible, pd->max_replicas);
    if (serving < pd->max_replicas)
        return text_format("its data needs %" PRId64 " other stores that serve, and %" PRId64 " do", pd->max_replicas,
                           serving);
    return NULL;
}

const char *removal_obstacle(const ComponentPlan *w, const Member *member, bool *final)
{
    bool certain = false;

    /* PD buries a leaving store as soon as it knows of no region there, whatever the store holds. */
    if (member->store && (stores_may_return(w->s) || w->s->history.regionless_since))
        return "PD has yet to learn of its stores and regions";
    if (member->up && w->ledger->restart.pod)
        return text_format("%s is being restarted", w->ledger->restart.pod);
    /* TiFlash holds copies only. One whose tables have nowhere to go stays Offline and serves, until the edit is
     * undone. */
    if (w->id == TIFLASH)
        return NULL;
    if (w->id == TIKV)
        return store_removal_obstacle(w, member, final);
    if (w->disturbed)
        return "another member is being removed";
    if (!member->peer->healthy)
        return NULL;
    if (wanted_count(w) == 0 && !cluster_joins(w->s->cluster)) {
        *final = true;
        return "the cluster cannot run without PD. To stop it, set spec.suspendAction.suspendStatefulSet";
    }
    const char *obstacle = restart_obstacle(w, member, &certain);
    return obstacle ? obstacle : w->s->database.pd.members.count < 2 ? "it is the only member" : NULL;
}

/* A store that is starting on an empty disk may register at any moment. */
bool may_wipe(const ComponentPlan *w, const Member *member)
{
    if (member->id || listed_elsewhere(w, member) || !w->group->known || member->debug ||
        (w->id == PD ? pd_under_repair(w->s) : stores_may_return(w->s)))
        return false;
    return w->id == PD || !member->running ||
           held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period;
}
