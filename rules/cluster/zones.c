/* A scale-in that leaves too few zones or too little space. Only PD's answer can show either. */
#include "rules/facts/store_count.h"

/* The stores whose location labels are equal down to some level. */
typedef struct Zone {
    const char *name;
    size_t before, after; /* its stores that are up or leaving now, and those that will take data */
    double leaving, room; /* bytes */
} Zone;
typedef LIST(Zone) Zones;

static int compare_zones(const void *a, const void *b)
{
    return strcmp(((const Zone *)a)->name, ((const Zone *)b)->name);
}

static Zone zone_of(const Holder *holder, const Placement *live, size_t levels)
{
    const StoreRoom *room = holder->room;
    double free_space = room->available - room->capacity * (1 - live->low_space_ratio);

    return (Zone){store_place(&room->store, live->location_labels, levels), holder->leaves || holder->state == STORE_UP,
                  takes_data(holder), holder->leaves ? room->used : 0, takes_data(holder) ? MOST(free_space, 0) : 0};
}

/* No levels gives one zone for all. */
static Zones zones_of(const StoreCount *tally, size_t levels)
{
    Zones stores = {0}, zones = {0};

    EACH (holder, tally->holders)
        PUSH(stores, zone_of(holder, tally->live, levels));
    SORT(stores, compare_zones);
    EACH (store, stores) {
        if (zones.count == 0 || compare_zones(store, &zones.items[zones.count - 1]) != 0)
            PUSH(zones, (Zone){.name = store->name});
        Zone *zone = &zones.items[zones.count - 1];

        zone->before += store->before;
        zone->after += store->after;
        zone->leaving += store->leaving;
        zone->room += store->room;
    }
    return zones;
}

static size_t levels_apart(const StoreCount *tally)
{
    return tally->edit->id == TIKV ? isolated_levels(tally->live->location_labels, tally->live->isolation_level) : 0;
}

static long long zones_left(Zones zones)
{
    long long count = 0;

    EACH (zone, zones)
        count += zone->after > 0;
    return count;
}

/* False if enough zones of that level remain, or none is lost. */
static bool report_lost_zone(const StoreCount *tally, size_t levels, bool strict, Report *out)
{
    Zones zones = zones_of(tally, levels);
    long long left = zones_left(zones);

    EACH (zone, zones) {
        if (zone->before == 0 || zone->after > 0 || left >= tally->copies)
            continue;
        const Edit *edit = tally->edit;
        Finding *finding =
            report(out, edit->replicas_field,
                   "a scale-in from %lld to %lld leaves no store in %s: %s, and %lld such %s.", edit->old_replicas,
                   edit->new_replicas, zone->name, tally->demand, left, left == 1 ? "place remains" : "places remain");
        if (!strict) {
            finding->level = LEVEL_WARN;
            finding->fix = "Copies would share a place, and be lost together. Keep a store there.";
        }
        return true;
    }
    return false;
}

static void check_zones(const StoreCount *tally, Report *out)
{
    if (!tally->live || tally->edit->id != TIKV || tally->live->location_labels.count == 0 || too_few(tally) ||
        too_few_healthy(tally))
        return;
    size_t levels = levels_apart(tally);
    if (levels == 0 || !report_lost_zone(tally, levels, true, out))
        report_lost_zone(tally, 1, false, out);
}

static bool all_have_reported(const StoreCount *tally)
{
    EACH (holder, tally->holders)
        if (takes_data(holder) && holder->room->capacity <= 0)
            return false;
    return true;
}

static void check_space(const StoreCount *tally, Report *out)
{
    const double gib = 1024.0 * MIB;

    if (!tally->live || tally->copies == 0 || too_few(tally) || too_few_healthy(tally) || !all_have_reported(tally))
        return;
    /* With one isolated zone for each copy, no data can leave its zone. */
    Zones zones = zones_of(tally, levels_apart(tally));
    if (zones_left(zones) != tally->copies)
        zones = zones_of(tally, 0);
    EACH (zone, zones)
        if (zone->after > 0 && zone->leaving > zone->room)
            report(out, tally->edit->replicas_field,
                   "%s: %.1fGiB would have to move, and the stores that stay%s%s have room for %.1fGiB before they are "
                   "%.0f%% full (low-space-ratio).",
                   cannot_scale_in(tally->edit), zone->leaving / gib, *zone->name ? " in " : "", zone->name,
                   zone->room / gib, 100 * tally->live->low_space_ratio);
}

static void zone_lost(const Change *change, Report *out)
{
    each_scale_in(change, check_zones, out);
}

static void too_little_space(const Change *change, Report *out)
{
    each_scale_in(change, check_space, out);
}

static const Rule rules[] = {
    {
        .id = "zone-lost",
        .level = LEVEL_DENY,
        .summary = "A scale-in leaves fewer zones than copies. Without PD's isolation-level it is only a warning.",
        .fix = "Under PD's isolation-level the store would stay Offline for ever. Keep a store there.",
        .check = {[ON_CLUSTER] = zone_lost, [ON_SET] = zone_lost},
        .binding = true,
    },
    {
        .id = "too-little-space",
        .level = LEVEL_DENY,
        .summary = "The stores that stay after a scale-in have no room for the data of those that leave.",
        .fix = "PD would stop halfway. Grow the volumes first, or remove fewer stores.",
        .check = {[ON_CLUSTER] = too_little_space, [ON_SET] = too_little_space},
    },
};

const RuleTable zone_rules = {rules, COUNT(rules)};
