/* The certificate, as the real API server sees it. */
#include <string.h>

#include "base/encode.h"
#include "certs/managed.h"
#include "certs/x509.h"
#include "kube/client/client.h"
#include "tests/sandbox/harness/harness.h"
#include "tests/sandbox/harness/review_stream.h"

#define NAME "tidegate.tidegate.svc"
#define QUICK_ROTATION "--ca-propagation-period=2s --ca-overlap-period=1s --shutdown-delay=0s"
#define SECRET "tidegate-certificate"

static Client *administrator;

static Stored stored(void)
{
    const Secret *secret = kind_decode(&secret_kind, get_object("tidegate", "secrets", SECRET));
    return stored_decode(secret->data);
}

static void patch_secret(const char *name, cJSON *data)
{
    ApiReply reply = api_patch(client_outside(administrator), &secret_kind, "tidegate", name, OBJ({"data", data}));
    assert_int_equal(reply.outcome, API_OK);
}

static bool every_hook_trusts_only(const char *authority)
{
    const char *wanted = base64_encode(authority, strlen(authority));
    for (size_t i = 0; i < CONFIGURATION_KINDS; i++) {
        Json hooks = json_get(get_object(NULL, configuration_kinds[i].plural, "tidegate"), "webhooks");
        assert_true(json_count(hooks) > 0);
        JSON_EACH (hook, hooks)
            if (!json_is(JSON_AT(hook.value, "clientConfig", "caBundle"), wanted))
                return false;
    }
    return true;
}

/* By a new handshake with each, since the API server keeps its connections. */
static bool every_replica_is_trusted_by(const char *bundle)
{
    Json pods = tidegate_pods();
    JSON_EACH (pod, pods) {
        HttpCall call = {.url = text_format("https://%s:9443/", json_text(JSON_AT(pod.value, "status", "podIP"))),
                         .tls = {.ca = bundle, .server_name = NAME},
                         .timeout = 30 * SECOND};
        PUSH(call.headers, "Connection: close");
        http_do(&call);
        if (!call.status)
            return false;
    }
    return json_count(pods) == 2;
}

static bool at_rest(void)
{
    Stored now = stored();
    return now.current.authority && !now.next.authority && !now.retired.count &&
           every_hook_trusts_only(now.current.authority) && every_replica_is_trusted_by(now.current.authority);
}

static const char *published_bundle(void)
{
    JsonWalk hooks = json_walk(json_get(get_object(NULL, configuration_kinds[0].plural, "tidegate"), "webhooks"));
    Buf bundle = {0};
    assert_true(json_next(&hooks) &&
                base64_decode(json_text(JSON_AT(hooks.value, "clientConfig", "caBundle")), &bundle));
    return buf_text(&bundle);
}

static const char *incarnations(void)
{
    return kubectl_ok("-n tidegate get pods -o jsonpath='{.items[*].metadata.uid} {..restartCount}'");
}

#define ROTATION_PATIENCE (2 * MINUTE)

static bool rotated_away_from(const char *old, const char *older)
{
    /* The bundle may move on between the two calls, so a failure counts only if it did not. */
    const char *bundle = published_bundle();
    assert_true(every_replica_is_trusted_by(bundle) || !text_equal(bundle, published_bundle()));

    const char *current = stored().current.authority;
    return !text_equal(current, old) && !text_equal(current, older) && at_rest();
}

/* Patches the Secret, or deletes it for NULL. A whole rotation must follow, with no failed review and no restart. */
static void rotate_under_reviews(cJSON *data, const char *passing_authority)
{
    const char *old = stored().current.authority, *before = incarnations();
    start_reviews(1);
    if (data)
        patch_secret(SECRET, data);
    else
        kubectl_ok("-n tidegate delete secret " SECRET " --wait=false");
    WAIT_WITHIN(ROTATION_PATIENCE, rotated_away_from(old, passing_authority));
    end_reviews();

    assert_false(every_replica_is_trusted_by(old));
    assert_string_equal(incarnations(), before);
}

static Issued issued_for(Validity validity)
{
    KeyPair authority = x509_make_authority(validity);
    return (Issued){authority.certificate, x509_make_serving(authority, text_split(NAME, ' '), validity)};
}

/* Two replicas in this process, where the race can be made certain: the second writes between the first's read and
 * write. */
static Managed rival;

static void lose_the_race(Outside *outside, HttpCall *call)
{
    (void)outside;
    Millis wait;
    if (text_equal(call->method, "POST"))
        assert_true(managed_step(&rival, &wait, NULL));
    rival.outside->call_api(rival.outside, call);
}

static void the_loser_of_a_race_serves_the_winners_certificate(void **state)
{
    (void)state;
    ManagedOptions options = {"default", "raced", "raced", "raced", {DAY, MINUTE, MINUTE}};
    Outside slow = *client_outside(administrator);
    slow.call_api = lose_the_race;
    rival = (Managed){client_outside(administrator), certs_new(), options};
    Managed loser = {&slow, certs_new(), options};

    Millis wait;
    assert_true(managed_step(&loser, &wait, NULL));
    assert_int_equal(certs_generation(loser.certs), 0);
    KeyPair served[2] = {0};
    Managed *replicas[] = {&loser, &rival};
    for (size_t i = 0; i < COUNT(replicas); i++) {
        assert_true(managed_step(replicas[i], &wait, NULL));
        assert_int_equal(certs_current(replicas[i]->certs, &served[i]), 1);
        certs_free(replicas[i]->certs);
        managed_clear(replicas[i]);
    }
    assert_string_equal(served[0].key, served[1].key);
}

static void two_replicas_share_one_ca(void **state)
{
    (void)state;
    assert_true(at_rest());
    int made = 0;
    AuditedWrites writes = writes_by(tidegate_user());
    EACH (write, writes)
        made += text_equal(write->resource, "secrets") && write->status < 300;
    assert_int_equal(made, 1);

    Validity validity;
    assert_true(x509_validity(stored().current.pair.certificate, &validity));
    assert_int_equal((Millis)tidegate_metric("tidegate_certificate_expiry_timestamp_seconds"),
                     2 * validity.until / SECOND);
}

static void a_wiped_bundle_is_put_back(void **state)
{
    (void)state;
    const char *authority = stored().current.authority;
    kubectl_ok("patch validatingwebhookconfiguration tidegate --type=json "
               "-p '[{\"op\":\"remove\",\"path\":\"/webhooks/0/clientConfig/caBundle\"}]'");
    WAIT_UNTIL(every_hook_trusts_only(authority));

    kubectl_ok("delete validatingwebhookconfiguration,mutatingwebhookconfiguration tidegate");
    install_tidegate("guard", QUICK_ROTATION);
    assert_true(every_hook_trusts_only(authority));
}

static void an_ageing_certificate_rotates_with_no_failed_review(void **state)
{
    (void)state;
    Stored aged = {.current = issued_for((Validity){clock_wall() - 300 * DAY, clock_wall() + 65 * DAY})};
    rotate_under_reviews(stored_encode(&aged, true), aged.current.authority);
}

static void a_deleted_secret_heals_with_no_failed_review(void **state)
{
    (void)state;
    rotate_under_reviews(NULL, NULL);
}

static void a_damaged_secret_heals_with_no_failed_review(void **state)
{
    (void)state;
    rotate_under_reviews(OBJ({"tls.key", STR(base64_encode("garbage", 7))}, {"format", cJSON_CreateNull()}), NULL);
}

static void a_certificate_that_expired_while_stopped_is_replaced(void **state)
{
    (void)state;
    stop_tidegate();
    Stored expired = {.current = issued_for((Validity){clock_wall() - 400 * DAY, clock_wall() - DAY})};
    patch_secret(SECRET, stored_encode(&expired, true));
    start_tidegate();
    WAIT_UNTIL(at_rest());
    assert_null(review_problem());
}

static bool every_replica_has_logged(const char *text)
{
    JSON_EACH (pod, tidegate_pods())
        if (!text_contains(container_log("tidegate", json_text(JSON_AT(pod.value, "metadata", "name")), "tidegate"),
                           text))
            return false;
    return true;
}

static void mount(KeyPair pair)
{
    patch_secret("mounted", stored_encode(&(Stored){.current.pair = pair}, true));
}

static void a_mounted_pair_is_reloaded(void **state)
{
    (void)state;
    Validity validity = {clock_wall() - HOUR, clock_wall() + DAY};
    Issued first = issued_for(validity), second = issued_for(validity);
    const char *bundle = text_format("%s%s", first.authority, second.authority);
    uninstall_tidegate();
    kubectl_ok("-n tidegate create secret generic mounted");
    mount(first.pair);

    cJSON *values =
        OBJ({"mode", STR("guard")}, {"tls", OBJ({"existingSecret", STR("mounted")}, {"caBundle", STR(bundle)})},
            {"extraArgs", ARR(STR("--tls-reload-period=200ms"), STR("--shutdown-delay=0s"))});
    Run helm = shell(tree_print(values), "helm install tidegate " SOURCE_DIR "/manifests/chart -n tidegate -f -");
    assert_string_equal(helm.status ? helm.err : "", "");
    await_tidegate();
    const char *before = incarnations();
    assert_true(every_replica_is_trusted_by(first.authority));

    mount((KeyPair){second.pair.certificate, first.pair.key});
    WAIT_UNTIL(every_replica_has_logged("the key does not belong to the certificate"));
    assert_true(every_replica_is_trusted_by(first.authority));

    mount(second.pair);
    WAIT_UNTIL(every_replica_is_trusted_by(second.authority));
    assert_null(review_problem());
    assert_true(every_hook_trusts_only(bundle));
    assert_string_equal(incarnations(), before);
    assert_string_equal(kubectl("auth can-i create secrets -n tidegate --as %s", tidegate_user()).out, "no\n");
}

static int install(void **state)
{
    (void)state;
    ARENA_SCOPE();
    install_crds();
    install_tidegate("guard", QUICK_ROTATION);
    administrator =
        client_open(&(ClientOptions){.kubeconfig = sandbox_path("kubeconfig"), .timeout = 30 * SECOND}, NULL);
    return administrator ? 0 : -1;
}

static int disconnect(void **state)
{
    (void)state;
    client_close(administrator);
    return 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(two_replicas_share_one_ca),
        SANDBOX_TEST(the_loser_of_a_race_serves_the_winners_certificate),
        SANDBOX_TEST(an_ageing_certificate_rotates_with_no_failed_review),
        SANDBOX_TEST(a_deleted_secret_heals_with_no_failed_review),
        SANDBOX_TEST(a_damaged_secret_heals_with_no_failed_review),
        SANDBOX_TEST(a_wiped_bundle_is_put_back),
        SANDBOX_TEST(a_certificate_that_expired_while_stopped_is_replaced),
        SANDBOX_TEST(a_mounted_pair_is_reloaded),
    };
    return cmocka_run_group_tests(tests, install, disconnect);
}
