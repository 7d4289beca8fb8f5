#include "reconcile/safety/comeback.h"

#include "api/releases.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/safety/order.h"
#include "reconcile/safety/sets.h"

Obstacle returns_on_its_data(const ComponentPlan *w, const Member *member)
{
    if (!w->group->set)
        return (Obstacle){0};
    Version template = version_parse(image_tag(pod_spec_image(&w->group->set->pod, components[w->id].name)));
    Version seen = data_version(w, member);

    if (rollback_harm(w->id, seen, template))
        return blocking(text_format("%s has run %s and would come back on %s. Set that version again", member->name,
                                    version_format(seen), version_format(template)));
    if (has_other_volumes(w, member))
        return blocking(text_format(
            "%s would come back with other volumes than its data lies on. It has to be replaced, under spec.enablePVCReplace, or the volumes put back",
            member->name));
    EACH (claim, member->claims)
        if ((*claim)->meta.deleted_at && (member->id || !w->group->known))
            return blocking(text_format(
                "the claim %s was deleted, and would go with its Pod. Annotate %s with " ANNOTATION_REPLACE_VOLUME
                "=true to move its data off first",
                (*claim)->meta.name, member->name));
    return (Obstacle){0};
}

/* For a restart that nobody asked for. */
Obstacle template_is_not_held(const ComponentPlan *w, const Member *member)
{
    if (w->frozen)
        return blocking(text_format("%s is paused or its spec is invalid. Delete the Pod yourself", w->title));
    if (member->outdated && member->ordinal < w->ledger->replicas && !is_outdated_for_us(w, member))
        return blocking("it is held on an earlier template. Delete the Pod yourself");
    return waiting(set_is_current(w) ? NULL : "its StatefulSet is being updated");
}

static const Member *failed_before(const ComponentPlan *w, const Member *member)
{
    return member->outdated && member->started ? first_failed_pod(w, member) : NULL;
}

/* For a Pod that goes out of turn. */
Obstacle template_has_worked(const ComponentPlan *w, const Member *member)
{
    const Member *failed = failed_before(w, member);

    return waiting(failed ? text_format("not until the new template is seen to work on %s", failed->name) : NULL);
}

/* For one that keeps the others from serving, so that no more can be seen than that they run. */
Obstacle template_has_started(const ComponentPlan *w, const Member *member)
{
    const Member *failed = failed_before(w, member);

    return failed && !failed->running ? template_has_worked(w, member) : (Obstacle){0};
}

/* The Pod is the only other witness of what ran on its volume. plan_labels() writes the note. */
Obstacle release_is_noted(const ComponentPlan *w, const Member *member)
{
    Version version = pod_version(w, member);

    if (!member->data || !member->started || !version.known || claim_marked(member->data) ||
        member->data->meta.deleted_at)
        return (Obstacle){0};
    Version noted = version_parse(pairs_get(member->data->meta.annotations, ANNOTATION_STARTED_VERSION));
    return waiting(noted.known && version_compare(noted, version) >= 0 ? NULL
                                                                       : "its release is being noted on its claim");
}

Obstacle references_exist(const ComponentPlan *w, const Member *member)
{
    MissingReference missing = w->s->inventory.missing_reference[w->id];

    (void)member;
    if (!missing.title)
        return (Obstacle){0};
    return missing.unanswered
               ? waiting(text_format("the API server does not say whether %s exists", missing.title))
               : blocking(
                     text_format("its next Pod needs %s, which does not exist. Create that, or take it out of the spec",
                                 missing.title));
}

/* A restart that its annotation asks for would upgrade it for good. */
Obstacle canary_allows(const ComponentPlan *w, const Member *member)
{
    if (member->ordinal >= canary_floor(w) || !w->group->set ||
        same_tag(pod_spec_image(&member->pod->spec, components[w->id].name),
                 pod_spec_image(&w->group->set->pod, components[w->id].name)))
        return (Obstacle){0};
    return blocking(text_format(
        "it is outside the canary, and would come back on another image. Withdraw the request, or lower tidb.pingcap.com/%s-partition",
        components[w->id].name));
}
