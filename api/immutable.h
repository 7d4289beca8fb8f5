/* The settings that a cluster keeps for life. The rules refuse to change them, and the reconciler goes on using them.
 */
#pragma once

#include "api/cluster.h"

/* They are written into selectors, PD's membership or the data. */
typedef struct Birth {
    const char *instance, *cluster_domain, *pd_data_sub_dir, *tikv_data_sub_dir;
    bool prefer_ipv6, tls, across_k8s;
    ClusterReference joins;
    Texts pd_addresses;
} Birth;

Birth birth_of(const TidbCluster *cluster);

typedef enum BirthSetting {
    BORN_INSTANCE,
    BORN_DOMAIN,
    BORN_PD_DIRECTORY,
    BORN_TIKV_DIRECTORY,
    BORN_IPV6,
    BORN_TLS,
    BORN_ACROSS_K8S,
    BORN_JOINS_NAME,
    BORN_JOINS_NAMESPACE,
    BORN_JOINS_DOMAIN,
    BORN_PD_ADDRESSES,
    BIRTH_SETTING_COUNT,
} BirthSetting;

extern const char *const birth_paths[BIRTH_SETTING_COUNT];

const char *birth_value(const Birth *birth, BirthSetting setting); /* "" when unset */

/* How the reconciler's report of a changed setting begins. The rules look for it in status. */
const char *birth_complaint(BirthSetting setting, const char *born);

/* On a data claim: the settings that its member served under, as a JSON object. It outlives the TidbCluster. */
#define ANNOTATION_BORN_WITH "tidegate.io/born-with"

const char *birth_note(const Birth *birth, ComponentId id);
const char *birth_noted(const Claim *claim, BirthSetting setting); /* NULL if the claim does not say */

/* A directory without "." and spare slashes, so that two spellings of it are equal. NULL gives "". */
const char *plain_path(const char *path);
