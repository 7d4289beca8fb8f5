/* The two commands that a person runs with `kubectl exec` when PD is lost. */
#include "api/version.h"
#include "tests/node/node.h"

static NodeContainer *find_pd(Kubelet *kubelet, const char *key, NodePod **pod)
{
    TAILQ_FOREACH(*pod, &kubelet->pods, link)
    EACH (container, (*pod)->containers)
        if (text_equal((*pod)->key, key) && !(*pod)->deleted && container->pid && container->image->component == PD &&
            image_is_modelled(container->image))
            return container;
    return NULL;
}

const char *pd_force_new_cluster(Kubelet *kubelet, const char *target)
{
    NodePod *pod;
    NodeContainer *container = find_pd(kubelet, target, &pod);

    if (!container)
        return "no PD container runs there";
    if (container->server)
        return "another PD has the data directory locked";
    const char *host = text_format("%s.%s.%s.svc", pod->name, pod_field(pod, "spec.subdomain"), pod->namespace);
    container->server = server_start(
        kubelet->database, (ServerStart){.image = container->image,
                                         .version = image_tag(container->reference),
                                         .ip = pod->ip,
                                         .data_folder = host_path(pod, container, "/var/lib/pd"),
                                         .message = tree_json(OBJ({"host", STR(host)}, {"name", STR(pod->name)},
                                                                  {"forceNewCluster", BOOL(true)}))});
    return NULL;
}

const char *pd_recover(Kubelet *kubelet, const char *arguments)
{
    Texts words = text_split(arguments, ' ');
    uint64_t cluster_id = 0, alloc_id = 0;
    NodePod *pod;

    if (words.count != 1 && !(words.count == 3 && text_to_uint(words.items[1], UINT64_MAX, &cluster_id) &&
                              text_to_uint(words.items[2], UINT64_MAX, &alloc_id)))
        return "it takes namespace/pod, and then either nothing or a cluster ID and an alloc ID";
    NodeContainer *container = find_pd(kubelet, words.items[0], &pod);
    return container && container->server ? server_pd_recover(container->server, cluster_id, alloc_id)
                                          : "no PD runs there";
}
