#include "reconcile/safety/disruption.h"

#include "reconcile/safety/availability.h"
#include "reconcile/safety/comeback.h"
#include "reconcile/safety/leaving.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/safety/order.h"
#include "reconcile/steps/steps.h"

struct Permit {
    ComponentPlan *w;
    const Member *member;
};

static Obstacle lock_is_free(const ComponentPlan *w, const Member *member)
{
    const char *holder = w->ledger->restart.pod;

    return waiting(holder && !text_equal(holder, member->name) ? text_format("%s is being restarted", holder) : NULL);
}

// clang-format off
static const struct {
    const char *waits, *blocks; /* the reasons in status */
    const char *joint;          /* between the intent and the obstacle */
    bool locks;                 /* one member at a time, until it serves again */
    SafetyCheck *checks[8];
} disruptions[DISRUPTION_COUNT] = {
    [FOR_ROLLOUT] = {"RolloutWaiting", "CannotRestart", ", but ", .locks = true, .checks = {
        lock_is_free, others_serve, returns_on_its_data, quorum_is_kept_as_asked, release_is_noted}},
    [FOR_DRAIN] = {"RolloutWaiting", "CannotRestart", ", but ", .locks = true, .checks = {
        lock_is_free, others_serve, returns_on_its_data, quorum_is_kept_as_asked, release_is_noted}},
    [FOR_HANDOVER] = {"HandoverWaiting", NULL, ", but ", .checks = {others_serve}},
    [FOR_REPAIR] = {"RolloutStopped", "CannotRestart", ", but ", .checks = {
        returns_on_its_data, template_has_worked, release_is_noted}},
    [FOR_REJOIN] = {"RecoveringPD", "CannotRestart", ", but ", .checks = {
        returns_on_its_data, template_is_not_held, template_has_worked, release_is_noted}},
    [FOR_SCALE_IN] = {"CannotRemove", "CannotRemove", ": ", .checks = {may_leave}},
    [FOR_REPLACEMENT] = {"CannotRemove", "CannotRemove", ": ", .checks = {may_leave}},
    [FOR_WIPE] = {"ReplacingVolumes", NULL, ", but ", .checks = {volumes_hold_nothing}},
    [FOR_SUSPEND] = {"Suspending", NULL, ": ", .checks = {may_suspend}},
    /* In the rest, what is stopped does not serve yet, or holds no data and is no longer wanted. */
};
// clang-format on

Obstacle disruption_obstacle(const ComponentPlan *w, const Member *member, Disruption why)
{
    Obstacle obstacle = {0};

    for (SafetyCheck *const *check = disruptions[why].checks; *check && !obstacle.text; check++)
        obstacle = (*check)(w, member);
    return obstacle;
}

const Permit *request_disruption(ComponentPlan *w, const Member *member, Disruption why, const char *intent)
{
    Obstacle obstacle = disruption_obstacle(w, member, why);
    Restart *restart = &w->ledger->restart;

    if (obstacle.text) {
        add_step(w->plan, obstacle.blocks ? STEP_BLOCKED : STEP_WAIT,
                 obstacle.blocks ? disruptions[why].blocks : disruptions[why].waits, "%s%s%s", intent,
                 disruptions[why].joint, obstacle.text);
        if (disruptions[why].locks && obstacle.certain)
            *restart = (Restart){0};
        return NULL;
    }
    if (disruptions[why].locks && !restart->pod)
        *restart = (Restart){member->name, member->pod->meta.uid,
                             .leaders_before = member->store ? member->store->leaders : 0};
    Permit *permit = NEW(Permit);
    *permit = (Permit){w, member};
    return permit;
}

ComponentPlan *permitted_plan(const Permit *permit)
{
    return permit->w;
}

const Member *permitted_member(const Permit *permit)
{
    return permit->member;
}
