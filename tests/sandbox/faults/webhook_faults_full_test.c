/* No review fails while tidegate is rolled, its Secret is ruined, or its port is crowded. certs_test.c has more. */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "certs/stored.h"
#include "certs/x509.h"
#include "tests/sandbox/harness/clusters.h"
#include "tests/sandbox/harness/faults.h"
#include "tests/sandbox/harness/review_stream.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"
#include "tests/support/wire.h"

#define SECRET "tidegate-certificate"
#define HOOK_TIMEOUT (5 * SECOND) /* of the manifests */
enum { CALLERS = 4, PORT = 9443, THOUSAND = 1000 };

static const char *secret_entry(const char *key)
{
    return json_text(JSON_AT(get_object(tidegate_namespace(), "secrets", SECRET), "data", key));
}

static bool rotated_from(const char *authority)
{
    const char *current = secret_entry("ca.crt");

    return current && !text_equal(current, authority) && !secret_entry("next-ca.crt") &&
           !secret_entry("retired-ca.crt");
}

static void roll(void)
{
    Texts before = replicas();

    kubectl_ok("-n %s rollout restart deployment/tidegate", tidegate_namespace());
    await_tidegate();
    EACH (old, before) {
        assert_false(texts_have(replicas(), *old));
        assert_contains(replica_log(*old), "stopped");
    }
}

static void tidegate_is_rolled_under_load(void **state)
{
    start_reviews(CALLERS);
    roll();
    end_reviews();
}

static void the_ca_rotates_while_tidegate_is_rolled_under_load(void **state)
{
    const char *authority = secret_entry("ca.crt");

    start_reviews(CALLERS);
    kubectl_ok("-n %s delete secret " SECRET " --wait=false", tidegate_namespace());
    roll();
    WAIT_UNTIL(rotated_from(authority));
    end_reviews();
}

/* As when an old backup of the namespace is restored. */
static void an_expired_secret_heals_under_load(void **state)
{
    const char *authority = secret_entry("ca.crt");
    Validity past = {clock_wall() - 400 * DAY, clock_wall() - DAY};
    KeyPair old = x509_make_authority(past);
    cJSON *data = stored_encode(
        &(Stored){.current = {old.certificate, x509_make_serving(old, text_split("tidegate.tidegate.svc", ' '), past)}},
        true);

    start_reviews(CALLERS);
    Run run = kubectl_with(tree_print(OBJ({"data", data})),
                           "-n %s patch secret " SECRET " --type=merge --patch-file=/dev/stdin", tidegate_namespace());
    assert_int_equal(run.status, 0);
    WAIT_UNTIL(!text_equal(secret_entry("ca.crt"), tree_text(TREE_AT(data, "ca.crt"))) && rotated_from(authority));
    end_reviews();
}

/* The hooks still trust a CA whose key nobody has. */
static void a_secret_deleted_while_tidegate_is_down_is_made_again(void **state)
{
    const char *authority = secret_entry("ca.crt");

    stop_tidegate();
    kubectl_ok("-n %s delete secret " SECRET, tidegate_namespace());
    start_tidegate();
    WAIT_UNTIL(rotated_from(authority));
    assert_null(review_problem());
}

/* Leaves one replica, so that the API server's reviews go where the crowd is. */
static const char *only_replica(void)
{
    kubectl_ok("-n %s scale deployment/tidegate --replicas=1", tidegate_namespace());
    await_tidegate();
    return replica_address(replicas().items[0]);
}

/* On a connection of its own, which has to get past the crowd. The API server keeps those that it has. */
static void assert_newcomer_is_judged(const char *address)
{
    ARENA_SCOPE();
    HttpCall call = {
        .method = "POST",
        .url = text_format("https://%s:%d/validate", address, PORT),
        .body =
            review_of((Write){upgrading_cluster(), merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4}}}")}),
        .tls.insecure = true,
        .timeout = HOOK_TIMEOUT,
    };

    PUSH(call.headers, "Connection: close");
    http_do(&call);
    assert_string_equal(call.error.message, "");
    assert_refused(outcome_of(call.reply), "[scale-in-during-upgrade]");
}

static void stall_handshakes(const char *address, const char *hello)
{
    struct sockaddr_in server = {AF_INET, htons(PORT), {inet_addr(address)}};
    int sockets[THOUSAND];

    for (size_t i = 0; i < COUNT(sockets); i++) {
        sockets[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_int_equal(connect(sockets[i], (struct sockaddr *)&server, sizeof server), 0);
        assert_int_equal(write(sockets[i], hello, strlen(hello)), strlen(hello));
    }
    assert_newcomer_is_judged(address);

    /* And on, until tidegate has hung up on each. */
    Millis deadline = clock_steady() + MINUTE;
    for (size_t i = 0; i < COUNT(sockets); close(sockets[i++]))
        while (poll(&(struct pollfd){sockets[i], POLLRDHUP}, 1, 10) == 0) {
            assert_true(clock_steady() < deadline);
            assert_newcomer_is_judged(address);
        }
}

static void a_thousand_silent_or_half_sent_handshakes_starve_no_review(void **state)
{
    const char *address = only_replica(), *lives = pod_lives(tidegate_namespace());

    start_reviews(1);
    stall_handshakes(address, "");
    stall_handshakes(address, "\x16\x03\x01");
    end_reviews();
    assert_within_memory_limit();
    assert_string_equal(pod_lives(tidegate_namespace()), lives);
}

static double dropped_for(const char *cause)
{
    return tidegate_metric(text_format("tidegate_admission_dropped_connections_total{cause=\"%s\"", cause));
}

/* They add up to more connections than the webhook keeps, and to more bytes than its container may hold. */
static void a_thousand_each_of_idle_slow_and_half_sent_requests_starve_no_review(void **state)
{
    const char *address = only_replica(), *lives = pod_lives(tidegate_namespace());
    const char *openings[] = {
        "", "POST /validate HTTP/1.1\r\nX-Slow: ", text_format("%s%s", review_head(MIB), repeated(" ", 250 * KIB))};

    start_reviews(1);
    for (size_t kind = 0; kind < COUNT(openings); kind++) {
        CURL *wires[THOUSAND];

        for (size_t i = 0; i < COUNT(wires); i++) {
            assert_non_null(wires[i] = wire_open(address, PORT, CURL_SSLVERSION_DEFAULT, NULL));
            wire_send(wires[i], openings[kind]);
        }
        for (int round = 0; round < 3; round++) {
            for (size_t i = 0; i < COUNT(wires) && *openings[kind]; i++)
                wire_try_send(wires[i], "x");
            assert_newcomer_is_judged(address);
            await_reviews(10);
        }
        assert_within_memory_limit();
    }
    end_reviews();
    assert_true(dropped_for("memory") > 0 && dropped_for("connections") > 0);
    assert_string_equal(pod_lives(tidegate_namespace()), lives);
}

static int install(void **state)
{
    struct rlimit files;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}), 0);
    signal(SIGPIPE, SIG_IGN);
    install_crds();
    install_tidegate("operator", "--ca-propagation-period=3s --ca-overlap-period=2s --idle-timeout=10m");
    return 0;
}

int main(int argc, char **argv)
{
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(tidegate_is_rolled_under_load),
        SANDBOX_TEST(the_ca_rotates_while_tidegate_is_rolled_under_load),
        SANDBOX_TEST(an_expired_secret_heals_under_load),
        SANDBOX_TEST(a_secret_deleted_while_tidegate_is_down_is_made_again),
        SANDBOX_TEST(a_thousand_silent_or_half_sent_handshakes_starve_no_review),
        SANDBOX_TEST(a_thousand_each_of_idle_slow_and_half_sent_requests_starve_no_review),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
