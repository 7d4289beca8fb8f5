/* Adopting the cluster that was recorded from TiDB Operator, and handing it back. */
#include "tests/sandbox/harness/upstream.h"

#define IMAGE(component, version) \
    "'template': {'spec': {'containers': [{'name': '" component "', 'image': 'pingcap/" component ":" version "'}]}}"
#define PARTITION(number) "'updateStrategy': {'rollingUpdate': {'partition': " #number "}}"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES " --selector=operator=tidegate");
    return 0;
}

static bool rolled_out(const char *namespace)
{
    Json cluster = get_cluster(namespace);

    return is_ready(cluster) && json_is(json_get(condition_of(cluster, "RolledOut"), "status"), "True");
}

static void adopt(const char *namespace)
{
    kubectl_ok("label -n %s tc db operator=tidegate", namespace);
    WAIT_WITHIN(3 * MINUTE, rolled_out(namespace));
}

static Json pd_script(const char *namespace)
{
    return JSON_AT(get_object(namespace, "configmaps", "db-pd-6130373"), "data", "startup-script");
}

static void release(const char *namespace)
{
    Run run = run_tidegate(text_format("release db -n %s --timeout=3m", namespace));

    if (run.status != 0) {
        sandbox_dump();
        fail_msg("%s", run.err);
    }
    JSON_EACH (set, list_objects(namespace, "statefulsets", NULL)) {
        Json annotations = JSON_AT(set.value, "metadata", "annotations"), status = json_get(set.value, "status");
        Json applied = json_of(json_text(json_get(annotations, "pingcap.com/last-applied-configuration")));

        assert_json(JSON_AT(set.value, "spec", "updateStrategy"),
                    "{'type': 'RollingUpdate', 'rollingUpdate': {'partition': 0}}");
        assert_true(json_same(json_get(applied, "updateStrategy"), JSON_AT(set.value, "spec", "updateStrategy")));
        assert_true(json_same(json_get(applied, "template"), JSON_AT(set.value, "spec", "template")));
        assert_true(json_same(json_get(status, "currentRevision"), json_get(status, "updateRevision")));
        assert_lacks(json_source(annotations), "tidegate.io");
    }
    assert_int_equal(json_count(list_objects(namespace, "poddisruptionbudgets", NULL)), 0);
    assert_false(json_present(get_object(namespace, "configmaps", "db-tidegate-ledger")));
    assert_int_equal(json_count(JSON_AT(get_cluster(namespace), "status", "conditions")), 1);
    assert_json(json_get(cluster_truth(namespace), "evictions"), "0");
    assert_json(json_get(cluster_truth(namespace), "ddlPaused"), "false");
}

static void take_back(const char *namespace)
{
    kubectl_ok("annotate -n %s tc db tidegate.io/release-", namespace);
    WAIT_UNTIL(rolled_out(namespace));
}

static bool runs(const char *namespace, const char *pod, const char *version)
{
    return text_ends_with(pod_image(namespace, pod), version) && is_ready(get_object(namespace, "pods", pod));
}

static void adopt_upgrade_and_release(void **state)
{
    const char *ns = "moved";

    (void)state;
    create_upstream_cluster(ns);
    const char *lives = pod_lives(ns);
    Run preflight = run_tidegate("preflight -n moved");
    assert_string_equal(preflight.out, "1 TidbCluster in namespace moved, 0 findings.\n");

    adopt(ns);
    assert_at_rest(5);
    assert_lacks(json_text(pd_script(ns)), UPSTREAM_SCRIPT_MARK);
    AuditedWrites writes = writes_by(tidegate_user());
    EACH (write, writes)
        assert_false(text_equal(write->namespace, ns) && text_equal(write->verb, "delete"));

    /* Our script works in TiDB Operator's Pod. */
    assert_string_equal(pod_lives(ns), lives);
    WAIT_UNTIL(text_contains(pod_file(ns, "db-pd-1", "startup-script/pd_start_script.sh"), "tidegate.io"));
    node_crash(ns, "db-pd-1");
    WAIT_UNTIL(!text_equal(pod_lives(ns), lives) && !text_contains(json_source(cluster_truth(ns)), "\"alive\":false") &&
               rolled_out(ns));
    lives = pod_lives(ns);

    /* There and back with no edit: TiDB Operator gets its own scripts, and an eviction of ours ends. */
    kubectl_ok("annotate -n moved pod db-tikv-0 tidb.pingcap.com/evict-leader=none");
    WAIT_UNTIL(text_equal(json_source(json_get(cluster_truth(ns), "evictions")), "1"));
    release(ns);
    assert_contains(json_text(pd_script(ns)), UPSTREAM_SCRIPT_MARK);
    kubectl_ok("annotate -n moved pod db-tikv-0 tidb.pingcap.com/evict-leader-");
    take_back(ns);
    assert_string_equal(pod_lives(ns), lives);

    /* The release is asked for at once, and has to wait for the whole upgrade. */
    kubectl_ok("patch -n moved tc db --type=merge -p '{\"spec\": {\"version\": \"v8.5.1\"}}'");
    release(ns);
    assert_true(runs(ns, "db-tidb-0", "v8.5.1") && json_present(get_object(ns, "deployments", "db-discovery")));
    size_t written = count_writes(tidegate_user());

    upstream_updates_set(ns, "tikv", "{" PARTITION(3) "}");
    delete_and_wait("-n moved pod db-tikv-0");
    WAIT_UNTIL(is_ready(get_object(ns, "pods", "db-tikv-0")) && count_alive(ns, "stores") == 3);
    assert_string_equal(pod_image(ns, "db-tikv-0"), "pingcap/tikv:v8.5.1");
    await_passes(5);
    writes = writes_by(tidegate_user());
    for (size_t i = written; i < writes.count; i++)
        assert_string_equal(writes.items[i].resource, "events");
    delete_cluster(ns);
}

static void all_six_components_are_released_and_adopted_with_no_restart(void **state)
{
    const char *ns = "six";

    (void)state;
    create_cluster(ns, ALL_SIX);
    adopt(ns);
    const char *lives = pod_lives(ns);
    release(ns);
    assert_lacks(run_tidegate("preflight -n six").out, "after adoption");
    take_back(ns);
    assert_at_rest(5);
    assert_string_equal(pod_lives(ns), lives);
    delete_cluster(ns);
}

static bool accepts(const char *method, const char *url, const char *body)
{
    HttpCall call = {.method = method, .url = url, .body = body};

    http_do(&call);
    return http_ok(&call);
}

static const char *store_on(const char *namespace, const char *pod)
{
    JSON_EACH (store, json_get(cluster_truth(namespace), "stores"))
        if (text_after(json_text(json_get(store.value, "host")), text_format("%s.", pod)))
            return json_source(json_get(store.value, "id"));
    return NULL;
}

/* An upgrade met a scale-in: TiDB Operator raised the partition, and an upgraded store came back on the old binary. */
static void an_upgrade_that_upstream_left_wedged_is_finished(void **state)
{
    const char *ns = "wedged", *pd = "http://db-pd.wedged.svc:2379/pd/api/v1";

    (void)state;
    create_upstream_cluster(ns);
    kubectl_ok("patch -n wedged tc db --type=merge -p '{\"spec\": {\"version\": \"v8.5.1\"}}'");
    upstream_updates_set(ns, "tikv", "{'replicas': 5, " PARTITION(5) "}");
    upstream_updates_set(ns, "pd", "{" IMAGE("pd", "v8.5.1") ", " PARTITION(0) "}");
    WAIT_UNTIL(runs(ns, "db-pd-0", "v8.5.1") && count_alive(ns, "stores") == 5);
    upstream_updates_set(ns, "tikv", "{" IMAGE("tikv", "v8.5.1") "}");
    upstream_updates_set(ns, "tikv", "{" PARTITION(2) "}");
    WAIT_UNTIL(runs(ns, "db-tikv-2", "v8.5.1") && count_alive(ns, "stores") == 5 &&
               text_contains(container_log(ns, "db-tikv-2", "tikv"), "SIGTERM"));

    /* With the webhook's help the partition would stay where it is. */
    stop_tidegate();
    upstream_updates_set(ns, "tikv", "{" PARTITION(5) "}");
    delete_and_wait("-n wedged pod db-tikv-2");
    WAIT_UNTIL(text_contains(container_log(ns, "db-tikv-2", "tikv"), "written by a newer version"));
    WAIT_UNTIL(
        accepts("POST", text_format("%s/schedulers", pd),
                text_format("{\"name\": \"evict-leader-scheduler\", \"store_id\": %s}", store_on(ns, "db-tikv-1"))));
    WAIT_UNTIL(accepts("DELETE", text_format("%s/store/%s", pd, store_on(ns, "db-tikv-4")), NULL));
    WAIT_UNTIL(accepts("POST", "http://db-tidb-0.db-tidb-peer.wedged.svc:10080/upgrade/start", ""));
    kubectl_ok("annotate -n wedged tc db tidb.pingcap.com/smooth-upgrade-ddl-paused=true "
               "tidb.pingcap.com/smooth-upgrade-target-version=v8.5.1");
    assert_json(json_get(cluster_truth(ns), "ddlPaused"), "true");
    assert_contains(run_tidegate("preflight -n wedged").out, "TiKV would be scaled from 5 to 3");
    start_tidegate();

    const char *pd_pod = uid_of(get_object(ns, "pods", "db-pd-0"));
    adopt(ns);
    JSON_EACH (pod, list_objects(ns, "pods", "app.kubernetes.io/component!=discovery"))
        assert_true(runs(ns, json_text(JSON_AT(pod.value, "metadata", "name")), "v8.5.1"));
    assert_string_equal(uid_of(get_object(ns, "pods", "db-pd-0")), pd_pod);
    assert_int_equal(count_alive(ns, "stores"), 3);
    assert_json(json_get(cluster_truth(ns), "evictions"), "0");
    assert_json(json_get(cluster_truth(ns), "ddlPaused"), "false");
    WAIT_UNTIL(!text_contains(json_source(json_get(get_cluster(ns), "metadata")), "smooth-upgrade-ddl-paused\":\""));
}

int main(int argc, char **argv)
{
    (void)argc;
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(adopt_upgrade_and_release),
        SANDBOX_TEST(all_six_components_are_released_and_adopted_with_no_restart),
        SANDBOX_TEST(an_upgrade_that_upstream_left_wedged_is_finished),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
