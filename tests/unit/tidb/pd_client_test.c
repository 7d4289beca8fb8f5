#include <stdlib.h>

#include "tests/support/test.h"
#include "tidb/pd.h"
#include "tidb/probes.h"

static HttpCall reply(int status, const char *body)
{
    return (HttpCall){.status = status, .reply = body, .reply_size = strlen(body)};
}

static HttpCall recorded_reply(Json call)
{
    int64_t status = 0;

    assert_true(json_int(json_get(call, "status"), &status));
    return reply((int)status, json_text(json_get(call, "body")));
}

static Json recorded_calls(void)
{
    return json_get(json_of(shared_file("recorded/pd-v8.5.1.json")), "calls");
}

static bool is_query(const char *path, PdQuery query)
{
    const char *ours = pd_query("", query).url;
    size_t length = strcspn(ours, "?");

    return strcspn(path, "?") == length && strncmp(path, ours, length) == 0;
}

static PdOutcome expected_outcome(const HttpCall *call, const char *state)
{
    if (call->status == 200)
        return PD_OK;
    if (call->status == 404 || call->status == 410)
        return call->status == 404 ? PD_NOT_FOUND : PD_STORE_REMOVED;
    if (text_contains(state, "before bootstrap"))
        return PD_NOT_BOOTSTRAPPED;
    bool leaderless =
        texts_have(text_split("during a leader transfer,the leader was just killed,quorum lost", ','), state);
    return leaderless ? PD_NO_LEADER : PD_REFUSED;
}

static void every_recorded_reply_is_read(void **state)
{
    size_t calls = 0, views = 0, stores = 0;

    JSON_EACH (recorded, recorded_calls()) {
        const char *path = json_text(json_get(recorded.value, "path"));
        bool is_get = json_is(json_get(recorded.value, "method"), "GET");
        HttpCall call = recorded_reply(recorded.value);
        Error err;

        calls++;
        assert_int_equal(pd_outcome(&call), expected_outcome(&call, json_text(json_get(recorded.value, "state"))));
        if (call.status != 200 && strlen(call.reply) > strlen("null\n"))
            assert_true(strlen(pd_problem(&call)) > strlen("HTTP 500: "));
        for (PdQuery query = PD_MEMBERS; is_get && query < PD_QUERY_COUNT; query++) {
            PdView view = {0};

            if (!is_query(path, query))
                continue;
            views++;
            assert_int_equal(pd_read(&view, query, &call, &err),
                             call.status == 200 || (query == PD_EVICTIONS && call.status == 404));
        }
        if (is_get && call.status == 200 && text_after(path, "/pd/api/v1/store/")) {
            PdStore store = {0};

            stores++;
            assert_true(decode(json_of(call.reply), pd_store_fields, &store, NULL));
            assert_true(json_is(JSON_AT(json_of(call.reply), "store", "state_name"), store_state_name(store.state)));
            assert_int_equal(store.id, strtoull(strrchr(path, '/') + 1, NULL, 10));
        }
    }
    assert_int_equal(calls, 223);
    assert_true(views > 50 && stores > 10);
}

static PdView view_in(const char *state)
{
    PdView view = {0};

    for (PdQuery query = PD_MEMBERS; query < PD_QUERY_COUNT; query++) {
        JSON_EACH (recorded, recorded_calls()) {
            HttpCall call = recorded_reply(recorded.value);

            if (json_is(json_get(recorded.value, "state"), state) &&
                json_is(json_get(recorded.value, "method"), "GET") &&
                is_query(json_text(json_get(recorded.value, "path")), query) && !view.answered[query])
                pd_read(&view, query, &call, NULL);
        }
    }
    return view;
}

static void recorded_states_mean_what_they_should(void **state)
{
    PdView fresh = view_in("three members, before bootstrap"),
           never_started = view_in("a member added but never started");
    PdView restarted = view_in("right after all PDs restart, no heartbeats yet, two evictions stored");
    PdView evicting = view_in("two stores evicted"), healthy = view_in("healthy, five stores");

    assert_true(fresh.cluster_id == 7723144495189020838U && fresh.leader_id == 3474484975246189105U);
    assert_true(fresh.runs_no_cluster && fresh.no_bootstrap_time && !fresh.answered[PD_STORES] &&
                fresh.members.items[2].healthy);
    const PdMember *unnamed = pd_member_by_id(&never_started, 12823537605166691934U);
    assert_true(unnamed && !unnamed->name && !unnamed->healthy);
    assert_false(restarted.scheduling || restarted.stores.items[0].reported);
    assert_true(evicting.scheduling && ids_have(evicting.evicted, 1001) && ids_have(evicting.evicted, 1004));
    assert_true(healthy.stores.count == 5 && healthy.regions == 9 && !healthy.no_bootstrap_time);
    assert_true(pd_store_by_id(&healthy, 1041)->heartbeat == 1798184745114974469);
}

static void garbage_is_unknown_and_never_empty(void **state)
{
    static const char *const bodies[] = {
        "", "<html>", "{}", "\"ok\"", "{\"count\": 1, \"stores\": [{\"store\": ", "{\"count\": 1, \"stores\": 3}"};

    for (size_t i = 0; i < COUNT(bodies); i++) {
        for (PdQuery query = PD_MEMBERS; query <= PD_STORES; query++) {
            HttpCall call = reply(200, bodies[i]);
            PdView view = {0};
            Error err;

            assert_false(pd_read(&view, query, &call, &err));
            assert_contains(err.message, "cannot read PD's reply");
            assert_false(view.answered[query]);
        }
    }
    HttpCall noisy = reply(500, "bad\x1b[0m\nsecond line");
    assert_string_equal(pd_problem(&noisy), "HTTP 500: bad?[0m");
}

static void an_absent_count_is_not_zero(void **state)
{
    HttpCall counted = reply(200, "tikv_raftstore_region_count{type=\"leader\"} 1.2e+03\n"), early = reply(200, "");
    HttpCall drained = reply(202, "{\"current_table_count\": 0}"), refused = reply(400, "{\"error_msg\": \"owner\"}");

    assert_int_equal(int_or(probe_read(TIKV, &counted).leaders, -1), 1200);
    assert_false(probe_read(TIKV, &early).leaders.set);
    assert_true(ticdc_drained(&drained));
    assert_false(ticdc_drained(&refused));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_recorded_reply_is_read),
        TEST(recorded_states_mean_what_they_should),
        TEST(garbage_is_unknown_and_never_empty),
        TEST(an_absent_count_is_not_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
