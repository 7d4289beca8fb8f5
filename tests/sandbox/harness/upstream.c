#include "tests/sandbox/harness/upstream.h"

#include "base/encode.h"

static const Pair scripts[] = {
    {"pd", "host=$(uname -n).db-pd-peer.$NAMESPACE.svc\n"
           "start=--join=http://db-pd-0.db-pd-peer.$NAMESPACE.svc:2379\n"
           "[ $(uname -n) != db-pd-0 ] || start=--initial-cluster=db-pd-0=http://$host:2380\n"
           "[ ! -d /var/lib/pd/member/wal ] || start=\n"
           "exec /pd-server --name=$(uname -n) --data-dir=/var/lib/pd --config=/etc/pd/pd.toml $start \\\n"
           "  --peer-urls=http://0.0.0.0:2380 --advertise-peer-urls=http://$host:2380 \\\n"
           "  --client-urls=http://0.0.0.0:2379 --advertise-client-urls=http://$host:2379\n"},
    {"tikv", "exec /tikv-server --pd=http://db-pd:2379 --addr=0.0.0.0:20160 --status-addr=0.0.0.0:20180 \\\n"
             "  --advertise-addr=$(uname -n).db-tikv-peer.$NAMESPACE.svc:20160 --data-dir=/var/lib/tikv\n"},
    {"tidb",
     "exec /tidb-server --store=tikv --path=db-pd:2379 --advertise-address=$(uname -n).db-tidb-peer.$NAMESPACE.svc\n"},
};

static cJSON *as_new(Json recorded, const char *owner_uid)
{
    cJSON *object = tree_from(recorded), *meta = TREE_AT(object, "metadata"), *spec = TREE_AT(object, "spec");
    Texts assigned = text_split("namespace uid resourceVersion creationTimestamp generation", ' ');
    const char *component = tree_text(TREE_AT(meta, "labels", "app.kubernetes.io/component"));

    EACH (key, assigned)
        tree_set(meta, *key, NULL);
    if (owner_uid)
        tree_set(TREE_AT(meta, "ownerReferences")->child, "uid", STR(owner_uid));
    if (TREE_AT(spec, "clusterIP") && !text_equal(tree_text(TREE_AT(spec, "clusterIP")), "None")) {
        tree_set(spec, "clusterIP", NULL);
        tree_set(spec, "clusterIPs", NULL);
    }
    for (size_t i = 0; TREE_AT(object, "data") && i < COUNT(scripts); i++)
        if (text_equal(scripts[i].key, component))
            tree_set(TREE_AT(object, "data"), "startup-script", STRF(UPSTREAM_SCRIPT_MARK "\n%s", scripts[i].value));
    return object;
}

static void create_kinds(const char *namespace, Json recording, const char *kinds, const char *owner_uid, bool of_pd)
{
    cJSON *items = cJSON_CreateArray();

    JSON_EACH (item, json_get(recording, "items"))
        if (texts_have(text_split(kinds, ' '), json_text(json_get(item.value, "kind"))) &&
            json_is(JSON_AT(item.value, "metadata", "labels", "app.kubernetes.io/component"), "pd") == of_pd)
            tree_append(items, as_new(item.value, owner_uid));
    Run run = kubectl_with(tree_print(OBJ({"apiVersion", STR("v1")}, {"kind", STR("List")}, {"items", items})),
                           "create -n %s -f -", namespace);
    if (run.status != 0)
        fail_msg("%s", run.err);
}

static bool all_ready(const char *namespace)
{
    size_t ready = 0;

    JSON_EACH (pod, list_objects(namespace, "pods", NULL))
        ready += is_ready(pod.value);
    return ready == 9;
}

void create_upstream_cluster(const char *namespace)
{
    Json recording = json_of(shared_file("recorded/stock-cluster.json"));

    create_namespace(namespace);
    create_kinds(namespace, recording, "TidbCluster", NULL, false);
    const char *children = "ServiceAccount ConfigMap Service Deployment StatefulSet",
               *owner = uid_of(get_cluster(namespace));
    create_kinds(namespace, recording, children, owner, true);
    /* A store that starts while PD grows can leave the cluster without a region. */
    WAIT_UNTIL(count_alive(namespace, "members") == 3 && json_present(json_get(cluster_truth(namespace), "leader")));
    create_kinds(namespace, recording, children, owner, false);
    WAIT_UNTIL(count_alive(namespace, "members") == 3 && count_alive(namespace, "stores") == 3 && all_ready(namespace));
    WAIT_UNTIL(regions_have_copies(namespace, 3));
}

void upstream_updates_set(const char *namespace, const char *component, const char *spec)
{
    Json patch =
        json_literal("{'metadata': {'annotations': {'tidb.pingcap.com/owner-generation': '7'}}, 'spec': %s}", spec);

    kubectl_ok("patch -n %s statefulset db-%s -p %s --as=system:serviceaccount:tidb-admin:tidb-controller-manager "
               "--as-group=system:masters",
               namespace, component, shell_quote(json_source(patch)));
}

const char *pod_image(const char *namespace, const char *pod)
{
    const char *image = "";

    JSON_EACH (container, JSON_AT(get_object(namespace, "pods", pod), "spec", "containers"))
        image = json_text(json_get(container.value, "image"));
    return image;
}

Run run_tidegate(const char *arguments)
{
    return shell(NULL, "%s %s --kubeconfig=%s", shell_quote(BUILD_DIR "/tidegate"), arguments,
                 shell_quote(sandbox_path("kubeconfig")));
}
