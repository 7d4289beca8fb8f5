#include "reconcile/operation/suspend.h"

#include "reconcile/member/stop.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/order.h"
#include "reconcile/steps/steps.h"

bool plan_suspension(ComponentPlan *w)
{
    ComponentLedger *ledger = w->ledger;
    const StatefulSet *set = w->group->set;
    bool asked = wants_suspension(w);
    const Permit *permit =
        asked ? request_disruption(w, NULL, FOR_SUSPEND, text_format("%s waits to be suspended", w->title)) : NULL;

    if (permit && !ledger->suspended) {
        ledger->suspended = true;
        free_restart_lock(ledger);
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
        if (!set)
            stop_orphans(permit, "Suspending", "it is suspended");
        wait_for(w, "Suspending", "waiting for the Pods of %s to stop", w->title);
    }
    return ledger->suspended;
}
