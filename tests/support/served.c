#include "tests/support/served.h"

#include "certs/x509.h"

Served served;

void serve_new_certificate(void)
{
    Validity validity = {clock_wall() - HOUR, clock_wall() + HOUR};

    served.authority = x509_make_authority(validity);
    KeyPair pair = x509_make_serving(served.authority, text_split("127.0.0.1", ','), validity);
    pair.certificate = text_format("%s%s", pair.certificate, served.authority.certificate);
    assert_true(certs_set(served.options.certs, pair, NULL));
}

void restart_webhook(void)
{
    Error err;

    webhook_stop(served.webhook);
    served.webhook = webhook_start(&served.options, &err);
    if (!served.webhook)
        fail_msg("%s", err.message);
    served.port = webhook_port(served.webhook);
}

int served_begin(void **state)
{
    test_arena_begin(state);
    served.webhook = NULL;
    served.api = mock_start();
    served.storage = mock_start();
    served.options = (WebhookOptions){"127.0.0.1:0",
                                      certs_new(),
                                      .threads = 2,
                                      .client = mock_client(served.api, "token: t"),
                                      .pool = http_pool_start(64 * MIB),
                                      .lookup_timeout = PATIENCE};
    serve_new_certificate();
    restart_webhook();
    return 0;
}

int served_end(void **state)
{
    webhook_stop(served.webhook);
    http_pool_stop(served.options.pool);
    events_stop(served.options.events);
    http_pool_free(served.options.pool);
    certs_free(served.options.certs);
    return test_arena_end(state);
}

HttpCall call_for(const char *path, const char *body)
{
    return (HttpCall){.method = body ? "POST" : "GET",
                      .url = text_format("https://127.0.0.1:%d%s", served.port, path),
                      .body = body,
                      .tls.ca = served.authority.certificate,
                      .timeout = 2 * PATIENCE};
}

HttpCall post_to(const char *path, const char *body)
{
    HttpCall call = call_for(path, body);

    http_do(&call);
    return call;
}

Outcome answer_of(HttpCall call)
{
    if (call.status != 200)
        fail_msg("status %d: %s%s", call.status, call.reply, call.error.message);
    return outcome_of(call.reply);
}

CURL *connect_with(long versions, const char *authority)
{
    return wire_open("127.0.0.1", served.port, versions, authority);
}

CURL *connect_by_hand(void)
{
    CURL *curl = connect_with(CURL_SSLVERSION_DEFAULT, served.authority.certificate);

    assert_non_null(curl);
    return curl;
}

const char *scale_in_review(void)
{
    return review_of((Write){upgrading_cluster(), merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4}}}")});
}

void assert_still_judges(void)
{
    assert_refused(answer_of(post_to("/validate?timeout=5s", scale_in_review())), "[scale-in-during-upgrade]");
}

void assert_rejected(HttpCall call, int status, const char *cause)
{
    assert_int_equal(call.status, status);
    assert_contains(call.reply, cause);
    assert_still_judges();
}
