/* The webhook's port: sizes, TLS, and callers that do not finish. */
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/metrics.h"
#include "tests/support/served.h"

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

static void an_announced_excess_is_refused_whether_or_not_it_is_sent(void **state)
{
    CURL *waits = connect_by_hand(), *sends = connect_by_hand();

    wire_send(waits, review_head(8 * MIB));
    wire_receive_until(waits, "limit of 7 MiB");
    wire_send(sends, review_head(8 * MIB));
    wire_send(sends, repeated(" ", 8 * MIB));
    wire_receive_until(sends, "limit of 7 MiB");
    assert_still_judges();
}

static void unfinished_large_bodies_starve_no_review_of_any_size(void **state)
{
    ARENA_SCOPE(); /* hangs up at the end */
    const char *review = scale_in_review(), *most = repeated(" ", 7 * MIB - 1);

    served.options.threads = 1; /* so that what is dropped is freed before more is read */
    restart_webhook();
    for (int i = 0; i < 12; i++) {
        CURL *curl = connect_by_hand();

        wire_send(curl, review_head(7 * MIB));
        wire_try_send(curl, most);
    }
    assert_soon(text_contains(metrics_text(), "dropped_connections_total{cause=\"memory\"} 6\n"));
    assert_still_judges();
    assert_false(answer_of(post_to("/validate", text_format("%s%s", review, most + strlen(review)))).allowed);
}

static void tls_is_1_2_or_later(void **state)
{
    assert_null(connect_with(CURL_SSLVERSION_TLSv1_0 | CURL_SSLVERSION_MAX_TLSv1_1, served.authority.certificate));
    assert_non_null(connect_with(CURL_SSLVERSION_TLSv1_2 | CURL_SSLVERSION_MAX_TLSv1_2, served.authority.certificate));
    assert_non_null(connect_with(CURL_SSLVERSION_TLSv1_3, served.authority.certificate));
}

static void a_stalled_handshake_is_dropped_and_an_idle_connection_is_not(void **state)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)served.port), {htonl(INADDR_LOOPBACK)}};
    CURL *idle[] = {connect_by_hand(), connect_with(CURL_SSLVERSION_MAX_TLSv1_2, served.authority.certificate)};
    struct pollfd stalled = {socket(AF_INET, SOCK_STREAM, 0), POLLRDHUP};

    assert_int_equal(connect(stalled.fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(write(stalled.fd, "\x16\x03\x01", 3), 3);
    assert_int_equal(poll(&stalled, 1, PATIENCE), 1);
    close(stalled.fd);
    for (size_t i = 0; i < COUNT(idle); i++) {
        wire_send(idle[i], review_head(0));
        wire_receive_until(idle[i], "it is empty");
    }
}

static void a_new_certificate_is_served_without_a_restart(void **state)
{
    const char *first = served.authority.certificate, *review = scale_in_review();
    CURL *open_before = connect_by_hand();

    serve_new_certificate();
    assert_null(connect_with(CURL_SSLVERSION_DEFAULT, first));
    assert_still_judges();
    wire_send(open_before, review_head(strlen(review)));
    wire_send(open_before, review);
    wire_receive_until(open_before, "[scale-in-during-upgrade]");
}

static void it_starts_before_there_is_a_certificate(void **state)
{
    webhook_stop(served.webhook);
    served.webhook = NULL;
    certs_free(served.options.certs);
    served.options.certs = certs_new();
    restart_webhook();
    assert_null(connect_with(CURL_SSLVERSION_DEFAULT, served.authority.certificate));
    serve_new_certificate();
    assert_still_judges();
}

static void winding_down_closes_each_connection_after_its_answer(void **state)
{
    const char *review = scale_in_review(), *request = text_format("%s%s", review_head(strlen(review)), review);
    CURL *kept = connect_by_hand();

    wire_send(kept, request);
    assert_lacks(wire_receive_until(kept, "[scale-in-during-upgrade]"), "Connection: close");
    webhook_wind_down(served.webhook);
    wire_send(kept, request);
    wire_receive_until(kept, "Connection: close");
    assert_still_judges();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVED_TEST(the_size_limit_is_exact_with_and_without_a_length),
        SERVED_TEST(an_announced_excess_is_refused_whether_or_not_it_is_sent),
        SERVED_TEST(unfinished_large_bodies_starve_no_review_of_any_size),
        SERVED_TEST(tls_is_1_2_or_later),
        SERVED_TEST(a_stalled_handshake_is_dropped_and_an_idle_connection_is_not),
        SERVED_TEST(a_new_certificate_is_served_without_a_restart),
        SERVED_TEST(it_starts_before_there_is_a_certificate),
        SERVED_TEST(winding_down_closes_each_connection_after_its_answer),
    };

    signal(SIGPIPE, SIG_IGN);
    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
