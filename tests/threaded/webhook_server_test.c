/* The webhook's routes, Events and options, and the plain port. */
#include <signal.h>
#include <stdatomic.h>

#include "base/metrics.h"
#include "tests/support/served.h"

static void both_routes_answer_and_leave_a_trace(void **state)
{
    assert_still_judges();
    assert_non_null(answer_of(post_to("/mutate", scale_in_review())).patch.at);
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
        assert_rejected(post_to("/validate", json_source(merged(json_of(scale_in_review()), "%s", fault->key))), 400,
                        fault->value);
    assert_rejected(post_to("/validate", ""), 400, "it is empty");
    assert_rejected(post_to("/mutate", "[]"), 400, "must be a map");
    assert_rejected(post_to("/mutate", "{\"kind\":"), 400, "line 1, column 9");
    assert_rejected(post_to("/validate", repeated("[", MIB)), 400, "100 levels");
    assert_rejected(post_to("/validate", NULL), 405, "POST");
    assert_rejected(post_to("/other", "{}"), 404, "/validate and /mutate");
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

    served.options.events = events_start(client_outside(served.options.client), "test");
    restart_webhook();
    for (size_t i = 0; i < COUNT(writes); i++)
        assert_int_equal(answer_of(post_to("/validate", review_of(writes[i]))).allowed, i != 1);
    /* They are sent in order, so one for the dry run would come first. */
    for (size_t i = 0; i < 3; i++) {
        Json event = json_of(mock_request(served.api, i).body);

        assert_json(json_get(event, "reason"), i == 0 ? "'Refused'" : "'RuleLifted'");
        assert_contains(json_text(json_get(event, "note")), text_format("db/orders by %s: ", writes[i + 1].user));
        mock_reply(served.api, 201, "{}");
    }
}

static void a_bad_option_is_explained(void **state)
{
    WebhookOptions options = served.options;
    Error err;

    options.listen = text_format("127.0.0.1:%d", served.port);
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "Address already in use");
    options.listen = "9443";
    assert_null(webhook_start(&options, &err));
    assert_contains(err.message, "cannot listen on \"9443\": it must be host:port");
    options.upstream_account = "(";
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
        SERVED_TEST(each_refusal_and_use_of_the_annotation_leaves_an_event),
        SERVED_TEST(a_bad_option_is_explained),
        SERVED_TEST(the_plain_port_tells_health_readiness_and_metrics),
    };

    signal(SIGPIPE, SIG_IGN);
    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
