#include "reconcile/safety/leaving.h"

#include <inttypes.h>

#include "api/addresses.h"
#include "api/quorum.h"
#include "reconcile/safety/availability.h"
#include "reconcile/safety/causes.h"
#include "reconcile/safety/facts.h"
#include "reconcile/safety/founding.h"
#include "reconcile/safety/turn.h"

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
    /* PD shows a store that a joined cluster has just stopped as Up. */
    serving -= serving > 0 && another_may_have_the_turn(w);
    if (!stores_hold_copies(possible, pd->max_replicas))
        return blocking(text_format("%" PRId64 " stores would remain, and PD keeps %" PRId64
                                    " copies (max-replicas). Raise spec.tikv.replicas, or lower max-replicas in PD",
                                    possible, pd->max_replicas));
    if (!stores_hold_copies(serving, pd->max_replicas))
        return waiting(text_format("its data needs %" PRId64 " other stores that serve, and %" PRId64 " do",
                                   pd->max_replicas, serving));
    return (Obstacle){0};
}

/* Its own servers find PD through its own Service as they start. */
static Obstacle last_pd_may_leave(const ComponentPlan *pd, const Member *member)
{
    EACH_MEMBER (other, pd)
        if (other != member && other->id)
            return (Obstacle){0};
    EACH_COMPONENT (id) {
        const ComponentPlan *user = &pd->all[id];

        if (id != PD && user->spec->present && user->spec->replicas > 0)
            return blocking(
                text_format("%s finds PD through this cluster's last member. Set spec.%s.replicas to 0 first",
                            user->title, components[id].name));
        if (id != PD && user->ledger->replicas > 0)
            return waiting(text_format("%s is scaled in first", user->title));
    }
    return (Obstacle){0};
}

static Obstacle pd_may_leave(const ComponentPlan *w, const Member *member)
{
    if (w->disturbed)
        return waiting("another member is being removed");
    /* Without PD's word on their health, every member looks unhealthy. */
    if (!w->group->known)
        return waiting(pd_trouble(w->s));
    if (!member->peer->healthy)
        return (Obstacle){0};
    bool stands_alone = wanted_count(w) == 0 && !cluster_joins(w->s->cluster);
    Obstacle last = stands_alone ? last_pd_may_leave(w, member) : (Obstacle){0};
    if (stands_alone && !w->group->shared)
        return blocking("the cluster cannot run without PD. To stop it, set spec.suspendAction.suspendStatefulSet");
    if (last.text)
        return last;
    /* For some seconds PD still calls the removed member, and can lose its leader by that: even to this one. */
    if (w->ledger->departure.uid && held_for(w->s, w->ledger->departure.at) < steady_period(w->s))
        return waiting("PD is settling after the last member left");
    /* The ledger holds one departure, so the last one's Pod must be on its way out first. */
    EACH_MEMBER (other, w)
        if (other->ordinal > member->ordinal && other->ordinal >= wanted_count(w) && lingers(w, other))
            return waiting(text_format("%s has left, and is stopped first", other->name));
    return waiting(text_or(all_others_serve(w, member).text,
                           w->s->database.pd.members.count < 2 ? "it is the only member" : NULL));
}

Obstacle may_leave(const ComponentPlan *w, const Member *member)
{
    if (member->debug)
        return waiting("it is in debug mode");
    if (member->store && !w->s->database.pd.answered[PD_REGION_COUNT])
        return waiting(pd_trouble(w->s));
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

/* A short silence is an election. */
Obstacle pd_stays_silent(const ComponentPlan *w, const Member *member)
{
    (void)member;
    return waiting(held_for(w->s, w->s->history.pd_silent_since) < steady_period(w->s) ? "PD may yet elect a leader"
                                                                                       : NULL);
}

/* After pd-recover, PD cannot move the copies of stores that it does not list, so two may hold a majority. */
static bool another_is_missed_too(const ComponentPlan *w, const Member *member)
{
    EACH_MEMBER (other, w)
        if (other != member && is_missed(w, member) && is_missed(w, other))
            return true;
    return false;
}

/* A store that is starting on an empty disk may register at any moment. */
static bool may_wipe(const ComponentPlan *w, const Member *member)
{
    if (member->id || listed_elsewhere(w, member) || !w->group->known || member->debug ||
        another_is_missed_too(w, member) || (w->id == PD ? pd_under_repair(w->s) : stores_may_return(w->s)))
        return false;
    return w->id == PD || !member->running ||
           held_for(w->s, member->container->running_since) >= w->s->settings->pd_settle_period;
}

Obstacle volumes_hold_nothing(const ComponentPlan *w, const Member *member)
{
    if (!components[w->id].holds_data)
        return waiting(is_down(w, member) ? NULL : others_serve(w, member).text);
    return waiting(may_wipe(w, member) ? NULL : trouble_of(w, member));
}

static bool is_being_filled(const PdView *pd, const PdStore *store)
{
    EACH (other, pd->stores)
        if (other->node_state)
            return !store->node_state && store->state == STORE_UP;
    return false;
}

/* If new volumes do not work, each replacement takes a store away and gives none back. */
Obstacle last_replacement_is_back(const ComponentPlan *w, const Member *member)
{
    if (!member->store || is_down(w, member))
        return (Obstacle){0};
    for (int ordinal = 0; ordinal < wanted_count(w); ordinal++) {
        const Member *other = member_at(w->s, w->id, ordinal);
        bool overdue = held_for(w->s, other->seen.failing_since) >= w->s->settings->pd_settle_period && !other->running;

        if (!other->store || (other != member && !other->serving))
            return (Obstacle){trouble_of(w, other), .blocks = overdue};
        if (other != member && is_being_filled(&w->s->database.pd, other->store))
            return waiting(text_format("PD is still filling the new store on %s", other->name));
    }
    return (Obstacle){0};
}

/* Volumes that are made by hand need no StorageClass, so one that the member's claim already has will do. */
Obstacle new_volumes_can_be_made(const ComponentPlan *w, const Member *member)
{
    ClaimTemplates wanted = wanted_claims(w->s->cluster, w->id);

    EACH (template, wanted) {
        const Claim *claim = claim_from(member, template->name);

        if (!is_down(w, member) && !text_empty(template->storage_class) &&
            !object_named(w->s->inventory.storage_classes, template->storage_class) &&
            !(claim && text_equal(claim->storage_class, template->storage_class)))
            return blocking(
                text_format("there is no StorageClass \"%s\" for its new volume. Correct the spec, or create it",
                            text_shorten(template->storage_class, 253)));
    }
    return (Obstacle){0};
}

static bool stays(const ComponentPlan *w, const PdStore *store)
{
    return is_of_group(w, store) && store->state != STORE_TOMBSTONE && store->state != STORE_OFFLINE &&
           address_ordinal(w->s->cluster, w->id, store->address) < wanted_count(w);
}

static Obstacle zones_remain(const ComponentPlan *w, const Member *member)
{
    const PdView *pd = &w->s->database.pd;
    size_t levels = isolated_levels(pd->location_labels, pd->isolation_level);
    const char *own = store_place(member->store, pd->location_labels, levels);
    Texts places = {0};

    EACH (store, pd->stores) {
        const char *place =
            store != member->store && stays(w, store) ? store_place(store, pd->location_labels, levels) : NULL;

        if (place && !texts_have(places, place))
            PUSH(places, place);
    }
    if (levels == 0 || texts_have(places, own) || (int64_t)places.count >= pd->max_replicas)
        return (Obstacle){0};
    return blocking(text_format(
        "no store would remain in %s, and PD's isolation-level needs %" PRId64 " such places. Raise spec.tikv.%s", own,
        pd->max_replicas,
        member->ordinal < wanted_count(w)
            ? "spareVolReplaceReplicas under enablePVCReplace, or spec.tikv.replicas, until that place has a second store"
            : "replicas"));
}

static Obstacle tiflash_stores_remain(const ComponentPlan *w)
{
    const Placement *placement = &w->s->database.placement;
    int64_t left = wanted_count(w);

    /* It lies beyond the set, so the spec has not shrunk. In the pass that adopts the set, that is not known yet. */
    if (w->s->ledger.component[TIFLASH].present && w->spec->replicas >= w->s->ledger.component[TIFLASH].replicas)
        return (Obstacle){0};
    if (!placement->answered[PLACEMENT_RULES])
        return waiting("PD's placement rules cannot be read");
    EACH (store, w->s->database.pd.stores)
        left += stays(w, store) && address_ordinal(w->s->cluster, TIFLASH, store->address) < 0;
    if (stores_hold_copies(left, placement->tiflash_copies))
        return (Obstacle){0};
    return blocking(text_format(
        "%" PRId64 " stores would remain, and a table has %" PRId64
        " TiFlash replicas. Raise spec.tiflash.replicas, or lower that with ALTER TABLE ... SET TIFLASH REPLICA",
        left, placement->tiflash_copies));
}

/* PD would take the removal, and the store would stay Offline for ever. */
Obstacle copies_have_a_place(const ComponentPlan *w, const Member *member)
{
    return !member->store ? (Obstacle){0} : w->id == TIKV ? zones_remain(w, member) : tiflash_stores_remain(w);
}

/* Under an isolation-level its copies can go nowhere else. */
Obstacle its_zone_has_a_store(const ComponentPlan *w, const Member *member)
{
    return w->id == TIKV && member->store && !is_down(w, member) ? zones_remain(w, member) : (Obstacle){0};
}
