/* The Nodes, and which one a Pod goes to. Affinity, taints and resources are not weighed. */
#include <limits.h>
#include <string.h>

#include "tests/node/channel.h"
#include "tests/node/node.h"

enum { NODE_COUNT = 6, ZONE_COUNT = 3 };

static cJSON *node_status(const Kubelet *kubelet, bool ready)
{
    const char *now = time_format(kubelet->now);

    return OBJ({"conditions", ARR(OBJ({"type", STR("Ready")}, {"status", STR(ready ? "True" : "Unknown")},
                                      {"reason", STR(ready ? "KubeletReady" : "NodeStatusUnknown")},
                                      {"lastHeartbeatTime", STR(now)}, {"lastTransitionTime", STR(now)}))},
               {"addresses", ARR(OBJ({"type", STR("InternalIP")}, {"address", STR(HOST_ADDRESS)}))},
               {"daemonEndpoints", OBJ({"kubeletEndpoint", OBJ({"Port", INT(STREAMS_PORT)})})},
               {"nodeInfo", OBJ({"kubeletVersion", STR("stand-in")})});
}

static bool reported_ready(const Document *node)
{
    JSON_EACH (condition, JSON_AT(node->whole, "status", "conditions"))
        if (json_is(json_get(condition.value, "type"), "Ready"))
            return json_is(json_get(condition.value, "status"), "True");
    return false;
}

void nodes_sync(Kubelet *kubelet)
{
    World *world = &kubelet->world;

    for (int i = 0; i < NODE_COUNT; i++) {
        const char *name = text_format("node-%d", i);
        const Document *node = cache_get(world->caches[NODES], NULL, name);
        bool ready = !fault_holds(kubelet, FAULT_LOSE_NODE, name);

        if (node && reported_ready(node) != ready) {
            world_write(world, "PATCH", text_format("/api/v1/nodes/%s/status", name),
                        OBJ({"status", node_status(kubelet, ready)}));
        } else if (!node && ready) {
            cJSON *labels = OBJ({"kubernetes.io/hostname", STR(name)}, {"kubernetes.io/os", STR("linux")},
                                {"topology.kubernetes.io/region", STR("sandbox")},
                                {"topology.kubernetes.io/zone", STRF("zone-%c", 'a' + i % ZONE_COUNT)});

            world_write(world, "POST", "/api/v1/nodes",
                        OBJ({"metadata", OBJ({"name", STR(name)}, {"labels", labels})},
                            {"status", node_status(kubelet, true)}));
        }
    }
}

/* NULL when the Pod's claims allow it to be placed, and "" while one is only being provisioned. */
static const char *claim_problem(World *world, const NodePod *pod)
{
    EACH (volume, pod->volumes) {
        const char *name = json_text(JSON_AT(volume->spec, "persistentVolumeClaim", "claimName"));
        const Claim *claim = name ? cache_get(world->caches[CLAIMS], pod->namespace, name) : NULL;

        if (name && !claim)
            return text_format("persistentvolumeclaim \"%s\" not found", name);
        if (claim && claim->meta.deleted_at)
            return text_format("persistentvolumeclaim \"%s\" is being deleted", name);
        if (claim && !text_equal(claim->phase, "Bound"))
            return storage_will_provision(world, claim) ? "" : "pod has unbound immediate PersistentVolumeClaims";
    }
    return NULL;
}

static const char *node_problem(const Kubelet *kubelet, const NodePod *pod, const Document *node)
{
    if (fault_holds(kubelet, FAULT_LOSE_NODE, node->meta.name))
        return "had untolerated taint {node.kubernetes.io/unreachable: }";
    if (json_true(JSON_AT(node->whole, "spec", "unschedulable")))
        return "were unschedulable";
    if (!labels_match(json_get(pod->spec, "nodeSelector"), node->meta.labels))
        return "didn't match Pod's node affinity/selector";
    return NULL;
}

static int siblings_on(const Kubelet *kubelet, const NodePod *pod, const char *node)
{
    const NodePod *other;
    int count = 0;

    TAILQ_FOREACH(other, &kubelet->pods, link)
    count += !other->deleted && text_equal(other->node, node) && text_equal(other->owner, pod->owner);
    return count;
}

static const char *count_problems(Texts problems)
{
    Texts seen = {0}, parts = {0};

    EACH (problem, problems) {
        int count = 0;

        if (texts_have(seen, *problem))
            continue;
        EACH (other, problems)
            count += text_equal(*other, *problem);
        PUSH(seen, *problem);
        PUSH(parts, text_format("%d node(s) %s", count, *problem));
    }
    return texts_join(parts, ", ");
}

static void mark_unschedulable(Kubelet *kubelet, const NodePod *pod, size_t nodes, const char *problem)
{
    const char *message = text_format("0/%zu nodes are available: %s.", nodes, problem);
    const Condition *now = condition_find(pod->object->conditions, "PodScheduled");

    if (now && text_equal(now->message, message))
        return;
    cJSON *condition =
        OBJ({"type", STR("PodScheduled")}, {"status", STR("False")}, {"reason", STR("Unschedulable")},
            {"message", STR(message)}, {"lastTransitionTime", now ? NULL : STR(time_format(kubelet->now))});
    world_write(&kubelet->world, "PATCH", text_format("%s/status", kind_path(&pod_kind, pod->namespace, pod->name)),
                OBJ({"metadata", OBJ({"uid", STR(pod->uid)})}, {"status", OBJ({"conditions", ARR(condition)})}));
}

void schedule(Kubelet *kubelet, NodePod *pod)
{
    Objects nodes = cache_all(kubelet->world.caches[NODES], NULL);
    const char *problem = claim_problem(&kubelet->world, pod), *best = NULL;
    Texts problems = {0};
    int fewest = INT_MAX;

    if (problem) {
        if (*problem)
            mark_unschedulable(kubelet, pod, nodes.count, problem);
        return;
    }
    EACH (item, nodes) {
        const Document *node = *item;
        int siblings = siblings_on(kubelet, pod, node->meta.name);

        if ((problem = node_problem(kubelet, pod, node))) {
            PUSH(problems, problem);
        } else if (!best || siblings < fewest || (siblings == fewest && strcmp(node->meta.name, best) < 0)) {
            best = node->meta.name;
            fewest = siblings;
        }
    }
    if (!best) {
        mark_unschedulable(kubelet, pod, nodes.count, count_problems(problems));
        return;
    }

    cJSON *binding = OBJ({"metadata", OBJ({"name", STR(pod->name)}, {"uid", STR(pod->uid)})},
                         {"target", OBJ({"kind", STR("Node")}, {"name", STR(best)})});
    const char *path = text_format("%s/binding", kind_path(&pod_kind, pod->namespace, pod->name));
    if (world_write(&kubelet->world, "POST", path, binding).outcome == API_OK)
        set_text(pod, &pod->node, best);
}
