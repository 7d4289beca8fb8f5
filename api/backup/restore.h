/* A Restore. */
#pragma once

#include "api/backup/task.h"

typedef enum RestoreMode { RESTORE_SNAPSHOT, RESTORE_POINT, RESTORE_VOLUMES, RESTORE_MODE_UNKNOWN } RestoreMode;

typedef struct Restore {
    Meta meta;
    Json spec;
    Task task;
    const char *mode; /* restoreMode. A Restore has no backupMode */
    const char *restored_ts, *log_start_ts, *prune;
    Storage full_backup; /* what a point-in-time restore replays the log on */
    int64_t backoff_limit;
    const char *volume_phase, *volume_zone, *warmup, *warmup_strategy;
    bool tolerate_outage;
    TaskStatus status;
    Faults faults; /* fields that could not be read, and were left zero */
} Restore;

extern const Kind restore_kind;

RestoreMode restore_mode(const Restore *restore);
bool restore_from_volumes(const Restore *restore);
bool restore_only_checks(const Restore *restore); /* the volumes' logs. TiKV must then never start */

/* The namespace of the TidbCluster that it restores into. */
const char *restore_target_namespace(const Restore *restore);

/* Whether both read the same backup in the same way. */
bool restore_same_source(const Restore *a, const Restore *b);
