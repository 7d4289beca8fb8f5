/* Facts that several planners read from a snapshot, and the words for them. */
#include <inttypes.h>

#include "reconcile/plan/planner.h"

int wanted_count(const ComponentPlan *w)
{
    if (!w->spec->present)
        return (int)w->ledger->replicas;
    if (w->spec->replicas == 0)
        return 0;
    return (int)LEAST(w->spec->replicas + (int64_t)w->ledger->failures.count + w->ledger->replacement.spare,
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
    const char *text = cluster_annotation(w, text_format("tidb.pingcap.com/%s-partition", components[w->id].name));
    uint64_t floor = 0;

    /* One that cannot be read holds every Pod back: its author meant to hold some. */
    if (text && lifecycles[w->id].has_canary && !text_to_uint(text, REPLICAS_LIMIT, &floor))
        return REPLICAS_LIMIT;
    return (int)floor;
}

bool restarts_are_manual(const ComponentPlan *w)
{
    return text_equal(w->spec->pod.set_update_strategy, "OnDelete");
}

bool is_outdated_for_us(const ComponentPlan *w, const Member *member)
{
    return member->outdated && !member->debug && member->ordinal < w->ledger->replicas && !restarts_are_manual(w) &&
           member->ordinal >= canary_floor(w);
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
    return w->ledger->restart.pod || (w->template_pending && !w->template_refused);
}

const char *rollout_progress(const ComponentPlan *w)
{
    int done = 0, outdated = 0;

    EACH_MEMBER (member, w) {
        done += member->updated && member->ready && member->ordinal < w->ledger->replicas;
        outdated += member->outdated;
    }
    /* Until Kubernetes has seen the new template, every Pod looks up to date. */
    if (w->template_pending || (!outdated && !w->set_current && w->ledger->previous.template.at))
        done = 0;
    return text_format("%d of %" PRId64 " %s done", done, w->ledger->replicas,
                       components[w->id].has_stores ? "stores" : text_format("%s Pods", w->title));
}

const char *pd_trouble(const Snapshot *s)
{
    if (!s->database.pd_pod && s->database.foreign_id)
        return text_format("PD has the cluster ID %" PRIu64 ", but the data belongs to %" PRIu64
                           ". Set that ID with pd-recover, and restart PD",
                           s->database.foreign_id, known_cluster_id(s));
    if (s->database.problem)
        return text_format("PD does not answer (%s)", s->database.problem);
    return s->database.pd_pod ? "PD's new leader has not heard from every store yet" : "no PD is running";
}

static const char *pod_trouble(const ComponentPlan *w, const Member *member)
{
    const ContainerStatus *container = member->container;
    const char *failure = w->s->inventory.creation_failure[w->id];

    if (!member->pod)
        return failure ? text_format("cannot be created: %s", text_shorten(failure, 400)) : "has no Pod yet";
    if (member->pod->meta.deleted_at)
        return "is terminating. If its node is lost for good, delete the Node";
    const Condition *scheduled = condition_find(member->pod->conditions, "PodScheduled");
    if (scheduled && text_equal(scheduled->status, "False"))
        return text_format("cannot be scheduled: %s", text_shorten(scheduled->message, 300));
    if (member->debug)
        return "is in debug mode. Remove its annotation runmode and restart it";
    if (text_contains(container->waiting_reason, "Image"))
        return text_format("cannot pull %s. Correct or revert the image",
                           text_shorten(pod_spec_image(&member->pod->spec, components[w->id].name), 200));
    if (member->started && !member->running)
        return text_format(
            "keeps exiting; `kubectl logs --previous %s` shows why. Correct or revert the spec%s", member->name,
            member->id ? ", or if its disk is lost annotate the Pod with " ANNOTATION_REPLACE_VOLUME "=true" : "");
    return member->running ? NULL : text_format("has not started (%s)", text_or(container->waiting_reason, "Pending"));
}

const char *trouble_of(const ComponentPlan *w, const Member *member)
{
    const char *trouble = pod_trouble(w, member);

    if (trouble)
        return text_format("%s %s", member->name, trouble);
    if (!w->group->known)
        return pd_trouble(w->s);
    if (components[w->id].has_stores && is_unlisted(w->s, member) && stores_may_return(w->s))
        trouble = "has yet to register with the recovered PD";
    else if (components[w->id].has_stores && !member->id && member->data && claim_identity(member->data) &&
             !data_is_dead(w, member))
        trouble =
            "has the data of a store that PD does not list for it. After pd-recover, restart it; if that store was removed, annotate the Pod with " ANNOTATION_REPLACE_VOLUME
            "=true";
    else if (components[w->id].holds_data && !member->id)
        trouble = "has not joined the cluster yet";
    else if (member->store && member->store->state != STORE_UP)
        trouble = text_format("is %s in PD", store_state_name(member->store->state));
    else if (member->peer && !member->peer->healthy)
        trouble = "is unhealthy. If its disk is lost, annotate the Pod with " ANNOTATION_REPLACE_VOLUME "=true";
    else if (!pod_ready(member->pod))
        trouble = "is not ready";
    else
        trouble = member->store ? "has not reported to PD yet" : "does not pass its health check";
    return text_format("%s %s", member->name, trouble);
}
