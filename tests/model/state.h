/* The model's state, shared by its own files only. All of it lives in the model's arena. */
#pragma once

#include "base/json/json.h"
#include "tests/model/backups.h"
#include "tests/model/dice.h"
#include "tests/model/model.h"

#define NEVER INT64_MAX

typedef struct Server Server;

/* A PD, as etcd lists it. */
typedef struct Member {
    uint64_t id;
    const char *name, *host, *version;
    bool tls;         /* of its client URL, which it publishes at each start */
    bool peer_url[2]; /* whether it has one without TLS, and one with */
    bool started, founder, removed;
    Disk *disk;
    Server *server;
} Member;

typedef struct Store {
    uint64_t id;
    const char *host;
    Disk *disk;
    Server *server;
    bool was_alive, catching_up;
    Millis lost_at, behind_since, caught_up_at, leading_since;
    int leaders, peers;
    bool tiflash;
    int learners;

    /* What PD keeps on disk. */
    ModelStoreState state;
    bool destroyed, serving;
    Version version;
    Pairs labels;
    const char *zone; /* its first location label in this round. Stores of one zone have one text */
    Millis started_at, saved_heartbeat;
    int peers_when_removed;
    bool erased, unlisted; /* by pd-recover from PD's disk, and then by an election from its memory */

    /* What only PD's leader knows. */
    Millis heartbeat;
    bool has_statistics, busy;
} Store;

enum { MOST_PEERS = 7 };

typedef struct Placement {
    Store *peers[MOST_PEERS];
    int count;
    Store *leader;
} Placement;

/* A region as PD's leader last heard of it. The masks have one bit for each peer. */
typedef struct Report {
    Placement placement;
    unsigned pending, down, offline;
    bool heard; /* by this leader, and not only from its disk or its predecessor */
} Report;

typedef struct Region {
    uint64_t id;
    Placement placement;
    Millis elect_at, report_at;
    Report report;
    Millis moved_at; /* its peers last changed */
} Region;

typedef struct Replication {
    int max_replicas;
    const char *location_labels;
    bool strict_labels, placement_rules;
} Replication;

typedef enum Vacancy { VACANT_NO_QUORUM, VACANT_LEADER_LOST, VACANT_TRANSFER } Vacancy;

/* What pd-recover wrote, which PD reads at its next start. */
typedef struct Recovery {
    uint64_t cluster_id, alloc_id;
} Recovery;

typedef struct EtcdEntry {
    char key[64], value[512]; /* in base64 */
    int64_t revision;
} EtcdEntry;

struct ModelCluster {
    uint64_t id, last_id;
    const char *founders;
    LIST(Member *) members;
    LIST(Member *) former_members;

    Member *leader, *successor;
    const Server *removed_leader; /* the others wait on their connections to it, until it stops */
    Vacancy vacancy;
    Millis leader_since, vacant_since;
    Millis office_due;     /* the lease of a leader without quorum ends, or an election does */
    Millis confused_until; /* a stray PD has answered at a member's address */

    Replication replication;
    Pairs settings; /* that PD has stored, by key */
    Millis store_down;
    Version version;
    Millis bootstrapped_at;
    bool bootstrap_time_erased;
    Store *bootstrapper;     /* its Bootstrap timed out and was committed later, and it still waits for its region */
    bool region_storage_off; /* so a new leader loads the regions from etcd, where Bootstrap put the first */
    bool first_region_loaded;
    bool prepared, ddl_paused;
    LIST(uint64_t) evictions; /* stored */
    bool evictions_loaded;

    Recovery recovered;
    LIST(Store *) stores;
    LIST(Store *) unlisted_stores; /* they hold data, but a recovered PD has not heard of them */
    LIST(Region) regions;
    Millis round_due, burial_due;

    LIST(Server *) captures;
    Server *owner, *former_owner;
    Millis owner_due;

    uint64_t last_ts;
    bool recovering;  /* PD's mark */
    bool awaits_data; /* its stores are restored ones, which elect no leader until `br` has rolled them back */
    Millis held_until, replaying_since;
    LogTask *task;
    LIST(EtcdEntry) entries;
    int64_t revision;
    RestoredData restored;
};

struct Server {
    Process process;
    const char *address;   /* the host without ".svc..." */
    const char *service;   /* <set>.<namespace> */
    const char *namespace; /* with its leading dot */
    Version version;
    Millis due; /* NEVER while it waits for another server */
    ModelCluster *cluster;

    Pairs settings; /* that it was sent */
    Millis dies_at; /* of one of them */

    Member *member;
    Millis synced_at; /* when this follower has every region from the leader */

    Store *store;
    int beats, leader_metric;
    bool tried, applied; /* it has asked PD once; it has once been level with its leaders */

    Millis ready_at;      /* of TiFlash and TiCDC, which open their port before they can work */
    Millis shunned_until; /* a capture is being drained */
};

struct Model {
    Arena arena;
    Dice dice;
    Millis now;
    ModelPeriods periods;
    int region_count;
    bool tiflash_unwanted;
    bool changed; /* since the clusters were last reviewed */
    LIST(Server *) running;
    LIST(ModelCluster *) clusters;
    LIST(LogTask *) log_tasks; /* every one ever started, oldest first */
};

/* One row for each kind of server, in model.c. */
typedef struct ServerKind {
    void (*step)(Model *model, Server *server); /* it is due */
    ModelReply (*answer)(Model *model, Server *server, const char *method, const char *target, const char *body);
} ServerKind;

static inline bool server_alive(const Server *server)
{
    return server && server->process.state == PROCESS_SERVING && !server->process.cut_off;
}

static inline bool store_alive(const Store *store)
{
    return server_alive(store->server);
}

static inline bool store_current(const Store *store)
{
    return store_alive(store) && !store->catching_up;
}

/* Only this makes a peer pending. One that can still be sent the log is not, however far behind it is. */
static inline bool store_behind_log(const Model *model, const Store *store)
{
    return !store_current(store) && model->now - store->behind_since >= model->periods.log_kept;
}

/* Its place among the peers, or -1. */
static inline int placement_find(const Placement *placement, const Store *store)
{
    for (int i = 0; i < placement->count; i++)
        if (placement->peers[i] == store)
            return i;
    return -1;
}

static inline int placement_count(const Placement *placement, bool (*counts)(const Store *))
{
    int count = 0;

    for (int i = 0; i < placement->count; i++)
        count += counts(placement->peers[i]);
    return count;
}

static inline bool placement_has_quorum(const Placement *placement)
{
    return placement_count(placement, store_alive) > placement->count / 2;
}

/* model.c */
void model_settle(Model *model); /* draws the consequences. Every public call that can change something ends here */
void model_exit(Model *model, Server *server, int code, const char *reason);
void model_serve(Model *model, Server *server);
bool model_same_host(const char *a, const char *b);
ModelCluster *model_reach_pd(Model *model, const Server *from, const char *addresses); /* NULL if none answers */

/* members.c: PD's start, membership and leadership. */
void model_pd_step(Model *model, Server *server);
void model_review_members(Model *model, ModelCluster *cluster);
bool model_has_quorum(const ModelCluster *cluster);
void model_vacate(Model *model, ModelCluster *cluster, Vacancy why, Member *successor);
const char *model_remove_member(Model *model, ModelCluster *cluster, Member *member); /* NULL, or etcd's refusal */

/* stores.c: TiKV, what TiFlash shares with it, and PD's records of both. */
void model_tikv_step(Model *model, Server *server);
ModelReply model_tikv_answer(Model *model, Server *server, const char *method, const char *target, const char *body);
Store *model_store(const ModelCluster *cluster, uint64_t id);
bool model_evicts(const ModelCluster *cluster, uint64_t id); /* by what is stored */
void model_bury_stores(Model *model, ModelCluster *cluster);
void model_forget_tombstones(ModelCluster *cluster, Millis silent_since);

/* regions.c: Raft, and what PD hears of it. */
void model_bootstrap(Model *model, ModelCluster *cluster, Store *first);
void model_revive_regions(Model *model, ModelCluster *cluster); /* those on restored stores */
void model_review_regions(Model *model, ModelCluster *cluster);
void model_set_leader(Region *region, Store *leader);
void model_report(Model *model, ModelCluster *cluster, Region *region);
void model_inherit_regions(Model *model, ModelCluster *cluster, const Server *heir);
size_t model_regions_known(const ModelCluster *cluster); /* to PD */
void model_round(Model *model, ModelCluster *cluster);

/* recovery.c */
void model_finish_recovery(Model *model, const Disk *disk);           /* as a PD starts on it */
void model_unlist_erased_stores(Model *model, ModelCluster *cluster); /* as a leader loads them */
Store *model_relist_store(ModelCluster *cluster, uint64_t id);

/* schedule.c. Returns whether anything moved, or is about to. */
bool model_schedule(Model *model, ModelCluster *cluster);
bool model_must_leave(const Model *model, const ModelCluster *cluster, const Store *store);

/* tiflash.c */
bool model_place_learners(const Model *model, ModelCluster *cluster); /* whether one moved */
ModelReply model_tiflash_answer(Model *model, Server *server, const char *method, const char *target, const char *body);

/* ticdc.c */
void model_ticdc_step(Model *model, Server *server);
void model_review_captures(const Model *model, ModelCluster *cluster);
bool model_schedule_captures(Model *model, ModelCluster *cluster); /* whether there is more to come */
ModelReply model_ticdc_answer(Model *model, Server *server, const char *method, const char *target, const char *body);

/* tiproxy.c */
void model_tiproxy_step(Model *model, Server *server);
ModelReply model_tiproxy_answer(Model *model, Server *server, const char *method, const char *target, const char *body);

/* settings.c */
Pairs model_settings_in(ComponentId id, const char *file);
const char *model_set(Model *model, ComponentId id, Pairs *settings, Pairs values); /* NULL, or its refusal */
ModelReply model_get_settings(const Server *server);
ModelReply model_set_tikv_settings(Model *model, Server *server, const char *target, const char *body);
ModelReply model_set_tidb_settings(Model *model, Server *server, const char *body);

/* tidb.c */
void model_tidb_step(Model *model, Server *server);
ModelReply model_tidb_answer(Model *model, Server *server, const char *method, const char *target, const char *body);

/* pd_api.c */
ModelReply model_pd_answer(Model *model, Server *server, const char *method, const char *target, const char *body);
