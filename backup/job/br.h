/* br's command line, and the script that runs it in a Job. */
#pragma once

#include "api/backup/task.h"

#define BR_TLS_DIRECTORY "/var/lib/cluster-client-tls"
#define BR_WORK_DIRECTORY "/var/lib/tidegate" /* an emptyDir */

/* The script makes these files when br says so. */
#define BR_GC_PAUSED BR_WORK_DIRECTORY "/gc-paused"
#define BR_SCHEDULERS_PAUSED BR_WORK_DIRECTORY "/schedulers-paused"

/* br writes its --output-file for its own user alone. The script leaves a copy that any user can read. */
#define BR_OUTPUT_FILE BR_WORK_DIRECTORY "/output.json"
#define BR_OUTPUT_COPY BR_WORK_DIRECTORY "/restoremeta"

/* For a command that calls no store. Without it br wants a key to hand on, and GCS's Workload Identity has none. */
#define BR_KEEP_CREDENTIALS "--send-credentials-to-tikv=false"

/* The script prints br's progress after this prefix, and again after this many lines, so that the log's end has it. */
#define BR_PROGRESS "tidegate-progress "
#define BR_PROGRESS_EVERY 100

/* --pd, and the certificates under TLS. */
void add_connection(Texts *arguments, const TidbCluster *cluster);

/* As br takes it, with its query. That may hold a secret. */
const char *storage_url(const Storage *storage);

/* --storage and the flags of its kind. */
void add_storage(Texts *arguments, const Storage *storage);

/* --db, --table and --filter. */
void add_scope(Texts *arguments, const Task *task);

typedef enum BrPurpose { BR_BACKUP, BR_RESTORE, BR_LOG } BrPurpose;

/* The words of `command`, the connection unless `cluster` is NULL, the storage, and the settings for that purpose. */
Texts br_arguments(const char *command, BrPurpose purpose, const Task *task, const TidbCluster *cluster);

/* spec.br.options. They go last, so that they override. */
void add_options(Texts *arguments, const Task *task);

/*
 * Runs /br "$@" and writes `key=value` lines to the termination log: commitTs, size, error, `stopped` after a
 * signal, `stalled` after $TIDEGATE_STALL_SECONDS without progress, and `tiflashDropped`, a count of tables. If br's
 * summary has no timestamp, it reads the field of backupmeta that $TIDEGATE_DECODE names.
 */
extern const char br_script[];
