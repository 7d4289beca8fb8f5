#include "reconcile/safety/order.h"

#include "api/releases.h"
#include "reconcile/safety/bootstrap.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/safety/pace.h"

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

/* Its Pods have outlived both their StatefulSet and the ledger, and may be halfway through a rollout. */
static bool awaits_its_set(const ComponentPlan *w)
{
    if (w->ledger->present || !w->spec->present || w->spec->pod.suspended)
        return false;
    EACH_MEMBER (member, w)
        if (member->pod)
            return true;
    return false;
}

/* Components change in order, and one that fails on a new image keeps that image from the next. */
const ComponentPlan *earlier_rollout(const ComponentPlan *w)
{
    for (size_t i = 0; i < COUNT(planning_order); i++) {
        const ComponentPlan *earlier = &w->all[planning_order[i]];
        const ComponentLedger *ledger = earlier->ledger;

        if (!(lifecycles[w->id].changes_after & BIT(earlier->id)))
            continue;
        if (awaits_its_set(earlier))
            return earlier;
        if (!ledger->present || ledger->suspended || ledger->replicas == 0)
            continue;
        if (earlier->template_pending || ledger->previous.template.at || ledger->restart.pod || canary_holds(earlier))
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

static const char *suspension_obstacle(const ComponentPlan *w)
{
    for (const ComponentPlan *later = w->all; later < w->all + COMPONENT_COUNT; later++)
        if (lifecycles[w->id].suspends_after & BIT(later->id) && later->spec->present && wants_suspension(later) &&
            has_remains(later))
            return text_format("%s is suspended first", later->title);
    EACH_MEMBER (member, w)
        if (member->pod && !w->ledger->suspended && has_other_volumes(w, member))
            return text_format("%s has yet to get new volumes. Wait for that, or put the volumes back", member->name);
    if (w->frozen)
        return NULL;
    /* A Pod that is stopped halfway would come back on another release, or as a store that was leaving. */
    EACH_MEMBER (member, w)
        if (is_leaving(member) && ids_have(w->ledger->removing, member->id))
            return text_format("the store on %s is leaving", member->name);
    if (w->ledger->removing.count > 0 && !w->group->known && w->s->database.pd_pod)
        return text_format("a store may be leaving, and %s", pd_trouble(w->s));
    if (rollout_active(w) || w->ledger->previous.template.at)
        return text_format("its rollout is not over (%s)", rollout_progress(w));
    return NULL;
}

Obstacle may_suspend(const ComponentPlan *w, const Member *member)
{
    (void)member;
    return waiting(w->ledger->suspended ? NULL : suspension_obstacle(w));
}
