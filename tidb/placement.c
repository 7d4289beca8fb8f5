#include "tidb/placement.h"

#include "api/addresses.h"
#include <stdlib.h>

#define DEFAULT_LOW_SPACE_RATIO 0.8
enum { HTTP_PRECONDITION_FAILED = 412 };

HttpCall placement_query(const char *origin, PlacementQuery query)
{
    if (query == PLACEMENT_STORES)
        return pd_query(origin, PD_STORES);
    return (HttpCall){.url = text_format("%s/pd/api/v1/config%s", origin, query == PLACEMENT_RULES ? "/rules" : "")};
}

static bool read_config(Placement *placement, Json config)
{
    Json replication = json_get(config, "replication");
    double ratio = strtod(text_or(json_source(JSON_AT(config, "schedule", "low-space-ratio")), "0"), NULL);

    placement->location_labels = text_split(json_text(json_get(replication, "location-labels")), ',');
    placement->isolation_level = json_text(json_get(replication, "isolation-level"));
    placement->low_space_ratio = ratio > 0 && ratio <= 1 ? ratio : DEFAULT_LOW_SPACE_RATIO;
    return json_int(json_get(replication, "max-replicas"), &placement->max_replicas) && placement->max_replicas > 0;
}

/* Such as "1.5GiB", or "1.5 GiB" before v4. */
static double bytes_of(Json size)
{
    static const char prefixes[] = "KMGTPE";
    char *unit;
    double bytes = strtod(text_or(json_text(size), "0"), &unit);

    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    for (const char *at = prefixes; prefix && at <= prefix; at++)
        bytes *= 1024;
    return bytes > 0 && bytes < 1e21 ? bytes : 0;
}

static bool read_stores(Placement *placement, Json body)
{
    JSON_EACH (item, json_get(body, "stores")) {
        Json status = json_get(item.value, "status");
        StoreRoom room = {.capacity = bytes_of(json_get(status, "capacity")),
                          .available = bytes_of(json_get(status, "available")),
                          .used = bytes_of(json_get(status, "used_size"))};

        if (!decode(item.value, pd_store_fields, &room.store, NULL) || placement->stores.count >= DECODE_ITEM_LIMIT)
            return false;
        PUSH(placement->stores, room);
    }
    return json_get(body, "count").at != NULL;
}

static bool is_for_tiflash(Json rule)
{
    JSON_EACH (constraint, json_get(rule, "label_constraints"))
        if (json_is(json_get(constraint.value, "key"), "engine") && json_is(json_get(constraint.value, "op"), "in"))
            JSON_EACH (engine, json_get(constraint.value, "values"))
                if (json_is(engine.value, "tiflash"))
                    return true;
    return json_is(json_get(rule, "group_id"), "tiflash");
}

static bool read_rules(Placement *placement, Json rules)
{
    JSON_EACH (rule, rules) {
        int64_t copies = 0;

        if (is_for_tiflash(rule.value) && json_int(json_get(rule.value, "count"), &copies))
            placement->tiflash_copies = MOST(placement->tiflash_copies, copies);
    }
    return json_type(rules) == JSON_ARRAY || json_type(rules) == JSON_NULL;
}

bool placement_read(Placement *placement, PlacementQuery query, const HttpCall *call)
{
    static bool (*const readers[PLACEMENT_QUERY_COUNT])(Placement *, Json) = {
        [PLACEMENT_CONFIG] = read_config, [PLACEMENT_STORES] = read_stores, [PLACEMENT_RULES] = read_rules};
    Json body;

    /* Placement rules are switched off, so there are none. */
    if (query == PLACEMENT_RULES && call->status == HTTP_PRECONDITION_FAILED)
        return placement->answered[query] = true;
    if (!http_ok(call))
        placement->problem = call->status ? text_format("it answered with HTTP %d", call->status) : pd_problem(call);
    else if (!json_check(call->reply, call->reply_size, &body, NULL) || !readers[query](placement, body))
        placement->problem = "its reply could not be read";
    else
        placement->answered[query] = true;
    return placement->answered[query];
}

size_t isolated_levels(Texts location_labels, const char *isolation_level)
{
    for (size_t i = 0; i < location_labels.count; i++)
        if (text_equal(location_labels.items[i], isolation_level))
            return i + 1;
    return 0;
}

const char *store_place(const PdStore *store, Texts location_labels, size_t levels)
{
    Texts place = {0};

    for (const char *const *label = location_labels.items; place.count < levels; label++)
        PUSH(place, text_format("%s=%s", *label, text_or(pd_store_label(store, *label), "")));
    return text_shorten(texts_join(place, ","), 256);
}

const char *copies_obstacle(const Placement *live, CopyWish wish)
{
    const double gib = 1024.0 * MIB;
    size_t levels = isolated_levels(wish.location_labels, wish.isolation_level);
    bool more = wish.copies > live->max_replicas, reported = true;
    double used = 0, room = 0;
    long long stores = 0, apart = 0;
    Texts places = {0};

    EACH (store, live->stores) {
        if (store->store.state != STORE_UP || pd_store_is_tiflash(&store->store))
            continue;
        stores++;
        used += store->used;
        room += MOST(store->available - store->capacity * (1 - live->low_space_ratio), 0);
        reported &= store->capacity > 0;
        PUSH(places, store_place(&store->store, wish.location_labels, levels));
    }
    SORT(places, texts_order);
    for (size_t i = 0; i < places.count; i++)
        apart += i == 0 || !text_equal(places.items[i], places.items[i - 1]);
    double growth = used * (double)(wish.copies - live->max_replicas) / (double)live->max_replicas;

    if (more && stores < wish.copies)
        return text_format("only %lld TiKV %s Up", stores, stores == 1 ? "store is" : "stores are");
    if (levels > 0 && apart < wish.copies && (more || !text_equal(wish.isolation_level, live->isolation_level)))
        return text_format("isolation-level %s wants %lld places, and the stores that are Up are in %lld",
                           text_shorten(wish.isolation_level, 100), (long long)wish.copies, apart);
    if (more && reported && growth > room)
        return text_format("they would take %.1fGiB more, and the stores have room for %.1fGiB before they are %.0f%% "
                           "full (low-space-ratio)",
                           growth / gib, room / gib, 100 * live->low_space_ratio);
    return NULL;
}

const char *zone_label(Texts location_labels)
{
    static const char *const names[] = {"zone", "topology.kubernetes.io/zone",
                                        "failure-domain.beta.kubernetes.io/zone"};

    for (size_t i = 0; i < COUNT(names); i++)
        if (texts_have(location_labels, names[i]))
            return names[i];
    return NULL;
}

const char *store_zone(const PdView *pd, const PdStore *store)
{
    Texts labels = pd->location_labels;
    size_t levels = MOST(isolated_levels(labels, text_or(zone_label(labels), pd->isolation_level)), 1);

    if (labels.count == 0 || text_empty(pd_store_label(store, labels.items[levels - 1])))
        return NULL;
    return store_place(store, labels, levels);
}

double store_volume_size(const ComponentSpec *spec, ComponentId id)
{
    double size = id == TIFLASH ? 0 : (double)resource_amount(spec->resources.requests, "storage").whole;

    EACH (claim, spec->storage_claims)
        size += (double)resource_amount(claim->resources.requests, "storage").whole;
    return size;
}

/* PD spreads the data evenly, so each store ends up with the mean. One that has not reported counts as that too. */
const char *size_obstacle(const Placement *live, const TidbCluster *cluster, ComponentId id, bool *known)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const double gib = 1024.0 * MIB;
    double size = store_volume_size(spec, id), used = 0, stores = 0, reported = 0;

    EACH (room, live->stores) {
        if (room->store.state == STORE_TOMBSTONE || address_ordinal(cluster, id, room->store.address) < 0)
            continue;
        stores++;
        reported += room->capacity > 0;
        used += room->used;
    }
    *known = live->answered[PLACEMENT_CONFIG] && live->answered[PLACEMENT_STORES] && reported > 0;
    double each = reported > 0 && spec->replicas > 0 ? used / reported * stores / (double)spec->replicas : 0;
    if (!*known || each <= size * live->low_space_ratio)
        return NULL;
    return text_format(
        "each of %lld stores would hold about %.0fGiB, and PD fills a store only to %.0f%% (low-space-ratio), which takes %.0fGi",
        (long long)spec->replicas, each / gib + 0.5, 100 * live->low_space_ratio,
        each / live->low_space_ratio / gib + 0.5);
}
