/* One Backup or Restore with its cluster, Jobs and Pods. Plans are carried out on it, and the test plays the rest. */
#pragma once

#include "backup/job/job.h"
#include "tests/support/test.h"

#define S3 "'s3': {'bucket': 'kept', 'prefix': 'one', 'secretName': 'keys', 'provider': 'aws'}"
#define LOG "'backupMode': 'log', " S3
#define STORAGE "http://storage.test"
#define BUCKET "'s3': {'bucket': 'kept', 'prefix': 'one', 'endpoint': '" STORAGE "', 'provider': 'minio'}"
#define FILE_URL STORAGE "/kept/one/backupmeta"
#define COMMIT_TS "456348244409843719" /* a double cannot hold it */
#define SUCCESS "commitTs=" COMMIT_TS "\\nsize=71234\\nexit=0"

#define TREE(...) tree_from(json_literal(__VA_ARGS__))
#define change(tree, ...) tree_merge(tree, TREE(__VA_ARGS__))

typedef struct Stage {
    const Kind *kind;
    cJSON *object, *cluster;
    cJSON *jobs, *pods, *claims, *volumes, *config_maps, *secrets; /* by name */
    Objects others;                                                /* Backups or Restores */
    const char *absent;                    /* the name of a Secret or ServiceAccount that does not exist */
    const char *log;                       /* of any Pod */
    const char *config;                    /* TiKV's */
    Texts pd_keys;                         /* the folders in which etcd has the log task */
    const char *readable_url, *backupmeta; /* the storage denies tidegate any other */
    bool pd_silent, tidb_down, on_openshift;
    cJSON *tidb_set;
    int more_ready_stores;
    Settings settings;
    Millis now;
    int created, released; /* Jobs */
} Stage;

/* `members` are those of the spec besides `br`, as for json_literal(). */
Stage stage_of(const Kind *kind, const char *members);
Stage started(const Kind *kind, const char *members); /* and settled */
Stage volume_backup_stage(void);                      /* of one store, into BUCKET */

TaskPlan *plan_on(const Stage *stage); /* with its questions answered */

void stage_answers(const Stage *stage, HttpCall *call);
cJSON *list_of(const cJSON *trees); /* as the API server lists them */

/* Passes until one writes nothing, or the process dies after that many writes. */
void run_until(Stage *stage, int writes);
void settle(Stage *stage);

/* Each of these settles too. */
void pod_is(Stage *stage, const char *job, const char *status);
void pod_runs(Stage *stage, const char *job);
void pod_exits(Stage *stage, const char *job, int code, const char *report);
void hold_comes_into_force(Stage *stage);
void time_passes(Stage *stage, Millis duration);

const char *status_text(const Stage *stage, const char *name); /* or "" */

/* "<reason>: <message>" of a condition that is true, else "". */
const char *said(const Stage *stage, const char *type);

const char *job_arguments(const Stage *stage, const char *job);
