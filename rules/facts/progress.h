/*
 * How far a component is with an upgrade or a scale-in. Status may lag or be erased and a cache may be missing, so
 * each judgement uses every source that is at hand. They hold for TiDB Operator's status and for ours.
 */
#pragma once

#include "api/version.h"
#include "rules/rules.h"

/* What is known of one component before an edit. `cluster` or `set` may be NULL. */
typedef struct Group {
    ComponentId id;
    const TidbCluster *cluster;
    const StatefulSet *set;
    const Facts *facts;
    const Meta *asking; /* the TidbCluster as the edit leaves it, if known */
} Group;

/* Of the cluster that a Change of a TidbCluster, or of one of its children, is about. */
Group group_of(const Change *change, ComponentId id);

Objects group_pods(const Group *group);                  /* may be empty */
const ComponentStatus *group_status(const Group *group); /* never NULL */

bool store_is_silent(const StoreStatus *store); /* Down or Disconnected */

/* How many of its Pods are not ready, or have a member or store that does not work. */
int64_t group_unhealthy(const Group *group);

typedef struct Rollout {
    const char *template; /* the image in the StatefulSet; NULL when there is none yet */
    const char *wanted;   /* the image that the Pods are going to */
    bool pending;         /* the spec asks for an image that the StatefulSet does not have yet */
    bool rolling;         /* Pods are being replaced */
    bool same_image;      /* it is known that the new template differs in something else */
    bool unproven;        /* no replaced Pod is healthy */
    int64_t done, total;
} Rollout;

Rollout group_rollout(const Group *group);

/* The image of the main container. An entry of additionalContainers with its name overrides the spec's. */
const char *wanted_image(const TidbCluster *cluster, ComponentId id);

Version image_release(const char *image);
bool image_pinned(const char *image); /* it has a tag or a digest */

/* Other webhooks point images at a mirror or pin their digest, so those two parts do not count. */
bool same_release(const char *image, const char *other);

/* How many Pods the operator keeps for that many `replicas`: failover adds one for each failure. */
int64_t group_size_for(const Group *group, int64_t replicas);

/* Whether a set of `size` Pods has none with that ordinal. Under Advanced StatefulSet, delete-slots are skipped. */
bool group_drops(const Group *group, int ordinal, int64_t size);

/* Whether shrinking to `size` Pods could take a store away. False only on evidence that those Pods never had one. */
bool group_loses_store(const Group *group, int64_t size);

/* A phrase for each store that is on its way out when `size` Pods are wanted. */
Texts group_leaving(const Group *group, int64_t size);
