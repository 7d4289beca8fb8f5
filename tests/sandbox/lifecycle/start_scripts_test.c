/* The start scripts, run for real by each shell that the database images have. */
#include <string.h>

#include "tests/sandbox/harness/clusters.h"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES);
    return 0;
}

static bool idles(const char *namespace, const char *component)
{
    return text_contains(container_log(namespace, text_format("db-%s-0", component), component), "runmode is debug");
}

static int server_starts(const char *namespace, const char *component)
{
    const char *log = container_log(namespace, text_format("db-%s-0", component), component);
    int count = 0;

    for (; (log = strstr(log, "stand-in started")); log++)
        count++;
    return count;
}

/* Founding, joining, resuming and debug mode, with every flag that a script may add. */
static void run_the_start_scripts(const char *namespace)
{
    static const char *const names[] = {"pd", "tikv", "tidb"};

    create_cluster(namespace,
                   "{'enableDynamicConfiguration': true,"
                   " 'annotations': {'note': '$(exit 1) `exit 1` runmode=debug'},"
                   " 'pd': {'replicas': 2, 'startTimeout': 1, 'dataSubDir': 'a b'},"
                   " 'tikv': {'replicas': 1, 'limits': {'storage': '90Gi'}, 'dataSubDir': '$data',"
                   "          'requests': {'storage': '90Gi'}, 'env': [{'name': 'STORE_LABELS', 'value': 'rack=r1'}]},"
                   " 'tidb': {'replicas': 1, 'plugins': ['audit-1'], 'arguments': ['--token-limit=7']}}");
    WAIT_UNTIL(cluster_ready(namespace));
    assert_int_equal(json_count(json_get(cluster_truth(namespace), "members")), 2);
    assert_contains(json_source(json_get(cluster_truth(namespace), "stores")), "\"rack\":\"r1\"");
    assert_contains(container_log(namespace, "db-tikv-0", "tikv"), "--data-dir=/var/lib/tikv/$data --capacity=90GB");
    assert_contains(container_log(namespace, "db-tidb-0", "tidb"), "--plugin-load=audit-1 --token-limit=7");

    kubectl_ok("annotate -n %s pod db-pd-0 db-tikv-0 db-tidb-0 runmode=debug", namespace);
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *pod = text_format("db-%s-0", names[i]);

        WAIT_UNTIL(text_contains(pod_file(namespace, pod, "annotations/annotations"), "runmode=\"debug\""));
        int starts = server_starts(namespace, names[i]);
        node_crash(namespace, pod);
        WAIT_UNTIL(idles(namespace, names[i]));
        assert_int_equal(server_starts(namespace, names[i]), starts);
    }
    WAIT_UNTIL(!cluster_ready(namespace));

    delete_and_wait("-n %s pods --all", namespace);
    WAIT_UNTIL(cluster_ready(namespace));
    assert_int_equal(json_count(json_get(cluster_truth(namespace), "stores")), 1);
    delete_cluster(namespace);
}

static void start_scripts_run_under_bash(void **state)
{
    (void)state;
    run_the_start_scripts("bash");
}

static void start_scripts_run_under_dash(void **state)
{
    (void)state;
    node_inject("dash", "dash/*");
    run_the_start_scripts("dash");
}

static void start_scripts_run_under_busybox(void **state)
{
    (void)state;
    node_inject("busybox", "busybox/*");
    run_the_start_scripts("busybox");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(start_scripts_run_under_bash),
        SANDBOX_TEST(start_scripts_run_under_dash),
        SANDBOX_TEST(start_scripts_run_under_busybox),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
