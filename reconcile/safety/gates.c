/* The safety gates. They have no switch: levels and overrides affect admission only. */
#include <inttypes.h>

#include "api/releases.h"
#include "reconcile/plan/recovery.h"
#include "tidb/servers.h"

const char *start_obstacle(const ComponentPlan *w)
{
    bool store_up = false;

    if (w->id == PD && cluster_joins(w->s->cluster) && !w->s->ledger.cluster_id)
        return w->s->database.pd_pod ? "the cluster that it joins has just been found" : pd_trouble(w->s);
    if (lifecycles[w->id].needs == NEEDS_NOTHING)
        return NULL;
    if (!founding_over(w->s))
        return w->s->group[PD].known ? "PD is being founded" : pd_trouble(w->s);
    if (components[w->id].has_stores)
        return bootstrap_obstacle(w);
    if (lifecycles[w->id].needs == NEEDS_A_STORE && !w->s->database.pd.answered[PD_STORES] && !w->s->unbootstrapped)
        return pd_trouble(w->s);
    EACH (store, w->s->database.pd.stores)
        store_up |= store->state == STORE_UP && !pd_store_is_tiflash(store);
    return lifecycles[w->id].needs == NEEDS_PD || store_up ? NULL : "no TiKV store is up";
}

/* Components change in order, and one that fails on a new image keeps that image from the next. */
const ComponentPlan *earlier_rollout(const ComponentPlan *w)
{
    for (size_t i = 0; i < COUNT(planning_order); i++) {
        const ComponentPlan *earlier = &w->all[planning_order[i]];
        const ComponentLedger *ledger = earlier->ledger;

        if (!(lifecycles[w->id].changes_after & BIT(earlier->id)) || !ledger->present || ledger->suspended ||
            ledger->replicas == 0)
            continue;
        if (earlier->template_pending || ledger->previous.template.at || ledger->restart.pod)
            return earlier;
        /* Until Kubernetes has seen a set's last change, every Pod looks up to date. */
        const StatefulSet *set = earlier->group->set;
        if (set && set->status.observed_generation < set->meta.generation)
            return earlier;
        /* While a set is being re-created, nothing tells which of its Pods are up to date. */
        EACH_MEMBER (member, earlier)
            if (member->pod && !member->updated)
                return earlier;
    }
    return NULL;
}

/* A missing volume or a failing init container looks like a slow start, but for how long it lasts. */
static bool cannot_start(const ComponentPlan *w, const Member *member)
{
    const char *reason = member->container->waiting_reason;

    return member->pod && !member->pod->meta.deleted_at &&
           (!member->pod->spec.node || text_contains(reason, "Image") || text_contains(reason, "Error") ||
            held_for(w->s, member->pod->meta.created_at) >= w->s->settings->pd_settle_period);
}

/* Any lost Pod returns on the template, so it must never be older than a volume. */
const char *version_obstacle(const ComponentPlan *w, Version version, bool *final)
{
    Version written = version_parse(image_tag(w->ledger->current.image));

    EACH_MEMBER (member, w) {
        Version seen = data_version(w, member);
        bool in_use = member->pod || (member->data && !claim_marked(member->data));
        const char *harm = rollback_harm(w->id, seen, version);

        if (in_use && harm) {
            *final = true;
            return text_format("%s has run %s, and %s. Go forward to %s or later%s", member->name, version_format(seen),
                               harm, version_format(seen),
                               components[w->id].holds_data ? ", or restore a backup into a new cluster" : "");
        }
    }
    if (version_compare_minor(version, written) >= 0 || !components[w->id].holds_data)
        return NULL;
    /* The newer release is not known to have run, but it may be starting now, or have run in a Pod that is gone. */
    EACH_MEMBER (member, w) {
        bool newer =
            !member->pod || member->pod->meta.deleted_at || version_compare_minor(pod_version(w, member), version) > 0;

        if (member->ordinal < w->ledger->replicas && member->data && newer && !cannot_start(w, member))
            return text_format("%s may be starting on %s", member->name, version_format(written));
    }
    return NULL;
}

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

bool is_of_group(const ComponentPlan *w, const PdStore *store)
{
    return components[w->id].has_stores && pd_store_is_tiflash(store) == (w->id == TIFLASH);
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

/* Its disk may be lost, and then it exits on any template. It may also need the other members back before it can go. */
static bool volumes_are_given_up(const ComponentPlan *w, const Member *member)
{
    const Replacement *replacement = &w->ledger->replacement;

    return is_leaving(member) || requested(member, ANNOTATION_REPLACE_VOLUME, "true") ||
           (text_equal(replacement->pod, member->name) && (!w->group->known || member->id == replacement->id));
}

/* The first Pod on the new template that does not work. Until one does, no other Pod with a chance is given up. */
const Member *first_failed_pod(const ComponentPlan *w, const Member *next)
{
    const Rendering *current = &w->ledger->current;
    Millis settle = w->s->settings->pd_settle_period;
    bool known_image = text_equal(pod_spec_image(&next->pod->spec, components[w->id].name), current->image) ||
                       text_equal(w->ledger->previous.image, current->image);

    if (template_proven(w))
        return NULL;
    for (int ordinal = 0; ordinal < w->ledger->replicas; ordinal++) {
        const Member *member = member_at(w->s, w->id, ordinal);
        Millis nowhere_since = !member->pod             ? member->seen.missing_since
                               : member->pod->spec.node ? 0
                                                        : member->pod->meta.created_at;

        if (texts_have(w->stopping, member->name))
            return member;
        /* One that finds no node tells nothing about a fix for the others. */
        if (known_image && held_for(w->s, nowhere_since) >= settle)
            continue;
        if (!member->pod)
            return member;
        /* A second edit makes the first failed Pod outdated, but no better. */
        if (!known_image && !member->started && !member->pod->meta.deleted_at &&
            text_equal(pod_spec_image(&member->pod->spec, components[w->id].name), current->image))
            return member;
        if (member->pod->meta.deleted_at) {
            if (w->s->now < member->pod->meta.deleted_at + settle)
                return member;
        } else if (member->updated && !(member->started && volumes_are_given_up(w, member)) &&
                   (!member->running || held_for(w->s, member->container->running_since) < steady_period(w->s))) {
            return member;
        }
    }
    return NULL;
}

/* TiKV's own count is ten seconds old, and PD's is too low after an election. */
bool leaders_gone(const ComponentPlan *tikv, const Member *member)
{
    if (member->store->leaders > 0 || !tikv->s->leaders_known)
        return false;
    return member->probe.leaders.set ? member->probe.leaders.value == 0 : tikv->s->pd_trusted;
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

static bool pd_claims_carry_id(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (member->data && !claim_marked(member->data) && claim_cluster_id(member->data))
            return true;
    return false;
}

/* A PD in debug mode that answers was started by hand. With --force-new-cluster it has just dropped the others. */
bool pd_under_repair(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (member->debug && member->peer && member->peer->healthy && s->database.pd.members.count == 1)
            return true;
    return false;
}

/* Silence from PD is no reason to found: a second cluster also takes the first one's leader away. */
bool may_found(const Snapshot *s)
{
    uint64_t asked = 0;

    if (s->database.pd_pod || s->database.foreign_id || cluster_joins(s->cluster))
        return false;
    if (!known_cluster_id(s))
        return true;
    text_to_uint(pairs_get(s->cluster->meta.annotations, ANNOTATION_REFOUND_PD), UINT64_MAX, &asked);
    return asked == known_cluster_id(s) && !pd_claims_carry_id(s);
}

/* The ID is on record and the leave to found withdrawn, so that others may now depend on this cluster. */
bool founding_over(const Snapshot *s)
{
    EACH (member, s->group[PD].members)
        if (requested(member, ANNOTATION_PD_START, "found"))
            return false;
    return s->ledger.cluster_id && s->group[PD].known &&
           (s->claimed_id || cluster_joins(s->cluster) || !member_at(s, PD, 0)->data);
}

/* When most members fail at once the cause is shared, and more members would only fail too. */
bool may_fail_over(const ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;
    size_t all = 0, well = 0;

    EACH (peer, pd->members)
        well += peer->healthy;
    if (!w->s->settings->auto_failover || in_recovery(w->s) || !components[w->id].fails_over ||
        2 * well <= pd->members.count || (w->id != PD && w->s->history.regionless_since))
        return false;
    if (w->id == PD)
        return true;
    all = well = 0;
    EACH (store, pd->stores) {
        bool counts = store->state != STORE_TOMBSTONE && !pd_store_is_tiflash(store);

        all += counts;
        well += counts && store->reported && store->state != STORE_DOWN && store->state != STORE_DISCONNECTED;
    }
    size_t down = 0;
    EACH_MEMBER (member, w)
        down += w->id == TIFLASH && member->store && !member->up;
    return w->s->pd_trusted && 2 * well > all && (down <= 1 || 2 * down < (size_t)w->ledger->replicas);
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
