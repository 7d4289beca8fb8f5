#include "kube/objects.h"

#include "base/encode.h"

static const char *read_annotations(Json value, void *out)
{
    if (json_type(value) != JSON_OBJECT)
        return "must be a map";
    JSON_EACH (member, value)
        if (!json_is(member.key, ANNOTATION_KUBECTL_APPLIED) && !json_is(member.key, ANNOTATION_UPSTREAM_APPLIED))
            PUSH(*(Pairs *)out, (Pair){json_text(member.key), text_or(json_text(member.value), "")});
    return NULL;
}

static const Field owner_fields[] = {
    FIELD("apiVersion", TEXT, Owner, api_version),
    FIELD("kind", TEXT, Owner, kind),
    FIELD("name", TEXT, Owner, name),
    FIELD("uid", TEXT, Owner, uid),
    FIELD("controller", BOOL, Owner, controller),
    END_FIELDS,
};

const Field meta_fields[] = {
    FIELD("name", TEXT, Meta, name),
    FIELD("namespace", TEXT, Meta, namespace),
    FIELD("uid", TEXT, Meta, uid),
    FIELD("resourceVersion", TEXT, Meta, resource_version),
    FIELD("generation", INT, Meta, generation),
    FIELD("creationTimestamp", TIME, Meta, created_at),
    FIELD("deletionTimestamp", TIME, Meta, deleted_at),
    FIELD("labels", PAIRS, Meta, labels),
    CUSTOM("annotations", read_annotations, Meta, annotations),
    ITEMS("ownerReferences", LIST, owner_fields, Meta, owners),
    END_FIELDS,
};

const Field condition_fields[] = {
    FIELD("type", TEXT, Condition, type),
    FIELD("status", TEXT, Condition, status),
    FIELD("reason", TEXT, Condition, reason),
    FIELD("message", TEXT, Condition, message),
    FIELD("lastTransitionTime", TIME, Condition, changed_at),
    FIELD("lastUpdateTime", TIME, Condition, updated_at),
    END_FIELDS,
};

// clang-format off
#define METADATA(Type) STRUCT("metadata", meta_fields, Type, meta)
#define CONDITIONS(Type) ITEMS("conditions", LIST, condition_fields, Type, conditions)
#define STORAGE_REQUEST(Type, member) \
    WITHIN("resources", WITHIN("requests", CUSTOM("storage", quantity_read, Type, member)))

const Field pod_volume_fields[] = {
    FIELD("name", TEXT, PodVolume, name),
    WITHIN("persistentVolumeClaim", FIELD("claimName", TEXT, PodVolume, claim)),
    WITHIN("configMap", FIELD("name", TEXT, PodVolume, config_map)),
    WITHIN("ephemeral", PRESENT(PodVolume, ephemeral),
           WITHIN("volumeClaimTemplate", WITHIN("spec", WITHIN("resources",
                  WITHIN("requests", CUSTOM("storage", quantity_read, PodVolume, ephemeral_size)),
                  WITHIN("limits", CUSTOM("storage", quantity_read, PodVolume, ephemeral_limit)))))),
    WITHIN("emptyDir", PRESENT(PodVolume, empty_dir), CUSTOM("sizeLimit", quantity_read, PodVolume, size_limit)),
    END_FIELDS,
};

static const Field container_fields[] = {
    FIELD("name", TEXT, Container, name),
    FIELD("image", TEXT, Container, image),
    END_FIELDS,
};

static const Field pod_spec_fields[] = {
    FIELD("nodeName", TEXT, PodSpec, node),
    ITEMS("containers", LIST, container_fields, PodSpec, containers),
    ITEMS("volumes", LIST, pod_volume_fields, PodSpec, volumes),
    END_FIELDS,
};

static const Field container_status_fields[] = {
    FIELD("name", TEXT, ContainerStatus, name),
    FIELD("restartCount", INT, ContainerStatus, restarts),
    WITHIN("state",
           WITHIN("waiting",
                  FIELD("reason", TEXT, ContainerStatus, waiting_reason),
                  FIELD("message", TEXT, ContainerStatus, waiting_message)),
           WITHIN("running", FIELD("startedAt", TIME, ContainerStatus, running_since)),
           WITHIN("terminated", PRESENT(ContainerStatus, terminated),
                  FIELD("reason", TEXT, ContainerStatus, exit_reason),
                  FIELD("message", TEXT, ContainerStatus, exit_message),
                  FIELD("exitCode", INT, ContainerStatus, exit_code))),
    WITHIN("lastState",
           WITHIN("terminated", PRESENT(ContainerStatus, terminated_before),
                  FIELD("reason", TEXT, ContainerStatus, earlier_exit_reason))),
    END_FIELDS,
};

static const Field pod_fields[] = {
    METADATA(Pod),
    STRUCT("spec", pod_spec_fields, Pod, spec),
    WITHIN("status",
           FIELD("phase", TEXT, Pod, phase),
           FIELD("podIP", TEXT, Pod, ip),
           FIELD("reason", TEXT, Pod, reason),
           FIELD("message", TEXT, Pod, message),
           CONDITIONS(Pod),
           ITEMS("initContainerStatuses", LIST, container_status_fields, Pod, init_containers),
           ITEMS("containerStatuses", LIST, container_status_fields, Pod, containers)),
    END_FIELDS,
};

/* Counts are added and subtracted, which cannot overflow while they keep to the size that Kubernetes gives them. */
static const char *read_int32(Json value, void *out)
{
    int64_t count;

    if (!json_int(value, &count) || count < INT32_MIN || count > INT32_MAX)
        return "must be a whole number that fits in 32 bits";
    *(int64_t *)out = count;
    return NULL;
}

static const char *read_maybe_int32(Json value, void *out)
{
    MaybeInt *count = out;
    const char *problem = read_int32(value, &count->value);

    count->set = !problem;
    return problem;
}

const Field set_status_fields[] = {
    PRESENT(SetStatus, present),
    CUSTOM("replicas", read_int32, SetStatus, replicas),
    CUSTOM("readyReplicas", read_int32, SetStatus, ready),
    CUSTOM("availableReplicas", read_int32, SetStatus, available),
    CUSTOM("currentReplicas", read_int32, SetStatus, current),
    CUSTOM("updatedReplicas", read_int32, SetStatus, updated),
    FIELD("observedGeneration", INT, SetStatus, observed_generation),
    FIELD("currentRevision", TEXT, SetStatus, current_revision),
    FIELD("updateRevision", TEXT, SetStatus, update_revision),
    END_FIELDS,
};

const Field claim_template_fields[] = {
    WITHIN("metadata", FIELD("name", TEXT, ClaimTemplate, name), FIELD("annotations", PAIRS, ClaimTemplate, annotations)),
    WITHIN("spec",
           FIELD("storageClassName", TEXT, ClaimTemplate, storage_class),
           FIELD("volumeAttributesClassName", TEXT, ClaimTemplate, attributes_class),
           STORAGE_REQUEST(ClaimTemplate, size)),
    END_FIELDS,
};

static const Field stateful_set_fields[] = {
    METADATA(StatefulSet),
    WITHIN("spec",
           CUSTOM("replicas", read_maybe_int32, StatefulSet, replicas),
           FIELD("podManagementPolicy", TEXT, StatefulSet, pod_management),
           WITHIN("ordinals", CUSTOM("start", read_int32, StatefulSet, first_ordinal)),
           WITHIN("persistentVolumeClaimRetentionPolicy",
                  FIELD("whenDeleted", TEXT, StatefulSet, claims_when_deleted),
                  FIELD("whenScaled", TEXT, StatefulSet, claims_when_scaled)),
           WITHIN("updateStrategy",
                  FIELD("type", TEXT, StatefulSet, update_strategy),
                  WITHIN("rollingUpdate", CUSTOM("partition", read_maybe_int32, StatefulSet, partition))),
           WITHIN("template", SOURCE(StatefulSet, template), STRUCT("spec", pod_spec_fields, StatefulSet, pod)),
           ITEMS("volumeClaimTemplates", LIST, claim_template_fields, StatefulSet, claims)),
    STRUCT("status", set_status_fields, StatefulSet, status),
    END_FIELDS,
};

static const Field claim_fields[] = {
    METADATA(Claim),
    WITHIN("spec",
           FIELD("storageClassName", TEXT, Claim, storage_class),
           FIELD("volumeName", TEXT, Claim, volume),
           FIELD("volumeAttributesClassName", TEXT, Claim, attributes_class),
           WITHIN("dataSource", FIELD("name", TEXT, Claim, data_source)),
           WITHIN("dataSourceRef", FIELD("name", TEXT, Claim, data_reference)),
           STORAGE_REQUEST(Claim, requested)),
    WITHIN("status",
           FIELD("phase", TEXT, Claim, phase),
           FIELD("currentVolumeAttributesClassName", TEXT, Claim, current_attributes_class),
           WITHIN("modifyVolumeStatus", FIELD("status", TEXT, Claim, modification)),
           WITHIN("capacity", CUSTOM("storage", quantity_read, Claim, capacity)),
           CONDITIONS(Claim)),
    END_FIELDS,
};

static const Field volume_fields[] = {
    METADATA(Volume),
    WITHIN("spec",
           FIELD("persistentVolumeReclaimPolicy", TEXT, Volume, reclaim_policy),
           WITHIN("claimRef", FIELD("uid", TEXT, Volume, claim_uid)),
           WITHIN("csi", FIELD("driver", TEXT, Volume, csi_driver), FIELD("volumeHandle", TEXT, Volume, csi_handle)),
           WITHIN("awsElasticBlockStore", FIELD("volumeID", TEXT, Volume, ebs_volume))),
    END_FIELDS,
};

static const Field requirement_fields[] = {
    FIELD("key", TEXT, Requirement, key),
    FIELD("operator", TEXT, Requirement, operation),
    FIELD("values", TEXTS, Requirement, values),
    END_FIELDS,
};

static const Field selector_fields[] = {
    PRESENT(Selector, present),
    FIELD("matchLabels", PAIRS, Selector, labels),
    ITEMS("matchExpressions", LIST, requirement_fields, Selector, requirements),
    END_FIELDS,
};

static const Field budget_fields[] = {
    METADATA(Budget),
    WITHIN("spec", SOURCE(Budget, spec), STRUCT("selector", selector_fields, Budget, selector)),
    END_FIELDS,
};
// clang-format on

static const Field service_fields[] = {METADATA(Service), FIELD("spec", JSON_MAP, Service, spec), END_FIELDS};
static const Field config_map_fields[] = {METADATA(ConfigMap), FIELD("data", PAIRS, ConfigMap, data), END_FIELDS};
static const Field secret_fields[] = {METADATA(Secret), FIELD("data", PAIRS, Secret, data), END_FIELDS};
static const Field node_fields[] = {METADATA(Node), WITHIN("status", CONDITIONS(Node)), END_FIELDS};
static const Field storage_class_fields[] = {
    METADATA(StorageClass),
    FIELD("allowVolumeExpansion", BOOL, StorageClass, expands),
    END_FIELDS,
};

#define KIND(group_version, kind_name, resource, in_namespace, Type, table)                                      \
    {                                                                                                            \
        .api_version = (group_version), .name = (kind_name), .plural = (resource), .namespaced = (in_namespace), \
        .size = sizeof(Type), .fields = (table)                                                                  \
    }

const Field meta_only_fields[] = {{NAMED("metadata"), .type = FIELD_STRUCT, .fields = meta_fields}, END_FIELDS};

const Kind pod_kind = KIND("v1", "Pod", "pods", true, Pod, pod_fields);
const Kind stateful_set_kind = KIND("apps/v1", "StatefulSet", "statefulsets", true, StatefulSet, stateful_set_fields);
const Kind claim_kind = KIND("v1", "PersistentVolumeClaim", "persistentvolumeclaims", true, Claim, claim_fields);
const Kind volume_kind = KIND("v1", "PersistentVolume", "persistentvolumes", false, Volume, volume_fields);
const Kind service_kind = KIND("v1", "Service", "services", true, Service, service_fields);
const Kind config_map_kind = KIND("v1", "ConfigMap", "configmaps", true, ConfigMap, config_map_fields);
const Kind secret_kind = KIND("v1", "Secret", "secrets", true, Secret, secret_fields);
const Kind node_kind = KIND("v1", "Node", "nodes", false, Node, node_fields);
const Kind storage_class_kind =
    KIND("storage.k8s.io/v1", "StorageClass", "storageclasses", false, StorageClass, storage_class_fields);

static const char *selected_instance(const void *budget)
{
    return pairs_get(((const Budget *)budget)->selector.labels, LABEL_INSTANCE);
}

const Kind budget_kind = {
    .api_version = "policy/v1",
    .name = "PodDisruptionBudget",
    .plural = "poddisruptionbudgets",
    .namespaced = true,
    .size = sizeof(Budget),
    .fields = budget_fields,
    .instance = selected_instance,
};

static Faults *faults_in(const Kind *kind, void *decoded)
{
    return kind->faults_offset ? (Faults *)((char *)decoded + kind->faults_offset) : NULL;
}

static void *finished(const Kind *kind, Meta *decoded)
{
    decoded->component = pairs_get(decoded->labels, LABEL_COMPONENT);
    if (kind->finish)
        kind->finish(decoded);
    return decoded;
}

void *kind_decode(const Kind *kind, Json object)
{
    void *decoded = arena_alloc(kind->size);

    decode(object, kind->fields, decoded, faults_in(kind, decoded));
    return finished(kind, decoded);
}

Versions kind_decode_versions(const Kind *kind, Json now, Json was, const void *twin)
{
    Versions versions = {arena_alloc(kind->size), was.at ? arena_alloc(kind->size) : NULL};
    bool sound = decode_beside(twin, now, kind->fields, versions.now, faults_in(kind, versions.now));

    if (versions.was) {
        decode_beside(sound ? versions.now : NULL, was, kind->fields, versions.was, faults_in(kind, versions.was));
        finished(kind, versions.was);
    }
    finished(kind, versions.now);
    return versions;
}

char *kind_path(const Kind *kind, const char *namespace, const char *name)
{
    bool scoped_to_namespace = kind->namespaced && !text_empty(namespace);

    return text_format("/%s/%s%s%s/%s%s%s", text_contains(kind->api_version, "/") ? "apis" : "api", kind->api_version,
                       scoped_to_namespace ? "/namespaces/" : "", scoped_to_namespace ? url_escape(namespace) : "",
                       kind->plural, name ? "/" : "", name ? url_escape(name) : "");
}

const Owner *meta_controller(const Meta *meta)
{
    EACH (owner, meta->owners)
        if (owner->controller)
            return owner;
    return NULL;
}

const Condition *condition_find(Conditions conditions, const char *type)
{
    EACH (condition, conditions)
        if (text_equal(condition->type, type))
            return condition;
    return NULL;
}

bool condition_true(Conditions conditions, const char *type)
{
    const Condition *condition = condition_find(conditions, type);

    return condition && text_equal(condition->status, "True");
}

const char *pod_spec_image(const PodSpec *spec, const char *container)
{
    EACH (candidate, spec->containers)
        if (text_equal(candidate->name, container))
            return candidate->image;
    return NULL;
}

const ContainerStatus *pod_container(const Pod *pod, const char *name)
{
    EACH (container, pod->containers)
        if (text_equal(container->name, name))
            return container;
    EACH (container, pod->init_containers)
        if (text_equal(container->name, name))
            return container;
    return NULL;
}

bool pod_ready(const Pod *pod)
{
    return !pod->meta.deleted_at && condition_true(pod->conditions, "Ready");
}

static bool requirement_met(const Requirement *requirement, Pairs labels)
{
    const char *value = pairs_get(labels, text_or(requirement->key, ""));
    bool listed = value && texts_have(requirement->values, value);

    if (text_equal(requirement->operation, "In"))
        return listed;
    if (text_equal(requirement->operation, "NotIn"))
        return !listed;
    if (text_equal(requirement->operation, "Gt") || text_equal(requirement->operation, "Lt")) {
        uint64_t number, bound;

        return requirement->values.count == 1 && text_to_uint(requirement->values.items[0], INT64_MAX, &bound) &&
               text_to_uint(value, INT64_MAX, &number) &&
               (text_equal(requirement->operation, "Gt") ? number > bound : number < bound);
    }
    return text_equal(requirement->operation, "Exists") == (value != NULL);
}

bool selector_matches(const Selector *selector, Pairs labels)
{
    EACH (label, selector->labels) {
        const char *value = pairs_get(labels, label->key);

        if (!value || !text_equal(value, label->value))
            return false;
    }
    EACH (requirement, selector->requirements)
        if (!requirement_met(requirement, labels))
            return false;
    return selector->present;
}

/* The second is that of EKS Auto Mode. */
bool is_ebs_driver(const char *name)
{
    return text_equal(name, "ebs.csi.aws.com") || text_equal(name, "ebs.csi.eks.amazonaws.com");
}

/* A handle is the ID, or aws://<zone>/<ID>. */
const char *volume_ebs_id(const Volume *volume)
{
    const char *handle = is_ebs_driver(volume->csi_driver) ? volume->csi_handle : volume->ebs_volume;

    return handle ? strstr(handle, "vol-") : NULL;
}

const void *object_named(Objects objects, const char *name)
{
    EACH (object, objects)
        if (text_equal(((const Meta *)*object)->name, name))
            return *object;
    return NULL;
}

bool same_versions(Objects a, Objects b)
{
    EACH (object, a) {
        const Meta *one = *object, *other = object_named(b, one->name);

        if (!other || !text_equal(one->resource_version, other->resource_version))
            return false;
    }
    return a.count == b.count;
}
