/* The commands that look at a live cluster, and a plain drain. */
#include "tests/sandbox/harness/clusters.h"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES);
    return 0;
}

static Run tidegate(const char *input, const char *arguments)
{
    return shell(input, BUILD_DIR "/tidegate %s -n live --kubeconfig=%s", arguments, sandbox_path("kubeconfig"));
}

static const char *edited(const char *spec)
{
    return tree_print(tree_merge(tree_from(get_cluster("live")), tree_from(json_literal("{'spec': %s}", spec))));
}

static void status_and_plan_read_the_live_cluster(void **state)
{
    (void)state;
    create_cluster("live", NULL);
    kubectl_ok("wait -n live tc/db --for=condition=RolledOut --timeout=90s");
    size_t writes = count_writes("admin");

    Run run = tidegate(NULL, "status db --watch --interval=200ms");
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "PD 3/3, TiKV 3/3, TiDB 2/2");
    assert_contains(run.out, "leader");
    assert_lacks(run.out, "stored figures");
    assert_lacks(run.out, "\033");

    /* The manifest as it was written, without the defaults. */
    const char *manifest = json_text(
        JSON_AT(get_cluster("live"), "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"));
    assert_contains(tidegate(manifest, "plan -f -").out, "no Pod restarts");
    run = tidegate(tree_print(tree_merge(tree_from(json_of(manifest)), OBJ({"metadata", OBJ({"name", STR("new")})}))),
                   "plan -f -");
    assert_contains(run.out, "creating the StatefulSet new-pd");
    assert_contains(run.out, "add new-tidb-1");
    assert_contains(tidegate(edited("{}"), "plan -f -").out, "no Pod restarts");
    run = tidegate(edited("{'version': 'v8.5.2', 'tidb': {'replicas': 3}}"), "plan -f -");
    assert_contains(run.out, "PD gets a new template, with pingcap/pd:v8.5.2");
    assert_contains(run.out, "(0 of 3 PD Pods done)");
    Texts order = {0};
    Json plan = json_of(tidegate(edited("{'version': 'v8.5.2', 'tidb': {'replicas': 3}}"), "plan -o json -f -").out);
    JSON_EACH (cluster, json_get(plan, "clusters"))
        JSON_EACH (step, json_get(cluster.value, "then"))
            PUSH(order, json_text(json_get(step.value, "pod")));
    assert_int_equal(order.count, 10);
    assert_contains(texts_join(order, " "), " db-tikv-2 db-tikv-1 db-tikv-0 db-tidb-2 db-tidb-1 db-tidb-0");

    run = tidegate(edited("{'version': 'v8.5.2', 'tikv': {'replicas': 2}}"), "check --live -");
    assert_int_equal(run.status, 1);
    assert_contains(run.out, "<stdin>:1: deny: spec.tikv.replicas");
    assert_int_equal(count_writes("admin"), writes);
}

static void a_closed_proxy_gives_stored_figures(void **state)
{
    (void)state;
    kubectl_ok("create role -n live reader --verb=get,list --resource=tidbclusters,sts,pods,pvc,svc,cm");
    kubectl_ok("create rolebinding -n live reader --role=reader --user=reader");
    const char *config = sandbox_path("reader");
    shell(NULL, "sed 's/user: {token/user: {as: reader, token/' %s >%s", sandbox_path("kubeconfig"), config);
    WAIT_UNTIL(kubectl("get tc -n live --as=reader").status == 0);

    Run run = shell(NULL, BUILD_DIR "/kubectl-tidegate status -n live --kubeconfig=%s", config);
    assert_contains(run.out, "stored figures");
    assert_contains(run.out, "services/proxy");
    assert_contains(run.out, "PD 3/3, TiKV 3/3, TiDB 2/2");
    run = shell(edited("{'tikv': {'replicas': 4}}"), BUILD_DIR "/tidegate plan -f - --kubeconfig=%s", config);
    assert_contains(run.out, "stored figures");
    assert_contains(run.out, "add db-tikv-3");
}

static void a_drain_moves_the_leaders_first(void **state)
{
    (void)state;
    Json pod = get_object("live", "pods", "db-tikv-0");
    Run run = kubectl("drain %s --timeout=90s --delete-emptydir-data --pod-selector=app.kubernetes.io/component=tikv",
                      json_text(JSON_AT(pod, "spec", "nodeName")));

    assert_contains(run.err, "[eviction-awaits-turn]");
    assert_contains(run.out, "pod/db-tikv-0 evicted");
    WAIT_UNTIL(json_count(json_get(node_truth(), "storeStops")) > 0);
    JSON_EACH (stop, json_get(node_truth(), "storeStops"))
        assert_json(json_get(stop.value, "leaders"), "0");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(status_and_plan_read_the_live_cluster),
        SANDBOX_TEST(a_closed_proxy_gives_stored_figures),
        SANDBOX_TEST(a_drain_moves_the_leaders_first),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
