#include "reconcile/operation/restart.h"

#include "api/conditions.h"
#include "reconcile/member/captures.h"
#include "reconcile/member/claims.h"
#include "reconcile/member/ddl.h"
#include "reconcile/member/drain.h"
#include "reconcile/member/leaders.h"
#include "reconcile/member/lock.h"
#include "reconcile/member/pd_leader.h"
#include "reconcile/member/remove.h"
#include "reconcile/member/stop.h"
#include "reconcile/operation/canary.h"
#include "reconcile/operation/wave.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/comeback.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/order.h"
#include "reconcile/safety/pace.h"
#include "reconcile/safety/volumes.h"
#include "reconcile/steps/steps.h"

#define ANNOTATION_FORCE_UPGRADE "tidb.pingcap.com/force-upgrade"

static bool request_expired(const ComponentPlan *w, const Member *member)
{
    const char *expiry = request_on(member, lifecycles[w->id].request_expiry);
    Millis deadline;

    return expiry && (!time_parse(expiry, &deadline) || deadline <= w->s->now);
}

static void drop_expired_requests(ComponentPlan *w)
{
    EACH_MEMBER (member, w)
        if (request_expired(w, member))
            patch_object(
                w, &pod_kind, &member->pod->meta,
                OBJ({"metadata", OBJ({"annotations", OBJ({lifecycles[w->id].request, cJSON_CreateNull()},
                                                         {lifecycles[w->id].request_expiry, cJSON_CreateNull()})})}),
                "RequestExpired", text_format("the request on %s has expired", member->name));
}

static bool can_be_stopped(const ComponentPlan *w, const Member *member)
{
    return member->pod && !member->pod->meta.deleted_at && !texts_have(w->stopping, member->name);
}

static bool is_broken(const ComponentPlan *w, const Member *member)
{
    const Snapshot *s = w->s;

    if (!member->running)
        return true;
    /* A server that we cannot reach or place is unknown, not broken. */
    if (components[w->id].holds_data ? listed_elsewhere(w, member) : pod_ready(member->pod) && !member->probe.answered)
        return false;
    /* plan_rejoin() restarts these. Replaced here, they would hide that the clients need a restart too. */
    if (components[w->id].has_stores && is_unlisted(s, member) && stores_may_return(s))
        return false;
    if (components[w->id].holds_data && w->group->known && !member->id)
        return true;
    Millis since = member->seen.failing_since;
    /* A silent PD may only be cut off from us, so it takes the user's word. */
    if (w->id == PD && !w->group->known && text_equal(cluster_annotation(w, ANNOTATION_FORCE_UPGRADE), "true"))
        since = s->history.pd_silent_since;
    return since && held_for(s, MOST(since, member->container->running_since)) >= s->settings->pd_settle_period;
}

/* A Pod that has run is not moved to another release against a canary, or against a spec that has moved on. */
static bool may_take_template(const ComponentPlan *w, const Member *member)
{
    bool same_image = text_equal(pod_spec_image(&member->pod->spec, components[w->id].name), w->ledger->current.image);

    return !member->started || same_image || (member->ordinal >= canary_floor(w) && !w->template_pending);
}

void replace_broken_pods(ComponentPlan *w)
{
    EACH_MEMBER (member, w) {
        bool about_to_go =
            w->group->known && !member->id && member->ordinal >= wanted_count(w) && !is_missed(w, member);
        bool is_replaced = has_other_volumes(w, member) &&
                           (is_being_replaced(w, member) || is_leaving(member) || (w->group->known && !member->id));

        if (about_to_go || is_replaced || (member->held && member->ordinal < canary_floor(w)) ||
            (member->running && w->stopping.count > 0))
            continue;
        if (!member->outdated || !can_be_stopped(w, member) || member->debug ||
            member->ordinal >= w->ledger->replicas || !is_broken(w, member) || !may_take_template(w, member))
            continue;
        const Permit *permit =
            request_disruption(w, member, FOR_REPAIR, text_format("%s is to be replaced", member->name));
        if (permit)
            stop_pod(permit, "ReplacingBrokenPod",
                     text_format("replacing %s first: it is outdated and does not serve", member->name));
    }
}

/* One that holds no data gets new volumes as it restarts. */
static bool restarts_for_volumes(const ComponentPlan *w, const Member *member)
{
    return !components[w->id].holds_data && !w->frozen && set_makes_new_volumes(w) && needs_new_volumes(w, member) &&
           !keeps_its_volumes(w, member);
}

static bool could_restart(const ComponentPlan *w, const Member *member)
{
    return can_be_stopped(w, member) && !member->debug && member->ordinal < w->ledger->replicas &&
           !is_leaving(member) && !w->draining_capture;
}

static bool is_due_in_rollout(const ComponentPlan *w, const Member *member)
{
    return !w->frozen && !w->template_pending && (is_outdated_for_us(w, member) || restarts_for_volumes(w, member)) &&
           !canary_holds(w) && !earlier_rollout(w);
}

static bool wants_restart(const ComponentPlan *w, const Member *member)
{
    return could_restart(w, member) &&
           (drain_requested(w, member) || is_due_in_rollout(w, member) ||
            (requested(member, lifecycles[w->id].request, "delete-pod") && !request_expired(w, member)));
}

/* A drain has a deadline, so it comes before a rollout. A request that cannot be met for long holds nobody up. */
static int urgency(const ComponentPlan *w, const Member *member)
{
    if (canary_allows(w, member).text || has_other_volumes(w, member))
        return -2;
    if (window_allows(w, member).text || canary_has_passed(w, member).text)
        return -1 - restarts_last(w, member);
    return 2 * drain_requested(w, member) + !restarts_last(w, member);
}

/* Among equals, from the highest ordinal down. But Kubernetes may make no Pod above one that lacks a volume. */
static const Member *next_to_restart(const ComponentPlan *w)
{
    const Member *next = NULL;

    EACH_MEMBER (member, w)
        if (wants_restart(w, member) && (!next || urgency(w, member) >= urgency(w, next) + lacks_a_volume(w, next)))
            next = member;
    return next;
}

static Members due_besides(const ComponentPlan *w, const Member *holder)
{
    Members due = {0};

    EACH_MEMBER (member, w)
        if (member != holder && could_restart(w, member) && !drain_requested(w, member) && is_due_in_rollout(w, member))
            PUSH(due, member);
    return due;
}

static bool hand_over_leadership(ComponentPlan *pd, const Member *member)
{
    return move_pd_leadership_from(pd, member, "which is next to restart");
}

static void restart_member(ComponentPlan *w, const Member *member)
{
    static bool (*const hand_over[COMPONENT_COUNT])(ComponentPlan *, const Member *) = {
        [PD] = hand_over_leadership, [TIKV] = drain_store, [TICDC] = drain_capture};
    bool drained = drain_requested(w, member);
    const Permit *permit = request_disruption(
        w, member, FOR_RESTART, text_format("%s is next to restart (%s)", member->name, rollout_progress(w)));

    bool in_waves = w->id == TIKV && w->s->pace.stores_at_once > 1 && !drained && is_due_in_rollout(w, member);
    Permits wave = {0};

    if (!in_waves)
        w->ledger->wave = (Wave){0};
    if (!permit || (in_waves && !gather_wave(permit, due_besides(w, member), &wave)) ||
        (hand_over[w->id] && !hand_over[w->id](w, member)))
        return;
    choose_canary(w, member, w->ledger->restart.leaders_before);
    if (drained) {
        grant_drain(permit);
        return;
    }
    size_t first = w->plan->steps.count;
    if (w->id == TIDB)
        pause_ddl_for(w, member);
    if (restarts_for_volumes(w, member))
        delete_outdated_claims(permit);
    stop_pod(permit, "Restarting", text_format("restarting %s (%s)", member->name, rollout_progress(w)));
    for (size_t i = first + 1; i < w->plan->steps.count; i++)
        w->plan->steps.items[i].chained = true;
    EACH (other, wave)
        stop_pod(*other, "Restarting",
                 text_format("restarting %s (%s)", permitted_member(*other)->name, rollout_progress(w)));
}

static void report_held_pods(ComponentPlan *w)
{
    const Member *held = NULL;

    EACH_MEMBER (member, w)
        if (member->outdated && member->ordinal < w->ledger->replicas && !is_outdated_for_us(w, member) &&
            !has_other_volumes(w, member))
            held = member;
    if (!held || w->template_pending || w->frozen || canary_holds(w))
        return;
    w->held = !held->debug;
    if (restarts_are_manual(w))
        blocked(w, REASON_MANUAL_RESTART,
                "%s is outdated (%s), and statefulSetUpdateStrategy is OnDelete. Delete each Pod yourself", held->name,
                rollout_progress(w));
    else if (held->debug)
        blocked(w, "DebugMode", "%s is outdated, and is left alone while it has the annotation runmode=debug",
                held->name);
    else
        blocked(w, REASON_CANARY,
                "%s is held at the canary (%s). To go on, lower or remove the annotation tidb.pingcap.com/%s-partition",
                w->title, rollout_progress(w), components[w->id].name);
}

static void plan_next_restart(ComponentPlan *w)
{
    const Restart *restart = &w->ledger->restart;
    bool awaited = follow_restart_lock(w);

    if (!w->group->set || (!w->set_current && !w->frozen))
        return;
    if (!w->frozen && !restarts_are_manual(w))
        replace_broken_pods(w);
    /* PD's regions are read for the next wave while this one returns. */
    w->plan->wants_scan |= awaited && w->id == TIKV && w->s->pace.stores_at_once > 1 && due_besides(w, NULL).count > 1;
    if (awaited || (restart->pod && texts_have(w->stopping, restart->pod)))
        return;
    const Member *holder = restart->pod ? member_at(w->s, w->id, ordinal_of(restart->pod)) : NULL;
    if (holder && !wants_restart(w, holder))
        free_restart_lock(w->ledger);

    const Member *member = restart->pod ? holder : next_to_restart(w);
    if (member)
        restart_member(w, member);
    else
        report_held_pods(w);
}

void plan_restarts(ComponentPlan *w)
{
    drop_expired_requests(w);
    if (!plan_granted_drain(w))
        plan_next_restart(w);
    report_wave(w);
}
