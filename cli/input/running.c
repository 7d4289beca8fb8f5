#include "cli/input/running.h"

#include "base/json/tree.h"
#include "rules/facts/progress.h"

/* A store's ID is not known, so its Pod's name stands for it. */
static cJSON *servers_of(const TidbCluster *cluster, ComponentId id)
{
    cJSON *servers = cJSON_CreateObject();

    for (int ordinal = 0; ordinal < cluster->spec.component[id].replicas; ordinal++) {
        const char *pod = pod_name(cluster, id, ordinal);

        cJSON_AddItemToObject(servers, pod,
                              components[id].has_stores ? OBJ({"podName", STR(pod)}, {"state", STR("Up")})
                                                        : OBJ({"health", BOOL(true)}));
    }
    return servers;
}

static cJSON *status_at_rest(const TidbCluster *cluster, ComponentId id)
{
    int64_t count = cluster->spec.component[id].replicas;

    /* What a joined cluster has is not known, and the rules then warn where they would count on it. */
    return OBJ(
        {"phase", STR("Normal")}, {"synced", BOOL(!cluster_joins(cluster))}, {"image", STR(wanted_image(cluster, id))},
        {"statefulSet", OBJ({"replicas", INT(count)}, {"readyReplicas", INT(count)}, {"updatedReplicas", INT(count)})},
        {components[id].has_stores ? "stores" : "members", servers_of(cluster, id)});
}

Json cluster_assumed_running(Json manifest)
{
    if (json_count(json_get(manifest, "status")) > 0)
        return manifest;
    const TidbCluster *cluster = kind_decode(&cluster_kind, manifest);
    cJSON *running = tree_from(manifest), *status = OBJ({"clusterID", STR("1")});

    EACH_COMPONENT (id)
        if (cluster->spec.component[id].present)
            tree_set(status, components[id].name, status_at_rest(cluster, id));
    tree_set(running, "status", status);
    return tree_json(running);
}
