#include "reconcile/operation/canary.h"

#include <inttypes.h>

#include "api/conditions.h"
#include "reconcile/member/lock.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/pace.h"
#include "reconcile/steps/steps.h"

/* PD moves a leader only between stores whose counts are further apart than this. */
enum { BALANCE_TOLERANCE = 10 };

void choose_canary(ComponentPlan *w, const Member *member, int64_t leaders_before)
{
    CanaryPod *canary = &w->ledger->canary;

    /* We stop it ourselves, as for a drain, so it is watched afresh once the lock is free. */
    if (canary_holds(w) && text_equal(canary->pod, member->name))
        canary->since = 0;
    else if (w->s->pace.canary_period > 0 && member->outdated && !canary->passed && !canary_has_begun(w))
        *canary = (CanaryPod){member->name, member->pod->meta.uid, .leaders_before = leaders_before};
}

/* By its node's clock, so it is only ever compared with itself. */
static Millis ready_since(const Member *member)
{
    const Condition *ready = condition_find(member->pod->conditions, "Ready");

    return ready ? ready->changed_at : 0;
}

/* A clause that follows its name, or NULL. What is merely unknown is no failure. */
static const char *failure_of(const ComponentPlan *w, const Member *member, const CanaryPod *canary)
{
    if (!member->pod || member->pod->meta.deleted_at || !text_equal(member->pod->meta.uid, canary->uid))
        return "lost its Pod";
    if (member->container->restarts > canary->restarts || !member->running)
        return text_format("restarted; `kubectl logs --previous %s` shows why", member->name);
    if (!pod_ready(member->pod) || ready_since(member) != canary->ready_at)
        return "was not Ready for a time";
    if (is_down(w, member) && held_for(w->s, member->seen.failing_since) > 0)
        return text_format("lost its health (%s)", trouble_of(w, member));
    return NULL;
}

/* Half of what it had, or of what the others have, short of what PD would not bother to move. */
static bool lacks_leaders(const ComponentPlan *w, const Member *member, const CanaryPod *canary)
{
    const PdView *pd = &w->s->database.pd;
    int64_t leaders = 0, stores = 0;

    if (w->id != TIKV || canary->leaders_before == 0 || requested(member, ANNOTATION_EVICT_LEADER, "none"))
        return false;
    if (member->store->leaders == 0 && ids_have(pd->evicted, member->id))
        return true;
    EACH (store, pd->stores) {
        if (store != member->store && is_of_group(w, store) && store->state == STORE_UP) {
            leaders += LEAST(MOST(store->leaders, 0), INT32_MAX);
            stores++;
        }
    }
    return stores > 0 &&
           member->store->leaders < LEAST(canary->leaders_before, leaders / stores) / 2 - BALANCE_TOLERANCE;
}

static const char *verdict_at_the_end(ComponentPlan *w, const Member *member, CanaryPod *canary)
{
    if (!member->serving || (member->store && !w->s->leaders_known)) {
        wait_for(w, "JudgingCanary", "the canary %s cannot be judged: %s", member->name,
                 member->serving ? pd_trouble(w->s) : trouble_of(w, member));
    } else if (!member->store || !lacks_leaders(w, member, canary)) {
        canary->passed = true;
        note(w, "CanaryPassed", "the canary %s has served for %s", member->name,
             duration_format(w->s->pace.canary_period));
    } else if (held_for(w->s, canary->since) < leaders_back_timeout(w) || restart_of(w->ledger, member->name)) {
        wait_for(w, "JudgingCanary", "leaders have yet to return to the canary %s", member->name);
    } else {
        return text_format("did not take its leaders back: it has %" PRId64 ", and had %" PRId64,
                           member->store->leaders, canary->leaders_before);
    }
    return NULL;
}

static const char *watch(ComponentPlan *w, const Member *member, CanaryPod *canary)
{
    const Pace *pace = &w->s->pace;

    if (!canary->since && member->serving && member->ready && !restart_of(w->ledger, member->name)) {
        canary->since = w->s->now;
        canary->ready_at = ready_since(member);
        canary->uid = member->pod->meta.uid;
        /* Only a second try forgives the restarts so far. */
        canary->restarts = canary->failed_under ? member->container->restarts : 0;
    }
    if (!canary->since) {
        wait_for(w, "JudgingCanary", "the canary period begins once %s is back", member->name);
        return NULL;
    }
    const char *failure = failure_of(w, member, canary);
    if (failure || pace->period_unreadable)
        return failure;
    if (held_for(w->s, canary->since) >= pace->canary_period)
        return verdict_at_the_end(w, member, canary);
    wait_for(w, REASON_CANARY_PERIOD, "%s is held after its first Pod until %s, to see how %s does (%s)", w->title,
             time_format(canary->since + pace->canary_period), member->name, rollout_progress(w));
    return NULL;
}

static bool rollout_is_over(const ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (member->outdated)
            return false;
    return w->set_current && !w->ledger->previous.template.at;
}

/* One whose scale-in is still queued is as good a canary as any. */
static bool is_scaled_away(const ComponentPlan *w, const char *pod)
{
    const Member *member = member_at(w->s, w->id, ordinal_of(pod));
    bool has_left = components[w->id].holds_data && w->group->known && (!member->id || is_leaving(member));

    return member->ordinal >= w->ledger->replicas || (member->ordinal >= wanted_count(w) && has_left);
}

void plan_canary(ComponentPlan *w)
{
    CanaryPod *canary = &w->ledger->canary;
    Millis period = w->s->pace.canary_period;

    if (period == 0 || (canary->passed ? rollout_is_over(w) : canary->pod && is_scaled_away(w, canary->pod)))
        *canary = (CanaryPod){0};
    if (!canary_holds(w))
        return;
    if (canary->failure && canary->failed_under != period) {
        canary->failure = NULL;
        canary->since = 0;
    }
    if (!canary->failure && (canary->failure = watch(w, member_at(w->s, w->id, ordinal_of(canary->pod)), canary)))
        canary->failed_under = period;
    if (canary->failure)
        blocked(w, "CanaryFailed",
                "%s's rollout has stopped (%s): its canary %s %s. Revert the edit, give " ANNOTATION_CANARY_PERIOD
                " another value to watch it again, or remove that to go on",
                w->title, rollout_progress(w), canary->pod, canary->failure);
    w->held |= !canary->passed;
}
