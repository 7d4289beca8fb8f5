#include "reconcile/safety/causes.h"

#include <inttypes.h>

#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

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

    EACH_MEMBER (earlier, w)
        if (!member->pod && earlier->ordinal < member->ordinal && !failure && lacks_a_volume(w, earlier) &&
            held_for(w->s, member->seen.missing_since) >= steady_period(w->s))
            return text_format(
                "is not created: Kubernetes stops at %s, which lacks a volume, unless the hook volumes.tidegate.io answers. Install that, or put the volumes back",
                earlier->name);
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

static const char *why_not_a_member(const ComponentPlan *w, const Member *member)
{
    if (data_is_dead(w, member))
        return w->id == PD ? "has been removed from PD, and needs an empty volume"
                           : "has the data of a store that is a Tombstone, and needs an empty volume";
    if (w->id != PD && held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period)
        return "has not joined the cluster yet; its log says why. If pd-recover was run since it started, restart it and the clients";
    return "has not joined the cluster yet";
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
        trouble = why_not_a_member(w, member);
    else if (member->store && member->store->state != STORE_UP)
        trouble = text_format("is %s in PD", store_state_name(member->store->state));
    else if (member->peer && !member->peer->healthy)
        trouble = "is unhealthy. If its disk is lost, annotate the Pod with " ANNOTATION_REPLACE_VOLUME "=true";
    else if (!pod_ready(member->pod))
        trouble = "is not ready";
    else if (member->store)
        trouble = "has not reported to PD yet";
    else if (member->probe.url && member->probe.problem)
        trouble = text_format("does not pass its health check (%s: %s)", member->probe.url, member->probe.problem);
    else
        trouble = "has only just turned Ready";
    return text_format("%s %s", member->name, trouble);
}

void report_members_down(ComponentPlan *w)
{
    const Member *first = NULL;
    int up = 0, wanted = (int)LEAST(wanted_count(w), w->ledger->replicas);

    for (int ordinal = wanted - 1; ordinal >= 0; ordinal--) {
        const Member *member = member_at(w->s, w->id, ordinal);

        up += member->ready;
        /* A restart has its own account of the members that it took down. */
        first = member->ready || restart_of(w->ledger, member->name) ? first : member;
    }
    if (first)
        wait_for(w, "MemberNotServing", "%d of %d %s members serve: %s", up, wanted, w->title, trouble_of(w, first));
}
