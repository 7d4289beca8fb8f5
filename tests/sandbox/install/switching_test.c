/* Which clusters are tidegate's: the selector, TiDB Operator's Lease, and preflight. */
#include "base/encode.h"
#include "tests/sandbox/harness/upstream.h"

#define STANDING_BY(reason) tidegate_metric("tidegate_standing_by{reason=\"" reason "\"")

static int install(void **state)
{
    (void)state;
    install_crds();
    create_namespace("tidb-admin");
    return 0;
}

static void write_upstreams_lease(int seconds, Millis renewed)
{
    apply("tidb-admin", json_source(json_literal(
                            "{'apiVersion': 'coordination.k8s.io/v1', 'kind': 'Lease',"
                            " 'metadata': {'name': 'tidb-controller-manager-blue'},"
                            " 'spec': {'holderIdentity': 'stock', 'leaseDurationSeconds': %d, 'renewTime': '%s'}}",
                            seconds, time_format_micros(renewed))));
}

static void renew_upstreams_lease(int seconds)
{
    write_upstreams_lease(seconds, clock_wall());
}

static void assert_untouched(const char *namespace)
{
    await_passes(4);
    AuditedWrites writes = writes_by(tidegate_user());

    EACH (write, writes)
        if (text_equal(write->namespace, namespace) && !text_equal(write->resource, "events"))
            fail_msg("tidegate did %s on %s %s", write->verb, write->resource, text_or(write->name, ""));
}

/* Only a webhook that knows the cluster to be tidegate's warns of a field that tidegate ignores. */
static bool webhook_speaks_for_tidegate(const char *namespace)
{
    return text_contains(
        kubectl("patch -n %s tc db --dry-run=server --type=merge -p '{\"spec\": {\"startScriptVersion\": \"v2\"}}'",
                namespace)
            .err,
        "[unsupported-field]");
}

static void nothing_is_reconciled_while_upstream_renews_its_lease(void **state)
{
    (void)state;
    write_upstreams_lease(3600, clock_wall() - DAY);
    install_tidegate("sidecar", QUICK_PASSES " --leader-retry-period=300ms --stock-lease-patience=1s");
    create_cluster("beside", ONE_OF_EACH);
    assert_untouched("beside");
    assert_true(STANDING_BY("StockNotRuledOut") > 0 && STANDING_BY("StockIsLive") == 0);
    assert_true(webhook_speaks_for_tidegate("beside")); /* a Lease this old was left by an uninstall */

    renew_upstreams_lease(3600);
    WAIT_UNTIL(STANDING_BY("StockIsLive") > 0 && STANDING_BY("StockNotRuledOut") == 0);
    WAIT_UNTIL(text_contains(json_source(list_objects("beside", "events", NULL)), "StockIsLive"));
    JSON_EACH (pod, tidegate_pods())
        assert_contains(
            container_log(tidegate_namespace(), json_text(JSON_AT(pod.value, "metadata", "name")), "reconciler"),
            "renewing the Lease tidb-admin/tidb-controller-manager-blue");
    assert_untouched("beside");
    WAIT_UNTIL(!webhook_speaks_for_tidegate("beside"));

    renew_upstreams_lease(1);
    WAIT_UNTIL(json_present(get_object("beside", "statefulsets", "db-pd")));
    WAIT_UNTIL(webhook_speaks_for_tidegate("beside"));

    /* In this mode, only the second container's log tells why the cluster waited. */
    const char *archive = sandbox_path("report.tar.gz");
    assert_int_equal(run_tidegate(text_format("report db -n beside -f %s", archive)).status, 0);
    assert_contains(shell(NULL, "tar -xzOf %s --wildcards '*/tidegate/logs/*-reconciler.log'", archive).out,
                    "not reconciling: TiDB Operator is renewing");
    delete_cluster("beside");
}

static void a_selector_takes_one_cluster_while_upstream_keeps_the_rest(void **state)
{
    (void)state;
    renew_upstreams_lease(3600);
    install_tidegate("operator", QUICK_PASSES " --selector=operator=tidegate");
    create_cluster("chosen", "{'pd': {'replicas': 1}, 'pump': {'replicas': 1, 'requests': {'storage': '1Gi'}}}");
    create_cluster("other", ONE_OF_EACH);
    kubectl_ok("label -n other tc db operator=stock");
    assert_untouched("other");
    assert_false(webhook_speaks_for_tidegate("other"));

    /* With Pump it is tidegate's, and not adopted. */
    kubectl_ok("label -n chosen tc db operator=tidegate");
    WAIT_UNTIL(text_contains(json_source(condition_of(get_cluster("chosen"), "Blocked")), "spec.pump"));
    assert_true(webhook_speaks_for_tidegate("chosen"));
    assert_int_equal(json_count(list_objects("chosen", "statefulsets", NULL)), 0);
    assert_untouched("other");

    assert_int_equal(run_tidegate("release db -n chosen --timeout=80s").status, 0);
    assert_int_equal(json_count(JSON_AT(get_cluster("chosen"), "status", "conditions")), 0);
    assert_false(webhook_speaks_for_tidegate("chosen"));

    Run unheard = run_tidegate("release -nother db --timeout=600ms -o json");
    assert_int_equal(unheard.status, 1);
    assert_contains(unheard.err, "The request stands");
    assert_json(json_get(json_of(unheard.out), "released"), "false");
    assert_contains(run_tidegate("release absent -n other").err, "not found");
    assert_int_equal(run_tidegate("release").status, 2);
}

static void preflight_lists_what_would_be_lost(void **state)
{
    (void)state;
    kubectl_ok("apply --server-side -f %s", shell_quote(shared_path("stock-crds/pingcap.com_dmclusters.yaml")));
    WAIT_UNTIL(kubectl("get dmclusters").status == 0);
    create_cluster("checked", "{'startScriptVersion': 'v2'}");
    apply("checked", json_source(json_literal(
                         "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'DMCluster', 'metadata': {'name': 'eye'},"
                         " 'spec': {}}")));
    Run run = run_tidegate("preflight -n checked");
    assert_int_equal(run.status, 3);
    assert_contains(run.out, "DMCluster checked/eye: its Pods would keep running");
    assert_contains(run.out, "TidbCluster checked/db: spec.startScriptVersion");
    assert_int_equal(json_count(json_get(json_of(run_tidegate("preflight -n checked -o json").out), "findings")), 2);
    assert_contains(run_tidegate("preflight -A").out, "checked/eye");
    assert_int_equal(run_tidegate("preflight -n checked -l a=b").status, 0);
}

int main(int argc, char **argv)
{
    (void)argc;
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(nothing_is_reconciled_while_upstream_renews_its_lease),
        SANDBOX_TEST(a_selector_takes_one_cluster_while_upstream_keeps_the_rest),
        SANDBOX_TEST(preflight_lists_what_would_be_lost),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
