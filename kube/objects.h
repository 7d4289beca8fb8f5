/* The Kubernetes objects we read, as small structs of the fields we reason about. Each starts with its Meta. */
#pragma once

#include "base/json/decode.h"
#include "kube/quantity.h"

#define LABEL_NAME "app.kubernetes.io/name"
#define LABEL_MANAGED_BY "app.kubernetes.io/managed-by"
#define LABEL_INSTANCE "app.kubernetes.io/instance"
#define LABEL_COMPONENT "app.kubernetes.io/component"
#define LABEL_REVISION "controller-revision-hash"

/* The two annotations that hold a copy of the whole object. Meta leaves them out. */
#define ANNOTATION_KUBECTL_APPLIED "kubectl.kubernetes.io/last-applied-configuration"
#define ANNOTATION_UPSTREAM_APPLIED "pingcap.com/last-applied-configuration"

typedef struct Owner {
    const char *kind, *name, *uid;
    bool controller;
    const char *api_version;
} Owner;

typedef struct Meta {
    const char *name, *namespace, *uid, *resource_version;
    int64_t generation;
    Millis created_at, deleted_at; /* deleted_at is set while it terminates */
    Pairs labels, annotations;
    const char *component; /* its LABEL_COMPONENT, which a review asks of every Pod and claim. Set by kind_decode() */
    LIST(Owner) owners;
} Meta;

extern const Field meta_fields[];
extern const Field meta_only_fields[]; /* of a kind that is read as a bare Meta */

const Owner *meta_controller(const Meta *meta);

typedef LIST(const void *) Objects;

typedef struct Kind {
    const char *api_version, *name, *plural;
    bool namespaced;
    size_t size; /* of the struct */
    const Field *fields;
    size_t faults_offset;                        /* of the struct's Faults; 0 if it keeps none */
    void (*finish)(void *object);                /* derives what the table cannot; may be NULL */
    bool optional;                               /* where its CRD is not installed, a cache of it is filled and empty */
    const char *(*instance)(const void *object); /* what a cache indexes it by, if not its own LABEL_INSTANCE */
    size_t spec_offset;                          /* of the Json of its spec. Only the kinds that we serve have one */
} Kind;

/* A new struct in the current arena, never NULL. What could not be read is left zero. */
void *kind_decode(const Kind *kind, Json object);

typedef struct Versions {
    void *now, *was; /* `was` is NULL if its text is absent */
} Versions;

/*
 * The same for both sides of an edit, and faster. They point into each other, into the texts and into `twin`,
 * which is as for decode_beside().
 */
Versions kind_decode_versions(const Kind *kind, Json now, Json was, const void *twin);

/* The URL path of an object, or of the collection when `name` is NULL; of all namespaces when that is NULL too. */
char *kind_path(const Kind *kind, const char *namespace, const char *name);

typedef struct Condition {
    const char *type, *status, *reason, *message;
    Millis changed_at, updated_at;
} Condition;
typedef LIST(Condition) Conditions;

extern const Field condition_fields[];

const Condition *condition_find(Conditions conditions, const char *type);
bool condition_true(Conditions conditions, const char *type);

/* A volume of a Pod. */
typedef struct PodVolume {
    const char *name;
    const char *claim;        /* persistentVolumeClaim.claimName */
    const char *config_map;   /* configMap.name */
    Quantity ephemeral_size;  /* ephemeral.volumeClaimTemplate.spec.resources.requests.storage */
    Quantity ephemeral_limit; /* the same, under limits */
    Quantity size_limit;      /* emptyDir.sizeLimit */
    bool ephemeral, empty_dir;
} PodVolume;
typedef LIST(PodVolume) PodVolumes;

extern const Field pod_volume_fields[];

typedef struct Container {
    const char *name, *image;
} Container;

typedef struct PodSpec {
    const char *node;
    LIST(Container) containers;
    PodVolumes volumes;
} PodSpec;

const char *pod_spec_image(const PodSpec *spec, const char *container); /* NULL if there is no such container */

typedef struct ContainerStatus {
    const char *name;
    int64_t restarts;
    const char *waiting_reason, *waiting_message;
    Millis running_since;
    bool terminated, terminated_before;
    const char *exit_reason, *earlier_exit_reason, *exit_message;
    int64_t exit_code;
} ContainerStatus;

typedef struct Pod {
    Meta meta;
    PodSpec spec;
    const char *phase, *ip;
    const char *reason, *message; /* why its node evicted or rejected it */
    Conditions conditions;
    LIST(ContainerStatus) containers, init_containers;
} Pod;

const ContainerStatus *pod_container(const Pod *pod, const char *name); /* an init container too */
bool pod_ready(const Pod *pod);                                         /* and not terminating */

typedef struct SetStatus {
    bool present;
    int64_t replicas, ready, available, current, updated, observed_generation;
    const char *current_revision, *update_revision;
} SetStatus;

extern const Field set_status_fields[];

typedef struct ClaimTemplate {
    const char *name, *storage_class, *attributes_class;
    Quantity size;
    Pairs annotations; /* only in a live StatefulSet's */
} ClaimTemplate;
typedef LIST(ClaimTemplate) ClaimTemplates;

extern const Field claim_template_fields[];

typedef struct StatefulSet {
    Meta meta;
    MaybeInt replicas, partition;
    const char *update_strategy, *pod_management;
    const char *claims_when_deleted, *claims_when_scaled; /* Retain or Delete */
    int64_t first_ordinal;
    Json template;
    PodSpec pod; /* of the template */
    ClaimTemplates claims;
    SetStatus status;
} StatefulSet;

/* A PersistentVolumeClaim. */
typedef struct Claim {
    Meta meta;
    const char *storage_class, *volume, *phase;
    const char *attributes_class, *current_attributes_class;
    const char *modification;                 /* Pending, InProgress or Infeasible, while those two differ */
    const char *data_source, *data_reference; /* the name of what it is to be filled from */
    Quantity requested, capacity;
    Conditions conditions;
} Claim;

/* A PersistentVolume. */
typedef struct Volume {
    Meta meta;
    const char *reclaim_policy, *claim_uid;
    const char *csi_driver, *csi_handle, *ebs_volume; /* the last is the in-tree driver's */
} Volume;

bool is_ebs_driver(const char *name);            /* of CSI */
const char *volume_ebs_id(const Volume *volume); /* vol-..., or NULL unless it is on EBS */

typedef struct Service {
    Meta meta;
    Json spec;
} Service;

typedef struct ConfigMap {
    Meta meta;
    Pairs data;
} ConfigMap;

typedef struct Secret {
    Meta meta;
    Pairs data; /* still in base64 */
} Secret;

typedef struct Node {
    Meta meta;
    Conditions conditions;
} Node;

typedef struct StorageClass {
    Meta meta;
    bool expands;
} StorageClass;

typedef struct Requirement {
    const char *key, *operation;
    Texts values;
} Requirement;

typedef struct Selector {
    bool present;
    Pairs labels;
    LIST(Requirement) requirements;
} Selector;

bool selector_matches(const Selector *selector, Pairs labels); /* an absent one matches nothing */

/* A PodDisruptionBudget. */
typedef struct Budget {
    Meta meta;
    Selector selector;
    Json spec;
} Budget;

extern const Kind pod_kind, stateful_set_kind, claim_kind, volume_kind, service_kind, config_map_kind, secret_kind,
    node_kind, storage_class_kind, budget_kind;

const void *object_named(Objects objects, const char *name);
bool same_versions(Objects a, Objects b); /* the same names, each at the same resourceVersion */
