/*
 * The ledger: one ConfigMap a cluster, holding what must outlive the process. It is written before the action it
 * records, and each StatefulSet is a projection of it. docs/architecture.md gives the format.
 */
#pragma once

#include "api/cluster.h"
#include "api/immutable.h"
#include "base/json/tree.h"
#include "tidb/pd.h"

#define LEDGER_KEY "ledger.json"
enum { LEDGER_FORMAT = 1, LEDGER_FORMAT_IN_PARTS = 2 };

/* All that is rendered from the spec. It is rendered again only when the digests of its inputs change. */
typedef struct Rendering {
    const char *inputs, *config_inputs;
    const char *image;
    Json template;
    const char *config_map, *config, *script;
    int64_t adopted; /* the generation of the set that it was taken from, if it is not our rendering */
} Rendering;

/* Rendering.config_inputs where the spec has no config and the user made the ConfigMap, which is then never written. */
#define USERS_CONFIG "user"

static inline bool has_users_config(const Rendering *rendering)
{
    return text_equal(rendering->config_inputs, USERS_CONFIG);
}

/* The restart lock to disturb one member. */
typedef struct Restart {
    const char *pod; /* NULL when nobody holds it */
    const char *uid; /* of the Pod that is to go */
    Millis evicting_since, back_since;
    int64_t leaders_before;
} Restart;

/* The stores that restart together with the lock's holder. There are none while nobody holds it. */
typedef struct Wave {
    LIST(Restart) others;
    bool chosen;       /* none is added any more */
    const char *limit; /* a clause: why it is smaller than was asked for */
} Wave;

/* The first Pod that was restarted onto the current template, under a canary period. */
typedef struct CanaryPod {
    const char *pod, *old_uid; /* of the Pod that went */
    const char *uid;           /* of the one that is watched */
    int64_t restarts, leaders_before;
    Millis since;    /* it has served */
    Millis ready_at; /* as its Pod said then */
    bool passed;
    const char *failure; /* a clause that follows its name */
    Millis failed_under; /* the period then. Another tries it again */
} CanaryPod;

/* A member whose volumes are being replaced. */
typedef struct Replacement {
    const char *pod; /* NULL when there is none */
    uint64_t id;     /* of the store or PD member that is to go */
    bool spare;      /* one more Pod runs until it is back */
    bool repeated;   /* `id` is a second store, which registered on the old volume just before that was deleted */
    bool for_spec;   /* nobody asked for it but spec.enablePVCReplace */
} Replacement;

/* A failed member, for which one more Pod runs. */
typedef struct Failure {
    const char *pod;
    uint64_t id;
    Millis at;
    bool of_extra; /* TiDB Operator's early releases failed over their own extras */
} Failure;

/* A key's new value, for servers that already run. Both values are as their API takes them. */
typedef struct OnlineKey {
    const char *key, *value, *was;
    Millis at, done_at; /* it was decided; every server was first seen to have it */
    bool taken_back;    /* it undoes an edit that may not have arrived, and so is only for a server that has `was` */
    const char *origin; /* of max-replicas: the value before the first edit that is still open */
} OnlineKey;
typedef LIST(OnlineKey) OnlineKeys;

/* The one member that takes an edit's online keys before the file does. */
typedef struct ConfigTrial {
    const char *id;  /* a digest of its keys. NULL when there is none */
    OnlineKeys keys; /* `was` is what the member had */
    const char *pod, *uid;
    int64_t restarts; /* of its container, when it was chosen */
    Millis taken_at;
} ConfigTrial;

/* A change of max-replicas that PD has taken and is carrying out. */
typedef struct CopyChange {
    int64_t from, to, percent;
    Millis at; /* when `percent` last rose */
} CopyChange;

/* The edits of a file in place, numbered, that Pods have not restarted for. */
typedef struct MissedKey {
    const char *key, *was, *now; /* the values are digests */
    int64_t edit;
} MissedKey;

typedef struct StalePod {
    const char *uid;
    int64_t edit; /* the first that it missed */
} StalePod;

typedef struct MissedEdits {
    LIST(MissedKey) keys; /* oldest first */
    LIST(StalePod) pods;
    Millis written_at; /* when the ConfigMap was seen to have the last */
} MissedEdits;

/* The last running member of PD that was told to leave. It may not have. */
typedef struct Departure {
    const char *uid; /* of its Pod */
    Millis at;
} Departure;

typedef struct ComponentLedger {
    bool present;
    int64_t replicas;
    Rendering current;
    Rendering previous; /* kept during a rollout, so that a revert gives the very same template */
    ClaimTemplates claims;
    const char *pod_management;
    const char *started_version; /* for a component that has no claim to note it on */
    Millis config_since;         /* when its config last changed. 0 if that is not known */
    bool file_behind;            /* its file was taken over, and did not follow the spec */
    ConfigTrial trial;
    OnlineKeys online;
    CopyChange copies;
    MissedEdits missed;
    bool suspended;
    Restart restart;
    Wave wave;
    CanaryPod canary;
    Replacement replacement;
    int64_t spares;           /* Pods that run until every member has the spec's volumes */
    const char *volumes_held; /* a digest of volumes that were asked for while enablePVCReplace was ignored */
    Ids removing;             /* stores we set Offline */
    Departure departure;
    LIST(Failure) failures;
    const char *failover_uid;
} ComponentLedger;

/* The TiCDC capture whose tables are being moved. */
typedef struct CaptureDrain {
    const char *uid; /* of its Pod */
    Millis since;
} CaptureDrain;

/* A restore from volumes. */
typedef struct RecoveryRecord {
    bool begun;      /* spec.recoveryMode has been set */
    bool restarting; /* PD's mark was seen gone */
    Texts pods;      /* the UIDs of the TiKV Pods at that moment */
} RecoveryRecord;

/* The restarts that follow pd-recover. Each of the three rounds waits for the one before. */
typedef enum RejoinStage {
    REJOIN_NONE,
    REJOIN_AWAITED, /* PD was founded again, and has yet to get the old ID */
    REJOIN_TIKV,
    REJOIN_TIFLASH,
    REJOIN_CLIENTS,
    REJOIN_DONE, /* kept while PD still lacks a store, so that nothing is restarted twice */
} RejoinStage;

typedef struct Rejoin {
    RejoinStage stage;
    Millis since;
    Texts pods; /* the UIDs of those that this round restarts */
} Rejoin;

/* A change of spec.tlsCluster. The scheme in use is the one among the immutable settings. */
typedef struct TlsSwitch {
    bool allowed;  /* the outage, by the cluster's owner */
    bool stopping; /* every component is being taken down */
    bool changed;  /* they have the other templates, and have yet to serve with them */
    Millis since;  /* the outage began */
} TlsSwitch;

typedef struct Ledger {
    int64_t format;
    uint64_t cluster_id;
    ImmutableSettings immutable;
    Ids evictions;        /* stores whose leaders we began to evict */
    Ids hidden_evictions; /* ours too, which a recovered PD may have stored and could not load */
    bool ddl_paused;
    bool password_set;    /* TiDB's first start is to set root's password, or was */
    bool root_refused;    /* and a login without one has been refused since */
    bool tidb_ran_before; /* or may have, before its present entry */
    CaptureDrain capture_drain;
    RecoveryRecord recovery;
    Rejoin rejoin;
    TlsSwitch tls_switch;
    bool follows_volumes; /* a release that acts on spec.enablePVCReplace has planned with it */
    bool releasing;       /* the cluster is at rest, and is being handed over */
    bool inherits; /* an earlier ledger, or TiDB Operator, may have left evictions and removals that are now ours */
    ComponentLedger component[COMPONENT_COUNT];
} Ledger;

static inline bool is_in_outage(const Ledger *ledger)
{
    return ledger->tls_switch.stopping || ledger->tls_switch.changed;
}

const char *ledger_name(const char *cluster);

/* Fails on a format from a later release, which must be left alone. */
bool ledger_read(const char *text, Ledger *out, Error *err);
const char *ledger_write(const Ledger *ledger);

/*
 * The text that follows `stored`, which was read as `before`. It keeps what a later release added: always at the top
 * and in a component's entry, and deeper for as long as the member that holds it is unchanged.
 */
const char *ledger_update(const char *stored, const Ledger *before, const Ledger *after);

/* That Pod's part in the restart lock, as its holder or in its wave. NULL if it has none. */
Restart *restart_of(const ComponentLedger *ledger, const char *pod);
void free_restart_lock(ComponentLedger *ledger);

/* An ID as the ledger and status have it: a decimal string, since it may not fit in a double. */
cJSON *id_text(uint64_t id);

/* A copy whose lists can be changed. */
Ledger ledger_copy(const Ledger *ledger);
