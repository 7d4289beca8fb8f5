#include "reconcile/safety/bootstrap.h"

#include "reconcile/observe/recovery.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/steps/steps.h"

static bool may_be_unbootstrapped(const Snapshot *s)
{
    return !s->database.pd.answered[PD_STORES] && !s->has_had_stores;
}

static const char *own_pd_obstacle(const ComponentPlan *pd)
{
    int wanted = wanted_count(pd), joined = 0;
    const Member *missing = NULL;

    for (int ordinal = wanted - 1; ordinal >= 0; ordinal--) {
        const Member *member = member_at(pd->s, PD, ordinal);

        joined += member->up;
        missing = member->up ? missing : member;
    }
    if (missing)
        return text_format("the first store needs all of PD, which has %d of its %d members. %s. To start with fewer, "
                           "lower spec.pd.replicas",
                           joined, wanted, trouble_of(pd, missing));
    EACH_MEMBER (member, pd)
        if (member->ordinal >= wanted && wanted > 0 && (member->id || request_on(member, ANNOTATION_PD_START)))
            return text_format("%s is leaving PD", member->name);
    return pd->disturbed || (rollout_active(pd) && !pd->frozen) ? "PD is being restarted" : NULL;
}

const char *bootstrap_obstacle(const ComponentPlan *w)
{
    const Snapshot *s = w->s;

    if (!may_be_unbootstrapped(s))
        return NULL;
    if (!s->group[PD].known)
        return pd_trouble(s);
    const char *obstacle = own_pd_obstacle(&w->all[PD]);
    if (obstacle)
        return obstacle;
    EACH (peer, s->database.pd.members)
        if (!peer->healthy)
            return "the first store needs all of PD, and one of its members is unhealthy or still joining";
    /* How many members another cluster's PD is to have is not known here. A join would silence it. */
    if (cluster_joins(s->cluster) && held_for(s, s->history.leader_since) < steady_period(s))
        return "the PD that it joins has no store yet, and may still be growing";
    return NULL;
}

/* A store that cannot start does not hold PD up for ever. */
static bool may_be_bootstrapping(const Snapshot *s, const Member *store)
{
    Millis since = !store->pod      ? store->seen.missing_since
                   : store->running ? store->container->running_since
                                    : store->pod->meta.created_at;

    return held_for(s, since) < s->settings->pd_settle_period;
}

const char *pd_change_obstacle(const ComponentPlan *pd)
{
    const Snapshot *s = pd->s;
    const ComponentLedger *tikv = pd->all[TIKV].ledger;

    /* A store that starts while PD has no leader may exit. */
    if (pd->plan->ledger.rejoin.stage == REJOIN_TIKV && s->database.pd.members.count == 1 &&
        held_for(s, pd->plan->ledger.rejoin.since) < s->settings->pd_settle_period)
        return "the stores are registering again";
    for (int ordinal = 0; may_be_unbootstrapped(s) && !tikv->suspended && ordinal < tikv->replicas; ordinal++)
        if (may_be_bootstrapping(s, member_at(s, TIKV, ordinal)))
            return "the first store may be bootstrapping the cluster";
    return NULL;
}

/*
 * A PD that was just elected or recovered has no region either, but its stores have served. The advice deletes nothing
 * all the same: Bootstrap put the region into etcd, which is where PD looks for regions without its own storage.
 */
void report_missing_region(ComponentPlan *tikv)
{
    const Snapshot *s = tikv->s;
    const PdView *pd = &s->database.pd;

    if (held_for(s, s->history.regionless_since) < s->settings->pd_settle_period || in_recovery(s) ||
        !pd->answered[PD_RECOVERY_MARK] || pd->recovering || s->ledger.rejoin.stage != REJOIN_NONE ||
        s->history.stores_lost_since)
        return;
    EACH_MEMBER (member, tikv) {
        if (!member->store || member->store->heartbeat || !member->data || claim_identity(member->data))
            continue;
        blocked(
            tikv, "NoFirstRegion",
            "PD is bootstrapped but has no region: it took the first call of %s too late, and restarts do not mend "
            "that. Run `pd-ctl config set use-region-storage false`, then `pd-ctl member leader resign` or, with one "
            "PD, delete its Pod. Once the stores serve, set it to true again",
            member->name);
        return;
    }
}
