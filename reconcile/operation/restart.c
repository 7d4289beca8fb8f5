#include "reconcile/operation/restart.h"

#include "api/conditions.h"
#include "reconcile/member/captures.h"
#include "reconcile/member/ddl.h"
#include "reconcile/member/drain.h"
#include "reconcile/member/leaders.h"
#include "reconcile/member/pd_leader.h"
#include "reconcile/member/stop.h"
#include "reconcile/safety/availability.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/comeback.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/order.h"
#include "reconcile/steps/steps.h"

#define ANNOTATION_FORCE_UPGRADE "tidb.pingcap.com/force-upgrade"
#define DEFAULT_LEADERS_BACK_TIMEOUT (400 * SECOND)
enum { LEADERS_WORTH_WAITING_FOR = 200 };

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

        if (about_to_go || (member->held && member->ordinal < canary_floor(w)) ||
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

static bool wants_restart(const ComponentPlan *w, const Member *member)
{
    if (!can_be_stopped(w, member) || member->debug || member->ordinal >= w->ledger->replicas || is_leaving(member) ||
        w->draining_capture)
        return false;
    if (drain_requested(w, member) ||
        (requested(member, lifecycles[w->id].request, "delete-pod") && !request_expired(w, member)))
        return true;
    return !w->frozen && !w->template_pending && is_outdated_for_us(w, member) && !earlier_rollout(w);
}

/* A drain has a deadline, so it comes before a rollout. A request that the canary forbids holds nobody up. */
static int urgency(const ComponentPlan *w, const Member *member)
{
    return canary_allows(w, member).text ? -1 : 2 * drain_requested(w, member) + !restarts_last(w, member);
}

/* Among equals, from the highest ordinal down. */
static const Member *next_to_restart(const ComponentPlan *w)
{
    const Member *next = NULL;

    EACH_MEMBER (member, w)
        if (wants_restart(w, member) && (!next || urgency(w, member) >= urgency(w, next)))
            next = member;
    return next;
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

    if (!permit || (hand_over[w->id] && !hand_over[w->id](w, member)))
        return;
    if (drained) {
        grant_drain(permit);
        return;
    }
    bool after_pause = w->id == TIDB && pause_ddl_for(w, member);
    stop_pod(permit, "Restarting", text_format("restarting %s (%s)", member->name, rollout_progress(w)))->chained =
        after_pause;
}

static Millis min_ready_time(const ComponentPlan *w)
{
    uint64_t seconds = 0;

    text_to_uint(cluster_annotation(w, text_format("%s.pingcap.com/%s-min-ready-seconds",
                                                   w->id == TIPROXY ? "tiproxy" : "tidb", components[w->id].name)),
                 INT32_MAX, &seconds);
    return (Millis)seconds * SECOND;
}

static bool leaders_are_back(const ComponentPlan *w, const Member *member)
{
    const Restart *restart = &w->ledger->restart;
    Millis timeout = DEFAULT_LEADERS_BACK_TIMEOUT;

    /* This wait only evens out the load, and a drain's own clock is running. */
    EACH_MEMBER (other, w)
        if (drain_requested(w, other))
            return true;
    duration_parse(w->spec->leaders_back_timeout, &timeout);
    return !member->store || restart->leaders_before < LEADERS_WORTH_WAITING_FOR ||
           3 * member->store->leaders >= 2 * restart->leaders_before || held_for(w->s, restart->back_since) >= timeout;
}

static void await_return(ComponentPlan *w, const Member *member)
{
    Restart *restart = &w->ledger->restart;
    const char *awaited = NULL;

    if (!member->running)
        restart->back_since = 0;
    if (!member->serving || (member->updated && !member->ready))
        awaited = trouble_of(w, member);
    else if (!store_caught_up(w, member) || (w->id != TIKV && !member->probe.passed))
        awaited = text_format("%s is catching up", member->name);
    else if (!restart->back_since)
        restart->back_since = w->s->now;
    if (!awaited && held_for(w->s, restart->back_since) < min_ready_time(w))
        awaited = text_format("%s must serve for %s", member->name, duration_format(min_ready_time(w)));
    if (!awaited && !leaders_are_back(w, member))
        awaited = text_format("leaders are returning to %s, for at most spec.tikv.waitLeaderTransferBackTimeout",
                              member->name);
    if (awaited)
        wait_for(w, "Restarting", "%s is restarting (%s): %s", w->title, rollout_progress(w), awaited);
    else
        *restart = (Restart){0};
}

static void report_held_pods(ComponentPlan *w)
{
    const Member *held = NULL;

    EACH_MEMBER (member, w)
        if (member->outdated && member->ordinal < w->ledger->replicas && !is_outdated_for_us(w, member))
            held = member;
    if (!held || w->template_pending || w->frozen)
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

void plan_restarts(ComponentPlan *w)
{
    Restart *restart = &w->ledger->restart;
    const Member *holder = restart->pod ? member_at(w->s, w->id, ordinal_of(restart->pod)) : NULL;
    bool stopped =
        holder && (!holder->pod || holder->pod->meta.deleted_at || !text_equal(holder->pod->meta.uid, restart->uid));

    drop_expired_requests(w);
    if (plan_granted_drain(w))
        return;
    if (holder && (holder->ordinal >= w->ledger->replicas ||
                   (holder->ordinal >= wanted_count(w) && !holder->id && w->group->known)))
        *restart = (Restart){0};
    else if (stopped)
        await_return(w, holder);
    if (!w->group->set || (!w->set_current && !w->frozen))
        return;
    if (!w->frozen && !restarts_are_manual(w))
        replace_broken_pods(w);
    if (restart->pod && (stopped || texts_have(w->stopping, restart->pod)))
        return;
    if (restart->pod && !wants_restart(w, holder))
        *restart = (Restart){0};

    const Member *member = restart->pod ? holder : next_to_restart(w);
    if (member)
        restart_member(w, member);
    else
        report_held_pods(w);
}
