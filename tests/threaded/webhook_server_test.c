/* The servers over real TLS on loopback, with scripted stand-ins for the API server and object storage. */
#include <curl/curl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/metrics.h"
#include "certs/x509.h"
#include "tests/support/mock.h"
#include "tests/support/reviews.h"
#include "webhook/review.h"

#define PATIENCE (60 * SECOND)
#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define NO_SECRET "{'spec':{'s3':{'secretName':null}}}"

static const Json nothing;

static struct {
    WebhookOptions options;
    Webhook *webhook;
    int port;
    KeyPair authority;
    Mock *api, *storage;
} rig;

/* Serves a certificate from a new CA. */
static void rotate(void)
{
    Validity validity = {clock_wall() - HOUR, clock_wall() + HOUR};

    rig.authority = x509_make_authority(validity);
    KeyPair pair = x509_make_serving(rig.authority, text_split("127.0.0.1", ','), validity);
    pair.certificate = text_format("%s%s", pair.certificate, rig.authority.certificate);
    assert_true(certs_set(rig.options.certs, pair, NULL));
}

static void restart(void)
{
    Error err;

    webhook_stop(rig.webhook);
    rig.webhook = webhook_start(&rig.options, &err);
    if (!rig.webhook)
        fail_msg("%s", err.message);
    rig.port = webhook_port(rig.webhook);
}

static int begin(void **state)
{
    test_arena_begin(state);
    rig.webhook = NULL;
    rig.api = mock_start();
    rig.storage = mock_start();
    rig.options = (WebhookOptions){"127.0.0.1:0",
                                   certs_new(),
                                   .threads = 2,
                                   .client = mock_client(rig.api, "token: t"),
                                   .pool = http_pool_start(64 * MIB),
                                   .lookup_timeout = PATIENCE};
    rotate();
    restart();
    return 0;
}

static int end(void **state)
{
    webhook_stop(rig.webhook);
    http_pool_stop(rig.options.pool);
    events_stop(rig.options.events);
    http_pool_free(rig.options.pool);
    certs_free(rig.options.certs);
    return test_arena_end(state);
}

#define SERVED_TEST(function) cmocka_unit_test_setup_teardown(function, begin, end)

static HttpCall call_for(const char *path, const char *body)
{
    return (HttpCall){.method = body ? "POST" : "GET",
                      .url = text_format("https://127.0.0.1:%d%s", rig.port, path),
                      .body = body,
                      .tls.ca = rig.authority.certificate,
                      .timeout = 2 * PATIENCE};
}

static HttpCall post(const char *path, const char *body)
{
    HttpCall call = call_for(path, body);

    http_do(&call);
    return call;
}

static Outcome answer_of(HttpCall call)
{
    if (call.status != 200)
        fail_msg("status %d: %s%s", call.status, call.reply, call.error.message);
    return outcome_of(call.reply);
}

static const char *scale_in_review(void)
{
    return review_of((Write){upgrading_cluster(), merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4}}}")});
}

static void assert_still_judges(void)
{
    assert_refused(answer_of(post("/validate?timeout=5s", scale_in_review())), "[scale-in-during-upgrade]");
}

static void assert_rejected(HttpCall call, int status, const char *cause)
{
    assert_int_equal(call.status, status);
    assert_contains(call.reply, cause);
    assert_still_judges();
}

static void both_routes_answer_and_leave_a_trace(void **state)
{
    assert_still_judges();
    assert_non_null(answer_of(post("/mutate", scale_in_review())).patch.at);
    assert_contains(log_captured(), "refused UPDATE of TidbCluster db/orders by alice: spec.tikv.replicas: cannot");
    assert_contains(metrics_text(), "reviews_total{route=\"validate\",kind=\"TidbCluster\",result=\"refused\"}");
    assert_contains(metrics_text(), "findings_total{rule=\"scale-in-during-upgrade\",level=\"deny\"}");
}

static void a_body_that_is_no_review_gets_its_cause(void **state)
{
    static const Pair faults[] = {
        {"{'kind':'Pod'}", "kind must be AdmissionReview"},
        {"{'apiVersion':'admission.k8s.io/v1beta1'}", "apiVersion must be admission.k8s.io/v1"},
        {"{'request':null}", "request is missing"},
        {"{'request':{'uid':null}}", "request.uid is missing"},
        {"{'request':{'dryRun':'yes'}}", "request.dryRun must be true or false"},
        {"{'request':{'object':[]}}", "request.object must be a map, not a list"},
        {"{'request':{'oldObject':null}}", "request.oldObject is missing"},
    };

    for (const Pair *fault = faults; fault < faults + COUNT(faults); fault++)
        assert_rejected(post("/validate", json_source(merged(json_of(scale_in_review()), "%s", fault->key))), 400,
                        fault->value);
    assert_rejected(post("/validate", ""), 400, "it is empty");
    assert_rejected(post("/mutate", "[]"), 400, "must be a map");
    assert_rejected(post("/mutate", "{\"kind\":"), 400, "line 1, column 9");
    assert_rejected(post("/validate", repeated("[", MIB)), 400, "100 levels");
    assert_rejected(post("/validate", NULL), 405, "POST");
    assert_rejected(post("/other", "{}"), 404, "/validate and /mutate");
}

static void the_size_limit_is_exact_with_and_without_a_length(void **state)
{
    const char *review = scale_in_review();

    for (int chunked = 0; chunked <= 1; chunked++) {
        for (size_t over = 0; over <= 1; over++) {
            HttpCall call =
                call_for("/validate", text_format("%s%s", review, repeated(" ", 7 * MIB + over - strlen(review))));

            if (chunked)
                PUSH(call.headers, "Transfer-Encoding: chunked");
            http_do(&call);
            if (over)
                assert_rejected(call, 413, "larger than the limit of 7 MiB");
            else
                assert_false(answer_of(call).allowed);
        }
    }
}

static void release_curl(void *curl)
{
    curl_easy_cleanup(curl);
}

/* A TLS connection for writing by hand, or NULL if the handshake fails. */
static CURL *connect_with(long versions, const char *authority)
{
    CURL *curl = curl_easy_init();

    arena_defer(release_curl, curl);
    curl_easy_setopt(curl, CURLOPT_URL, text_format("https://127.0.0.1:%d", rig.port));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, versions);
    curl_easy_setopt(curl, CURLOPT_SSL_CIPHER_LIST, "DEFAULT:@SECLEVEL=0");
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB,
                     (&(struct curl_blob){(void *)authority, strlen(authority), CURL_BLOB_COPY}));
    return curl_easy_perform(curl) == CURLE_OK ? curl : NULL;
}

static CURL *connect_by_hand(void)
{
    CURL *curl = connect_with(CURL_SSLVERSION_DEFAULT, rig.authority.certificate);

    assert_non_null(curl);
    return curl;
}

static void await_socket(CURL *curl, short events)
{
    struct pollfd socket = {.events = events};

    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &socket.fd);
    assert_int_equal(poll(&socket, 1, PATIENCE), 1);
}

static void send_all(CURL *curl, const char *text)
{
    for (size_t left = strlen(text), sent; left > 0; text += sent, left -= sent) {
        CURLcode code = curl_easy_send(curl, text, left, &sent);

        if (code == CURLE_AGAIN)
            await_socket(curl, POLLOUT);
        else
            assert_int_equal(code, CURLE_OK);
    }
}

static void send_head(CURL *curl, size_t length)
{
    send_all(curl, text_format("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: %zu\r\n\r\n", length));
}

static void receive_until(CURL *curl, const char *part)
{
    Buf reply = {0};
    char piece[4096];

    for (size_t size; !text_contains(buf_text(&reply), part); buf_add_bytes(&reply, piece, size)) {
        CURLcode code = curl_easy_recv(curl, piece, sizeof piece, &size);

        if (code == CURLE_AGAIN)
            await_socket(curl, POLLIN);
        else if (code != CURLE_OK || size == 0)
            fail_msg("the connection ended without \"%s\": %s", part, buf_text(&reply));
    }
}

static void an_announced_excess_is_refused_whether_or_not_it_is_sent(void **state)
{
    CURL *waits = connect_by_hand(), *sends = connect_by_hand();

    send_head(waits, 8 * MIB);
    receive_until(waits, "limit of 7 MiB");
    send_head(sends, 8 * MIB);
    send_all(sends, repeated(" ", 8 * MIB));
    receive_until(sends, "limit of 7 MiB");
    assert_still_judges();
}

static void unfinished_large_bodies_starve_no_usual_review(void **state)
{
    ARENA_SCOPE(); /* hangs up at the end */
    const char *most = repeated(" ", 7 * MIB - 1);

    for (int i = 0; i < 12; i++) {
        CURL *curl = connect_by_hand();

        send_head(curl, 7 * MIB);
        send_all(curl, most);
    }
    assert_soon(text_contains(metrics_text(), "rejected_requests_total{code=\"429\"}"));
    assert_still_judges();
}

static void tls_is_1_2_or_later(void **state)
{
    assert_null(connect_with(CURL_SSLVERSION_TLSv1_0 | CURL_SSLVERSION_MAX_TLSv1_1, rig.authority.certificate));
    assert_non_null(connect_with(CURL_SSLVERSION_TLSv1_2 | CURL_SSLVERSION_MAX_TLSv1_2, rig.authority.certificate));
    assert_non_null(connect_with(CURL_SSLVERSION_TLSv1_3, rig.authority.certificate));
}

static void a_stalled_handshake_is_dropped_and_an_idle_connection_is_not(void **state)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)rig.port), {htonl(INADDR_LOOPBACK)}};
    CURL *idle[] = {connect_by_hand(), connect_with(CURL_SSLVERSION_MAX_TLSv1_2, rig.authority.certificate)};
    struct pollfd stalled = {socket(AF_INET, SOCK_STREAM, 0), POLLRDHUP};

    assert_int_equal(connect(stalled.fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(stalled.fd, "\x16\x03\x01", 3), 3);
    assert_int_equal(poll(&stalled, 1, PATIENCE), 1);
    close(stalled.fd);
    for (size_t i = 0; i < COUNT(idle); i++) {
        send_head(idle[i], 0);
        receive_until(idle[i], "it is empty");
    }
}

static void a_new_certificate_is_served_without_a_restart(void **state)
{
    const char *first = rig.authority.certificate, *review = scale_in_review();
    CURL *open_before = connect_by_hand();

    rotate();
    assert_null(connect_with(CURL_SSLVERSION_DEFAULT, first));
    assert_still_judges();
    send_head(open_before, strlen(review));
    send_all(open_before, review);
    receive_until(open_before, "[scale-in-during-upgrade]");
}

static void it_starts_before_there_is_a_certificate(void **state)
{
    webhook_stop(rig.webhook);
    rig.webhook = NULL;
    certs_free(rig.options.certs);
    rig.options.certs = certs_new();
    restart();
    assert_null(connect_with(CURL_SSLVERSION_DEFAULT, rig.authority.certificate));
    rotate();
    assert_still_judges();
}

static const char *restore_review(const char *patch)
{
    return review_of((Write){nothing, merged(volume_restore(mock_url(rig.storage, ""), "monday"), "%s", patch)});
}

static Outcome restoring(const char *patch)
{
    HttpCall call = post("/validate", restore_review(patch));

    assert_lacks(call.reply, "hunter2");
    assert_lacks(log_captured(), "hunter2");
    return answer_of(call);
}

/* With a Secret whose keys are "id" and "hunter2". */
static Outcome restoring_from(MockReply file)
{
    mock_reply(rig.api, .body = "{\"data\":{\"access_key\":\"aWQ=\",\"secret_key\":\"aHVudGVyMg==\"}}");
    mock_add_reply(rig.storage, file);
    return restoring("{'metadata':{'namespace':'other'},'spec':{'br':{'clusterNamespace':'other'}}}");
}

static MockReply sample(const char *name)
{
    return (MockReply){.body = project_file(text_format("tests/cases/backupmeta/%s.json", name))};
}

static void a_restore_costs_one_secret_of_its_namespace_and_one_signed_read(void **state)
{
    Outcome good = restoring_from(sample("good"));
    MockRequest read = mock_request(rig.storage, 0);

    assert_admitted(good);
    assert_string_equal(good.warnings, "");
    assert_int_equal(mock_count(rig.api) + mock_count(rig.storage), 2);
    assert_string_equal(mock_request(rig.api, 0).target, "/api/v1/namespaces/db/secrets/s3");
    assert_string_equal(read.target, "/backups/monday/backupmeta");
    /* AWS demands this header and MinIO does not, so only a mock can tell. */
    assert_contains(pairs_get(read.headers, "x-amz-content-sha256"), EMPTY_SHA256);
    assert_contains(pairs_get(read.headers, "Authorization"), "AWS4-HMAC-SHA256 Credential=id/");
    assert_contains(pairs_get(read.headers, "Authorization"), "x-amz-content-sha256");
}

static void a_faulty_backup_is_refused(void **state)
{
    mock_add_reply(rig.storage, sample("leftover-pvcs"));
    assert_refused(restoring(NO_SECRET), "tikv-basic-tikv-8");
    assert_null(pairs_get(mock_request(rig.storage, 0).headers, "Authorization"));
    assert_int_equal(mock_count(rig.api), 0);
    assert_refused(restoring_from((MockReply){404, "<Code>NoSuchKey</Code> hunter2"}), "the bucket has no such file");
    assert_refused(restoring_from((MockReply){200, "hunter2"}), "it is not JSON");
}

static void what_cannot_be_read_is_not_verified(void **state)
{
    const struct {
        MockReply reply;
        const char *why;
    } cases[] = {
        {{500, "hunter2"}, "the storage answered with status 500"},
        {{307, "hunter2", {"Location", mock_url(rig.storage, "/hunter2")}}, "the storage answered with a redirect"},
        {{200, "{\"hunter2", .ending = MOCK_BREAK_OFF}, "the connection closed in the middle"},
        {{200, repeated(" ", BACKUPMETA_SIZE_LIMIT + 1)}, "the reply is larger than the limit"},
    };

    mock_reply(rig.api, 404, "{}");
    assert_contains(restoring("{}").warnings, "not verified: Secret db/s3 does not exist");
    mock_reply(rig.api, 403, "{}");
    assert_contains(restoring("{}").warnings, "not verified: tidegate may not read Secret db/s3");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(restoring_from(cases[i].reply).warnings, text_format("not verified: %s", cases[i].why));
    assert_int_equal(mock_count(rig.storage), COUNT(cases));
}

static CURL *start_review(const char *review)
{
    CURL *curl = connect_by_hand();

    send_head(curl, strlen(review));
    send_all(curl, review);
    return curl;
}

static bool reviews_waiting(int count)
{
    return text_contains(metrics_text(), text_format("\ntidegate_admission_waiting_reviews %d\n", count));
}

static void a_silent_store_holds_up_only_its_own_reviews(void **state)
{
    const char *review = restore_review(NO_SECRET);
    CURL *waiting[12];

    for (size_t i = 0; i < COUNT(waiting); i++)
        waiting[i] = start_review(review);
    assert_soon(reviews_waiting(COUNT(waiting)));
    assert_still_judges();
    assert_true(reviews_waiting(COUNT(waiting)));
    for (size_t i = 0; i < COUNT(waiting); i++)
        mock_add_reply(rig.storage, sample("leftover-pvcs"));
    for (size_t i = 0; i < COUNT(waiting); i++)
        receive_until(waiting[i], "[restore-leftover-volumes]");
}

static void the_wait_ends_at_our_deadline_or_the_callers(void **state)
{
    const char *review = restore_review(NO_SECRET);
    HttpCall hurried = call_for("/validate?timeout=1s", review);

    hurried.timeout = PATIENCE / 2;
    http_do(&hurried);
    assert_contains(answer_of(hurried).warnings, "not verified: timed out");
    rig.options.lookup_timeout = 200;
    rig.options.threads = 1; /* libmicrohttpd then runs without its pool */
    restart();
    assert_contains(answer_of(post("/validate?timeout=30s", review)).warnings, "not verified: timed out");
    assert_contains(restoring("{}").warnings, "not verified: reading Secret db/s3 failed");
}

static void *stop_webhook(void *webhook)
{
    webhook_stop(webhook);
    return NULL;
}

static void stopping_answers_the_reviews_under_way(void **state)
{
    const char *review = restore_review(NO_SECRET);
    CURL *waiting = start_review(review);
    {
        ARENA_SCOPE(); /* this client leaves while it is suspended */

        start_review(review);
        assert_soon(reviews_waiting(2));
    }
    pthread_t stopper = thread_spawn("stop", stop_webhook, rig.webhook);
    rig.webhook = NULL;
    assert_soon(!connect_with(CURL_SSLVERSION_DEFAULT, rig.authority.certificate));
    mock_reply(rig.storage, 500);
    mock_reply(rig.storage, 500);
    receive_until(waiting, "not verified: the storage answered with status 500");
    pthread_join(stopper, NULL);
}

static void each_refusal_and_use_of_the_annotation_leaves_an_event(void **state)
{
    Json after =
        merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4}},'metadata':{'annotations':{"
                                    "'tidegate.io/allow':'scale-in-during-upgrade until 2999-01-01T00:00:00Z'}}}");
    const Write writes[] = {
        {upgrading_cluster(), after, "dry", .dry_run = true},
        {upgrading_cluster(), merged(after, "{'metadata':{'annotations':null}}"), "eve"},
        {upgrading_cluster(), after, "alice"},
        {upgrading_cluster(), after, "bob"},
    };

    rig.options.events = events_start(client_outside(rig.options.client), "test");
    restart();
    for (size_t i = 0; i < COUNT(writes); i++)
        assert_int_equal(answer_of(post("/validate", review_of(writes[i]))).allowed, i != 1);
    /* They are sent in order, so one for the dry run would come first. */
    for (size_t i = 0; i < 3; i++) {
        Json event = json_of(mock_request(rig.api, i).body);

        assert_json(json_get(event, "reason"), i == 0 ? "'Refused'" : "'RuleLifted'");
        assert_contains(json_text(json_get(event, "note")), text_format("db/orders by %s: ", writes[i + 1].user));
        mock_reply(rig.api, 201, "{}");
    }
}

static void a_bad_option_is_explained(void **state)
{
    WebhookOptions options = rig.options;
    Error err;

    options.listen = text_format("127.0.0.1:%d", rig.port);
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "Address already in use");
    options.listen = "9443";
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "cannot listen on \"9443\": it must be host:port");
    options.stock_account = "(";
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "pattern");
}

static const char *not_ready(void *ready)
{
    return atomic_load((atomic_bool *)ready) ? NULL : "no certificate yet";
}

static const char *probe(const Probes *probes, const char *path)
{
    HttpCall call = {.url = text_format("http://127.0.0.1:%d%s", probes_port(probes), path), .timeout = PATIENCE};

    http_do(&call);
    return text_format("%d %s", call.status, call.reply);
}

static void the_plain_port_tells_health_readiness_and_metrics(void **state)
{
    atomic_bool ready = false;
    Probes *probes = probes_start(&(ProbeOptions){"127.0.0.1:0", not_ready, &ready}, NULL);

    assert_string_equal(probe(probes, "/healthz"), "200 ok\n");
    assert_string_equal(probe(probes, "/readyz"), "503 not ready: no certificate yet\n");
    ready = true;
    assert_string_equal(probe(probes, "/readyz"), "200 ok\n");
    assert_still_judges();
    assert_contains(probe(probes, "/metrics"), "# TYPE tidegate_admission_review_duration_seconds histogram");
    assert_contains(probe(probes, "/validate"), "404 ");
    probes_stop(probes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVED_TEST(both_routes_answer_and_leave_a_trace),
        SERVED_TEST(a_body_that_is_no_review_gets_its_cause),
        SERVED_TEST(the_size_limit_is_exact_with_and_without_a_length),
        SERVED_TEST(an_announced_excess_is_refused_whether_or_not_it_is_sent),
        SERVED_TEST(unfinished_large_bodies_starve_no_usual_review),
        SERVED_TEST(tls_is_1_2_or_later),
        SERVED_TEST(a_stalled_handshake_is_dropped_and_an_idle_connection_is_not),
        SERVED_TEST(a_new_certificate_is_served_without_a_restart),
        SERVED_TEST(it_starts_before_there_is_a_certificate),
        SERVED_TEST(a_restore_costs_one_secret_of_its_namespace_and_one_signed_read),
        SERVED_TEST(a_faulty_backup_is_refused),
        SERVED_TEST(what_cannot_be_read_is_not_verified),
        SERVED_TEST(a_silent_store_holds_up_only_its_own_reviews),
        SERVED_TEST(the_wait_ends_at_our_deadline_or_the_callers),
        SERVED_TEST(stopping_answers_the_reviews_under_way),
        SERVED_TEST(each_refusal_and_use_of_the_annotation_leaves_an_event),
        SERVED_TEST(a_bad_option_is_explained),
        SERVED_TEST(the_plain_port_tells_health_readiness_and_metrics),
    };

    signal(SIGPIPE, SIG_IGN);
    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
