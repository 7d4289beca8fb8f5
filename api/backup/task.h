/* What a Backup and a Restore share: one run of br against a cluster and a place in storage, and how it went. */
#pragma once

#include "api/backup/place.h"
#include "api/cluster.h"

/* spec.br */
typedef struct BrSettings {
    bool present; /* without it the object means Dumpling or Lightning */
    const char *cluster, *cluster_namespace;
    const char *db, *table, *log_level, *status_address, *time_ago;
    MaybeInt concurrency, rate_limit;
    MaybeBool send_credentials, checksum, check_requirements, online;
    Texts options;
} BrSettings;

/* What passes through to the Job's Pod. */
typedef struct TaskPod {
    const char *image, *service_account, *priority_class;
    Resources resources;
    Json resources_json, env, tolerations, affinity, image_pull_secrets, security_context, volumes, mounts;
    MaybeBool automount_token;
} TaskPod;

typedef struct Task {
    BrSettings br;
    Storage storage;
    const char *type; /* backupType: full if empty, db or table */
    Texts table_filter;
    const char *gc_life_time;
    TaskPod pod;
    bool has_sql_access; /* `from` or `to` */
    const char *scratch_size;
} Task;

/* Conditions accumulate and `phase` is only the one written last, so decide from the conditions. */
typedef struct TaskStatus {
    Json source;
    const char *phase, *commit_ts;
    Conditions conditions;
    Millis started_at, completed_at;
} TaskStatus;

extern const Field task_fields[], task_status_fields[]; /* to EMBED in a spec and a status */

/* The namespace of the TidbCluster. `owner` is the object that holds the task. */
const char *task_namespace(const Task *task, const Meta *owner);

/* br must match TiKV, so an image without a tag gets TiKV's. `cluster` may be NULL. */
const char *task_image(const Task *task, const TidbCluster *cluster);

/* Whether both name the same TidbCluster. */
bool task_same_cluster(const Task *a, const Meta *a_owner, const Task *b, const Meta *b_owner);

/* Whether that condition is true. Only a status without conditions is judged by its phase. */
bool task_reached(const TaskStatus *status, const char *condition);

/* Something may have been written or read for it. One that is only Invalid or waiting has not started. */
bool task_started(const TaskStatus *status);
bool task_complete(const TaskStatus *status); /* and not failed */
bool task_failed(const TaskStatus *status);   /* Failed or Invalid */
bool task_ended(const TaskStatus *status);    /* either of those, or a log backup that is Stopped */
