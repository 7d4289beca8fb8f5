/* `status` and `plan` on clusters whose PD is hard to reach, and the restart warning against what then happens. */
#include "tests/sandbox/harness/certificates.h"
#include "tests/sandbox/harness/clusters.h"

#define JOINS(namespace) "'cluster': {'name': 'db', 'namespace': '" namespace "'}, 'pd': null"
#define TLS "'tlsCluster': {'enabled': true}"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES);
    return 0;
}

static Run tidegate(const char *namespace, const char *input, const char *arguments)
{
    return shell(input, "timeout 90 " BUILD_DIR "/tidegate %s -n %s --kubeconfig=%s", arguments, namespace,
                 sandbox_path("kubeconfig"));
}

static const char *plan_for(const char *namespace, const char *spec)
{
    cJSON *edited = tree_merge(tree_from(get_cluster(namespace)), tree_from(json_literal("{'spec': %s}", spec)));

    return tidegate(namespace, tree_print(edited), "plan -f -").out;
}

static Run patch(const char *namespace, const char *spec)
{
    return shell(json_source(json_literal("{'spec': %s}", spec)),
                 "kubectl patch -n %s tc db --type=merge --patch-file=/dev/stdin", namespace);
}

static Run watch(const char *namespace)
{
    return tidegate(namespace, NULL, "status db --watch --interval=200ms");
}

static void assert_followed(const char *namespace, const char *progress, bool stored)
{
    Run run = watch(namespace);

    assert_int_equal(run.status, 0);
    assert_contains(run.out, progress);
    assert_int_equal(text_contains(tidegate(namespace, NULL, "status db").out, "stored figures"), stored);
    assert_contains(plan_for(namespace, "{}"), "no Pod restarts");
    assert_contains(plan_for(namespace, "{'tikv': {'labels': {'a': 'b'}}}"), "restart db-tikv-0");
}

/* Its one store may go only because the other cluster has three. */
static void assert_counts_peers(const char *namespace)
{
    const char *plan = plan_for(namespace, "{'tikv': {'replicas': 0}}");

    assert_contains(plan, "remove db-tikv-0, once its data has moved");
    assert_lacks(plan, "blocked");
    assert_lacks(plan, "PD does not answer");
    assert_lacks(plan, "new leader");
}

static void a_joined_cluster_is_read_through_the_others_service(void **state)
{
    (void)state;
    create_cluster("host", "{'pd': {'replicas': 1}, 'tidb': {'replicas': 1}}");
    kubectl_ok("-n host annotate tc db tidegate.io/join-namespaces=guest");
    create_cluster("guest", "{" JOINS("host") ", 'tikv': {'replicas': 1}, 'tidb': {'replicas': 1}}");
    assert_followed("host", "PD 1/1, TiKV 3/3, TiDB 1/1", false);
    assert_followed("guest", "TiKV 1/1, TiDB 1/1", false);
    assert_counts_peers("guest");
}

static void a_watch_ends_on_a_pause_and_the_warnings_come_true(void **state)
{
    (void)state;
    const char *lives = pod_lives("host");

    assert_contains(patch("host", "{'paused': true, 'tidb': {'labels': {'a': 'b'}}}").err,
                    "will not take effect in 1 TiDB Pod while spec.paused is true");
    Run run = watch("host");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "host/db is paused");
    assert_string_equal(pod_lives("host"), lives);

    assert_contains(patch("host", "{'paused': false}").err, "spec.paused: restarts 1 TiDB Pod.");
    assert_int_equal(watch("host").status, 0);
    assert_string_not_equal(pod_lives("host"), lives);
}

static void create_with_tls(const char *namespace, KeyPair authority, const char *changes)
{
    create_cluster(namespace, changes);
    apply_server_secrets(namespace, "db", authority);
    apply_client_secret(namespace, "db", authority, authority);
}

static void tls_clusters_are_read_from_their_status(void **state)
{
    KeyPair authority = new_authority();

    (void)state;
    create_with_tls("safe", authority, "{" TLS ", 'pd': {'replicas': 1}, 'tidb': {'replicas': 1}}");
    assert_followed("safe", "PD 1/1, TiKV 3/3, TiDB 1/1", true);
    assert_contains(plan_for("safe", "{'tikv': {'replicas': 2}}"), "2 stores would remain");
    kubectl_ok("-n safe annotate tc db tidegate.io/join-namespaces=visitor");
    create_with_tls("visitor", authority,
                    "{" TLS ", " JOINS("safe") ", 'tikv': {'replicas': 1}, 'tidb': {'replicas': 1}}");
    assert_followed("visitor", "TiKV 1/1, TiDB 1/1", true);
    assert_counts_peers("visitor");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(a_joined_cluster_is_read_through_the_others_service),
        SANDBOX_TEST(a_watch_ends_on_a_pause_and_the_warnings_come_true),
        SANDBOX_TEST(tls_clusters_are_read_from_their_status),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
