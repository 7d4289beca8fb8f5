/* The settings that a cluster keeps for life. The rules refuse to change them, and the reconciler goes on using them.
 */
#pragma once

#include "api/cluster.h"

/* They are written into selectors, PD's membership or the data. */
typedef struct ImmutableSettings {
    const char *instance, *cluster_domain, *pd_data_sub_dir, *tikv_data_sub_dir;
    bool prefer_ipv6, tls, across_k8s;
    ClusterReference joins;
    Texts pd_addresses;
} ImmutableSettings;

ImmutableSettings immutable_settings_of(const TidbCluster *cluster);

typedef enum ImmutableSetting {
    IMMUTABLE_INSTANCE,
    IMMUTABLE_DOMAIN,
    IMMUTABLE_PD_DIRECTORY,
    IMMUTABLE_TIKV_DIRECTORY,
    IMMUTABLE_IPV6,
    IMMUTABLE_TLS,
    IMMUTABLE_ACROSS_K8S,
    IMMUTABLE_JOINS_NAME,
    IMMUTABLE_JOINS_NAMESPACE,
    IMMUTABLE_JOINS_DOMAIN,
    IMMUTABLE_PD_ADDRESSES,
    IMMUTABLE_SETTING_COUNT,
} ImmutableSetting;

extern const char *const immutable_paths[IMMUTABLE_SETTING_COUNT];

const char *immutable_value(const ImmutableSettings *immutable, ImmutableSetting setting); /* "" when unset */

/* How the reconciler's report of a changed setting begins. The rules look for it in status. */
const char *immutable_complaint(ImmutableSetting setting, const char *original);

/* On a data claim: the settings that its member served under, as a JSON object. It outlives the TidbCluster. */
#define ANNOTATION_CREATED_WITH "tidegate.io/born-with"

const char *immutable_note(const ImmutableSettings *immutable, ComponentId id);
const char *immutable_noted(const Claim *claim, ImmutableSetting setting); /* NULL if the claim does not say */

/* A directory without "." and spare slashes, so that two spellings of it are equal. NULL gives "". */
const char *plain_path(const char *path);
