#include "reconcile/observe/region_scan.h"

#include <inttypes.h>

#include "base/encode.h"

enum { CLASH_LIMIT = 256 };

const Clash *clash_between(Clashes clashes, uint64_t store, uint64_t other)
{
    EACH (clash, clashes.pairs)
        if (clash->store == LEAST(store, other) && clash->other == MOST(store, other))
            return clash;
    return NULL;
}

static void add_clashes(const PdView *pd, Texts zones, const PdRegion *region, Clashes *clashes)
{
    Texts places = {0};

    EACH (voter, region->voters) {
        const PdStore *store = pd_store_by_id(pd, *voter);
        const char *zone = store ? zones.items[store - pd->stores.items] : NULL;

        for (size_t i = 0; zone && i < places.count; i++) {
            uint64_t other = region->voters.items[i];

            if (!text_equal(zone, places.items[i]) || clash_between(*clashes, *voter, other))
                continue;
            clashes->too_many |= clashes->pairs.count == CLASH_LIMIT;
            if (!clashes->too_many)
                PUSH(clashes->pairs, (Clash){LEAST(*voter, other), MOST(*voter, other), region->id});
        }
        PUSH(places, zone);
    }
}

/* A split leaves a gap in PD's list until both halves have reported, so the scan waits there. */
static void take_page(const Snapshot *s, Texts zones, RegionScan *scan)
{
    UNSHARE(scan->so_far.pairs);
    EACH (region, s->database.regions.regions) {
        if (strcmp(region->start_key, scan->cursor) > 0 ||
            (*region->end_key && strcmp(region->end_key, scan->cursor) <= 0))
            return;
        add_clashes(&s->database.pd, zones, region, &scan->so_far);
        scan->advanced_at = s->now;
        scan->cursor = region->end_key;
        if (!*region->end_key) {
            *scan = (RegionScan){true, .zones = scan->zones, .done_at = s->now, .found = scan->so_far};
            return;
        }
    }
}

RegionScan region_scan_now(const Snapshot *s, RegionScan before)
{
    const PdView *pd = &s->database.pd;
    const RegionPage *page = &s->database.regions;
    RegionScan scan = before;
    Texts zones = {0}, listed = {0};

    if (!before.wanted)
        return (RegionScan){0};
    if (!pd->answered[PD_STORES] || !pd->answered[PD_REPLICATION])
        return before;
    EACH (store, pd->stores) {
        const char *zone = *PUSH(zones, store_zone(pd, store));

        PUSH(listed, text_format("%" PRIu64 " %s", store->id, text_or(zone, "")));
    }
    SORT(listed, texts_order);
    const char *now = digest(texts_join(listed, "\n"));

    if (before.zones && !text_equal(before.zones, now))
        return (RegionScan){true, .zones = now};
    scan.zones = now;
    if (page->asked && !scan.cursor) {
        scan.cursor = "";
        scan.advanced_at = s->now;
    }
    if (page->asked)
        take_page(s, zones, &scan);
    scan.problem =
        held_for(s, scan.advanced_at) >= s->settings->pd_settle_period ? text_or(page->problem, "it has a gap") : NULL;
    return scan;
}

RegionScan region_scan_copy(RegionScan scan)
{
    scan.zones = text_copy(scan.zones);
    scan.cursor = text_copy(scan.cursor);
    scan.problem = text_copy(scan.problem);
    UNSHARE(scan.so_far.pairs);
    UNSHARE(scan.found.pairs);
    return scan;
}
