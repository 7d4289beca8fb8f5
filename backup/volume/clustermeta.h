/* The list of disks that br is to take snapshots of. br copies it into backupmeta, from which a restore works. Pure. */
#pragma once

#include "api/cluster.h"
#include "base/json/tree.h"

#define CLUSTERMETA_FILE "clustermeta"
#define CLUSTERMETA_SIZE_LIMIT (1000 * KIB) /* it reaches the Job in a ConfigMap */

/* One volume of one store. */
typedef struct UsedDisk {
    uint64_t store;
    const char *template;
    const Claim *claim;
} UsedDisk;
typedef LIST(UsedDisk) UsedDisks;

/*
 * The claims that the stores' Pods mount, store by store. Those that a scale-in left behind and those of
 * additionalVolumes are not among them. Fails while the Pods and the stores do not pair up.
 */
bool disks_in_use(const TidbCluster *cluster, Objects pods, Objects claims, UsedDisks *out, Error *err);

/* A disk's claim and PV, whole, as the API server gives them. */
typedef struct DiskObjects {
    Json claim, volume;
} DiskObjects;

/* `objects` has an item for each disk. Fails on a disk that is not on EBS. */
bool render_clustermeta(const TidbCluster *cluster, UsedDisks disks, const DiskObjects *objects, const char **out,
                        Error *err);
