/*
 * A model of the six servers, as harsh as the real ones. It has no I/O, thread or clock: the same seed and the
 * same calls give the same history. One model holds any number of clusters; each founded PD begins one.
 *
 * One thread may use it at a time, and that thread needs a current arena: replies are allocated there.
 * Disks and processes belong to the model and stay valid until model_free(). Only the model writes their fields.
 *
 * Names. A server's host is <pod>.<set>-peer.<namespace>, and anything from ".svc" on is ignored. The model resolves
 * such a name to the process running under it, and <set>.<namespace> or <set> to any running PD of that set.
 */
#pragma once

#include "api/component.h"
#include "api/version.h"
#include "base/clock.h"

/* Broken inputs. An image whose tag contains this cannot be pulled: "v8.5.1-typo", "v9.9.9-typo". */
#define MODEL_BAD_TAG "typo"
/* A server whose config holds this text exits at once, before it touches its disk: `crash-on-start = true`. */
#define MODEL_BAD_CONFIG_KEY "crash-on-start"
/* A running server refuses this value for any key. */
#define MODEL_REFUSED_VALUE "66601"
/* A TiKV or TiDB takes this one and exits a moment later, and does not start on a file that has it. */
#define MODEL_DEADLY_VALUE "66602"

bool model_image_pulls(const char *image);

/* The real values are in the comments. */
typedef struct ModelPeriods {
    Millis start_up;         /* 4 s: from a start until the server serves, or finds that it cannot */
    Millis start_timeout;    /* 5 min: a PD that cannot join its peers exits */
    Millis second_join;      /* 15 s: the least for which the second member's join costs PD its quorum */
    Millis election;         /* 10 s: to replace a lost leader, of PD or of a region */
    Millis transfer;         /* 1 s: to hand PD's leadership over */
    Millis member_settle;    /* 5 s: etcd counts a peer once it has been connected for this long */
    Millis probe;            /* 3 s: PD's wait for a leader, or for one silent member's health */
    Millis store_heartbeat;  /* 10 s: also TiKV's refresh of its metrics, and PD's check for tombstones */
    Millis region_heartbeat; /* 60 s */
    Millis heartbeat_save;   /* 5 min */
    Millis disconnected;     /* 20 s */
    Millis store_down;       /* 30 min */
    Millis peer_down;        /* 10 min */
    Millis log_kept;         /* 5 min: after this long away, a peer is behind its leader's truncated log */
    Millis busy_at_most;     /* 5 min: after its start, a store that lags says that it is busy for this long */
    Millis prepare_timeout;  /* 5 min */
    Millis schedule;         /* 3 s: between PD's rounds of moving leaders and peers */
    Millis catch_up;         /* 15 s: the longest a returned store's peers lag */
    Millis tombstone_life;   /* 30 days */
} ModelPeriods;

/* Every period divided by `speedup`. 1 gives the real ones; the sandbox uses MODEL_SANDBOX_SPEEDUP. */
ModelPeriods model_periods(int speedup);
enum { MODEL_SANDBOX_SPEEDUP = 20 };

typedef struct Model Model;
typedef struct ModelCluster ModelCluster;

Model *model_new(uint64_t seed, Millis now, ModelPeriods periods);
void model_free(Model *model);

/* Runs everything that is due up to `now`. Every other call happens at the last time given here. */
void model_advance(Model *model, Millis now);

/* No process changes its state by itself before this time. INT64_MAX when none will. */
Millis model_next_change(const Model *model);

/* What one volume holds. */
typedef struct Disk {
    bool has_data;  /* for PD, that member/wal exists */
    bool join_file; /* PD has added itself to a cluster */
    uint64_t cluster_id;
    uint64_t id;          /* of the member or the store */
    Version highest;      /* of the binaries that have opened it */
    uint64_t copied_from; /* the cluster that it belonged to when a snapshot was taken of it */
} Disk;

Disk *model_disk_new(Model *model);

/* The volume is deleted, or comes back empty. A process that runs on it exits. */
void model_disk_wipe(Model *model, Disk *disk);

/* The texts are copied. */
typedef struct ProcessSpec {
    ComponentId kind;
    const char *host;    /* as advertised, without scheme or port */
    const char *version; /* the image's tag; one that is no version acts as the newest */
    const char *config;  /* TOML */
    Disk *disk;          /* NULL for a kind that holds no data */
    bool tls;            /* its URLs say https */

    /* PD. With neither flag it resumes what is on the disk, or else founds. */
    const char *name;     /* --name; the host's first label by default */
    bool found;           /* --initial-cluster, naming only itself */
    const char *founders; /* --initial-cluster, naming several: their hosts, joined by commas */
    const char *join;     /* --join: URLs joined by commas */

    /* The others. */
    const char *pd;     /* --pd or --path: addresses joined by commas, with or without a scheme */
    const char *labels; /* --labels: key=value, joined by commas */
} ProcessSpec;

typedef enum ProcessState {
    PROCESS_STARTING, /* its port is closed; all but PD and TiProxy stay so while they wait for PD */
    PROCESS_SERVING,
    PROCESS_HUNG, /* its port is open and nothing answers */
    PROCESS_EXITED,
} ProcessState;

typedef struct Process {
    ProcessSpec spec;
    ProcessState state;
    int exit_code;
    const char *exit_reason; /* the last line of its log */
    Millis started_at;
    Millis serving_since; /* or since it was last reconnected */
    bool cut_off;
    bool draining;
    bool in_recovery; /* a TiKV that started under PD's recovering mark, for as long as it runs */
    bool stranded;    /* a client that ran when PD lost its stores. It looks well, and does no work until it restarts */
    bool lacks_pd;    /* a TiProxy whose port is open, and that has yet to reach PD */
    Pairs labels;     /* what a TiDB or a TiProxy was sent */

    /* TiCDC. */
    const char *capture; /* its ID, new with each start */
    int tables;
    Millis tables_since; /* it has had a table ever since, if it has one now */
    Millis owner_since;  /* 0 unless it is the owner */
} Process;

/* Never NULL, but it may have exited already. A process that still runs under that host or on that disk is killed. */
Process *model_start(Model *model, ProcessSpec spec);

/* SIGTERM has come and the process lives on for now: TiDB's /status gives 500, and TiProxy's health 502. */
void model_drain(Model *model, Process *process);

/* A PD that was removed from its cluster ignores SIGTERM, and runs until it is killed. */
bool model_heeds_sigterm(const Process *process);

/* What follows some removals of a real PD that leads, but not all: the others have no leader until it stops. */
void model_lead_as_removed(Model *model, const Process *process);

/* It exits cleanly: a PD leader resigns first. TiKV hands over nothing, so its regions need an election. */
void model_stop(Model *model, Process *process);
void model_kill(Model *model, Process *process);

/* It runs on, but nothing reaches it and it reaches nothing. */
void model_cut_off(Model *model, Process *process, bool cut_off);

/* The process that runs under a name, which may have a scheme, a port and a path. NULL when there is none. */
Process *model_find(Model *model, const char *address);

typedef struct ModelReply {
    int status;               /* 0: no reply. The connection is refused, unless `silent` */
    bool silent;              /* the caller waits until its own timeout */
    Millis delay;             /* how long the server takes; the call has had its effect even if the caller gives up */
    const char *content_type; /* "" when there is none */
    const char *body;
} ModelReply;

/* A request to the process's HTTP port: components[kind].status_port. `target` is the path and query. */
ModelReply model_http(Model *model, Process *process, const char *method, const char *target, const char *body);

/* The truth, for invariants and tests. None of this is what PD would say. */

size_t model_cluster_count(const Model *model); /* every one ever founded */
ModelCluster *model_cluster_at(const Model *model, size_t index);
ModelCluster *model_cluster_of(const Model *model, const Process *process); /* NULL until it has joined one */

typedef enum ModelStoreState { MODEL_STORE_UP, MODEL_STORE_OFFLINE, MODEL_STORE_TOMBSTONE } ModelStoreState;

typedef struct MemberTruth {
    uint64_t id;
    const char *name, *host;
    bool started;     /* false when it was added and has never run */
    bool alive;       /* serving and reachable */
    Process *process; /* NULL when none runs */
    Disk *disk;       /* NULL once its data is lost */
} MemberTruth;

typedef struct StoreTruth {
    uint64_t id;
    const char *host;
    ModelStoreState state;
    bool alive;
    bool catching_up;
    bool evicted; /* by what PD has stored, whether or not its leader has loaded that */
    int leaders, peers;
    Pairs labels;
    Process *process;
    Disk *disk;
    Millis leading_since; /* it has had a leader ever since, if it has one now */
    bool tiflash;         /* it has learners, and neither leaders nor peers */
    int learners;
} StoreTruth;

typedef struct ClusterTruth {
    uint64_t id;
    bool bootstrapped;
    bool has_quorum;
    Process *leader; /* NULL during an election */
    Millis leader_since;
    bool prepared;
    Version version;
    int max_replicas;
    bool ddl_paused;
    int evictions; /* stored, those of forgotten stores included */
    int regions, regions_without_quorum;
    LIST(MemberTruth) members;
    LIST(StoreTruth) stores;          /* with the tombstones that PD remembers */
    LIST(StoreTruth) unlisted_stores; /* after pd-recover, until each restarts */
} ClusterTruth;

/* The lists live in the current arena. */
ClusterTruth model_truth(const Model *model, const ModelCluster *cluster);

/* What a TiKV or TiDB runs with for a key, or what a PD has stored. NULL if the model has no value for it. */
const char *model_setting(const Process *process, const char *key);

/* How many regions have a majority of live, caught-up peers now, and would not without this store. */
int model_regions_needing(const Model *model, const ModelCluster *cluster, uint64_t store_id);

/* How many regions have had a peer on both stores since that time. */
int model_regions_shared(const ModelCluster *cluster, uint64_t store_id, uint64_t other_id, Millis since);

/* Whether PD and every region would still have a majority of their disks without this one. */
bool model_disk_expendable(const Model *model, const Disk *disk);

/* PD's leader loses its lease. With `cold`, its successor knows the regions only from disk, as after a restart. */
void model_force_election(Model *model, ModelCluster *cluster, bool cold);

/* How many regions a cluster splits into once it has bootstrapped. 0, the default, keeps three for each store. */
void model_set_regions(Model *model, int count);

/* Whether any table has a TiFlash replica, as is so at first. The last TiFlash store cannot leave while one has. */
void model_copy_to_tiflash(Model *model, bool wanted);
