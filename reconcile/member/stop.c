#include "reconcile/member/stop.h"

#include "reconcile/steps/steps.h"

/* The decision rests on the Pod's state, so it lapses if that changes. */
Step *stop_pod(ComponentPlan *w, const Member *member, const char *reason, const char *message)
{
    Step *step = delete_object(w, &pod_kind, &member->pod->meta, reason, message);

    step->deletion.resource_version = member->pod->meta.resource_version;
    PUSH(w->stopping, member->name);
    w->disturbed |= member->up;
    return step;
}
