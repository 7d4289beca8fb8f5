/* The stand-in node itself, with no tidegate: every other sandbox test believes what it reports. */
#include <unistd.h>

#include "tests/sandbox/harness.h"

#define PD_COMMAND                                                                                          \
    "until nslookup $HOST.cluster.local || getent hosts $HOST; do sleep 1; done; readlink /proc/$$$$/exe; " \
    "exec /pd-server --name=$HOSTNAME --data-dir=/data --peer-urls=http://0.0.0.0:2380 "                    \
    "--client-urls=http://0.0.0.0:2379 --advertise-peer-urls=http://$HOST:2380 --advertise-client-urls=http://$HOST:2379"
#define TIKV_COMMAND                                                                                       \
    "exec /tikv-server --pd=db-pd:2379 --addr=0.0.0.0:20160 --status-addr=0.0.0.0:20180 --data-dir=/data " \
    "--advertise-addr=$HOST:20160"

/* A StatefulSet and its Services, made by hand. */
static void run_servers(const char *namespace, const char *component, int replicas, const char *command)
{
    cJSON *labels = OBJ({"app", STR(component)}), *ports = ARR(OBJ({"port", INT(2379)}));
    const char *name = text_format("db-%s", component), *peer = text_format("%s-peer", name);
    cJSON *container =
        OBJ({"name", STR(component)}, {"image", STRF("pingcap/%s:v8.5.1", component)},
            {"command", ARR(STR("/bin/sh"), STR("-c"), STRF("HOST=$HOSTNAME.%s.%s.svc; %s", peer, namespace, command))},
            {"volumeMounts", ARR(OBJ({"name", STR("data")}, {"mountPath", STR("/data")}))});
    Json claim = json_literal("{'metadata': {'name': 'data'}, 'spec': {'accessModes': ['ReadWriteOnce'], "
                              "'resources': {'requests': {'storage': '1Gi'}}}}");
    cJSON *items =
        ARR(OBJ({"apiVersion", STR("v1")}, {"kind", STR("Service")}, {"metadata", OBJ({"name", STR(name)})},
                {"spec", OBJ({"selector", tree_copy(labels)}, {"ports", ports})}),
            OBJ({"apiVersion", STR("v1")}, {"kind", STR("Service")}, {"metadata", OBJ({"name", STR(peer)})},
                {"spec", OBJ({"selector", tree_copy(labels)}, {"clusterIP", STR("None")},
                             {"publishNotReadyAddresses", BOOL(true)})}),
            OBJ({"apiVersion", STR("apps/v1")}, {"kind", STR("StatefulSet")}, {"metadata", OBJ({"name", STR(name)})},
                {"spec",
                 OBJ({"replicas", INT(replicas)}, {"serviceName", STR(peer)}, {"podManagementPolicy", STR("Parallel")},
                     {"selector", OBJ({"matchLabels", tree_copy(labels)})}, {"volumeClaimTemplates", ARR(RAW(claim))},
                     {"template",
                      OBJ({"metadata", OBJ({"labels", labels})}, {"spec", OBJ({"containers", ARR(container)})})})}));

    apply(namespace, tree_print(OBJ({"apiVersion", STR("v1")}, {"kind", STR("List")}, {"items", items})));
}

/* A Pod of one container, `main`. `more` is further members of its spec, with a comma first. */
static void run_pod(const char *name, const char *image, const char *command, const char *in_container,
                    const char *more)
{
    apply("default",
          text_format("# YAML\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, "
                      "image: '%s', command: [/bin/sh, -c, %s]%s}]%s}}",
                      name, image, tree_print(STR(command)), in_container, more));
}

static Json status_of(const char *namespace, const char *pod)
{
    JSON_EACH (status, JSON_AT(get_object(namespace, "pods", pod), "status", "containerStatuses"))
        return status.value;
    return (Json){0};
}

static bool waits_as(const char *namespace, const char *pod, const char *reason)
{
    return json_is(JSON_AT(status_of(namespace, pod), "state", "waiting", "reason"), reason);
}

static bool printed(const char *pod, const char *text)
{
    return text_contains(container_log("default", pod, "main"), text);
}

static int stores_alive(void)
{
    int count = 0;

    JSON_EACH (cluster, json_get(node_truth(), "clusters"))
        JSON_EACH (store, json_get(cluster.value, "stores"))
            count += json_true(json_get(store.value, "alive"));
    return count;
}

static int ask_pd(void)
{
    HttpCall call = {.url = "http://db-pd.servers:2379/pd/api/v1/stores", .timeout = SECOND};

    http_do(&call);
    return call.status;
}

static void servers_form_a_cluster_and_suffer_faults(void **state)
{
    (void)state;
    create_namespace("servers");
    node_inject("busybox", "servers/db-pd-*");
    run_servers("servers", "pd", 1, PD_COMMAND);
    run_servers("servers", "tikv", 3, TIKV_COMMAND);
    WAIT_UNTIL(stores_alive() == 3 && ask_pd() == 200);
    assert_contains(container_log("servers", "db-pd-0", "pd"), "/bin/sh\n");
    assert_contains(container_log("servers", "db-pd-0", "pd"), "Name:\tdb-pd-0.db-pd-peer.servers.svc.cluster.local");
    assert_int_equal(access(text_format("%s/member/wal", claim_folder("servers", "data-db-pd-0")), F_OK), 0);
    WAIT_UNTIL(sandbox_get("http://db-tikv-2.db-tikv-peer.servers.svc:20180/status").status == 200);
    assert_int_equal(sandbox_get("http://db-tikv-3.db-tikv-peer.servers.svc:20180/status").status, 0);

    node_inject("silence", "servers/db-pd-0");
    assert_int_equal(ask_pd(), 0);
    node_release("silence", "servers/db-pd-0");
    WAIT_UNTIL(ask_pd() == 200);

    node_inject("crash-loop", "servers/db-tikv-1");
    assert_int_equal(stores_alive(), 2);
    WAIT_UNTIL(waits_as("servers", "db-tikv-1", "CrashLoopBackOff"));
    assert_contains(json_source(json_get(node_truth(), "storeStops")), "db-tikv-1.");
    node_release("crash-loop", "servers/db-tikv-1");
    WAIT_UNTIL(stores_alive() == 3);

    /* A PD that is started on an empty disk with no flag founds a second cluster. */
    node_crash("servers", "db-pd-0");
    WAIT_UNTIL(ask_pd() == 200);
    assert_int_equal(json_count(json_get(node_truth(), "clusters")), 1);
    node_wipe_disk("servers", "db-pd-0");
    WAIT_UNTIL(json_count(json_get(node_truth(), "clusters")) == 2);
}

static void a_server_refuses_what_the_real_one_would(void **state)
{
    static const struct {
        const char *arguments, *complaint;
    } cases[] = {
        {"--advertise-address=x", "unknown flag or argument: '--advertise-address=x'"},
        {"--capacity=1Gi", "invalid value '1Gi' for --capacity"},
        {"--pd=other:2379", "--pd was provided more than once"},
        {"--config=/etc/hosts", "invalid config file /etc/hosts"},
        {"--capacity=1GB", "elsewhere is advertised, but is not this Pod's name"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++)
        run_pod(text_format("flags-%zu", i), "pingcap/tikv:v8.5.1",
                text_format("HOST=elsewhere; " TIKV_COMMAND " %s", cases[i].arguments), "", ", restartPolicy: Never");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *pod = text_format("flags-%zu", i);

        WAIT_UNTIL(json_is(JSON_AT(get_object("default", "pods", pod), "status", "phase"), "Failed"));
        assert_contains(container_log("default", pod, "main"), cases[i].complaint);
    }
}

static void a_container_gets_its_user_root_and_files(void **state)
{
    (void)state;
    run_pod("files", "pingcap/tidb:v8.5.1",
            "echo user $(id -u); touch /tmp/x /secret/x; trap 'echo stopping; exit' TERM; "
            "while :; do cat /secret/word /pod/annotations; sleep 0.2; done",
            ", securityContext: {runAsUser: 1234, readOnlyRootFilesystem: true}, "
            "volumeMounts: [{name: secret, mountPath: /secret}, {name: pod, mountPath: /pod}]",
            ", volumes: [{name: secret, secret: {secretName: words}}, {name: pod, downwardAPI: "
            "{items: [{path: annotations, fieldRef: {fieldPath: metadata.annotations}}]}}]");
    WAIT_UNTIL(waits_as("default", "files", "ContainerCreating"));
    kubectl_ok("create secret generic words --from-literal=word=first");
    WAIT_UNTIL(printed("files", "first"));
    assert_true(printed("files", "user 1234"));
    assert_true(printed("files", "'/tmp/x': Read-only file system"));
    assert_true(printed("files", "'/secret/x': Read-only file system"));

    kubectl_ok("patch secret words -p '{\"stringData\": {\"word\": \"second\"}}'");
    kubectl_ok("annotate pod files 'say=a \"b\"'");
    WAIT_UNTIL(printed("files", "second") && printed("files", "say=\"a \\\"b\\\"\""));
    kubectl_ok("delete pod files");
    assert_true(printed("files", "stopping"));
}

static void a_pod_says_why_it_does_not_run(void **state)
{
    (void)state;
    node_inject("hold", "default/held");
    node_inject("unpullable", "*:gone");
    run_pod("held", "busybox", "", "", "");
    run_pod("unpulled", "busybox:gone", "", "", "");
    run_pod("nowhere", "busybox", "", "", ", nodeSelector: {disk: gold}");
    WAIT_UNTIL(waits_as("default", "unpulled", "ImagePullBackOff"));
    WAIT_UNTIL(waits_as("default", "held", "ContainerCreating"));
    WAIT_UNTIL(json_is(json_get(condition_of(get_object("default", "pods", "nowhere"), "PodScheduled"), "message"),
                       "0/6 nodes are available: 6 node(s) didn't match Pod's node affinity/selector."));

    node_release("hold", "default/held");
    node_release("unpullable", "*:gone");
    kubectl_ok("label node node-4 disk=gold");
    kubectl_ok("wait --for=condition=Ready --timeout=90s pod/held pod/unpulled pod/nowhere");

    node_inject("lose-node", "node-4");
    WAIT_UNTIL(!is_ready(get_object(NULL, "nodes", "node-4")) && !is_ready(get_object("default", "pods", "nowhere")));
    kubectl_ok("delete pod nowhere --wait=false");
    kubectl_ok("delete pod held");
    assert_true(json_present(get_object("default", "pods", "nowhere")));
    node_release("lose-node", "node-4");
    WAIT_UNTIL(!json_present(get_object("default", "pods", "nowhere")));
}

static bool has_capacity(const char *claim, const char *size)
{
    return json_is(JSON_AT(get_object("default", "persistentvolumeclaims", claim), "status", "capacity", "storage"),
                   size);
}

static void volumes_are_made_grown_and_reclaimed(void **state)
{
    static const char claim[] = "# YAML\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s"
                                "accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}";

    (void)state;
    apply("default", text_format(claim, "growing", "", "1Gi"));
    apply("default", text_format(claim, "fixed", "storageClassName: fixed, ", "1Gi"));
    WAIT_UNTIL(has_capacity("growing", "1Gi") && has_capacity("fixed", "1Gi"));
    apply("default", text_format(claim, "growing", "", "2Gi"));
    WAIT_UNTIL(has_capacity("growing", "2Gi"));
    assert_contains(try_apply("default", text_format(claim, "fixed", "storageClassName: fixed, ", "2Gi")).err,
                    "must support resize");

    const char *folder = claim_folder("default", "growing");
    assert_int_equal(access(folder, F_OK), 0);
    kubectl_ok("delete pvc growing");
    WAIT_UNTIL(access(folder, F_OK) != 0);
}

static void writes_are_counted_by_user(void **state)
{
    (void)state;
    kubectl_refused("--as=visitor create configmap refused");
    kubectl_refused("--as=visitor create configmap dry --dry-run=server");
    kubectl_refused("--as=visitor get configmaps");
    WAIT_UNTIL(count_writes("visitor") == 1);

    AuditedWrite write = writes_by("visitor").items[0];
    assert_string_equal(write.verb, "create");
    assert_string_equal(write.resource, "configmaps");
    assert_int_equal(write.status, 403);
}

static void minio_keeps_what_is_put(void **state)
{
    (void)state;
    minio_put("bucket", "a b/first", "one");
    minio_put("bucket", "second", "two");

    HttpCall call = {.url = MINIO_ENDPOINT "/bucket/a%20b/first",
                     .sigv4 = {"aws:amz:us-east-1:s3", MINIO_ACCESS_KEY, MINIO_SECRET_KEY}};
    http_do(&call);
    assert_string_equal(call.reply, "one");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(servers_form_a_cluster_and_suffer_faults),
        SANDBOX_TEST(a_server_refuses_what_the_real_one_would),
        SANDBOX_TEST(a_container_gets_its_user_root_and_files),
        SANDBOX_TEST(a_pod_says_why_it_does_not_run),
        SANDBOX_TEST(volumes_are_made_grown_and_reclaimed),
        SANDBOX_TEST(writes_are_counted_by_user),
        SANDBOX_TEST(minio_keeps_what_is_put),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
