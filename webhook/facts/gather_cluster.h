/* Facts about a whole cluster, from the caches. No I/O. */
#pragma once

#include "rules/rules.h"
#include "webhook/webhook.h"

bool cache_usable(Cache *cache); /* there is one, and it is filled */

/* Sets Facts.cluster, or Facts.cluster_absent if the cache shows that there is none. */
void find_cluster(const WebhookOptions *options, const char *namespace, const char *name, Facts *facts);

/* Sets Facts.claims and Facts.classes. A NULL `instance` searches the whole namespace, which is slower. */
void gather_volumes(const WebhookOptions *options, const char *namespace, const char *instance, const char *cluster,
                    Facts *facts);

/* The instance label of its StatefulSets, which stays when the cluster's own is changed past the webhook. */
const char *instance_in_use(const WebhookOptions *options, const TidbCluster *cluster);

/* Whether an edit of a TidbCluster takes it out of --selector while tidegate still holds it. */
bool is_deselected(const WebhookOptions *options, const Change *change);

/* Where one cluster's Pods or claims are, kept until a rule asks for them. */
typedef struct ClusterKey {
    Cache *cache;
    const char *namespace, *instance, *cluster;
} ClusterKey;

const ClusterKey *cluster_key(Cache *cache, const char *namespace, const char *instance, const char *cluster);
