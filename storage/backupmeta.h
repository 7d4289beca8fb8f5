/* The file that describes a volume-snapshot backup. It comes from a server that the requester chose. */
#pragma once

#include "api/cluster.h"

#define BACKUPMETA_FILE "backupmeta"
#define BACKUPMETA_SIZE_LIMIT (32 * MIB)
enum { BACKUPMETA_ITEM_LIMIT = 2000 }; /* of stores, of their volumes, of PVs and of claims */

/* On a PV inside the file, and on no API object: the ID of the store's volume that it stands for. */
#define ANNOTATION_VOLUME_ID "temporary/volume-id"

typedef struct BackupVolume {
    const char *id, *snapshot;
} BackupVolume;

typedef struct BackupStore {
    uint64_t id;
    LIST(BackupVolume) volumes;
} BackupStore;

typedef struct BackupPv {
    const char *name, *claim;
    const char *annotated_id; /* ANNOTATION_VOLUME_ID */
    const char *handle;       /* ends with the ID of the disk behind it */
} BackupPv;

typedef struct BackupClaim {
    const char *name;
} BackupClaim;

typedef struct BackupMeta {
    const char *version, *type;
    uint64_t resolved_ts;
    LIST(BackupStore) stores;
    LIST(BackupPv) pvs;
    LIST(BackupClaim) claims;
    const TidbCluster *cluster; /* as it was when backed up */
} BackupMeta;

typedef enum BackupState {
    BACKUP_NOT_FETCHED,
    BACKUP_UNREADABLE, /* nothing is known about it */
    BACKUP_UNUSABLE,   /* it is known that no restore can start from it */
    BACKUP_READ,
} BackupState;

/* What came of looking for the file. */
typedef struct BackupFile {
    BackupState state;
    const char *problem; /* quotes nothing of the file */
    BackupMeta meta;
} BackupFile;

/* Also makes the checks that BR makes before it starts. */
BackupFile backupmeta_read(const char *text, size_t size);

/* Whether the PV's annotation, or the disk behind it, is that volume. */
bool backupmeta_annotated_with(const BackupPv *pv, const BackupVolume *volume);
bool backupmeta_backed_by(const BackupPv *pv, const BackupVolume *volume);

typedef struct BackupRepair {
    const char *text; /* the whole file */
    Texts changes;    /* a phrase each; none if the file was sound, and `text` is then as it came */
} BackupRepair;

/*
 * Keeps only the PVs and claims that stores use, and gives each of those PVs the annotation of its own disk. All else
 * stays as it was written. Fails when a store's volume leads to no snapshot, PV or claim, since that cannot be made up.
 */
bool backupmeta_repair(const char *text, size_t size, BackupRepair *out, Error *err);

/* A name from the file, if it is shaped like one. Any other text is withheld, so that no reply can be echoed. */
const char *backupmeta_quote(const char *name);
