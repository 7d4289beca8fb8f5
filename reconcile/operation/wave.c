#include "reconcile/operation/wave.h"

#include "reconcile/member/leaders.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/wave.h"
#include "reconcile/steps/steps.h"

static bool go_alone(Wave *wave, const char *why)
{
    *wave = (Wave){.chosen = true, .limit = why};
    return true;
}

static void choose(ComponentPlan *tikv, Members due)
{
    Wave *wave = &tikv->ledger->wave;

    wave->chosen = true;
    for (size_t i = due.count; i-- > 0 && (int)wave->others.count + 1 < tikv->s->pace.stores_at_once;) {
        const Member *member = due.items[i];

        if (!is_in_holders_zone(tikv, member))
            continue;
        const char *obstacle = disruption_obstacle(tikv, member, FOR_WAVE).text;
        if (obstacle)
            wave->limit = text_or(wave->limit, obstacle);
        else
            PUSH(wave->others,
                 (Restart){member->name, member->pod->meta.uid, .leaders_before = member->store->leaders});
    }
}

static const char *leaders_stay_on(const Member *member)
{
    return text_format("the other stores have not taken every leader of %s within spec.tikv.evictLeaderTimeout",
                       member->name);
}

/* One that may not go after all takes its leaders back. Returns how many of the rest still have leaders. */
static size_t review(ComponentPlan *tikv, Members due)
{
    Wave *wave = &tikv->ledger->wave;
    size_t leading = 0;

    for (size_t i = wave->others.count; i-- > 0;) {
        const Member *member = member_at(tikv->s, TIKV, ordinal_of(wave->others.items[i].pod));
        bool is_due = false;

        EACH (other, due)
            is_due |= *other == member;
        const char *obstacle = is_due ? disruption_obstacle(tikv, member, FOR_WAVE).text : NULL;
        Eviction eviction = is_due && !obstacle ? follow_eviction(tikv, member) : LEADERS_GONE;

        obstacle = eviction == LEADERS_OVERDUE ? leaders_stay_on(member) : obstacle;
        leading += eviction == LEADERS_LEAVING;
        wave->limit = text_or(obstacle, wave->limit);
        if (!is_due || obstacle)
            REMOVE(wave->others, &wave->others.items[i]);
    }
    return leading;
}

bool gather_wave(const Permit *holder, Members due, Permits *others)
{
    ComponentPlan *tikv = permitted_plan(holder);
    const Member *first = permitted_member(holder);
    Wave *wave = &tikv->ledger->wave;

    if (wave->chosen && wave->others.count == 0)
        return true;
    if (due.count == 0 || !first->store)
        return go_alone(wave, NULL);
    if (!tikv->s->database.pd.answered[PD_REPLICATION]) {
        wait_for(tikv, "RolloutWaiting", "the next wave cannot be chosen: %s", pd_trouble(tikv->s));
        return false;
    }
    Eviction own = follow_eviction(tikv, first);
    if (why_alone(tikv) || own == LEADERS_OVERDUE)
        return go_alone(wave, text_or(why_alone(tikv), leaders_stay_on(first)));
    tikv->plan->wants_scan = true;
    if (!placement_is_known(tikv->s)) {
        wait_for(tikv, "ReadingPlacement", "reading from PD which stores can restart with %s (%s)", first->name,
                 rollout_progress(tikv));
        return false;
    }
    if (!wave->chosen)
        choose(tikv, due);
    size_t leading = review(tikv, due) + (own == LEADERS_LEAVING);
    if (wave->others.count > 0 && leading > 0) {
        wait_for(tikv, "EvictingLeaders", "waiting for the leaders to leave %zu of the wave's %zu stores; %s", leading,
                 wave->others.count + 1, rollout_progress(tikv));
        return false;
    }
    EACH (other, wave->others) {
        const Permit *permit = request_disruption(tikv, member_at(tikv->s, TIKV, ordinal_of(other->pod)), FOR_WAVE,
                                                  text_format("%s is to restart with %s", other->pod, first->name));

        if (permit)
            PUSH(*others, permit);
    }
    return true;
}

void report_wave(ComponentPlan *w)
{
    const Wave *wave = &w->ledger->wave;
    Texts pods = {0};

    if (!w->ledger->restart.pod || (wave->others.count == 0 && !wave->limit))
        return;
    PUSH(pods, w->ledger->restart.pod);
    EACH (other, wave->others)
        PUSH(pods, other->pod);
    const char *size = pods.count == 1 ? "stores restart one at a time"
                                       : text_format("%zu stores restart together (%s)", pods.count,
                                                     text_shorten(texts_join(pods, ", "), 300));
    const char *joint = pods.count == 1 ? ", since " : ", and no more since ";

    wait_for(w, "Restarting", "%s%s%s", size, wave->limit ? joint : "", text_or(wave->limit, ""))->always_shown = true;
}
