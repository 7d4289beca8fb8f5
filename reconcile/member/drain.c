#include "reconcile/member/drain.h"

#include "api/drain.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

void grant_drain(const Permit *permit)
{
    ComponentPlan *w = permitted_plan(permit);
    const Member *member = permitted_member(permit);

    annotate(w, &pod_kind, &member->pod->meta, (Pair){ANNOTATION_DRAIN_GRANTED, member->pod->meta.uid}, "DrainGranted",
             text_format("%s may be evicted", member->name));
    w->disturbed = true;
}

/* NULL while the restart lock stands. */
static const char *reason_to_withdraw(const ComponentPlan *w, const Member *member)
{
    if (!drain_requested(w, member))
        return "the drain has stopped asking";
    if (!text_equal(w->ledger->restart.uid, member->pod->meta.uid) || member->ordinal >= w->ledger->replicas)
        return "it is not its turn";
    return disruption_obstacle(w, member, FOR_RESTART).text;
}

/*
 * The ledger's restart lock, and with it the eviction of leaders, outlasts the mark on the Pod. Each try changes the
 * Pod, so a withdrawal that races with one fails.
 */
bool plan_granted_drain(ComponentPlan *w)
{
    bool marked = false;

    EACH_MEMBER (member, w) {
        if (!member->pod || member->pod->meta.deleted_at)
            continue;
        const Meta *pod = &member->pod->meta;
        const char *why = drain_granted(pod) ? reason_to_withdraw(w, member) : NULL;

        if (why)
            annotate(w, &pod_kind, pod, (Pair){ANNOTATION_DRAIN_GRANTED, NULL}, "DrainWithdrawn",
                     text_format("%s may no longer be evicted: %s", member->name, why));
        else if (drain_granted(pod))
            wait_for(w, "AwaitingEviction", "%s may be evicted, and waits for the drain's next try", member->name);
        else if (drains_in_turn(w->id) && request_on(member, ANNOTATION_DRAIN_UNTIL) && !drain_requested(w, member))
            annotate(w, &pod_kind, pod, (Pair){ANNOTATION_DRAIN_UNTIL, NULL}, NULL, NULL);
        marked |= drain_granted(pod);
    }
    return marked;
}
