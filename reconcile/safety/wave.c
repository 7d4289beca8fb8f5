#include "reconcile/safety/wave.h"

#include <inttypes.h>

#include "reconcile/observe/region_scan.h"
#include "reconcile/safety/facts.h"

static const Member *member_of(const ComponentPlan *tikv, const Restart *restart)
{
    return member_at(tikv->s, TIKV, ordinal_of(restart->pod));
}

static const char *zone_of(const ComponentPlan *tikv, const Member *member)
{
    return member->store ? store_zone(&tikv->s->database.pd, member->store) : NULL;
}

/* Our own evictions of the wave before end within a pass. */
static const char *why_the_rest_cannot_lead(const ComponentPlan *tikv)
{
    const PdView *pd = &tikv->s->database.pd;

    EACH (store, pd->stores) {
        if (!is_of_group(tikv, store) || store->state == STORE_TOMBSTONE)
            continue;
        if (ids_have(pd->evicted, store->id) && !ids_have(tikv->plan->ledger.evictions, store->id))
            return text_format("PD keeps leaders off store %" PRIu64, store->id);
        if (store->busy)
            return text_format("store %" PRIu64 " says that it is busy, and cannot take more leaders", store->id);
    }
    return NULL;
}

const char *why_alone(const ComponentPlan *tikv)
{
    const PdView *pd = &tikv->s->database.pd;
    const Member *holder = member_of(tikv, &tikv->ledger->restart);
    const RegionScan *scan = &tikv->s->history.scan;

    if (!template_proven(tikv) || (tikv->s->pace.canary_period > 0 && !tikv->ledger->canary.passed))
        return "the first tries the new template alone";
    if (pd->max_replicas < 3)
        return text_format("PD keeps only %" PRId64 " copies (max-replicas)", pd->max_replicas);
    /* The regions show where the copies are. Only the labels keep PD from moving two together meanwhile. */
    if (pd->location_labels.count == 0)
        return "PD has no location-labels to keep a region's copies in different zones";
    if (!zone_of(tikv, holder))
        return text_format("the store on %s has no label for its zone", holder->name);
    if (scan->problem)
        return text_format("PD's list of regions cannot be read (%s)", scan->problem);
    if (scan->found.too_many)
        return "many regions have two voters in one zone";
    return why_the_rest_cannot_lead(tikv);
}

bool placement_is_known(const Snapshot *s)
{
    return s->history.scan.done_at && held_for(s, s->history.scan.done_at) <= steady_period(s) / 2;
}

bool is_in_holders_zone(const ComponentPlan *tikv, const Member *member)
{
    const char *zone = zone_of(tikv, member);

    return zone && text_equal(zone, zone_of(tikv, member_of(tikv, &tikv->ledger->restart)));
}

static const char *shared_region(const ComponentPlan *tikv, const Member *member)
{
    EACH_MEMBER (other, tikv) {
        const Clash *clash = other != member && restart_of(tikv->ledger, other->name)
                                 ? clash_between(tikv->s->history.scan.found, member->id, other->id)
                                 : NULL;

        if (clash)
            return text_format("region %" PRIu64 " has voters on both %s and %s", clash->region, other->name,
                               member->name);
    }
    return NULL;
}

Obstacle wave_is_safe(const ComponentPlan *tikv, const Member *member)
{
    size_t size = 1 + tikv->ledger->wave.others.count + !restart_of(tikv->ledger, member->name), stores = 0;

    EACH (store, tikv->s->database.pd.stores)
        stores += is_of_group(tikv, store) && store->state == STORE_UP;
    if (!placement_is_known(tikv->s) || !is_in_holders_zone(tikv, member) ||
        size > (size_t)tikv->s->pace.stores_at_once)
        return waiting(text_format("%s does not belong in this wave", member->name));
    /* Each that stays then leads half as much again, as when one of three restarts. */
    if (3 * size > stores)
        return waiting(text_format("the rest can carry the leaders of only a third of the %zu stores", stores));
    return waiting(text_or(why_alone(tikv), shared_region(tikv, member)));
}
