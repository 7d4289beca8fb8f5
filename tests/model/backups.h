/* What backups and restores do to a cluster. The stand-in `br` reaches the same through PD's port. */
#pragma once

#include "base/json/tree.h"
#include "tests/model/model.h"

/* A snapshot of a volume, or a volume made from a snapshot. */
Disk *model_disk_copy(Model *model, const Disk *disk);

/* A timestamp from PD, later than any before. */
uint64_t model_timestamp(const Model *model, ModelCluster *cluster);

/* br reads mysql.tidb before a snapshot backup or restore, and only TiDB creates it. NULL, or br's error. */
const char *model_read_system_tables(const Model *model, const ModelCluster *cluster);

/* As br counts them: all that PD lists and has not buried, dead or alive. */
int model_tiflash_stores(const ModelCluster *cluster);

/*
 * A volume restore. Each call returns NULL, or br's error.
 *
 * The first sets PD's mark and raises its clock. A TiKV that starts under the mark takes PD's cluster ID, or exits if
 * its disk is empty; without the mark, a copied disk is refused as another cluster's. Stores that have started so
 * are Up, but elect no leader, so no TiDB starts.
 *
 * The second needs every listed store alive and in recovery, and enough of the backup's `stores` for each region.
 * It brings the regions back and clears the mark. The stores stay `in_recovery` until they restart.
 *
 * br then tries the third for ten minutes. It needs as many TiFlash stores as a table has `copies`.
 */
const char *model_mark_recovering(Model *model, ModelCluster *cluster, uint64_t resolved_ts);
const char *model_recover_data(Model *model, ModelCluster *cluster, const char *from, uint64_t resolved_ts, int stores);
const char *model_reset_tiflash(const ModelCluster *cluster, int copies);

typedef struct LogTask {
    const char *name, *storage;
    uint64_t start_ts, checkpoint; /* which follows the clock while it runs and every region has a leader */
    bool paused;
} LogTask;

cJSON *model_describe_task(const LogTask *task); /* NULL gives NULL */

/* Whose data a cluster holds. Zero until a restore has ended well. */
typedef struct RestoredData {
    const char *from; /* the backup's URL, without a query or a last slash */
    uint64_t cluster_id, ts;
    bool damaged; /* a store collected garbage while the log was replayed */
} RestoredData;

typedef struct BackupTruth {
    bool recovering;
    bool held; /* GC and scheduling are paused for a volume backup */
    const LogTask *task;
    RestoredData restored;
} BackupTruth;

BackupTruth model_backup_truth(const Model *model, ModelCluster *cluster);
