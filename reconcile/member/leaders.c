#include "reconcile/member/leaders.h"

#include <inttypes.h>

#include "reconcile/safety/causes.h"
#include "reconcile/safety/disruption.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

#define DEFAULT_EVICTION_TIMEOUT (1500 * MINUTE)

/* A region with one copy never drains. */
static bool leaders_can_move(const ComponentPlan *tikv, const Member *member)
{
    const PdView *pd = &tikv->s->database.pd;

    if (pd->answered[PD_REPLICATION] && pd->max_replicas <= 1)
        return false;
    EACH (store, pd->stores)
        if (store->id != member->id && store->state != STORE_TOMBSTONE && !pd_store_is_tiflash(store))
            return true;
    return false;
}

/* TiKV's own count is ten seconds old, and PD's is too low after an election. */
static bool leaders_gone(const ComponentPlan *tikv, const Member *member)
{
    if (member->store->leaders > 0 || !tikv->s->leaders_known)
        return false;
    return member->probe.leaders.set ? member->probe.leaders.value == 0 : tikv->s->pd_trusted;
}

/* A drain has less time than a rollout. 0 is no limit. */
static Millis eviction_timeout(const ComponentPlan *tikv, const Member *member, bool *hurried)
{
    Millis timeout = DEFAULT_EVICTION_TIMEOUT, of_drain = tikv->s->settings->drain_timeout;

    duration_parse(tikv->spec->evict_leader_timeout, &timeout);
    *hurried = drain_requested(tikv, member) && (timeout <= 0 || of_drain < timeout);
    return *hurried ? of_drain : timeout;
}

Eviction follow_eviction(ComponentPlan *tikv, const Member *member)
{
    Restart *restart = restart_of(tikv->ledger, member->name);
    bool evicting = ids_have(tikv->s->database.pd.evicted, member->id), hurried;
    Millis timeout = eviction_timeout(tikv, member, &hurried);

    if (evicting && !restart->evicting_since)
        restart->evicting_since = tikv->s->now;
    if (evicting && leaders_gone(tikv, member))
        return LEADERS_GONE;
    return timeout > 0 && held_for(tikv->s, restart->evicting_since) >= timeout ? LEADERS_OVERDUE : LEADERS_LEAVING;
}

bool drain_store(ComponentPlan *tikv, const Member *member)
{
    bool hurried;

    if (!member->store || !leaders_can_move(tikv, member))
        return true;
    Eviction eviction = follow_eviction(tikv, member);
    const char *timeout = duration_format(eviction_timeout(tikv, member, &hurried));

    if (eviction == LEADERS_GONE && member->probe.problem)
        note(tikv, "LeaderCountUnconfirmed", "only PD says that %s has no leader, as the store cannot be asked: %s",
             member->name, member->probe.problem);
    if (eviction == LEADERS_OVERDUE)
        note(tikv, "EvictionTimedOut", "%s may still have leaders after %s", member->name, timeout);
    if (eviction == LEADERS_LEAVING)
        wait_for(tikv, "EvictingLeaders", "waiting for the leaders to leave %s, for at most %s (%s); %s", member->name,
                 timeout, hurried ? "--drain-timeout" : "spec.tikv.evictLeaderTimeout", rollout_progress(tikv));
    return eviction != LEADERS_LEAVING;
}

static bool wants_eviction(const ComponentPlan *tikv, const Member *member)
{
    const Restart *restart = restart_of(tikv->ledger, member->name);

    if (!member->store || !tikv->ledger->present || tikv->ledger->suspended || tikv->plan->ledger.releasing)
        return false;
    if (restart && !restart->back_since)
        return leaders_can_move(tikv, member);
    return requested(member, ANNOTATION_EVICT_LEADER, "none") &&
           (ids_have(tikv->plan->ledger.evictions, member->id) ||
            !disruption_obstacle(tikv, member, FOR_HANDOVER).text);
}

static void end_evictions(ComponentPlan *tikv, Ids wanted)
{
    Ids *ours = &tikv->plan->ledger.evictions, kept = {0};

    EACH (id, *ours) {
        bool listed = ids_have(tikv->s->database.pd.evicted, *id);

        if (listed && !ids_have(wanted, *id))
            tell_pd(tikv, (PdCommand){PD_END_EVICTION, .id = *id}, "EndingEviction",
                    text_format("letting leaders return to store %" PRIu64, *id));
        if (listed || ids_have(wanted, *id))
            PUSH(kept, *id);
    }
    *ours = kept;
}

/*
 * A leader that lacks an evicted store loads no eviction, and a later one loads them all. Only a new eviction replaces
 * what is stored, so each is begun again once its store is back, and then ends as any other.
 */
static void uncover_evictions(ComponentPlan *tikv, Ids *wanted)
{
    const Snapshot *s = tikv->s;
    Ledger *ledger = &tikv->plan->ledger;
    Ids hidden = {0};

    EACH (id, ledger->evictions)
        if (s->history.stores_lost_since && stores_may_return(s) && !ids_have(ledger->hidden_evictions, *id))
            PUSH(ledger->hidden_evictions, *id);
    EACH (id, ledger->hidden_evictions) {
        bool back = false, on_a_disk = false;

        if (ids_have(s->database.pd.evicted, *id)) {
            if (!ids_have(ledger->evictions, *id))
                PUSH(ledger->evictions, *id);
            continue;
        }
        EACH_MEMBER (member, tikv) {
            back |= member->id == *id;
            on_a_disk |= member->data && !claim_marked(member->data) && claim_identity(member->data) == *id;
        }
        if (back && !ledger->releasing && !ids_have(*wanted, *id))
            PUSH(*wanted, *id);
        if (back || on_a_disk || stores_may_return(s) || !tikv->group->known)
            PUSH(hidden, *id);
    }
    ledger->hidden_evictions = hidden;
}

void plan_evictions(ComponentPlan *tikv)
{
    const Snapshot *s = tikv->s;
    Ids *ours = &tikv->plan->ledger.evictions, wanted = {0};

    EACH_MEMBER (member, tikv)
        if (wants_eviction(tikv, member))
            PUSH(wanted, member->id);
    uncover_evictions(tikv, &wanted);
    /* An unprepared PD answers a delete with 404 and brings the eviction back later, and an add drops all others. */
    if (!s->pd_prepared || !tikv->group->known) {
        if ((ours->count > 0 || wanted.count > 0) && !tikv->all[PD].ledger->suspended)
            wait_for(tikv, "WaitingForPD", "evictions of leaders cannot be checked: %s", pd_trouble(s));
        return;
    }
    end_evictions(tikv, wanted);
    EACH_MEMBER (member, tikv) {
        /* One that somebody else began serves as well, and is theirs to end. */
        if (!member->id || !ids_have(wanted, member->id) || ids_have(s->database.pd.evicted, member->id))
            continue;
        if (!ids_have(*ours, member->id))
            PUSH(*ours, member->id);
        tell_pd(tikv, (PdCommand){PD_BEGIN_EVICTION, .id = member->id}, "EvictingLeaders",
                text_format("moving the leaders off %s", member->name));
    }
}
