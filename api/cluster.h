/* A TidbCluster. What only passes through to a Pod or Service stays JSON text. */
#pragma once

#include "api/component.h"
#include "base/toml/toml.h"

enum { DEFAULT_MAX_FAILOVER = 3, REPLICAS_LIMIT = 10000, ADDITIONAL_VOLUME_LIMIT = 1000 };

/* Settings that the cluster and a component both have. A component's copy holds the effective values. */
typedef struct PodSettings {
    const char *version, *image_pull_policy, *priority_class, *scheduler, *dns_policy, *service_account;
    const char *config_update_strategy, *set_update_strategy, *pod_management;
    MaybeBool host_network;
    bool has_suspend_action, suspended;
    Json affinity, pod_security_context, dns_config, tolerations, image_pull_secrets, topology_spread;
    Pairs node_selector, labels, annotations;
} PodSettings;

typedef struct Resource {
    const char *name;
    Quantity amount;
} Resource;
typedef LIST(Resource) ResourceList;

typedef struct Resources {
    ResourceList requests, limits;
    Json claims;
} Resources;

extern const Field resources_fields[];

Quantity resource_amount(ResourceList list, const char *name);

typedef struct StorageVolume {
    const char *name, *storage_class, *attributes_class, *mount_path;
    Quantity size;
} StorageVolume;

typedef struct ServiceSpec {
    bool present;
    const char *type, *cluster_ip, *port_name, *load_balancer_ip, *load_balancer_class, *external_traffic_policy;
    int64_t port, mysql_node_port, status_node_port;
    MaybeBool expose_status;
    Pairs labels, annotations;
    Json load_balancer_ranges, additional_ports;
} ServiceSpec;

typedef struct ProbeSpec {
    bool present;
    const char *type;
    MaybeInt initial_delay, period;
} ProbeSpec;

typedef struct StartupProbeSpec {
    bool present;
    const char *image, *binary;
    Texts arguments;
    int64_t initial_delay, timeout, period, failure_threshold;
    Json success_threshold; /* unsupported */
} StartupProbeSpec;

/* One of TiFlash's data volumes. */
typedef struct StorageClaim {
    Resources resources;
    const char *storage_class, *attributes_class;
} StorageClaim;

/* A sidecar that prints a log file, or TiFlash's init container. */
typedef struct TailerSpec {
    const char *image, *pull_policy;
    Resources resources;
    Json security_context;
} TailerSpec;

typedef struct LogFileSpec {
    MaybeBool separate;
    const char *volume;
} LogFileSpec;

/* One struct serves all six components; a field that a component lacks stays zero. */
typedef struct ComponentSpec {
    Json source;
    bool present;
    PodSettings pod;
    int64_t replicas;
    const char *base_image, *image;
    const char *full_image; /* use component_image() */
    Json config;            /* a TOML string or a map: use component_config() */
    Resources resources;
    const char *storage_class, *attributes_class, *data_sub_dir;
    LIST(StorageVolume) storage_volumes;
    PodVolumes additional_volumes; /* what we read of additional_volumes_json */
    Json additional_volumes_json, additional_mounts, additional_containers, init_containers;
    Json env, env_from, security_context, lifecycle;
    MaybeBool automount_token;
    MaybeInt grace_period;
    ProbeSpec readiness_probe;
    ServiceSpec service;

    MaybeInt max_failover, spares, scale_in_parallelism, scale_out_parallelism;
    bool recover_failover;
    const char *recover_by_uid;

    MaybeInt start_timeout, init_wait; /* PD, in seconds */
    MaybeBool dashboard_internal_proxy;
    const char *evict_leader_timeout, *leaders_back_timeout; /* TiKV, as Go durations */
    const char *graceful_shutdown_timeout;                   /* TiCDC */
    Texts store_labels;
    bool privileged, named_status_port;
    LogFileSpec rocksdb_log, raft_log, slow_log;
    TailerSpec tailer;
    Texts arguments, plugins; /* TiDB */
    const char *bootstrap_sql;
    bool create_password, client_tls, no_client_authn, skip_client_ca, token_auth;
    StartupProbeSpec startup_probe;
    bool mount_client_secret;          /* PD and TiKV */
    const char *client_secret;         /* PD and TiProxy: the certificate that they show to TiDB */
    LIST(StorageClaim) storage_claims; /* TiFlash */
    TailerSpec initializer;
    Texts sink_secrets;      /* TiCDC */
    const char *cert_layout; /* TiProxy */
    bool tls_to_tidb;
    Json binlog, mode, script_version; /* unsupported */
} ComponentSpec;

extern const Field pod_settings_fields[], service_fields[], component_spec_fields[];

void inherit_pod_settings(PodSettings *own, const PodSettings *cluster);

/* spec.cluster */
typedef struct ClusterReference {
    const char *name, *namespace, *domain;
} ClusterReference;

typedef struct ClusterSpec {
    Json source;
    PodSettings pod;
    const char *timezone, *pv_reclaim_policy, *cluster_domain, *helper_image, *helper_pull_policy;
    bool paused, enable_pv_reclaim, replace_claims, dynamic_configuration, prefer_ipv6, tls, across_k8s, recovery_mode;
    ClusterReference joins;
    Json services;
    Json pump, microservices, discovery, discovery_tls, script_version, script_flags; /* unsupported */
    Texts pd_addresses;
    ComponentSpec component[COMPONENT_COUNT];
} ClusterSpec;

typedef struct MemberStatus {
    const char *key; /* the Pod's or member's name */
    uint64_t id;
    const char *client_url;
    bool healthy;
    Millis changed_at;
} MemberStatus;
typedef LIST(MemberStatus) MemberStatuses;

typedef struct StoreStatus {
    const char *key; /* the store's ID */
    const char *pod, *state;
    int64_t leaders;
    Millis changed_at;
} StoreStatus;
typedef LIST(StoreStatus) StoreStatuses;

/* An entry of failureMembers or failureStores. */
typedef struct FailureStatus {
    const char *key;
    const char *pod;
    uint64_t id;
    bool deleted;
    Millis created_at;
} FailureStatus;
typedef LIST(FailureStatus) FailureStatuses;

typedef struct VolumeStatus {
    const char *key; /* the claim template's name */
    Quantity current_capacity, modified_capacity;
    int64_t bound;
} VolumeStatus;

typedef struct ComponentStatus {
    const char *phase, *image, *failover_uid;
    bool synced, bootstrapped, password_initialized;
    SetStatus set;
    MemberStatuses members, peer_members;
    StoreStatuses stores, peer_stores, tombstones;
    FailureStatuses failures;
    LIST(VolumeStatus) volumes;
} ComponentStatus;

typedef struct ClusterStatus {
    Json source;
    const char *cluster_id;
    Conditions conditions;
    ComponentStatus component[COMPONENT_COUNT];
} ClusterStatus;

typedef struct TidbCluster {
    Meta meta;
    ClusterSpec spec;
    ClusterStatus status;
    Faults faults; /* fields that could not be read, and were left zero */
} TidbCluster;

extern const Kind cluster_kind;

/* The value of LABEL_INSTANCE on its children. */
const char *cluster_instance(const TidbCluster *cluster);

/* The image that the spec asks for. */
const char *component_image(const TidbCluster *cluster, ComponentId id);

/* A new tree of the component's config. An absent one is empty. */
bool component_config(const ComponentSpec *spec, Toml **out, Error *err);

/* Whether it belongs to a database that another founded: by spec.cluster or spec.pdAddresses. */
bool cluster_joins(const TidbCluster *cluster);

const char *set_name(const TidbCluster *cluster, ComponentId id);
const char *pod_name(const TidbCluster *cluster, ComponentId id, int ordinal);

/*
 * A sentence for each field of the spec that is set and that the reconciler does not act on.
 * `harmful` is true when running the cluster without it would do harm; the reconciler then leaves the cluster alone.
 */
typedef struct Unsupported {
    const char *path, *consequence;
    bool harmful;
} Unsupported;
typedef LIST(Unsupported) UnsupportedFields;

UnsupportedFields cluster_unsupported(const TidbCluster *cluster);
