/* PD's HTTP API: the calls we make, and what their replies mean. It does no I/O. */
#pragma once

#include "base/http/http.h"
#include "base/json/decode.h"

enum { PD_CLIENT_PORT = 2379, PD_PEER_PORT = 2380 };

typedef enum PdOutcome {
    PD_OK,
    PD_SILENT,
    PD_NO_LEADER,        /* the member could not forward the call */
    PD_NOT_BOOTSTRAPPED, /* this process runs no cluster. It does not prove that there is no data */
    PD_NOT_FOUND,
    PD_STORE_REMOVED,
    PD_REFUSED,
} PdOutcome;

PdOutcome pd_outcome(const HttpCall *call);

/* Why a call did not succeed, whichever of its three shapes PD's error has. */
const char *pd_problem(const HttpCall *call);

typedef struct PdMember {
    const char *name; /* NULL for one that was added and never started */
    const char *version;
    uint64_t id;
    Texts peer_urls, client_urls;
    bool healthy;
} PdMember;

typedef enum StoreState { STORE_DISCONNECTED, STORE_UP, STORE_DOWN, STORE_OFFLINE, STORE_TOMBSTONE } StoreState;

const char *store_state_name(StoreState state);

typedef struct PdStore {
    uint64_t id;
    const char *address, *version;
    StoreState state;
    LIST(Pair) labels;
    bool destroyed;     /* removed by force, which cannot be cancelled */
    bool reported;      /* this leader has had a heartbeat from it */
    bool busy;          /* in that heartbeat: it has yet to apply what it missed before its start, or it is stalled */
    int64_t node_state; /* 0 while PD is still filling a new store, and before v6.1 */
    int64_t started;    /* in seconds since 1970, by its own clock */
    int64_t heartbeat, leaders, regions, pending_peers;
} PdStore;

extern const Field pd_store_fields[];

const char *pd_store_label(const PdStore *store, const char *key);
bool pd_store_is_tiflash(const PdStore *store);

/* Read PD_MEMBERS before PD_HEALTH. */
typedef enum PdQuery {
    PD_MEMBERS,
    PD_HEALTH,
    PD_STORES,
    PD_REPLICATION,
    PD_SCHEDULERS,
    PD_EVICTIONS,
    PD_REGION_COUNT,
    PD_CLUSTER_STATUS,
    PD_RECOVERY_MARK,
    PD_QUERY_COUNT,
} PdQuery;

typedef LIST(uint64_t) Ids;

bool ids_have(Ids ids, uint64_t id);

/* What PD said. A query that is not `answered` is unknown: never empty, and never healthy. */
typedef struct PdView {
    bool answered[PD_QUERY_COUNT];
    uint64_t cluster_id, leader_id;
    LIST(PdMember) members;
    LIST(PdStore) stores; /* tombstones too */
    int64_t max_replicas, regions;
    Texts location_labels;
    const char *isolation_level;
    const char *placement_rules; /* "true" or "false" */
    bool scheduling;             /* PD lists a built-in scheduler, so it has loaded its evictions too */
    Ids evicted;
    bool runs_no_cluster;   /* its reply to PD_STORES, which a leader that is stepping down gives too */
    bool no_bootstrap_time; /* which pd-recover also erases, for good */
    bool recovering;        /* br has marked it for a restore from volumes */
} PdView;

/* `origin` is a scheme, host and port. */
HttpCall pd_query(const char *origin, PdQuery query);
bool pd_read(PdView *view, PdQuery query, const HttpCall *call, Error *err);

const PdMember *pd_member_by_id(const PdView *view, uint64_t id);
const PdStore *pd_store_by_id(const PdView *view, uint64_t id);

typedef enum PdVerb {
    PD_TRANSFER_LEADER,
    PD_REMOVE_MEMBER,
    PD_REMOVE_STORE,
    PD_KEEP_STORE,
    PD_LABEL_STORE,
    PD_BEGIN_EVICTION,
    PD_END_EVICTION,
    PD_ENABLE_PLACEMENT_RULES,
    PD_SET_PEER_URLS,
} PdVerb;

typedef struct PdCommand {
    PdVerb verb;
    uint64_t id;      /* of the store or member */
    const char *name; /* of the member that is to lead */
    Pairs labels;
    Texts peer_urls;
} PdCommand;

HttpCall pd_command(const char *origin, const PdCommand *command);

/* Whether the call succeeded or had nothing left to do. Only a later query shows what came of it. */
bool pd_command_done(const PdCommand *command, const HttpCall *call);

/* Whether PD takes this text as a label's key or value. */
bool pd_label_valid(const char *text);
