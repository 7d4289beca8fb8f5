/* The defaults that the API server fills in, and the changes that it refuses. */
#include "tests/sim/world.h"

static void fill(cJSON *object, const char *key, cJSON *value)
{
    if (cJSON_IsObject(object) && !TREE_AT(object, key))
        tree_set(object, key, value);
}

static const char *admit_set(World *world, const cJSON *before, cJSON *spec)
{
    static const char *const fixed[] = {"selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"};
    cJSON *pod = TREE_AT(spec, "template", "spec"), *containers = TREE_AT(pod, "containers"), *item;
    cJSON *claims = TREE_AT(spec, "volumeClaimTemplates"), *selector = TREE_AT(spec, "selector", "matchLabels");

    if (!containers || !selector)
        return "spec.selector and spec.template.spec.containers: Required value";
    cJSON_ArrayForEach (item, selector)
        if (!trees_equal(item, TREE_AT(spec, "template", "metadata", "labels", item->string)))
            return "spec.template.metadata.labels: `selector` does not match template `labels`";
    fill(spec, "replicas", INT(1));
    fill(spec, "revisionHistoryLimit", INT(10));
    fill(pod, "restartPolicy", STR("Always"));
    fill(pod, "terminationGracePeriodSeconds", INT(30));
    cJSON_ArrayForEach (item, containers)
        fill(item, "terminationMessagePolicy", STR("File"));
    cJSON_ArrayForEach (item, claims)
        fill(TREE_AT(item, "spec"), "volumeMode", STR("Filesystem"));
    for (size_t i = 0; before && i < COUNT(fixed); i++)
        if (!trees_equal(TREE_AT(before, fixed[i]), TREE_AT(spec, fixed[i])))
            return text_format("spec.%s: Forbidden: updates to this field of a StatefulSet are forbidden", fixed[i]);
    if (!text_equal(tree_text(TREE_AT(spec, "updateStrategy", "type")), "OnDelete") ||
        !text_equal(tree_text(TREE_AT(spec, "podManagementPolicy")), "Parallel"))
        world_fail(world, "set-strategy", "a StatefulSet is not OnDelete and Parallel");
    return NULL;
}

static const char *admit_service(World *world, const cJSON *before, cJSON *spec)
{
    const cJSON *address = TREE_AT(before, "clusterIP");
    cJSON *ports = TREE_AT(spec, "ports"), *port;

    fill(spec, "clusterIP", address ? tree_copy(address) : STRF("10.96.0.%d", (int)(world->last_version % 250) + 1));
    fill(spec, "type", STR("ClusterIP"));
    fill(spec, "sessionAffinity", STR("None"));
    cJSON_ArrayForEach (port, ports) {
        fill(port, "protocol", STR("TCP"));
        fill(port, "targetPort", tree_copy(TREE_AT(port, "port")));
    }
    return address && !trees_equal(address, TREE_AT(spec, "clusterIP")) ? "spec.clusterIP: field is immutable" : NULL;
}

static const char *admit_claim(const World *world, const cJSON *before, const cJSON *spec)
{
    const cJSON *was = TREE_AT(before, "spec"), *class_name = TREE_AT(was, "storageClassName");
    const Object *class = store_find(world, &storage_class_kind, tree_text(class_name));
    int64_t wanted = bytes_of(TREE_AT(spec, "resources", "requests", "storage"));

    if (!trees_equal(class_name, TREE_AT(spec, "storageClassName")) ||
        !trees_equal(TREE_AT(was, "volumeName"), TREE_AT(spec, "volumeName")))
        return "spec: Forbidden: spec is immutable after creation except resources.requests";
    if (!trees_equal(TREE_AT(was, "volumeAttributesClassName"), TREE_AT(spec, "volumeAttributesClassName")) &&
        (!TREE_AT(was, "volumeName") || !TREE_AT(spec, "volumeAttributesClassName")))
        return "spec.volumeAttributesClassName: Forbidden: it changes only in a bound claim, and is never removed";
    if (wanted == bytes_of(TREE_AT(was, "resources", "requests", "storage")))
        return NULL;
    if (!TREE_AT(was, "volumeName"))
        return "spec: Forbidden: spec is immutable after creation except resources.requests for bound claims";
    if (wanted <= bytes_of(TREE_AT(before, "status", "capacity", "storage")))
        return "spec.resources.requests.storage: Forbidden: field can not be less than status.capacity";
    if (!class || !cJSON_IsTrue(TREE_AT(class->tree, "allowVolumeExpansion")))
        return "only dynamically provisioned pvc can be resized and the storageclass must support resize";
    return NULL;
}

static bool all_strings(const cJSON *map)
{
    for (const cJSON *item = map ? map->child : NULL; item; item = item->next)
        if (!cJSON_IsString(item))
            return false;
    return true;
}

const char *admit(World *world, const Kind *kind, const Object *before, cJSON *after)
{
    const cJSON *old_spec = before ? TREE_AT(before->tree, "spec") : NULL;
    cJSON *spec = TREE_AT(after, "spec"), *meta = TREE_AT(after, "metadata");

    if (!tree_text(TREE_AT(meta, "name")))
        return "metadata.name: Required value";
    if (!all_strings(TREE_AT(meta, "labels")) || !all_strings(TREE_AT(meta, "annotations")) ||
        !all_strings(TREE_AT(after, "data")))
        return "labels, annotations and data hold strings only";
    if (!tree_unless_empty(TREE_AT(meta, "labels")))
        tree_set(meta, "labels", NULL);
    if (!tree_unless_empty(TREE_AT(meta, "annotations")))
        tree_set(meta, "annotations", NULL);
    if (kind == &stateful_set_kind)
        return admit_set(world, old_spec, spec);
    if (kind == &service_kind)
        return admit_service(world, old_spec, spec);
    if (kind == &claim_kind && before)
        return admit_claim(world, before->tree, spec);
    if (kind == &pod_kind && (!before || !trees_equal(old_spec, spec)))
        return "spec: Forbidden: only a StatefulSet makes Pods here, and their spec is immutable";
    return NULL;
}
