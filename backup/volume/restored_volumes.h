/* From a backup's volumes to the PVs and claims of the cluster that is restored. Pure. */
#pragma once

#include "api/backup/restore.h"
#include "base/json/tree.h"
#include "storage/backupmeta.h"

/* Their new IDs leave the Job in a container's termination message, which holds 4096 bytes. */
enum { RESTORED_VOLUME_LIMIT = 220 };

typedef struct RestoredVolume {
    uint64_t store;
    int ordinal;            /* in the target */
    const char *claim;      /* its name there */
    bool holds_data;        /* it is the store's main volume */
    Json old_pv, old_claim; /* from the file, and so not to be trusted */
} RestoredVolume;
typedef LIST(RestoredVolume) RestoredVolumes;

/*
 * One for each volume of each store, in the file's order. Stores keep their order and are numbered from 0.
 * `meta` is what backupmeta_read() made of `file`. Fails unless the claims are exactly those that `target` needs.
 */
bool restored_volumes(Json file, const BackupMeta *meta, const TidbCluster *target, RestoredVolumes *out, Error *err);

/* The new volumes' IDs in br's restoremeta, as one short line. It also names the snapshots, by a digest. */
bool volume_ids_write(Json restoremeta, const char **line, Error *err);

const char *snapshots_digest(const BackupMeta *meta);

/* Fails unless the line has `count` IDs, and is of the backup with that digest. */
bool volume_ids_read(const char *line, const char *snapshots, size_t count, Texts *ids, Error *err);
size_t volume_ids_count(const char *line);

const char *restored_pv_name(const char *volume_id);
cJSON *render_restored_pv(const RestoredVolume *volume, const char *volume_id, const Restore *restore,
                          const TidbCluster *target);
cJSON *render_restored_claim(const RestoredVolume *volume, const char *volume_id, const Restore *restore,
                             const TidbCluster *target, const BackupMeta *meta);
