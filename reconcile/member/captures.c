#include "reconcile/member/captures.h"

#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

#define DEFAULT_DRAIN_TIMEOUT (10 * MINUTE)

/* One that gave no answer may be working all the same. */
static bool may_work(const Member *member)
{
    return member->up || (member->running && pod_ready(member->pod) && !member->probe.answered);
}

static bool has_heir(const ComponentPlan *ticdc, const Member *member)
{
    EACH_MEMBER (other, ticdc)
        if (other != member && may_work(other) && other->ordinal < ticdc->ledger->replicas)
            return true;
    return false;
}

bool drain_capture(ComponentPlan *ticdc, const Member *member)
{
    CaptureDrain *drain = &ticdc->plan->ledger.capture_drain;
    Millis timeout = DEFAULT_DRAIN_TIMEOUT;

    if (!may_work(member) || !has_heir(ticdc, member))
        return true;
    if (!text_equal(drain->uid, member->pod->meta.uid))
        *drain = (CaptureDrain){member->pod->meta.uid, ticdc->s->now};
    ticdc->draining_capture = true;
    if (member->up && text_equal(ticdc->s->drained_capture, member->probe.capture))
        return true;
    duration_parse(ticdc->spec->graceful_shutdown_timeout, &timeout);
    if (held_for(ticdc->s, drain->since) >= timeout) {
        note(ticdc, "DrainTimedOut", "%s may still have tables after %s", member->name, duration_format(timeout));
        return true;
    }
    if (!member->up) {
        wait_for(ticdc, "DrainingCapture", "%s is to be drained but does not answer; waiting for at most %s",
                 member->name, duration_format(timeout));
        return false;
    }
    Step *step =
        member->probe.owner
            ? call_server(ticdc, &resign_owner_call, member->name, "ResigningOwner",
                          text_format("moving TiCDC's ownership off %s", member->name))
            : call_server(ticdc, &drain_capture_call, member->name, "DrainingCapture",
                          text_format("moving the tables off %s, for at most %s (spec.ticdc.gracefulShutdownTimeout)",
                                      member->name, duration_format(timeout)));
    step->capture = member->probe.capture;
    return false;
}

/* A drain that was given up starts its clock afresh the next time. */
void plan_drain_record(ComponentPlan *ticdc)
{
    if (!ticdc->draining_capture && !ticdc->ledger->restart.pod && wanted_count(ticdc) >= ticdc->ledger->replicas)
        ticdc->plan->ledger.capture_drain = (CaptureDrain){0};
}
