#include "reconcile/operation/failover.h"

#include <inttypes.h>
#include <string.h>

#include "api/quorum.h"
#include "base/encode.h"
#include "reconcile/observe/recovery.h"
#include "reconcile/operation/replace.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

static Millis failover_period(const ComponentPlan *w)
{
    const Settings *settings = w->s->settings;

    return w->id == PD        ? settings->pd_failover_period
           : w->id == TIKV    ? settings->tikv_failover_period
           : w->id == TIFLASH ? settings->tiflash_failover_period
                              : settings->tidb_failover_period;
}

static const Member *failed_member(const ComponentPlan *w, const Failure *failure)
{
    return member_at(w->s, w->id, ordinal_of(failure->pod));
}

static bool ordinary_members_up(const ComponentPlan *w)
{
    for (int ordinal = 0; ordinal < w->spec->replicas; ordinal++)
        if (!member_at(w->s, w->id, ordinal)->up)
            return false;
    return true;
}

static bool recovery_asked(const ComponentPlan *w)
{
    return !components[w->id].has_stores || w->spec->recover_failover ||
           (!text_empty(w->spec->recover_by_uid) && text_equal(w->spec->recover_by_uid, w->ledger->failover_uid));
}

/* Extras that hold data go only when asked. */
static bool can_forget(const ComponentPlan *w, const Failure *failure)
{
    const Member *member = failed_member(w, failure);
    const Member *last_extra = member_at(w->s, w->id, wanted_count(w) - 1);
    bool over_cap = (int64_t)w->ledger->failures.count > int_or(w->spec->max_failover, DEFAULT_MAX_FAILOVER);

    if (member->ordinal >= w->spec->replicas && !failure->of_extra)
        return true;
    if (!components[w->id].holds_data)
        return member->up || over_cap;
    if (recovery_asked(w) && ordinary_members_up(w))
        return true;
    return (member->up || failure->of_extra || over_cap) && never_joined(w, last_extra);
}

static void recover(ComponentPlan *w)
{
    EACH (failure, w->ledger->failures) {
        if (can_forget(w, failure)) {
            note(w, "FailoverRecovered", "taking back the extra %s that stood in for %s", w->title, failure->pod);
            REMOVE(w->ledger->failures, failure);
            break;
        }
    }
    if (w->ledger->failures.count == 0)
        w->ledger->failover_uid = NULL;
}

static bool on_record(const ComponentPlan *w, const Member *member)
{
    EACH (failure, w->ledger->failures)
        if (text_equal(failure->pod, member->name))
            return true;
    return false;
}

static bool at_failover_cap(const ComponentPlan *w, int64_t cap)
{
    return (int64_t)w->ledger->failures.count >= cap;
}

static void fail_over(ComponentPlan *w, const Member *member)
{
    int64_t cap = int_or(w->spec->max_failover, DEFAULT_MAX_FAILOVER);
    bool needs_extra = member->ordinal < w->spec->replicas && !on_record(w, member);

    if (cap <= 0 || (w->id == PD && broken_by_rollout(w, member)))
        return;
    if (needs_extra && at_failover_cap(w, cap)) {
        blocked(w, "FailoverAtCap",
                "%s is down, and %s has reached its %" PRId64 " extras. Repair it, or raise spec.%s.maxFailoverCount",
                member->name, w->title, cap, components[w->id].name);
        return;
    }
    /* No PD can join while a member is down, so the dead one must go first. */
    if (w->id == PD && !begin_replacement(w, member))
        return;
    if (needs_extra) {
        PUSH(w->ledger->failures, (Failure){member->name, member->id, .at = w->s->now});
        note(w, "Failover", "%s has been down for %s, so one more %s is added", member->name,
             duration_format(failover_period(w)), w->title);
    }
}

static const char *new_uid(const ComponentPlan *w)
{
    const char *seed = text_format("%s/%" PRId64, w->s->cluster->meta.uid, w->s->now);
    const char *hex = sha256_hex(seed, strlen(seed));

    return text_format("%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
}

static void advise(ComponentPlan *w)
{
    const char *name = components[w->id].name, *before = w->plan->failover_advice;
    const char *way_back = "They go by themselves once the failed members serve again";
    Texts pods = {0};

    EACH (failure, w->ledger->failures)
        PUSH(pods, failure->pod);
    if (components[w->id].has_stores)
        way_back = text_format("Those that hold data stay until you ask: set spec.%s.failover.recoverByUID to %s, or "
                               "spec.%s.recoverFailover to true. They leave once the ordinary stores are all up",
                               name, w->ledger->failover_uid, name);
    w->plan->failover_advice =
        text_format("%s%s%s runs %zu extra Pod%s for %s. %s", text_or(before, ""), before ? ". " : "", w->title,
                    pods.count, pods.count == 1 ? "" : "s", text_shorten(texts_join(pods, ", "), 300), way_back);
}

/* When most members fail at once the cause is shared, and more members would only fail too. */
bool may_fail_over(const ComponentPlan *w)
{
    const PdView *pd = &w->s->database.pd;
    size_t all = 0, well = 0;

    EACH (peer, pd->members)
        well += peer->healthy;
    if (!w->s->settings->auto_failover || in_recovery(w->s) || !components[w->id].fails_over ||
        !is_quorum(well, pd->members.count) || (w->id != PD && w->s->history.regionless_since))
        return false;
    if (w->id == PD)
        return true;
    all = well = 0;
    EACH (store, pd->stores) {
        bool counts = store->state != STORE_TOMBSTONE && !pd_store_is_tiflash(store);

        all += counts;
        well += counts && store->reported && store->state != STORE_DOWN && store->state != STORE_DISCONNECTED;
    }
    size_t down = 0;
    EACH_MEMBER (member, w)
        down += w->id == TIFLASH && member->store && !member->up;
    return w->s->pd_trusted && is_quorum(well, all) && (down <= 1 || 2 * down < (size_t)w->ledger->replicas);
}

void plan_failover(ComponentPlan *w)
{
    if (w->group->known)
        recover(w);
    EACH_MEMBER (member, w)
        if (held_for(w->s, member->seen.down_since) >= failover_period(w) && !member->debug &&
            member->ordinal < wanted_count(w) && may_fail_over(w))
            fail_over(w, member);
    if (w->ledger->failures.count == 0)
        return;
    if (components[w->id].has_stores && text_empty(w->ledger->failover_uid))
        w->ledger->failover_uid = new_uid(w);
    advise(w);
}
