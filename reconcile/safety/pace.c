#include "reconcile/safety/pace.h"

#include "api/conditions.h"
#include "reconcile/safety/facts.h"

#define TIME_FOR_A_TIDB (2 * MINUTE) /* to stop it, start it and load its statistics */

static Obstacle until_a_window(const char *text)
{
    return (Obstacle){text, .certain = true, .reason = REASON_OUTSIDE_WINDOW};
}

static const char *next_opening(Window window, Millis closed_at)
{
    Millis opens_at = window_next_change(window, closed_at);

    return opens_at ? window_time(window, opens_at) : "a time more than two weeks away";
}

Obstacle window_is_open_now(const ComponentPlan *w, const Member *member)
{
    const Pace *pace = &w->s->pace;

    (void)member;
    if (pace->window_unreadable)
        return until_a_window("the maintenance window cannot be read, and counts as closed");
    if (window_is_open(pace->window, w->s->now))
        return (Obstacle){0};
    return until_a_window(
        text_format("the maintenance window is closed until %s", next_opening(pace->window, w->s->now)));
}

/* A Pod that is starting or stopping, or has missed one check, needs none. */
bool needs_repair(const ComponentPlan *w, const Member *member)
{
    bool idle = member->pod && !member->pod->meta.deleted_at && !member->running;

    return stays_down(w, member) || (idle && (member->started ? member->container->restarts > 1
                                                              : held_for(w->s, member->pod->meta.created_at) >=
                                                                    w->s->settings->pd_settle_period));
}

Obstacle window_allows(const ComponentPlan *w, const Member *member)
{
    bool has_left = components[w->id].holds_data && !member->id && !member->up;

    return has_left || drain_requested(w, member) || needs_repair(w, member) ? (Obstacle){0}
                                                                             : window_is_open_now(w, member);
}

/* One that never fits begins in the first half of a window all the same. */
Obstacle upgrade_fits_window(const ComponentPlan *w, const Member *member, const char *image)
{
    const Pace *pace = &w->s->pace;

    if (w->plan->ledger.ddl_paused || !member->up || !upgrade_pauses_ddl(w, member, image))
        return (Obstacle){0};
    Millis needed = w->ledger->replicas * TIME_FOR_A_TIDB + pace->canary_period;
    Millis closes_at = window_next_change(pace->window, w->s->now), left = closes_at - w->s->now;

    if (!closes_at || left >= needed || 2 * left >= closes_at - window_last_change(pace->window, w->s->now))
        return (Obstacle){0};
    return until_a_window(text_format(
        "TiDB's upgrade pauses user DDL and may take %s, so it waits for the next maintenance window, at %s",
        duration_format(needed), next_opening(pace->window, closes_at)));
}

Obstacle ddl_can_be_paused(const ComponentPlan *w, const Member *member)
{
    bool in_doubt = !member->up && !is_down(w, member) &&
                    held_for(w->s, member->seen.failing_since) < w->s->settings->pd_settle_period;

    return waiting(in_doubt && !w->plan->ledger.ddl_paused && upgrade_pauses_ddl(w, member, w->ledger->current.image)
                       ? "it must first pause user DDL, and does not answer"
                       : NULL);
}

Obstacle ddl_pause_fits_window(const ComponentPlan *w, const Member *member)
{
    return drain_requested(w, member) ? (Obstacle){0} : upgrade_fits_window(w, member, w->ledger->current.image);
}

bool canary_has_begun(const ComponentPlan *w)
{
    const CanaryPod *canary = &w->ledger->canary;
    const Pod *pod = canary->pod ? member_at(w->s, w->id, ordinal_of(canary->pod))->pod : NULL;

    return canary->pod && (!pod || pod->meta.deleted_at || !text_equal(pod->meta.uid, canary->old_uid));
}

bool canary_holds(const ComponentPlan *w)
{
    return w->s->pace.canary_period > 0 && !w->ledger->canary.passed && canary_has_begun(w);
}

Obstacle canary_has_passed(const ComponentPlan *w, const Member *member)
{
    if (!member->outdated || drain_requested(w, member) || needs_repair(w, member) || !canary_holds(w))
        return (Obstacle){0};
    return (Obstacle){text_format("the canary %s has not passed", w->ledger->canary.pod), .certain = true,
                      .reason = REASON_CANARY_PERIOD};
}
