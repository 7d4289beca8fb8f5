#include "reconcile/safety/leaving.h"

#include <inttypes.h>

#include "api/addresses.h"
#include "reconcile/safety/availability.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/safety/obstacle.h"

static Obstacle enough_stores_remain(const ComponentPlan *w, const Member *member)
{
    const PdView *pd = &w->s->database.pd;
    int64_t possible = wanted_count(w) - (member->ordinal < wanted_count(w)), serving = 0;

    if (!pd->answered[PD_REPLICATION])
        return waiting(pd_trouble(w->s));
    EACH (store, pd->stores) {
        int ordinal = address_ordinal(w->s->cluster, w->id, store->address);

        if (store->id == member->id || store->state == STORE_TOMBSTONE || store->state == STORE_OFFLINE ||
            pd_store_is_tiflash(store))
            continue;
        possible += ordinal < 0;
        serving += ordinal < 0 ? store->state == STORE_UP
                               : ordinal < wanted_count(w) && member_at(w->s, w->id, ordinal)->serving;
    }
    if (possible < pd->max_replicas)
        return blocking(text_format("%" PRId64 " stores would remain, and PD keeps %" PRId64
                                    " copies (max-replicas). Raise spec.tikv.replicas, or lower max-replicas in PD",
                                    possible, pd->max_replicas));
    if (serving < pd->max_replicas)
        return waiting(text_format("its data needs %" PRId64 " other stores that serve, and %" PRId64 " do",
                                   pd->max_replicas, serving));
    return (Obstacle){0};
}

static Obstacle pd_may_leave(const ComponentPlan *w, const Member *member)
{
    if (w->disturbed)
        return waiting("another member is being removed");
    if (!member->peer->healthy)
        return (Obstacle){0};
    if (wanted_count(w) == 0 && !cluster_joins(w->s->cluster))
        return blocking("the cluster cannot run without PD. To stop it, set spec.suspendAction.suspendStatefulSet");
    return waiting(
        text_or(others_serve(w, member).text, w->s->database.pd.members.count < 2 ? "it is the only member" : NULL));
}

Obstacle may_leave(const ComponentPlan *w, const Member *member)
{
    if (member->debug)
        return waiting("it is in debug mode");
    /* PD buries a leaving store as soon as it knows of no region there, whatever the store holds. */
    if (member->store && (stores_may_return(w->s) || w->s->history.regionless_since))
        return waiting("PD has yet to learn of its stores and regions");
    if (member->up && w->ledger->restart.pod)
        return waiting(text_format("%s is being restarted", w->ledger->restart.pod));
    /* TiFlash holds copies only. */
    if (w->id == TIFLASH)
        return (Obstacle){0};
    return w->id == TIKV ? enough_stores_remain(w, member) : pd_may_leave(w, member);
}

/* A store that is starting on an empty disk may register at any moment. */
static bool may_wipe(const ComponentPlan *w, const Member *member)
{
    if (member->id || listed_elsewhere(w, member) || !w->group->known || member->debug ||
        (w->id == PD ? pd_under_repair(w->s) : stores_may_return(w->s)))
        return false;
    return w->id == PD || !member->running ||
           held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period;
}

Obstacle volumes_hold_nothing(const ComponentPlan *w, const Member *member)
{
    if (!components[w->id].holds_data)
        return waiting(member->up ? others_serve(w, member).text : NULL);
    return waiting(may_wipe(w, member) ? NULL : trouble_of(w, member));
}
