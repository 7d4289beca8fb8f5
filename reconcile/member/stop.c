#include "reconcile/member/stop.h"

#include "reconcile/safety/disruption.h"
#include "reconcile/steps/steps.h"

/* The decision rests on the Pod's state, so it lapses if that changes. */
static Step *delete_pod(ComponentPlan *w, const Member *member, const char *reason, const char *message)
{
    Step *step = delete_object(w, &pod_kind, &member->pod->meta, reason, message);

    step->deletion.resource_version = member->pod->meta.resource_version;
    PUSH(w->stopping, member->name);
    w->disturbed |= member->up;
    return step;
}

Step *stop_pod(const Permit *permit, const char *reason, const char *message)
{
    return delete_pod(permitted_plan(permit), permitted_member(permit), reason, message);
}

/* A set that was being re-created has left its Pods without an owner. */
void stop_orphans(const Permit *permit, const char *reason, const char *why)
{
    ComponentPlan *w = permitted_plan(permit);

    EACH_MEMBER (member, w)
        if (member->pod && !member->pod->meta.deleted_at && !meta_controller(&member->pod->meta))
            delete_pod(w, member, reason, text_format("stopping %s: %s", member->name, why));
}
