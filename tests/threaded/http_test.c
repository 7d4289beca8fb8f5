#include "base/http/http.h"

#include <string.h>

#include "certs/x509.h"
#include "tests/support/mock.h"

/* With no deadline that a slow machine could meet. */
static HttpCall perform(HttpCall call)
{
    call.timeout = call.timeout ? call.timeout : MINUTE;
    http_do(&call);
    return call;
}

#define CALL(...) perform((HttpCall){__VA_ARGS__})

static void assert_failed(HttpCall call, const char *cause)
{
    assert_int_equal(call.status, 0);
    assert_string_equal(call.reply, "");
    assert_contains(call.error.message, cause);
}

static void calls_share_a_connection_and_nothing_else(void **state)
{
    (void)state;
    Mock *mock = mock_start();

    mock_reply(mock, .status = 201, .body = "made");
    mock_reply(mock, .status = 429, .header = {"Retry-After", "7"});
    HttpCall first = CALL(.method = "PATCH", .url = mock_url(mock, "/a/../b?c=%2F"), .body = "{}",
                          .headers = text_split("X-A: 1", ','));
    HttpCall second = CALL(.url = mock_url(mock, "/"));
    assert_int_equal(first.status, 201);
    assert_string_equal(first.reply, "made");
    assert_int_equal(second.retry_after, 7 * SECOND);

    MockRequest patch = mock_request(mock, 0), get = mock_request(mock, 1);
    assert_string_equal(text_format("%s %s %s", patch.method, patch.target, patch.body), "PATCH /a/../b?c=%2F {}");
    assert_string_equal(pairs_get(patch.headers, "Content-Type"), "application/json");
    assert_string_equal(pairs_get(patch.headers, "X-A"), "1");
    assert_string_equal(text_format("%s %s", get.method, get.body), "GET ");
    assert_null(pairs_get(get.headers, "X-A"));
    assert_int_equal(get.connection, patch.connection);
}

static void a_faulty_request_is_not_sent(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    const char *url = mock_url(mock, "/");

    assert_failed(CALL(.url = url, .headers = text_split("A: 1\r\nB: 2", ',')), "line break");
    assert_failed(CALL(.url = url, .body = "", .content_type = "a\nB: 2"), "line break");
    assert_failed(CALL(.url = url, .sigv4 = {"aws:amz:r:s3", "key\n", "secret"}), "line break");
    assert_failed(CALL(.url = url, .method = "GET /x"), "method");
    assert_failed(CALL(.url = mock_url(mock, "/a\r\nB: 2")), "URL");
    assert_failed(CALL(.url = text_format("file://%s", scratch_file("file", "x"))), "must start with http");
    assert_int_equal(mock_count(mock), 0);
}

static void a_redirect_is_not_followed(void **state)
{
    (void)state;
    Mock *mock = mock_start();

    mock_reply(mock, .status = 302, .header = {"Location", mock_url(mock, "/elsewhere")});
    assert_int_equal(CALL(.url = mock_url(mock, "/")).status, 302);
    assert_int_equal(mock_count(mock), 1);
}

static void only_a_whole_reply_counts(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    const char *url = mock_url(mock, "/");

    mock_reply(mock, .body = "half", .ending = MOCK_BREAK_OFF);
    mock_reply(mock, .body = repeated("x", MIB + 1));
    mock_reply(mock, .header = {"X-Long", repeated("x", 200 * KIB)});
    mock_reply(mock, .body = repeated("x", MIB));
    assert_failed(CALL(.url = url), "in the middle of the reply");
    HttpCall huge = CALL(.url = url, .reply_limit = MIB);
    assert_failed(huge, "limit of 1048576 bytes");
    assert_true(huge.too_large);
    assert_failed(CALL(.url = url), "headers");
    assert_int_equal(CALL(.url = url, .reply_limit = MIB).reply_size, MIB);
    assert_failed(CALL(.url = url, .timeout = 50), "timed out");
}

static void only_wanted_lines_are_kept_however_they_arrive(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    const char *body = text_format("leaders 1\nlead\n\n%s leaders\nleaders{a} 2\nlea", repeated("x", 300));

    for (size_t size = 0; size < 9; size++) {
        mock_reply(mock, .body = body, .chunk_size = size);
        assert_string_equal(CALL(.url = mock_url(mock, "/"), .keep_lines = "leaders", .reply_limit = 32).reply,
                            "leaders 1\nleaders{a} 2\n");
    }
}

static bool collect(void *lines, char *line, size_t size)
{
    buf_format(lines, "%s(%zu)", line, size);
    return !text_equal(line, "stop");
}

static void a_stream_gives_whole_lines(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Buf lines = {0};
    HttpCall stream = {.url = mock_url(mock, "/"), .on_line = collect, .context = &lines, .reply_limit = 5};

    mock_reply(mock, .body = "\nfirst\ntwo\npart", .chunk_size = 2);
    mock_reply(mock, .body = "stop\nmore\n", .ending = MOCK_STAY_OPEN);
    mock_reply(mock, .status = 403, .body = "no\n");
    mock_reply(mock, .body = "too long\n");
    assert_int_equal(perform(stream).status, 200);
    assert_int_equal(perform(stream).status, 200);
    assert_string_equal(perform(stream).reply, "no\n");
    assert_failed(perform(stream), "limit of 5 bytes");
    assert_string_equal(lines.data, "(0)first(5)two(3)stop(4)");
}

static const char *allow(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? NULL : "not IPv4";
}

static const char *refuse(const struct sockaddr *address)
{
    (void)address;
    return "not that address";
}

static void an_open_connection_does_not_bypass_the_address_check(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    const char *url = mock_url(mock, "/");

    mock_reply(mock, .body = "unchecked");
    mock_reply(mock, .body = "checked");
    assert_int_equal(CALL(.url = url).status, 200);
    assert_failed(CALL(.url = url, .refuse_address = refuse), "not that address");
    assert_string_equal(CALL(.url = url, .refuse_address = allow).reply, "checked");
    assert_failed(CALL(.url = url, .refuse_address = refuse), "not that address");
    assert_failed(CALL(.url = url, .refuse_address = allow, .proxy = url), "through a proxy");
    assert_int_equal(mock_count(mock), 2);
}

static void only_the_given_proxy_is_used(void **state)
{
    (void)state;
    Mock *mock = mock_start(), *proxy = mock_start();

    mock_reply(mock, .body = "direct");
    mock_reply(proxy, .body = "proxied");
    assert_string_equal(CALL(.url = mock_url(mock, "/"), .proxy = mock_url(proxy, "")).reply, "proxied");
    assert_string_equal(CALL(.url = mock_url(mock, "/")).reply, "direct");
}

static void tls_checks_the_authority_and_the_name_on_every_call(void **state)
{
    (void)state;
    Mock *mock = mock_start_tls();
    KeyPair other = x509_make_authority((Validity){clock_wall() - HOUR, clock_wall() + HOUR}), own = mock_pair(mock);
    const char *url = mock_url(mock, "/");

    for (int i = 0; i < 4; i++)
        mock_reply(mock, .status = 200);
    assert_int_equal(CALL(.url = url, .tls = {.insecure = true}).status, 200);
    assert_int_equal(CALL(.url = url, .tls = {mock_ca(mock), own.certificate, own.key}).status, 200);
    assert_int_equal(CALL(.url = url, .tls = {.ca = mock_ca(mock)}).status, 200);
    assert_true(mock_request(mock, 1).has_certificate);
    assert_false(mock_request(mock, 2).has_certificate);
    assert_failed(CALL(.url = url), "certificate");
    assert_failed(CALL(.url = url, .tls = {.ca = other.certificate}), "certificate");
    assert_failed(CALL(.url = url, .tls = {.ca = mock_ca(mock), .server_name = "other.test"}), "other.test");
    assert_int_equal(CALL(.url = url, .tls = {.ca = mock_ca(mock), .server_name = "mock.test"}).status, 200);
    assert_contains(url, pairs_get(mock_request(mock, 3).headers, "Host"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(calls_share_a_connection_and_nothing_else),
        TEST(a_faulty_request_is_not_sent),
        TEST(a_redirect_is_not_followed),
        TEST(only_a_whole_reply_counts),
        TEST(only_wanted_lines_are_kept_however_they_arrive),
        TEST(a_stream_gives_whole_lines),
        TEST(an_open_connection_does_not_bypass_the_address_check),
        TEST(only_the_given_proxy_is_used),
        TEST(tls_checks_the_authority_and_the_name_on_every_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
