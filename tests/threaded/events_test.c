#include "kube/events.h"

#include <string.h>

#include "base/metrics.h"
#include "tests/support/mock.h"

static _Atomic Millis fake_time;

static Millis fake_now(Outside *outside)
{
    (void)outside;
    return fake_time;
}

static Events *start(Mock *mock, size_t accepted)
{
    Outside *outside = client_outside(mock_client(mock, ""));

    fake_time = DAY;
    outside->now = fake_now;
    while (accepted-- > 0)
        mock_reply(mock, .status = 201, .body = "{}");
    return events_start(outside, "tidegate-0");
}

static void record(Events *events, const char *name, bool warning, const char *note)
{
    events_record(events, &(Event){&pod_kind, "db", name, "u1", warning, "Restarted", "Restart", note});
}

static const char *field(Mock *mock, size_t index, const char *name)
{
    return json_text(json_get(json_of(mock_request(mock, index).body), name));
}

static void an_event_has_what_the_server_requires(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Events *events = start(mock, 2);

    record(events, "a", true, "why");
    events_record(
        events,
        &(Event){.kind = &node_kind, .name = ":Odd.name:", .reason = repeated("R", 200), .note = repeated("é", 600)});
    cJSON *sent = tree_from(json_of(mock_request(mock, 0).body));
    tree_set(sent, "metadata", NULL);
    assert_string_equal(mock_request(mock, 0).target, "/apis/events.k8s.io/v1/namespaces/db/events");
    assert_json(tree_json(sent),
                "{'apiVersion':'events.k8s.io/v1','kind':'Event','eventTime':'1970-01-02T00:00:00.000000Z',"
                "'type':'Warning','reason':'Restarted','action':'Restart','note':'why',"
                "'reportingController':'tidegate','reportingInstance':'tidegate-0',"
                "'regarding':{'apiVersion':'v1','kind':'Pod','namespace':'db','name':'a','uid':'u1'}}");
    assert_contains(mock_request(mock, 1).target, "/namespaces/default/");
    assert_contains(mock_request(mock, 1).body, "\"metadata\":{\"name\":\"odd-name.");
    assert_int_equal(strlen(field(mock, 1, "action")), 128);
    assert_int_equal(strlen(field(mock, 1, "note")), 1023);
    events_stop(events);
}

static void a_repeat_is_dropped_for_ten_minutes(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Events *events = start(mock, 4);

    record(events, "a", false, "same");
    record(events, "a", false, "other");
    record(events, "b", false, "same");
    fake_time += 10 * MINUTE - 1;
    record(events, "a", false, "same");
    fake_time += 1;
    record(events, "a", false, "same");
    assert_contains(mock_request(mock, 2).body, "\"name\":\"b\"");
    assert_string_equal(field(mock, 3, "eventTime"), "1970-01-02T00:10:00.000000Z");
    events_stop(events);
}

static void a_flood_of_progress_hides_no_warning_and_no_other_object(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Events *events = start(mock, 303);

    for (int i = 0; i < 400; i++)
        record(events, "a", false, text_format("step %d", i));
    record(events, "a", true, "trouble");
    record(events, "b", false, "elsewhere");
    fake_time += 10 * SECOND;
    record(events, "a", false, "later");
    assert_string_equal(field(mock, 299, "note"), "step 299");
    assert_string_equal(field(mock, 300, "note"), "trouble");
    assert_string_equal(field(mock, 301, "note"), "elsewhere");
    assert_string_equal(field(mock, 302, "note"), "later");
    assert_contains(metrics_text(), "tidegate_events_dropped_total{cause=\"rate\"} 100\n");
    events_stop(events);
}

static void a_silent_server_fills_the_queue_and_blocks_nothing(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Events *events = start(mock, 0);

    record(events, "first", false, "");
    mock_request(mock, 0);
    for (int i = 0; i < 800; i++)
        record(events, text_format("pod-%d", i), false, "");
    record(events, "a", true, "still has room");
    assert_contains(metrics_text(), "tidegate_events_dropped_total{cause=\"queue\"} 32\n");
    events_stop(events);
}

static void a_retry_keeps_the_name_and_a_refusal_is_logged_once(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    Events *events = start(mock, 0);

    log_capture();
    mock_reply(mock, .status = 500);
    mock_reply(mock, .status = 403, .body = "{\"message\":\"events is forbidden\"}");
    mock_reply(mock, .status = 403, .body = "{\"message\":\"events is forbidden\"}");
    record(events, "a", false, "one");
    record(events, "a", false, "two");
    assert_string_equal(mock_request(mock, 1).body, mock_request(mock, 0).body);
    assert_string_equal(field(mock, 2, "note"), "two");
    events_stop(events);
    assert_int_equal(occurrences(log_captured(), "events is forbidden"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_event_has_what_the_server_requires),
        TEST(a_repeat_is_dropped_for_ten_minutes),
        TEST(a_flood_of_progress_hides_no_warning_and_no_other_object),
        TEST(a_silent_server_fills_the_queue_and_blocks_nothing),
        TEST(a_retry_keeps_the_name_and_a_refusal_is_logged_once),
    };

    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
