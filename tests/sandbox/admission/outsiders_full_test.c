/* Others who can reach a cluster or the webhook: a stranger on its port, and an operator that runs beside tidegate. */
#include "base/encode.h"
#include "tests/sandbox/harness/upstream.h"

#define LOCK "control-plane.alpha.kubernetes.io/leader"

static int install(void **state)
{
    ARENA_SCOPE();

    install_crds();
    install_tidegate("operator", QUICK_PASSES " --stock-lease-patience=1s");
    return 0;
}

static const char *hook_path(void)
{
    JSON_EACH (hook, json_get(get_object(NULL, "validatingwebhookconfigurations", "tidegate"), "webhooks"))
        return json_text(JSON_AT(hook.value, "clientConfig", "service", "path"));
    return NULL;
}

static const char *answer_at(const char *path, Json restore)
{
    const char *ip = NULL;

    JSON_EACH (pod, tidegate_pods())
        ip = json_text(JSON_AT(pod.value, "status", "podIP"));
    HttpCall call = {.method = "POST",
                     .url = text_format("https://%s:9443%s", ip, path),
                     .tls.insecure = true,
                     .body = json_source(json_literal(
                         "{'apiVersion': 'admission.k8s.io/v1', 'kind': 'AdmissionReview', 'request': {'uid': '1',"
                         " 'operation': 'CREATE', 'resource': {'group': 'pingcap.com', 'resource': 'restores'},"
                         " 'namespace': 'private', 'object': %s}}",
                         json_source(restore)))};
    http_do(&call);
    assert_int_equal(call.status, 200);
    return call.reply;
}

/* Only one who has read the file with the Secret's keys can tell that it is no backupmeta. */
static void a_strangers_review_reads_no_secret_and_no_bucket(void **state)
{
    Json restore = json_literal(
        "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'Restore', 'metadata': {'name': 'r', 'namespace': 'private'},"
        " 'spec': {'restoreMode': 'volume-snapshot', 'br': {'cluster': 'db'}, 's3': {'provider': 'minio',"
        " 'endpoint': '" MINIO_ENDPOINT "', 'bucket': 'private', 'prefix': 'p', 'secretName': 's3'}}}");
    const char *secret_path = hook_path();

    create_namespace("private");
    kubectl_ok("-n private create secret generic s3 --from-literal=access_key=" MINIO_ACCESS_KEY
               " --from-literal=secret_key=" MINIO_SECRET_KEY);
    minio_put("private", "p/backupmeta", "what is this");
    assert_int_equal(strlen(secret_path), strlen("/validate/") + 32);
    assert_lacks(kubectl_with(json_source(restore), "create --dry-run=server -f -").err, "secret path");
    assert_lacks(answer_at(secret_path, restore), "secret path");
    assert_contains(answer_at("/validate", restore), "did not come by tidegate's secret path");
    assert_contains(answer_at(text_format("/validate/%032d", 0), restore), "did not come by tidegate's secret path");

    stop_tidegate();
    start_tidegate();
    assert_string_not_equal(hook_path(), secret_path);
}

static bool stands_by_after_a_renewal(void)
{
    kubectl_ok(
        "-n default annotate --overwrite endpoints tidb-controller-manager " LOCK "=%s",
        shell_quote(json_source(json_literal("{'holderIdentity': 'a', 'leaseDurationSeconds': 15, 'renewTime': '%s'}",
                                             time_format(clock_wall())))));
    return tidegate_metric("tidegate_standing_by{reason=\"StockIsLive\"") > 0;
}

static void the_lock_of_an_older_operator_is_seen(void **state)
{
    apply("default",
          "{\"apiVersion\": \"v1\", \"kind\": \"Endpoints\", \"metadata\": {\"name\": \"tidb-controller-manager\"}}");
    WAIT_WITHIN(3 * MINUTE, stands_by_after_a_renewal());
    kubectl_ok("-n default delete endpoints tidb-controller-manager");
    WAIT_UNTIL(tidegate_metric("tidegate_standing_by{") == 0);
}

static bool stands_back_after_another_write(void)
{
    static int writes;

    upstream_updates_set("contested", "tidb", text_format("{'minReadySeconds': %d}", ++writes));
    await_passes(3);
    return text_contains(kubectl_ok("-n contested get events"), "AnotherOperator");
}

static void a_cluster_that_another_operator_keeps_writing_is_left_alone(void **state)
{
    create_cluster("contested", ONE_OF_EACH);
    WAIT_UNTIL(cluster_ready("contested"));
    WAIT_UNTIL(stands_back_after_another_write());
    assert_at_rest(5);
}

int main(int argc, char **argv)
{
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(a_strangers_review_reads_no_secret_and_no_bucket),
        SANDBOX_TEST(the_lock_of_an_older_operator_is_seen),
        SANDBOX_TEST(a_cluster_that_another_operator_keeps_writing_is_left_alone),
    };

    return cmocka_run_group_tests(tests, install, NULL);
}
