/*
 * What a volume-snapshot Restore and its TidbCluster tell each other. The Restore declares how far it is in its
 * conditions, and the cluster's planner starts and restarts the servers. docs/volume-snapshots.md gives the order.
 */
#pragma once

#include "api/backup/restore.h"

/* Conditions of the Restore, in order. None is terminal, and none means success. */
#define CONDITION_VOLUMES_READY "VolumeComplete" /* its claims exist */
#define CONDITION_STORES_UP "TikvComplete"
#define CONDITION_DATA_ROLLED_BACK "DataComplete"
#define CONDITION_FINISHING "Finishing" /* TiKV is to restart, once PD's mark is gone */

/* On the Restore: the UID of the one TidbCluster that it is for. */
#define ANNOTATION_TARGET_UID "tidegate.io/target-uid"

/* On a claim: the UID of the Restore that made it. On the TidbCluster, at the end: restored_mark(). */
#define ANNOTATION_RESTORED_BY "tidegate.io/restored-by"

/* On the TidbCluster, for tools that know TiDB Operator. It mirrors volumes_obstacle(), and nothing reads it. */
#define ANNOTATION_VOLUMES_READY "tidb.pingcap.com/tikv-volumes-ready"

/* Those whose target has this name and namespace and gives them leave, in any mode. */
Objects restores_naming(Objects restores, const Meta *cluster);

/* It is from volumes, has taken this very cluster as its target, and has neither ended nor been deleted. */
bool restore_is_recovering(const Restore *restore, const TidbCluster *cluster);

/* The claim that a StatefulSet makes from a template for one TiKV Pod. */
const char *tikv_claim_name(const TidbCluster *cluster, const char *template, int ordinal);

/* Every claim that the spec's TiKV Pods mount, Pod by Pod. Those of additionalVolumes are not theirs. */
Texts tikv_claim_names(const TidbCluster *cluster);

bool claim_restored_by(const Claim *claim, const Restore *restore);

/* Why these are not exactly the claims that the cluster needs, each made by this Restore, or NULL. */
const char *claims_obstacle(const Restore *restore, const TidbCluster *cluster, Objects claims);

/* The one reader of "volumes ready": why TiKV may not start, or NULL. */
const char *volumes_obstacle(const Restore *restore, const TidbCluster *cluster, Objects claims);

/* It holds the cluster's own UID, so that a copy of the manifest does not pass for restored. */
const char *restored_mark(const TidbCluster *cluster, const Restore *restore);

/* The UID of the Restore that was carried through to its end on this cluster, or NULL. */
const char *cluster_restored_by(const TidbCluster *cluster);

/* How many stores must be up for it to go on. With tolerateSingleTiKVOutage that is all but one, or more. */
int64_t stores_needed(const Restore *restore, const TidbCluster *cluster);
