/* What PD says about where data may live: its settings, its stores' room and TiFlash's rules. It does no I/O. */
#pragma once

#include "api/cluster.h"
#include "tidb/pd.h"

enum { DEFAULT_MAX_REPLICAS = 3 };

#define KEY_MAX_REPLICAS "replication.max-replicas"
#define KEY_LOCATION_LABELS "replication.location-labels"
#define KEY_ISOLATION_LEVEL "replication.isolation-level"

typedef enum PlacementQuery {
    PLACEMENT_CONFIG,
    PLACEMENT_STORES,
    PLACEMENT_RULES,
    PLACEMENT_QUERY_COUNT
} PlacementQuery;

typedef struct StoreRoom {
    PdStore store;
    double capacity, available, used; /* in bytes; 0 until it has reported */
} StoreRoom;

/* Zero is "nothing answered". */
typedef struct Placement {
    bool answered[PLACEMENT_QUERY_COUNT];
    const char *problem; /* a clause: why the first query that failed did. It quotes no reply */
    int64_t max_replicas;
    Texts location_labels;
    const char *isolation_level; /* one of those labels, or empty */
    double low_space_ratio;      /* PD moves nothing to a store that is fuller */
    LIST(StoreRoom) stores;
    int64_t tiflash_copies; /* the most that any table's rule asks for */
} Placement;

/* `origin` is a scheme, host and port, or the path of a proxy. */
HttpCall placement_query(const char *origin, PlacementQuery query);

/* On failure it sets `problem`. */
bool placement_read(Placement *placement, PlacementQuery query, const HttpCall *call);

/* What an edit of PD's `replication` asks for. */
typedef struct CopyWish {
    int64_t copies;
    Texts location_labels;
    const char *isolation_level;
} CopyWish;

/* Why the TiKV stores that are up cannot hold that many copies, that far apart. NULL if they can, or need not. */
const char *copies_obstacle(const Placement *live, CopyWish wish);

/* Whether an edit from `was` to `now` would take copies away that its author did not know of. */
static inline bool lowers_unawares(int64_t was, int64_t now, int64_t live)
{
    return now < live && was != live;
}

/* How many location labels must differ between two copies; 0 where PD only prefers that. */
size_t isolated_levels(Texts location_labels, const char *isolation_level);

/* "region=a,zone=b", down to that many levels. */
const char *store_place(const PdStore *store, Texts location_labels, size_t levels);

/* The one of PD's location labels that names a zone, or NULL. */
const char *zone_label(Texts location_labels);

/* Its place down to that label or, without one, to the isolation-level or the first label. NULL if it lacks a label. */
const char *store_zone(const PdView *pd, const PdStore *store);

double store_volume_size(const ComponentSpec *spec, ComponentId id); /* the bytes that the spec gives a store's data */

/*
 * Why the data of a component's stores would not fit on the volumes that the spec asks for. NULL if it would, and also,
 * with `known` false, if no store has told its size.
 */
const char *size_obstacle(const Placement *live, const TidbCluster *cluster, ComponentId id, bool *known);
