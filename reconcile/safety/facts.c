#include "reconcile/safety/facts.h"

#include <inttypes.h>

#include "api/canary.h"
#include "api/drain.h"
#include "tidb/servers.h"

int regular_count(const ComponentPlan *w)
{
    return w->spec->replicas == 0 ? 0
                                  : (int)LEAST(w->spec->replicas + (int64_t)w->ledger->failures.count, REPLICAS_LIMIT);
}

int wanted_count(const ComponentPlan *w)
{
    if (!w->spec->present)
        return (int)w->ledger->replicas;
    if (w->spec->replicas == 0)
        return 0;
    return (int)LEAST(regular_count(w) + MOST(w->ledger->spares, (int64_t)w->ledger->replacement.spare),
                      REPLICAS_LIMIT);
}

const char *request_on(const Member *member, const char *annotation)
{
    return annotation && member->pod && !member->pod->meta.deleted_at
               ? pairs_get(member->pod->meta.annotations, annotation)
               : NULL;
}

bool requested(const Member *member, const char *annotation, const char *value)
{
    return text_equal(request_on(member, annotation), value);
}

const char *cluster_annotation(const ComponentPlan *w, const char *name)
{
    return pairs_get(w->s->cluster->meta.annotations, name);
}

Version pod_version(const ComponentPlan *w, const Member *member)
{
    return version_parse(member->pod ? image_tag(pod_spec_image(&member->pod->spec, components[w->id].name)) : NULL);
}

Version data_version(const ComponentPlan *w, const Member *member)
{
    const char *noted = member->data ? pairs_get(member->data->meta.annotations, ANNOTATION_STARTED_VERSION) : NULL;
    Version tagged = pod_version(w, member);
    Version reported = version_parse(member->store  ? member->store->version
                                     : member->peer ? member->peer->version
                                                    : NULL);
    /* A tag of the user's own making cannot be compared with what its server reports. */
    bool own_numbering = member->serving && tagged.known && tagged.major < reported.major;
    Version evidence[] = {
        version_parse(components[w->id].holds_data ? noted : w->ledger->started_version),
        member->started ? tagged : (Version){0},
        own_numbering ? (Version){0} : reported,
    };
    Version highest = {0};

    for (size_t i = 0; i < COUNT(evidence); i++)
        if (!highest.known || version_compare(evidence[i], highest) > 0)
            highest = evidence[i];
    return highest;
}

bool is_leaving(const Member *member)
{
    return member->store && member->store->state == STORE_OFFLINE;
}

bool was_told_to_leave(const ComponentPlan *pd, const Member *member)
{
    return pd->ledger->departure.uid && member->pod && text_equal(member->pod->meta.uid, pd->ledger->departure.uid);
}

bool lingers(const ComponentPlan *pd, const Member *member)
{
    return was_told_to_leave(pd, member) && !member->id && member->running && !member->pod->meta.deleted_at;
}

bool listed_elsewhere(const ComponentPlan *w, const Member *member)
{
    uint64_t id = member->data && !member->id ? claim_identity(member->data) : 0;
    const PdStore *store = w->id == PD ? NULL : pd_store_by_id(&w->s->database.pd, id);

    return id && (store ? store->state != STORE_TOMBSTONE : w->id == PD && pd_member_by_id(&w->s->database.pd, id));
}

/* A PD joins only with leave. A store joins by itself, so one that has just started is given time. */
bool never_joined(const ComponentPlan *w, const Member *member)
{
    if (!w->group->known || member->id || (member->data && claim_identity(member->data)))
        return false;
    if (w->id == PD)
        return !request_on(member, ANNOTATION_PD_START);
    /* It may have joined just before pd-recover erased that, and before its claim was labelled. */
    if (member->data && stores_may_return(w->s))
        return false;
    return !member->running || held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period;
}

/* That PD does not list a store proves nothing: one that was recovered from nothing lists none. */
bool data_is_dead(const ComponentPlan *w, const Member *member)
{
    const PdView *pd = &w->s->database.pd;

    if (!w->group->known || member->id || !member->data)
        return false;
    uint64_t id = claim_identity(member->data), cluster_id = claim_cluster_id(member->data);
    if (claim_marked(member->data))
        return true;
    if (!id || (cluster_id && cluster_id != pd->cluster_id))
        return false;
    if (w->id == PD)
        return !pd_member_by_id(pd, id);
    const PdStore *store = pd_store_by_id(pd, id);
    return store ? store->state == STORE_TOMBSTONE : ids_have(w->ledger->removing, id) && !stores_may_return(w->s);
}

int canary_floor(const ComponentPlan *w)
{
    return canary_of(w->s->cluster, w->id);
}

bool restarts_are_manual(const ComponentPlan *w)
{
    return text_equal(w->spec->pod.set_update_strategy, "OnDelete");
}

bool is_outdated_for_us(const ComponentPlan *w, const Member *member)
{
    return member->outdated && !member->debug && member->ordinal < w->ledger->replicas && !restarts_are_manual(w) &&
           member->ordinal >= canary_floor(w) && !has_other_volumes(w, member);
}

bool template_proven(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (member->updated && member->serving && member->ready)
            return true;
    return false;
}

bool rollout_active(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (is_outdated_for_us(w, member))
            return true;
    return w->ledger->restart.pod || (w->template_pending && !w->template_refused && !w->template_put_off);
}

bool lists_a_tikv(const PdView *pd, bool up)
{
    EACH (store, pd->stores)
        if (!pd_store_is_tiflash(store) && (up ? store->state == STORE_UP : store->state != STORE_TOMBSTONE))
            return true;
    return false;
}

bool stores_may_return(const Snapshot *s)
{
    RejoinStage stage = s->ledger.rejoin.stage;

    if (stage == REJOIN_DONE)
        return s->history.stores_lost_since && !lists_a_tikv(&s->database.pd, false);
    return stage == REJOIN_NONE ? s->history.stores_lost_since != 0 : stage != REJOIN_CLIENTS;
}

bool is_of_group(const ComponentPlan *w, const PdStore *store)
{
    return components[w->id].has_stores && pd_store_is_tiflash(store) == (w->id == TIFLASH);
}

Pairs identity_labels(const ComponentPlan *w, const Member *member)
{
    Pairs labels = {0};

    PUSH(labels, (Pair){LABEL_CLUSTER_ID, text_format("%" PRIu64, w->s->database.pd.cluster_id)});
    if (member->id)
        PUSH(labels, (Pair){w->id == PD ? LABEL_MEMBER_ID : LABEL_STORE_ID, text_format("%" PRIu64, member->id)});
    return labels;
}

bool restarts_last(const ComponentPlan *w, const Member *member)
{
    return member->probe.owner || (w->id == PD && member->id == w->s->database.pd.leader_id);
}

bool drain_requested(const ComponentPlan *w, const Member *member)
{
    Millis until;

    return drains_in_turn(w->id) && time_parse(request_on(member, ANNOTATION_DRAIN_UNTIL), &until) && until > w->s->now;
}

bool has_remains(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (member->pod)
            return true;
    return w->group->set != NULL;
}

/* By the tag alone, since a policy may point a Pod's image at a mirror. */
bool same_tag(const char *image, const char *other)
{
    return text_empty(image_tag(image)) ? text_equal(image, other) : text_equal(image_tag(image), image_tag(other));
}

bool is_missed(const ComponentPlan *w, const Member *member)
{
    return w->id == TIKV && w->s->history.stores_lost_since && is_unlisted(w->s, member);
}

bool upgrade_pauses_ddl(const ComponentPlan *tidb, const Member *member, const char *image)
{
    Version from = pod_version(tidb, member), to = version_parse(image_tag(image));

    return tidb->id == TIDB && version_compare(to, from) > 0 && tidb_pauses_ddl(from) && tidb_pauses_ddl(to);
}

bool is_down(const ComponentPlan *w, const Member *member)
{
    if (member->up || !member->running)
        return !member->up;
    /* A new leader of PD shows a store as disconnected until it has heard from it. */
    if (components[w->id].holds_data)
        return w->group->known && (!member->store || w->s->pd_trusted);
    return member->probe.answered || !pod_ready(member->pod);
}

bool has_other_volumes(const ComponentPlan *w, const Member *member)
{
    return claim_has_other_volumes(member->data, w->ledger->claims);
}

bool lacks_a_volume(const ComponentPlan *w, const Member *member)
{
    size_t found = 0;

    if (!member->pod)
        return false;
    EACH (volume, member->pod->spec.volumes)
        found += volume->claim && template_named(w->ledger->claims, volume->name);
    return found < w->ledger->claims.count;
}

bool wants_suspension(const ComponentPlan *w)
{
    if (w->plan->ledger.tls_switch.stopping)
        return true;
    return w->s->cluster->faults.count > 0 || !w->spec->present ? w->ledger->suspended : w->spec->pod.suspended;
}

bool broken_by_rollout(const ComponentPlan *w, const Member *member)
{
    return w->ledger->previous.template.at &&
           (member->outdated ? !member->started : !template_proven(w) && member->updated);
}

bool stays_down(const ComponentPlan *w, const Member *member)
{
    return is_down(w, member) && held_for(w->s, member->seen.failing_since) >= w->s->settings->pd_settle_period;
}
