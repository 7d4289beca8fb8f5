#include "reconcile/plan/suspend.h"

#include "reconcile/member/stop.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/order.h"
#include "reconcile/steps/steps.h"

static bool has_remains(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (member->pod)
            return true;
    return w->group->set != NULL;
}

static const char *suspension_obstacle(const ComponentPlan *w)
{
    for (const ComponentPlan *later = w->all; later < w->all + COMPONENT_COUNT; later++)
        if (lifecycles[w->id].suspends_after & BIT(later->id) && later->spec->present && later->spec->pod.suspended &&
            has_remains(later))
            return text_format("%s is suspended first", later->title);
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

bool plan_suspension(ComponentPlan *w)
{
    ComponentLedger *ledger = w->ledger;
    const StatefulSet *set = w->group->set;
    bool asked = w->s->cluster->faults.count > 0 || !w->spec->present ? ledger->suspended : w->spec->pod.suspended;

    if (asked && !ledger->suspended) {
        const char *obstacle = suspension_obstacle(w);

        if (obstacle) {
            wait_for(w, "Suspending", "%s waits to be suspended: %s", w->title, obstacle);
            return false;
        }
        ledger->suspended = true;
        ledger->restart = (Restart){0};
    }
    if (!ledger->suspended)
        return false;
    if (!asked) {
        const char *obstacle = w->frozen ? "the cluster is paused" : set ? NULL : start_obstacle(w);

        if (obstacle)
            wait_for(w, "Resuming", "%s waits to be resumed: %s", w->title, obstacle);
        else
            note(w, "Resuming", "resuming %s", w->title);
        ledger->suspended = obstacle != NULL;
    } else if (set && !set->meta.deleted_at) {
        delete_object(w, &stateful_set_kind, &set->meta, "Suspending",
                      text_format("suspending %s, and keeping its data", w->title))
            ->deletion.propagation = "Foreground";
    } else if (has_remains(w)) {
        /* A set that was being re-created has left its Pods without an owner. */
        EACH_MEMBER (member, w)
            if (!set && member->pod && !member->pod->meta.deleted_at)
                stop_pod(w, member, "Suspending", text_format("stopping %s", member->name));
        wait_for(w, "Suspending", "waiting for the Pods of %s to stop", w->title);
    }
    return ledger->suspended;
}
