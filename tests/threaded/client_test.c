#include <unistd.h>

#include "base/file.h"
#include "kube/api.h"
#include "kube/client/fence.h"
#include "tests/support/mock.h"

#define EXEC "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin}"

static HttpCall get(Client *client, Millis timeout)
{
    HttpCall call = {.url = "/version", .timeout = timeout};

    client_outside(client)->call_api(client_outside(client), &call);
    return call;
}

static const char *token_of(Mock *mock, size_t index)
{
    return text_after(pairs_get(mock_request(mock, index).headers, "Authorization"), "Bearer ");
}

/* A plugin that leaves a line in plugin.runs for each run. */
static void write_plugin(cJSON *status)
{
    scratch_file("plugin", "#!/bin/sh\necho >>\"$0.runs\"\ncat <<'END'\n%s\nEND\n",
                 tree_print(OBJ({"apiVersion", STR("client.authentication.k8s.io/v1")}, {"kind", STR("ExecCredential")},
                                {"status", status})));
}

static size_t plugin_runs(void)
{
    Buf runs = {0};

    file_read(scratch_path("plugin.runs"), KIB, &runs, NULL);
    return runs.size;
}

static void integers_survive_in_both_directions(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();
    Outside *outside = client_outside(mock_client(mock, "token: t"));
    uint64_t id = 0;

    mock_reply(mock, .body = "{\"id\":18446744073709551615,\"n\":9007199254740993}");
    mock_reply(mock, .body = "{}");
    ApiReply read = api_get(outside, &pod_kind, "db", "a");
    assert_true(json_uint(json_get(read.body, "id"), &id) && id == UINT64_MAX);
    cJSON *object = tree_from(read.body);
    tree_set(object, "least", INT(INT64_MIN));
    assert_int_equal(api_replace(outside, &pod_kind, "db", "a", object).outcome, API_OK);
    assert_string_equal(mock_request(mock, 1).body,
                        "{\"id\":18446744073709551615,\"n\":9007199254740993,\"least\":-9223372036854775808}");
}

static void a_401_rereads_the_token_file(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();

    scratch_file("token", "old\n");
    Client *client = mock_client(mock, "tokenFile: token");
    scratch_file("token", "new\n");
    mock_reply(mock, .status = 401);
    mock_reply(mock, .status = 200);
    assert_int_equal(get(client, 0).status, 200);
    assert_string_equal(token_of(mock, 0), "old");
    assert_string_equal(token_of(mock, 1), "new");

    mock_reply(mock, .status = 401);
    assert_int_equal(get(client, 0).status, 401);
    assert_int_equal(mock_count(mock), 3); /* the same token is not tried twice */
}

static void the_last_token_stays_when_its_file_goes(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();
    const char *path = scratch_file("token", "s3cret");
    Client *client = mock_client(mock, "tokenFile: token");

    unlink(path);
    log_capture();
    for (size_t i = 0; i < 3; i++) {
        mock_reply(mock, .status = 401);
        assert_int_equal(get(client, 0).status, 401);
        assert_string_equal(token_of(mock, i), "s3cret");
    }
    assert_int_equal(occurrences(log_captured(), "cannot renew"), 1);
    assert_lacks(log_captured(), "s3cret");
}

static void a_plugin_runs_again_only_after_a_401(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();

    write_plugin(OBJ({"token", STR("first")}));
    Client *client = mock_client(mock, EXEC);
    write_plugin(
        OBJ({"clientCertificateData", STR(mock_pair(mock).certificate)}, {"clientKeyData", STR(mock_pair(mock).key)}));
    mock_reply(mock, .status = 200);
    assert_int_equal(get(client, 0).status, 200);
    assert_string_equal(token_of(mock, 0), "first");
    assert_int_equal(plugin_runs(), 1);

    mock_reply(mock, .status = 401);
    mock_reply(mock, .status = 200);
    assert_int_equal(get(client, 0).status, 200);
    assert_true(mock_request(mock, 2).has_certificate);
    assert_null(token_of(mock, 2));
    assert_int_equal(plugin_runs(), 2);
}

static const char *headers_now(Client *client)
{
    HttpCall call = {.url = "/"};

    client_address(client, &call);
    return texts_join(call.headers, "\n");
}

static void an_expiring_answer_is_renewed_with_no_call_made(void **state)
{
    (void)state;
    write_plugin(OBJ({"token", STR("first")}, {"expirationTimestamp", STR(time_format(clock_wall() + 2 * SECOND))}));
    Client *client = mock_client(mock_start_tls(), EXEC);
    write_plugin(OBJ({"token", STR("second")}));
    assert_soon(text_equal(headers_now(client), "Authorization: Bearer second"));
}

static void a_hanging_plugin_holds_up_neither_calls_nor_the_close(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();

    write_plugin(OBJ({"token", STR("first")}));
    Client *client = mock_client(mock, EXEC);
    scratch_file("plugin", "#!/bin/sh\necho >>\"$0.runs\"\nexec sleep 300\n");
    for (int tries = 0; tries < 50 && plugin_runs() < 2; tries++) {
        mock_reply(mock, .status = 401);
        assert_int_not_equal(get(client, 500).status, 200);
    }
    assert_int_equal(plugin_runs(), 2);
    assert_string_equal(headers_now(client), "Authorization: Bearer first");
}

static void retry_after_is_honoured_within_the_timeout(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Client *client = mock_client(mock, "");
    Millis began = clock_steady();

    mock_reply(mock, .status = 429, .header = {"Retry-After", "1"});
    mock_reply(mock, .status = 503, .header = {"Retry-After", "1"});
    mock_reply(mock, .body = "{}");
    assert_int_equal(api_create(client_outside(client), &pod_kind, "db", OBJ({"a", INT(1)})).outcome, API_OK);
    assert_true(clock_steady() - began >= 2 * SECOND);
    assert_string_equal(mock_request(mock, 2).body, "{\"a\":1}");

    mock_reply(mock, .status = 429, .header = {"Retry-After", "3600"});
    mock_reply(mock, .status = 500);
    mock_reply(mock, .status = 403, .header = {"Retry-After", "1"});
    assert_int_equal(get(client, 0).status, 429);
    assert_int_equal(get(client, 0).status, 500);
    assert_int_equal(get(client, 0).status, 403);
}

static bool until_first_request(void *mock)
{
    return mock_count(mock) == 0;
}

static void a_write_is_not_sent_again_once_the_lease_is_lost(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Fenced fenced = client_fenced(mock_client(mock, ""), until_first_request, mock);

    mock_reply(mock, .status = 429, .header = {"Retry-After", "1"});
    mock_reply(mock, .body = "{}");
    assert_contains(api_delete(&fenced.outside, &pod_kind, "db", "a", (DeleteOptions){0}).problem, "no longer leads");
    assert_int_equal(mock_count(mock), 1);
    assert_int_equal(api_get(&fenced.outside, &pod_kind, "db", "a").outcome, API_OK);
}

static void a_failure_names_the_server_and_not_the_token(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();
    HttpCall call = get(mock_client(mock, "token: s3cret"), 50);

    assert_contains(call.error.message, mock_url(mock, ": timed out"));
    assert_lacks(call.error.message, "s3cret");
    assert_int_equal(call.headers.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(integers_survive_in_both_directions),
        TEST(a_401_rereads_the_token_file),
        TEST(the_last_token_stays_when_its_file_goes),
        TEST(a_plugin_runs_again_only_after_a_401),
        TEST(an_expiring_answer_is_renewed_with_no_call_made),
        TEST(a_hanging_plugin_holds_up_neither_calls_nor_the_close),
        TEST(retry_after_is_honoured_within_the_timeout),
        TEST(a_write_is_not_sent_again_once_the_lease_is_lost),
        TEST(a_failure_names_the_server_and_not_the_token),
    };

    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
