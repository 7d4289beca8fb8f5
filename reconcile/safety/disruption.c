#include "reconcile/safety/disruption.h"

#include "reconcile/safety/availability.h"
#include "reconcile/safety/comeback.h"
#include "reconcile/safety/leaving.h"
#include "reconcile/safety/obstacle.h"
#include "reconcile/safety/order.h"
#include "reconcile/safety/outage.h"
#include "reconcile/safety/pace.h"
#include "reconcile/safety/turn.h"
#include "reconcile/safety/volumes.h"
#include "reconcile/safety/wave.h"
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
    SafetyCheck *checks[13]; /* ends with NULL */
} disruptions[DISRUPTION_COUNT] = {
    [FOR_RESTART] = {"RolloutWaiting", "CannotRestart", ", but ", .locks = true, .checks = {
        lock_is_free, canary_allows, canary_has_passed, window_allows, ddl_can_be_paused, ddl_pause_fits_window,
        others_serve, returns_on_its_data, references_exist, quorum_is_kept_as_asked, release_is_noted, has_the_turn}},
    [FOR_WAVE] = {"RolloutWaiting", "CannotRestart", ", but ", .checks = {
        wave_is_safe, canary_allows, canary_has_passed, window_is_open_now, others_serve, returns_on_its_data,
        references_exist, release_is_noted, has_the_turn}},
    [FOR_HANDOVER] = {"HandoverWaiting", NULL, ", but ", .checks = {others_serve}},
    [FOR_REPAIR] = {"RolloutStopped", "CannotRestart", ", but ", .checks = {
        returns_on_its_data, references_exist, template_has_worked, release_is_noted}},
    [FOR_REJOIN] = {"RecoveringPD", "CannotRestart", ", but ", .checks = {
        returns_on_its_data, references_exist, template_is_not_held, template_has_worked, release_is_noted}},
    [FOR_SCALE_IN] = {"CannotRemove", "CannotRemove", ": ", .checks = {
        may_leave, copies_have_a_place, has_the_turn_to_leave}},
    [FOR_REPLACEMENT] = {"CannotRemove", "CannotRemove", ": ", .checks = {
        new_volumes_can_be_made, data_fits, canary_has_passed, window_allows, may_leave, last_replacement_is_back,
        its_zone_has_a_store, references_exist, has_the_turn_to_leave}},
    [FOR_WIPE] = {"ReplacingVolumes", "CannotRestart", ", but ", .checks = {
        volumes_hold_nothing, window_allows, new_volumes_can_be_made, references_exist}},
    [FOR_DEPARTURE] = {"RemovingMember", "CannotRestart", ", but ", .checks = {
        pd_stays_silent, references_exist, template_has_started}},
    [FOR_SUSPEND] = {"Suspending", NULL, ": ", .checks = {may_suspend}},
    [FOR_OUTAGE] = {"SwitchingTLS", "CannotSwitchTLS", ", but ", .checks = {
        certificates_are_sound, configs_are_ours, window_is_open_now, cluster_is_at_rest}},
    /* In the rest, what is stopped does not serve yet, or holds no data and is no longer wanted. */
};
// clang-format on

/* Returns the check that fails, or else the end of its list. */
static SafetyCheck *const *run_checks(const ComponentPlan *w, const Member *member, Disruption why, Obstacle *out)
{
    SafetyCheck *const *check = disruptions[why].checks;

    *out = (Obstacle){0};
    while (*check && !(*out = (*check)(w, member)).text)
        check++;
    return check;
}

Obstacle disruption_obstacle(const ComponentPlan *w, const Member *member, Disruption why)
{
    Obstacle obstacle;

    run_checks(w, member, why, &obstacle);
    return obstacle;
}

/* Two checks rest on what is fetched only when a request has come as far as them. */
static void note_needs(ComponentPlan *w, const Member *member, Disruption why, SafetyCheck *const *reached)
{
    for (SafetyCheck *const *check = disruptions[why].checks; check <= reached; check++) {
        if (*check == references_exist)
            w->plan->needs_template |= BIT(w->id);
        w->wants_turn |= *check == has_the_turn || (*check == has_the_turn_to_leave && member->peer);
    }
}

const Permit *request_disruption(ComponentPlan *w, const Member *member, Disruption why, const char *intent)
{
    Restart *restart = &w->ledger->restart;
    Obstacle obstacle;

    note_needs(w, member, why, run_checks(w, member, why, &obstacle));
    if (obstacle.text) {
        add_step(w->plan, obstacle.blocks ? STEP_BLOCKED : STEP_WAIT,
                 text_or(obstacle.reason, obstacle.blocks ? disruptions[why].blocks : disruptions[why].waits), "%s%s%s",
                 intent, disruptions[why].joint, obstacle.text);
        if (disruptions[why].locks && obstacle.certain)
            free_restart_lock(w->ledger);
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
