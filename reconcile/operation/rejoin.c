#include "reconcile/operation/rejoin.h"

#include "reconcile/member/stop.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/steps/steps.h"

#define REASON "RecoveringPD"

static const struct {
    unsigned components;
    const char *why;
} rounds[REJOIN_DONE] = {
    [REJOIN_TIKV] = {BIT(TIKV), "so that it registers with the recovered PD"},
    [REJOIN_TIFLASH] = {BIT(TIFLASH), "so that it registers with the recovered PD"},
    [REJOIN_CLIENTS] = {BIT(TIDB) | BIT(TICDC) | BIT(TIPROXY), "so that it finds the stores of the recovered PD"},
};

static bool a_tikv_runs_steadily(const Snapshot *s)
{
    EACH (member, s->group[TIKV].members)
        if (member->running && held_for(s, member->container->running_since) >= steady_period(s))
            return true;
    return false;
}

/* A store's count of regions is a little behind PD's own, so a list that is only short must stay so for a while. */
static bool is_due(const Snapshot *s, RejoinStage stage)
{
    bool expected = stage == REJOIN_TIKV || (stage == REJOIN_TIFLASH && !a_tikv_runs_steadily(s));

    if (stage == REJOIN_AWAITED || (!expected && !lists_a_tikv(&s->database.pd, false)))
        return true;
    return stage == REJOIN_NONE && held_for(s, s->history.stores_lost_since) >= steady_period(s) &&
           s->database.pd.answered[PD_REGION_COUNT] && s->database.pd.answered[PD_REPLICATION];
}

static void begin_round(ComponentPlan *all, RejoinStage stage)
{
    Rejoin *rejoin = &all->plan->ledger.rejoin;

    *rejoin = (Rejoin){stage, .since = all->s->now};
    EACH_COMPONENT (id)
        EACH_MEMBER (member, &all[id])
            /* A store that has left would register again, since its tombstone was erased too. */
            if (rounds[stage].components & BIT(id) && member->pod && (id != TIKV || !member->id) &&
                !(member->data && claim_marked(member->data)))
                PUSH(rejoin->pods, member->pod->meta.uid);
}

static void begin(ComponentPlan *all)
{
    /* PD has forgotten these too. Each store comes back as an ordinary one, and is removed again if need be. */
    all[TIKV].ledger->removing = all[TIFLASH].ledger->removing = (Ids){0};
    note(all, REASON, "PD was recovered, so the stores that it does not list are restarted, and then the clients");
    begin_round(all, REJOIN_TIKV);
}

static bool is_to_restart(const ComponentPlan *w, const Member *member)
{
    return member->pod && !member->pod->meta.deleted_at && !member->debug && !(w->id == TIKV && member->id) &&
           texts_have(w->plan->ledger.rejoin.pods, member->pod->meta.uid);
}

static void restart(ComponentPlan *w, const Member *member, const char *why)
{
    const Permit *permit =
        request_disruption(w, member, FOR_REJOIN, text_format("%s is to restart %s", member->name, why));

    if (permit)
        stop_pod(permit, REASON, text_format("restarting %s, %s", member->name, why));
}

/* One that is not coming does not keep the database down. */
static bool is_on_its_way(const ComponentPlan *w, const Member *member)
{
    const Snapshot *s = w->s;
    Millis since = !member->pod                   ? member->seen.missing_since
                   : member->pod->meta.deleted_at ? member->pod->meta.deleted_at
                                                  : member->pod->meta.created_at;

    if (member->ordinal >= w->ledger->replicas || w->ledger->suspended || member->serving || member->debug ||
        held_for(s, w->plan->ledger.rejoin.since) >= s->settings->catch_up_timeout)
        return false;
    return member->running || held_for(s, since) < s->settings->pd_settle_period;
}

/* Returns whether the round is over. */
static bool follow_round(ComponentPlan *all, RejoinStage stage)
{
    size_t steps = all->plan->steps.count;
    const Member *awaited = NULL;

    for (ComponentPlan *w = all; w < all + COMPONENT_COUNT; w++) {
        if (!(rounds[stage].components & BIT(w->id)))
            continue;
        EACH_MEMBER (member, w) {
            if (is_to_restart(w, member))
                restart(w, member, rounds[stage].why);
            else if (components[w->id].has_stores && !awaited && is_on_its_way(w, member))
                awaited = member;
        }
    }
    /* In the middle of an upgrade, PD may refuse every TiKV until TiFlash's rollout has let theirs begin. */
    bool overdue = stage == REJOIN_TIKV &&
                   held_for(all->s, all->plan->ledger.rejoin.since) >= all->s->settings->catch_up_timeout &&
                   !a_tikv_runs_steadily(all->s);
    if (awaited || (!overdue && !lists_a_tikv(&all->s->database.pd, true)))
        wait_for(all, REASON, "the clients are restarted once the stores are back in PD, and %s is not yet",
                 awaited ? awaited->name : "TiKV");
    return all->plan->steps.count == steps;
}

void plan_rejoin(ComponentPlan *all)
{
    const Snapshot *s = all->s;
    Rejoin *rejoin = &all->plan->ledger.rejoin;

    /* A TiKV exits when it meets a PD with another ID, so every store may have registered by the time that we look. */
    if (known_cluster_id(s) && may_found(s))
        *rejoin = (Rejoin){.stage = REJOIN_AWAITED};
    if (!s->database.pd.answered[PD_STORES] || !s->group[PD].known || pd_under_repair(s) || in_recovery(s))
        return;
    if (is_due(s, rejoin->stage))
        begin(all);
    while (rejoin->stage >= REJOIN_TIKV && rejoin->stage < REJOIN_DONE && follow_round(all, rejoin->stage)) {
        if (rejoin->stage == REJOIN_CLIENTS)
            *rejoin = (Rejoin){.stage = REJOIN_DONE};
        else
            begin_round(all, rejoin->stage + 1);
    }
    if (rejoin->stage == REJOIN_DONE && !s->history.stores_lost_since)
        *rejoin = (Rejoin){0};
}
