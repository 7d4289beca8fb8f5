#include "reconcile/member/lock.h"

#include "reconcile/safety/availability.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

#define DEFAULT_LEADERS_BACK_TIMEOUT (400 * SECOND)
enum { LEADERS_WORTH_WAITING_FOR = 200 };

static Millis min_ready_time(const ComponentPlan *w)
{
    uint64_t seconds = 0;

    text_to_uint(cluster_annotation(w, text_format("%s.pingcap.com/%s-min-ready-seconds",
                                                   w->id == TIPROXY ? "tiproxy" : "tidb", components[w->id].name)),
                 INT32_MAX, &seconds);
    return (Millis)seconds * SECOND;
}

Millis leaders_back_timeout(const ComponentPlan *w)
{
    Millis timeout = DEFAULT_LEADERS_BACK_TIMEOUT;

    duration_parse(w->spec->leaders_back_timeout, &timeout);
    return timeout;
}

static bool leaders_are_back(const ComponentPlan *w, const Member *member, const Restart *restart)
{
    /* This wait only evens out the load, and a drain's own clock is running. */
    EACH_MEMBER (other, w)
        if (drain_requested(w, other))
            return true;
    return !member->store || restart->leaders_before < LEADERS_WORTH_WAITING_FOR ||
           3 * member->store->leaders >= 2 * restart->leaders_before ||
           held_for(w->s, restart->back_since) >= leaders_back_timeout(w);
}

static bool has_returned(ComponentPlan *w, const Member *member, Restart *restart)
{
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
    if (!awaited && !leaders_are_back(w, member, restart))
        awaited = text_format("leaders are returning to %s, for at most spec.tikv.waitLeaderTransferBackTimeout",
                              member->name);
    if (awaited)
        wait_for(w, "Restarting", "%s is restarting (%s): %s", w->title, rollout_progress(w), awaited);
    return !awaited;
}

static bool was_stopped(const Member *member, const Restart *restart)
{
    return !member->pod || member->pod->meta.deleted_at || !text_equal(member->pod->meta.uid, restart->uid);
}

static bool is_unwanted(const ComponentPlan *w, const Member *member)
{
    return member->ordinal >= w->ledger->replicas ||
           (member->ordinal >= wanted_count(w) && !member->id && w->group->known);
}

/* A wave stops in one pass. Whoever that missed takes its leaders back, and waits for the next. */
bool follow_restart_lock(ComponentPlan *w)
{
    ComponentLedger *ledger = w->ledger;
    __typeof__(ledger->wave.others) all = {0}, kept = {0};
    bool begun = false;

    if (!ledger->restart.pod) {
        free_restart_lock(ledger);
        return false;
    }
    PUSH(all, ledger->restart);
    EACH (other, ledger->wave.others)
        PUSH(all, *other);
    EACH (restart, all)
        begun |= was_stopped(member_at(w->s, w->id, ordinal_of(restart->pod)), restart);
    EACH (restart, all) {
        const Member *member = member_at(w->s, w->id, ordinal_of(restart->pod));

        if (!is_unwanted(w, member) && (!begun || (was_stopped(member, restart) && !has_returned(w, member, restart))))
            PUSH(kept, *restart);
    }
    if (kept.count == 0) {
        free_restart_lock(ledger);
        return false;
    }
    ledger->restart = kept.items[0];
    REMOVE(kept, kept.items);
    ledger->wave.others = kept;
    return begun;
}
