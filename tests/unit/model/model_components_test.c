/* The model's TiFlash, TiCDC and TiProxy. */
#include <inttypes.h>

#include "tests/support/rig.h"

static StoreTruth tiflash_store(const Rig *rig, int ordinal)
{
    ClusterTruth truth = rig_truth(rig);

    EACH (store, truth.stores)
        if (store->disk == rig->disks[TIFLASH][ordinal])
            return *store;
    return (StoreTruth){0};
}

static int delete_tiflash(Rig *rig, int ordinal)
{
    return rig_ask(rig, "DELETE", text_format("/store/%" PRIu64, rig->disks[TIFLASH][ordinal]->id), NULL).status;
}

static ModelReply get(Rig *rig, Process *process, const char *target)
{
    return model_http(rig->model, process, "GET", target, NULL);
}

static void tiflash_is_up_before_it_runs(void **state)
{
    Rig *rig = rig_new(1, 3);
    Process *tiflash = rig_start(rig, TIFLASH, 0);

    (void)state;
    assert_string_equal(get(rig, tiflash, "/tiflash/store-status").body, "Idle");
    rig_wait(rig, 2 * SECOND);
    assert_contains(rig_get(rig, "/stores"), "tiflash-0.tiflash-peer.ns.svc:3930");
    assert_string_equal(pairs_get(tiflash_store(rig, 0).labels, "engine"), "tiflash");
    assert_string_equal(get(rig, tiflash, "/tiflash/store-status").body, "Ready");
    rig_wait(rig, MINUTE);
    assert_string_equal(get(rig, tiflash, "/tiflash/store-status").body, "Running");
    assert_int_equal(tiflash_store(rig, 0).peers + tiflash_store(rig, 0).leaders, 0);
}

static void learners_must_move_before_a_tombstone(void **state)
{
    Rig *rig = rig_new(1, 3);

    (void)state;
    rig_start(rig, TIFLASH, 0);
    rig_wait(rig, MINUTE);
    assert_int_equal(delete_tiflash(rig, 0), 200);
    rig_wait(rig, HOUR);
    assert_int_equal(tiflash_store(rig, 0).state, MODEL_STORE_OFFLINE);

    rig_start(rig, TIFLASH, 1);
    RIG_UNTIL(rig, tiflash_store(rig, 0).state == MODEL_STORE_TOMBSTONE);
    assert_int_equal(tiflash_store(rig, 1).learners, 6);

    delete_tiflash(rig, 1);
    model_copy_to_tiflash(rig->model, false);
    RIG_UNTIL(rig, tiflash_store(rig, 1).state == MODEL_STORE_TOMBSTONE);
}

static void pd_counts_tiflash_as_a_store(void **state)
{
    Rig *rig = rig_new(1, 3);

    (void)state;
    assert_int_equal(rig_ask(rig, "DELETE", rig_store_path(rig, 2), NULL).status, 400);
    rig_start(rig, TIFLASH, 0);
    assert_int_equal(rig_ask(rig, "DELETE", rig_store_path(rig, 2), NULL).status, 200);
    rig_wait(rig, HOUR);
    assert_int_equal(rig_store(rig, 2).state, MODEL_STORE_OFFLINE);

    rig->version = "v9.0.0";
    for (int i = 0; i < 3; i++)
        rig_start(rig, TIKV, i);
    assert_int_equal(rig_truth(rig).version.major, 8);
    rig_start(rig, TIFLASH, 0);
    assert_int_equal(rig_truth(rig).version.major, 9);

    rig->version = "v8.5.1";
    assert_contains(rig_start(rig, TIFLASH, 0)->exit_reason, "newer version");
}

static ModelReply drain(Rig *rig, Process *asked, const char *capture)
{
    return model_http(rig->model, asked, "PUT", "/api/v1/captures/drain",
                      text_format("{\"capture_id\":\"%s\"}", capture));
}

static void a_capture_resigns_and_is_drained(void **state)
{
    Rig *rig = rig_new(1, 3);
    Process *first = rig_start(rig, TICDC, 0);

    (void)state;
    assert_int_equal(get(rig, first, "/api/v1/captures").status, 503);
    RIG_UNTIL(rig, first->tables == 6);
    assert_contains(get(rig, first, "/status").body, "\"is_owner\":true");
    assert_contains(drain(rig, first, first->capture).body, "only one capture");

    Process *second = rig_start(rig, TICDC, 1);
    RIG_UNTIL(rig, second->tables == 3);
    assert_contains(drain(rig, first, first->capture).body, "cannot drain the owner");
    assert_int_equal(drain(rig, first, "unknown").status, 400);

    /* Whoever is asked, it is the owner that resigns. */
    assert_int_equal(model_http(rig->model, second, "POST", "/api/v1/owner/resign", NULL).status, 202);
    assert_int_equal(drain(rig, first, first->capture).status, 500);
    RIG_UNTIL(rig, second->owner_since);
    assert_string_equal(drain(rig, first, first->capture).body, "{\"current_table_count\":3}");
    RIG_UNTIL(rig, text_contains(drain(rig, first, first->capture).body, "\"current_table_count\":0"));
    assert_int_equal(second->tables, 6);

    rig_wait(rig, 2 * MINUTE);
    assert_int_equal(first->tables, 3);
    model_kill(rig->model, second);
    RIG_UNTIL(rig, first->owner_since && first->tables == 6);
}

static void one_capture_is_drained_at_a_time(void **state)
{
    Rig *rig = rig_new(1, 3);
    Process *owner = rig_start(rig, TICDC, 0);

    (void)state;
    RIG_UNTIL(rig, owner->owner_since);
    Process *one = rig_start(rig, TICDC, 1), *other = rig_start(rig, TICDC, 2);
    rig_wait(rig, MINUTE);
    assert_int_equal(drain(rig, owner, one->capture).status, 202);
    assert_int_equal(drain(rig, owner, other->capture).status, 503);
}

static void tiproxy_is_unhealthy_while_it_starts_and_closes(void **state)
{
    Rig *rig = rig_new(1, 3);
    Process *proxy = rig_start(rig, TIPROXY, 0);

    (void)state;
    assert_int_equal(get(rig, proxy, "/api/debug/health").status, 502);
    RIG_UNTIL(rig, get(rig, proxy, "/api/debug/health").status == 200);
    model_drain(rig->model, proxy);
    assert_int_equal(get(rig, proxy, "/api/debug/health").status, 502);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tiflash_is_up_before_it_runs),     TEST(learners_must_move_before_a_tombstone),
        TEST(pd_counts_tiflash_as_a_store),     TEST(a_capture_resigns_and_is_drained),
        TEST(one_capture_is_drained_at_a_time), TEST(tiproxy_is_unhealthy_while_it_starts_and_closes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
