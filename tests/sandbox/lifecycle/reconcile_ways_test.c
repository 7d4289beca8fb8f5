/* What each way to run tidegate does with a cluster, on TiDB Operator's CRDs where those are at hand. */
#include "tests/sandbox/harness/clusters.h"

static void the_guard_creates_nothing_and_the_sidecar_does(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("guard", QUICK_PASSES);
    create_cluster("ways", ONE_OF_EACH);
    assert_true(json_present(JSON_AT(get_cluster("ways"), "spec", "tikv", "maxFailoverCount")));
    assert_contains(kubectl("auth can-i -n ways create statefulsets --as=%s", tidegate_user()).out, "no");

    /* Once it has gone, it has done all it ever will. */
    uninstall_tidegate();
    AuditedWrites writes = writes_by(tidegate_user());
    assert_true(writes.count > 0);
    EACH (write, writes)
        assert_false(text_equal(write->namespace, "ways") && !text_equal(write->resource, "events"));
    assert_false(json_present(json_get(get_cluster("ways"), "status")));

    install_tidegate("sidecar", QUICK_PASSES);
    WAIT_UNTIL(cluster_ready("ways"));
    assert_at_rest(5);
}

static void the_operator_takes_over_from_the_sidecar(void **state)
{
    (void)state;
    const char *lives = pod_lives("ways");

    install_tidegate("operator", QUICK_PASSES);
    assert_at_rest(5);
    assert_true(cluster_ready("ways"));
    assert_string_equal(pod_lives("ways"), lives);
    delete_cluster("ways");
}

/* TiDB Operator's schema prunes what it does not know, so a status with more in it would be written for ever. */
static void upstreams_crds_serve_as_well(void **state)
{
    (void)state;
    shared_path("stock-crds");
    kubectl_ok("delete crd --all");
    install_upstream_crds();
    install_tidegate("operator", QUICK_PASSES);
    create_cluster("stock", NULL);
    kubectl_ok("wait -n stock --for=condition=Ready tc/db --timeout=90s");
    assert_contains(kubectl_ok("get tc -n stock"), "pingcap/tikv:v8.5.1");
    assert_int_equal(json_count(json_get(cluster_status("stock", "tikv"), "stores")), 3);
    assert_at_rest(15);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(the_guard_creates_nothing_and_the_sidecar_does),
        SANDBOX_TEST(the_operator_takes_over_from_the_sidecar),
        SANDBOX_TEST(upstreams_crds_serve_as_well),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
