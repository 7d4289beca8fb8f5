/* The fields that take more than rendering: TLS, joining another cluster, and root's password. */
#include "base/encode.h"
#include "tests/sandbox/harness/certificates.h"
#include "tests/sandbox/harness/clusters.h"

#define SMALL "'pd': {'replicas': 1}, 'tikv': {'replicas': 1}"
#define DISK "'requests': {'storage': '1Gi'}"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES);
    return 0;
}

static bool reports(const char *namespace, const char *name, const char *type, const char *words)
{
    Json condition = condition_of(get_object(namespace, "tidbclusters", name), type);

    return json_is(json_get(condition, "status"), "True") &&
           text_contains(json_text(json_get(condition, "message")), words);
}

static bool all_run(const char *namespace, const char *version)
{
    JSON_EACH (pod, list_objects(namespace, "pods", NULL))
        if (!text_contains(json_source(JSON_AT(pod.value, "spec", "containers")), version) &&
            !text_contains(json_text(JSON_AT(pod.value, "metadata", "name")), "tiproxy"))
            return false;
    return cluster_ready(namespace) && reports(namespace, "db", "RolledOut", "");
}

static void assert_never_logged(const char *secret)
{
    JSON_EACH (pod, tidegate_pods())
        assert_lacks(container_log(tidegate_namespace(), json_text(JSON_AT(pod.value, "metadata", "name")), "tidegate"),
                     secret);
}

static void a_tls_cluster_turns_ready_and_is_upgraded(void **state)
{
    KeyPair authority = new_authority();

    (void)state;
    create_cluster("tls",
                   "{'tlsCluster': {'enabled': true}, " SMALL ","
                   " 'tidb': {'replicas': 1, 'tlsClient': {'enabled': true}, 'readinessProbe': {'type': 'command'}},"
                   " 'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {" DISK "}}]},"
                   " 'ticdc': {'replicas': 1}, 'tiproxy': {'replicas': 1, 'version': 'v1.3.0'}}");
    WAIT_UNTIL(reports("tls", "db", "Blocked", "the Secret db-cluster-client-secret does not exist"));
    apply_server_secrets("tls", "db", authority);

    /* PD starts, but turns away a certificate from another authority. A corrected one is picked up. */
    apply_client_secret("tls", "db", authority, new_authority());
    WAIT_UNTIL(json_count(json_get(node_truth(), "clusters")) > 0 &&
               reports("tls", "db", "Progressing", "TLS handshake"));
    await_passes(5);
    assert_false(json_present(JSON_AT(get_cluster("tls"), "status", "clusterID")));
    apply_client_secret("tls", "db", authority, authority);
    WAIT_UNTIL(all_run("tls", ":v8.5.1"));
    assert_contains(json_source(json_get(cluster_status("tls", "pd"), "members")), "https://");
    assert_int_equal(sandbox_get("http://db-pd.tls:2379/pd/api/v1/members").status, 0);

    kubectl_ok("patch -n tls tc db --type=merge -p '{\"spec\": {\"version\": \"v8.5.2\"}}'");
    WAIT_WITHIN(3 * MINUTE, all_run("tls", ":v8.5.2"));
    assert_false(json_true(json_get(cluster_truth("tls"), "ddlPaused")));
    assert_never_logged("PRIVATE KEY");
    delete_cluster("tls");
}

static void apply_joiner(const char *namespace, const char *name, const char *spec)
{
    apply(namespace, json_source(json_literal("{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'TidbCluster',"
                                              " 'metadata': {'name': '%s'}, 'spec': {'version': 'v8.5.1', %s}}",
                                              name, spec)));
}

static size_t listed(const char *namespace, const char *name, const char *component, const char *list)
{
    return json_count(JSON_AT(get_object(namespace, "tidbclusters", name), "status", component, list));
}

static void clusters_join_another_and_never_found(void **state)
{
    (void)state;
    create_namespace("guests");
    apply_joiner(
        "guests", "voters",
        "'configUpdateStrategy': 'RollingUpdate', 'cluster': {'name': 'db', 'namespace': 'host'}, 'pd': {'replicas': 2, " DISK
        "},"
        " 'tikv': {'replicas': 1, " DISK "}");
    apply_joiner("guests", "sql", "'pdAddresses': ['http://db-pd.host:2379'], 'tidb': {'replicas': 1}");
    WAIT_UNTIL(reports("guests", "voters", "Progressing", "db-pd.host:2379: no reply"));
    assert_int_equal(json_count(list_objects("guests", "pods", NULL)), 0);

    create_cluster("host", ONE_OF_EACH);
    kubectl_ok("-n host annotate tc db tidegate.io/join-namespaces=guests");
    WAIT_UNTIL(cluster_ready("host") && is_ready(get_object("guests", "tidbclusters", "voters")) &&
               is_ready(get_object("guests", "tidbclusters", "sql")));
    assert_int_equal(json_count(json_get(cluster_truth("guests"), "members")), 3);
    assert_int_equal(json_count(json_get(cluster_truth("host"), "stores")), 2);
    assert_int_equal(listed("guests", "voters", "pd", "peerMembers"), 1);
    assert_int_equal(listed("guests", "voters", "tikv", "peerStores"), 1);

    /* Giving up its own PD takes nothing of the host's, and its store moves to the host's PD. */
    const char *lives = pod_lives("host");
    kubectl_ok("patch -n guests tc voters --type=merge -p '{\"spec\": {\"pd\": {\"replicas\": 0}}}'");
    WAIT_UNTIL(json_count(json_get(cluster_truth("host"), "members")) == 1);
    WAIT_UNTIL(text_contains(container_log("guests", "voters-tikv-0", "tikv"), "--pd=http://db-pd.host:2379") &&
               is_ready(get_object("guests", "tidbclusters", "voters")));
    assert_string_equal(pod_lives("host"), lives);
    delete_cluster("guests");
    delete_cluster("host");
}

static void create_password_reaches_tidb_and_nothing_else(void **state)
{
    Buf password = {0};

    (void)state;
    create_cluster("password", "{" SMALL ", 'tidb': {'replicas': 1, 'initializer': {'createPassword': true}}}");
    WAIT_UNTIL(cluster_ready("password"));
    Json secret = get_object("password", "secrets", "db-init");
    assert_true(base64_decode(json_text(JSON_AT(secret, "data", "root")), &password));
    assert_int_equal(password.size, 32);
    assert_false(json_present(JSON_AT(secret, "metadata", "ownerReferences")));
    assert_string_equal(pod_file("password", "db-tidb-0", "root-password-sql/bootstrap.sql"),
                        text_format("ALTER USER 'root'@'%%' IDENTIFIED BY '%s';\n", password.data));
    assert_contains(container_log("password", "db-tidb-0", "tidb"),
                    "--initialize-sql-file=/var/lib/tidb-init/bootstrap.sql");
    assert_true(json_true(json_get(cluster_status("password", "tidb"), "passwordInitialized")));

    assert_lacks(kubectl_ok("get -n password tc,configmaps,statefulsets,pods,events -o json"), password.data);
    assert_lacks(container_log("password", "db-tidb-0", "tidb"), password.data);
    assert_never_logged(password.data);
    delete_cluster("password");
}

static void without_access_to_secrets_tidb_is_not_started(void **state)
{
    (void)state;
    kubectl_ok("delete clusterrolebinding tidegate-secrets");
    WAIT_UNTIL(kubectl("auth can-i get secrets -n default --as=%s", tidegate_user()).status != 0);
    create_cluster("forbidden", "{" SMALL ", 'tidb': {'replicas': 1, 'initializer': {'createPassword': true}}}");
    WAIT_UNTIL(reports("forbidden", "db", "Blocked", "Bind the ClusterRole tidegate-secrets") &&
               json_count(json_get(cluster_status("forbidden", "tikv"), "stores")) == 1);
    await_passes(5);
    assert_false(json_present(get_object("forbidden", "statefulsets", "db-tidb")));

    /* A password of the user's own is taken as it is. */
    apply("forbidden",
          "# YAML\n{apiVersion: v1, kind: Secret, metadata: {name: db-init}, stringData: {root: 'a''b\\c$(d)'}}");
    kubectl_ok("create rolebinding -n forbidden secrets --clusterrole=tidegate-secrets --user=%s", tidegate_user());
    WAIT_UNTIL(cluster_ready("forbidden"));
    assert_contains(pod_file("forbidden", "db-tidb-0", "root-password-sql/bootstrap.sql"), "BY 'a''b\\\\c$(d)';");
}

int main(int argc, char **argv)
{
    (void)argc;
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(a_tls_cluster_turns_ready_and_is_upgraded),
        SANDBOX_TEST(clusters_join_another_and_never_found),
        SANDBOX_TEST(create_password_reaches_tidb_and_nothing_else),
        SANDBOX_TEST(without_access_to_secrets_tidb_is_not_started),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
