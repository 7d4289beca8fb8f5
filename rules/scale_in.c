/* A scale-in of TiKV or TiFlash that PD could not finish. It is judged by PD's own answer, or else by status. */
#include <inttypes.h>

#include "rules/component_edit.h"
#include "rules/past.h"
#include "tidb/config.h"
#include "tidb/servers.h"

enum { AILING_NAMED = 3 };

/* A store of the component, in this cluster or a joined one. */
typedef struct Holder {
    const char *id;
    StoreState state;
    bool own, leaves;      /* by this edit or an earlier one */
    const StoreRoom *room; /* NULL when it is known from status */
} Holder;
typedef LIST(Holder) Holders;

typedef struct Census {
    const Edit *edit;
    const Placement *live; /* NULL without PD's answer */
    Holders holders;
    bool loses_store;
    long long copies;   /* that the data needs; 0 when unknown */
    const char *demand; /* a clause that says so */
    long long peers, healthy;
} Census;

static bool takes_data(const Holder *holder)
{
    return !holder->leaves && holder->state == STORE_UP;
}

static void add_listed(Census *census, StoreStatuses stores, bool own)
{
    EACH (store, stores) {
        StoreState state = STORE_DISCONNECTED;

        for (StoreState named = STORE_UP; named <= STORE_TOMBSTONE; named++)
            if (text_equal(store->state, store_state_name(named)))
                state = named;
        if (state != STORE_TOMBSTONE)
            PUSH(census->holders, (Holder){store->key, state, own,
                                           .leaves = state == STORE_OFFLINE ||
                                                     (own && ordinal_of(store->pod) >= census->edit->new_size)});
    }
}

/* False if that PD knows none of the stores that status lists: it is another database's, or has lost its data. */
static bool add_live(Census *census, const Placement *live)
{
    const Edit *edit = census->edit;
    Holders holders = {0};
    bool knows_us = group_status(&edit->group)->stores.count == 0, loses = false;

    EACH (room, live->stores) {
        const PdStore *store = &room->store;
        int ordinal = address_ordinal(edit->group.cluster, edit->id, store->address);

        knows_us |= ordinal >= 0;
        if (store->state == STORE_TOMBSTONE || pd_store_is_tiflash(store) != (edit->id == TIFLASH))
            continue;
        loses |= ordinal >= edit->new_size;
        PUSH(holders, (Holder){text_format("%" PRIu64, store->id), store->state, ordinal >= 0,
                               store->state == STORE_OFFLINE || ordinal >= edit->new_size, room});
    }
    if (knows_us)
        *census = (Census){edit, live, holders, .loses_store = loses};
    return knows_us;
}

/* PD keeps the value that it first started with, so the edit's own config does not count. */
static void count_copies(Census *census, const Placement *asked)
{
    const TidbCluster *cluster = census->edit->group.cluster;

    if (census->edit->id == TIFLASH) {
        census->copies = census->live && asked->answered[PLACEMENT_RULES] ? asked->tiflash_copies : 0;
        census->demand = text_format("PD's placement rules want %lld TiFlash copies of a table", census->copies);
        return;
    }
    const Toml *written = cluster ? config_value(&cluster->spec.component[PD], PD, "replication.max-replicas") : NULL;
    const char *source = "the default of max-replicas";

    census->copies = DEFAULT_MAX_REPLICAS;
    if (census->live) {
        census->copies = census->live->max_replicas;
        source = "max-replicas, as PD has it now";
    } else if (written && written->type == TOML_INTEGER && written->integer > 0) {
        census->copies = written->integer;
        source = "max-replicas in spec.pd.config";
    }
    census->demand = text_format("PD keeps %lld %s of the data (%s)", census->copies,
                                 census->copies == 1 ? "copy" : "copies", source);
}

static Census census_of(const Edit *edit)
{
    const Facts *facts = &edit->change->facts;
    const Placement *asked = facts->placement;
    const ComponentStatus *status = group_status(&edit->group);
    Census census = {.edit = edit};

    if (!asked || !edit->group.cluster || !asked->answered[PLACEMENT_CONFIG] || !asked->answered[PLACEMENT_STORES] ||
        !add_live(&census, asked)) {
        add_listed(&census, status->stores, true);
        add_listed(&census, status->peer_stores, false);
        census.loses_store = !facts->cluster_absent && cluster_life(edit->change) != LIFE_NOT_STARTED &&
                             group_loses_store(&edit->group, edit->new_size);
    }
    count_copies(&census, asked);
    EACH (holder, census.holders) {
        census.peers += !holder->own && !holder->leaves;
        census.healthy += takes_data(holder);
    }
    return census;
}

static bool too_few(const Census *census)
{
    return census->edit->new_replicas < census->copies - census->peers;
}

static bool too_few_healthy(const Census *census)
{
    bool listed = census->live || group_status(&census->edit->group)->stores.count > 0;

    return listed && census->healthy < census->copies;
}

static const char *scaling(const Edit *edit)
{
    return text_format("cannot scale in from %lld to %lld", edit->old_replicas, edit->new_replicas);
}

typedef void CensusCheck(const Census *census, Report *out);

static void each_scale_in(const Change *change, CensusCheck *check, Report *out)
{
    Edits edits = replica_edits(change, shrinks_stores);

    EACH (edit, edits) {
        Census census = census_of(edit);

        if (census.loses_store)
            check(&census, out);
    }
}

static Finding *report_too_few(const Census *census, Report *out)
{
    const Edit *edit = census->edit;
    Finding *finding =
        report(out, edit->replicas_field, "%s: %s, and %lld %s would remain%s.", scaling(edit), census->demand,
               edit->new_replicas + census->peers, edit->new_replicas + census->peers == 1 ? "store" : "stores",
               census->peers > 0 ? ", with those of joined clusters" : "");

    if (edit->id == TIFLASH)
        finding->fix =
            "The store would stay Offline for ever. Lower the tables' counts first: ALTER TABLE ... SET TIFLASH REPLICA.";
    return finding;
}

static void too_few_stores(const Change *change, Report *out)
{
    Edits edits = replica_edits(change, shrinks_stores);

    EACH (edit, edits) {
        Census census = census_of(edit);
        const TidbCluster *cluster = edit->group.cluster;
        bool joins = cluster && cluster_joins(cluster);

        if (!too_few(&census))
            continue;
        if (!census.loses_store && !joins && cluster_life(change) == LIFE_UNKNOWN)
            only_warn(report_too_few(&census, out), UNLESS_NEVER_STARTED);
        else if (census.loses_store && joins && !census.live && census.peers == 0 &&
                 !group_status(&edit->group)->synced)
            only_warn(report_too_few(&census, out),
                      "The stores of the cluster that it joins are not known, so this is only a warning.");
        else if (census.loses_store)
            report_too_few(&census, out);
    }
}

static void check_health(const Census *census, Report *out)
{
    Texts ailing = {0};

    if (too_few(census) || !too_few_healthy(census))
        return;
    EACH (holder, census->holders)
        if (!holder->leaves && holder->state != STORE_UP && ailing.count < AILING_NAMED)
            PUSH(ailing, text_format("store %s is %s", holder->id, store_state_name(holder->state)));
    report(out, census->edit->replicas_field, "%s: %s, and only %lld of the stores that stay %s Up%s.",
           scaling(census->edit), census->demand, census->healthy, census->healthy == 1 ? "is" : "are",
           ailing.count > 0 ? text_format(" (%s)", texts_join(ailing, ", ")) : "");
}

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
    Texts place = {0};

    for (size_t i = 0; i < levels; i++) {
        const char *label = live->location_labels.items[i];

        PUSH(place, text_format("%s=%s", label, text_or(pd_store_label(&room->store, label), "")));
    }
    return (Zone){text_shorten(texts_join(place, ","), 256), holder->leaves || holder->state == STORE_UP,
                  takes_data(holder), holder->leaves ? room->used : 0, takes_data(holder) ? MOST(free_space, 0) : 0};
}

/* No levels gives one zone for all. */
static Zones zones_of(const Census *census, size_t levels)
{
    Zones stores = {0}, zones = {0};

    EACH (holder, census->holders)
        PUSH(stores, zone_of(holder, census->live, levels));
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

/* How many location labels must differ between two copies; 0 where PD only prefers that. */
static size_t isolated_levels(const Census *census)
{
    const Placement *live = census->live;

    for (size_t i = 0; census->edit->id == TIKV && i < live->location_labels.count; i++)
        if (text_equal(live->location_labels.items[i], live->isolation_level))
            return i + 1;
    return 0;
}

static long long zones_left(Zones zones)
{
    long long count = 0;

    EACH (zone, zones)
        count += zone->after > 0;
    return count;
}

/* False if enough zones of that level remain, or none is lost. */
static bool report_lost_zone(const Census *census, size_t levels, bool strict, Report *out)
{
    Zones zones = zones_of(census, levels);
    long long left = zones_left(zones);

    EACH (zone, zones) {
        if (zone->before == 0 || zone->after > 0 || left >= census->copies)
            continue;
        const Edit *edit = census->edit;
        Finding *finding =
            report(out, edit->replicas_field,
                   "a scale-in from %lld to %lld leaves no store in %s: %s, and %lld such %s.", edit->old_replicas,
                   edit->new_replicas, zone->name, census->demand, left, left == 1 ? "place remains" : "places remain");
        if (!strict) {
            finding->level = LEVEL_WARN;
            finding->fix = "Copies would share a place, and be lost together. Keep a store there.";
        }
        return true;
    }
    return false;
}

static void check_zones(const Census *census, Report *out)
{
    if (!census->live || census->edit->id != TIKV || census->live->location_labels.count == 0 || too_few(census) ||
        too_few_healthy(census))
        return;
    size_t levels = isolated_levels(census);
    if (levels == 0 || !report_lost_zone(census, levels, true, out))
        report_lost_zone(census, 1, false, out);
}

static bool all_have_reported(const Census *census)
{
    EACH (holder, census->holders)
        if (takes_data(holder) && holder->room->capacity <= 0)
            return false;
    return true;
}

static void check_space(const Census *census, Report *out)
{
    const double gib = 1024.0 * MIB;

    if (!census->live || census->copies == 0 || too_few(census) || too_few_healthy(census) ||
        !all_have_reported(census))
        return;
    /* With one isolated zone for each copy, no data can leave its zone. */
    Zones zones = zones_of(census, isolated_levels(census));
    if (zones_left(zones) != census->copies)
        zones = zones_of(census, 0);
    EACH (zone, zones)
        if (zone->after > 0 && zone->leaving > zone->room)
            report(out, census->edit->replicas_field,
                   "%s: %.1fGiB would have to move, and the stores that stay%s%s have room for %.1fGiB before they are "
                   "%.0f%% full (low-space-ratio).",
                   scaling(census->edit), zone->leaving / gib, *zone->name ? " in " : "", zone->name, zone->room / gib,
                   100 * census->live->low_space_ratio);
}

static void check_verified(const Census *census, Report *out)
{
    const Edit *edit = census->edit;
    const Placement *asked = edit->change->facts.placement;
    const char *why = !asked ? "it was not asked" : text_or(asked->problem, "it lists none of this cluster's stores");

    if (edit->id == TIFLASH && !(census->live && asked->answered[PLACEMENT_RULES]))
        report(out, edit->replicas_field,
               "the scale-in from %lld to %lld is not verified against PD's placement rules: %s.", edit->old_replicas,
               edit->new_replicas, why)
            ->fix =
            text_format("Check that no table has more than %lld TiFlash replicas, or a store stays Offline for ever.",
                        edit->new_replicas + census->peers);
    else if (asked && !census->live)
        report(out, edit->replicas_field,
               "the scale-in from %lld to %lld is not verified with PD, and was judged from status: %s.",
               edit->old_replicas, edit->new_replicas, why);
}

static void too_few_healthy_stores(const Change *change, Report *out)
{
    each_scale_in(change, check_health, out);
}

static void zone_lost(const Change *change, Report *out)
{
    each_scale_in(change, check_zones, out);
}

static void too_little_space(const Change *change, Report *out)
{
    each_scale_in(change, check_space, out);
}

static void not_verified(const Change *change, Report *out)
{
    each_scale_in(change, check_verified, out);
}

size_t change_needs_placement(const Change *change)
{
    size_t queries = 0;

    if (change->deletes || (change->subject != ON_CLUSTER && change->subject != ON_SET))
        return 0;
    Edits edits = replica_edits(change, shrinks_stores);
    EACH (edit, edits)
        if (cluster_life(change) != LIFE_NOT_STARTED)
            queries = MOST(queries, (size_t)(edit->id == TIFLASH ? PLACEMENT_RULES : PLACEMENT_STORES) + 1);
    return queries;
}

static const Rule rules[] = {
    {
        .id = "too-few-stores",
        .level = LEVEL_DENY,
        .summary =
            "A scale-in leaves fewer TiKV stores than max-replicas, or fewer TiFlash stores than a table's replicas.",
        .fix = "The store would stay Offline for ever. Keep that many, or first lower max-replicas with pd-ctl.",
        .check = {[ON_CLUSTER] = too_few_stores, [ON_SET] = too_few_stores},
    },
    {
        .id = "too-few-healthy-stores",
        .level = LEVEL_DENY,
        .summary = "Too few of the stores that stay after a scale-in are up to take the data.",
        .fix = "The data has nowhere to go. Bring the others up first, then apply this again.",
        .check = {[ON_CLUSTER] = too_few_healthy_stores, [ON_SET] = too_few_healthy_stores},
    },
    {
        .id = "zone-lost",
        .level = LEVEL_DENY,
        .summary = "A scale-in leaves fewer zones than copies. Without PD's isolation-level it is only a warning.",
        .fix = "Under PD's isolation-level the store would stay Offline for ever. Keep a store there.",
        .check = {[ON_CLUSTER] = zone_lost, [ON_SET] = zone_lost},
    },
    {
        .id = "too-little-space",
        .level = LEVEL_DENY,
        .summary = "The stores that stay after a scale-in have no room for the data of those that leave.",
        .fix = "PD would stop halfway. Grow the volumes first, or remove fewer stores.",
        .check = {[ON_CLUSTER] = too_little_space, [ON_SET] = too_little_space},
    },
    {
        .id = "scale-in-not-verified",
        .level = LEVEL_WARN,
        .summary = "PD could not be asked about a scale-in, or its placement rules for TiFlash could not be read.",
        .fix = "Check max-replicas, zones and free space with pd-ctl.",
        .check = {[ON_CLUSTER] = not_verified, [ON_SET] = not_verified},
    },
};

const RuleTable scale_in_rules = {rules, COUNT(rules)};
