/* The harsh behaviour that the model must keep. */
#include <inttypes.h>
#include <string.h>

#include "tests/model/recovery.h"
#include "tests/support/rig.h"

static void assert_exits(const Process *process, const char *reason)
{
    assert_int_equal(process->state, PROCESS_EXITED);
    assert_contains(process->exit_reason, reason);
}

static Process *found_at(Rig *rig, int ordinal)
{
    ProcessSpec spec = rig_spec(rig, PD, ordinal);

    model_disk_wipe(rig->model, spec.disk);
    spec.join = NULL;
    return rig_start_as(rig, ordinal, spec);
}

static void pd_refuses_bad_flags_and_bad_joins(void **state)
{
    Rig *rig = rig_new(3, 0);
    ProcessSpec both = rig_spec(rig, PD, 3), itself = rig_spec(rig, PD, 2);

    (void)state;
    both.found = true;
    assert_exits(rig_start_as(rig, 3, both), "at the same time");
    assert_int_equal(rig->servers[PD][3]->exit_code, 0);
    itself.join = "http://pd-2.pd-peer.ns.svc:2379";
    assert_exits(rig_start_as(rig, 2, itself), "join self");
    rig_wait(rig, MINUTE);
    assert_exits(rig_start(rig, PD, 3), "unhealthy cluster");
    assert_false(rig->disks[PD][3]->join_file);
    model_disk_wipe(rig->model, rig->disks[PD][2]);
    assert_exits(rig_start(rig, PD, 2), "duplicated pd");
    assert_int_equal(rig_ask(rig, "DELETE", "/members/name/pd-2", NULL).status, 200);
    assert_int_equal(rig_start(rig, PD, 2)->state, PROCESS_SERVING);
}

static void a_half_joined_member_blocks_the_others(void **state)
{
    Rig *rig = rig_new(2, 0);
    Process *joiner = model_start(rig->model, rig_spec(rig, PD, 2));
    Disk *disk = rig->disks[PD][2];

    (void)state;
    RIG_UNTIL(rig, disk->join_file);
    model_kill(rig->model, joiner);
    assert_exits(rig_start(rig, PD, 3), "has not joined");
    assert_int_equal(rig_ask(rig, "DELETE", text_format("/members/id/%" PRIu64, disk->id), NULL).status, 200);
    assert_exits(rig_start(rig, PD, 2), "member count");
    model_disk_wipe(rig->model, disk);
    assert_int_equal(rig_start(rig, PD, 2)->state, PROCESS_SERVING);
}

static void the_second_member_stalls_the_first(void **state)
{
    Rig *rig = rig_new(1, 0);

    (void)state;
    Millis before = rig->now;
    rig_start(rig, PD, 1);
    assert_true(rig->now - before >= 15 * SECOND);
    assert_int_equal(rig_ask(rig, "GET", "/members", NULL).status, 503);
    rig_wait(rig, 15 * SECOND);
    assert_int_equal(rig_ask(rig, "GET", "/members", NULL).status, 200);
}

static void a_join_right_after_another_fails_once(void **state)
{
    Rig *rig = rig_new(2, 0);

    (void)state;
    assert_int_equal(rig_start(rig, PD, 2)->state, PROCESS_SERVING);
    assert_exits(rig_start(rig, PD, 3), "unhealthy cluster");
    rig_wait(rig, 5 * SECOND);
    assert_int_equal(rig_start(rig, PD, 3)->state, PROCESS_SERVING);
}

static void a_bootstrap_during_that_stall_leaves_no_region(void **state)
{
    Rig *rig = rig_new(1, 0);

    (void)state;
    Process *store = model_start(rig->model, rig_spec(rig, TIKV, 0));
    rig_wait(rig, MOST(model_next_change(rig->model) - rig->now - 2 * SECOND, 0));
    rig_start(rig, PD, 1);
    RIG_UNTIL(rig, store->state != PROCESS_STARTING);
    assert_exits(store, "get the first region failed");
    assert_int_equal(rig_start(rig, TIKV, 1)->state, PROCESS_SERVING);
    assert_exits(rig_start(rig, TIKV, 0), "get the first region failed");
    assert_contains(rig_get(rig, "/regions/count"), "\"count\":0");

    rig_ask(rig, "POST", "/config", "{\"use-region-storage\":\"false\"}");
    rig_elect(rig, false);
    assert_int_equal(rig_start(rig, TIKV, 0)->state, PROCESS_SERVING);
    assert_true(rig_truth(rig).regions > 0);
}

static void a_store_that_starts_in_an_election_may_exit(void **state)
{
    Rig *rig = rig_new(3, 3);
    int exits = 0;

    (void)state;
    for (int i = 0; i < 20; i++) {
        model_force_election(rig->model, model_cluster_at(rig->model, 0), false);
        exits += rig_start(rig, TIKV, 0)->state == PROCESS_EXITED;
        RIG_UNTIL(rig, rig_truth(rig).leader);
    }
    assert_in_range(exits, 1, 19);
}

static void a_short_absence_makes_a_store_busy_and_only_a_long_one_its_peers_pending(void **state)
{
    Rig *rig = rig_new(1, 3);
    const char *path = rig_store_path(rig, 0);

    (void)state;
    rig_start(rig, TIKV, 0);
    rig_wait(rig, 2 * SECOND);
    assert_true(rig_store(rig, 0).catching_up);
    assert_contains(rig_get(rig, path), "is_busy");
    assert_lacks(rig_get(rig, path), "pending_peer_count");
    rig_wait(rig, 30 * SECOND);
    assert_lacks(rig_get(rig, path), "is_busy");
    model_kill(rig->model, rig->servers[TIKV][0]);
    rig_wait(rig, 7 * MINUTE);
    assert_contains(rig_get(rig, path), "pending_peer_count");
}

static void pd_recover_erases_the_stores_and_the_time_of_the_bootstrap(void **state)
{
    Rig *rig = rig_new(1, 3);
    const Process *tidb = rig_start(rig, TIDB, 0);

    (void)state;
    assert_null(model_pd_recover(rig->model, rig->servers[PD][0], 0, 0));
    assert_contains(rig_get(rig, "/stores"), "\"count\":3");
    rig_elect(rig, true);
    rig_wait(rig, 10 * MINUTE);
    assert_contains(rig_get(rig, "/stores"), "\"count\":0");
    assert_true(tidb->stranded && tidb->state == PROCESS_SERVING);
    rig_start(rig, TIKV, 0);
    assert_contains(rig_get(rig, "/stores"), "\"count\":1");
    assert_contains(rig_get(rig, "/cluster/status"), "0001-01-01");
}

static void a_deleted_member_hangs_on_its_old_disk(void **state)
{
    Rig *rig = rig_new(3, 0);

    (void)state;
    rig_ask(rig, "DELETE", "/members/name/pd-2", NULL);
    assert_true(model_heeds_sigterm(rig->servers[PD][1]) && !model_heeds_sigterm(rig->servers[PD][2]));
    assert_true(model_http(rig->model, rig_start(rig, PD, 2), "GET", "/pd/api/v1/health", NULL).silent);
    rig_wait(rig, 5 * MINUTE);
    assert_exits(rig->servers[PD][2], "start canceled");
}

static void a_removed_leader_can_hold_up_the_election_until_it_stops(void **state)
{
    Rig *rig = rig_new(3, 0);

    (void)state;
    rig_lead(rig, 2);
    assert_int_equal(rig_ask(rig, "DELETE", "/members/name/pd-2", NULL).status, 200);
    model_lead_as_removed(rig->model, rig->servers[PD][2]);
    rig_wait(rig, 10 * MINUTE);
    assert_null(rig_truth(rig).leader);
    model_kill(rig->model, rig->servers[PD][2]);
    RIG_UNTIL(rig, rig_truth(rig).leader);
}

static void a_second_cluster_takes_the_leader_away(void **state)
{
    Rig *rig = rig_new(3, 0);
    Process *stray = found_at(rig, 2);

    (void)state;
    assert_int_equal(model_cluster_count(rig->model), 2);
    rig_wait(rig, MINUTE);
    assert_null(rig_truth(rig).leader);
    model_kill(rig->model, stray);
    rig_wait(rig, 30 * SECOND);
    assert_null(rig_truth(rig).leader);
    RIG_UNTIL(rig, rig_truth(rig).leader);
}

static void a_wiped_founder_serves_until_a_member_reaches_it(void **state)
{
    Rig *rig = rig_new(3, 3);

    (void)state;
    model_kill(rig->model, rig->servers[PD][1]);
    model_kill(rig->model, rig->servers[PD][2]);
    assert_int_equal(found_at(rig, 0)->state, PROCESS_SERVING);
    assert_exits(rig_start(rig, TIKV, 0), "cluster ID mismatch");
    assert_int_equal(rig_start(rig, PD, 1)->state, PROCESS_HUNG);
    assert_exits(rig->servers[PD][0], "panic");
}

static void founders_wait_for_a_majority(void **state)
{
    Rig *rig = rig_new(0, 0);
    ProcessSpec specs[2];

    (void)state;
    for (int i = 0; i < 2; i++) {
        specs[i] = rig_spec(rig, PD, i);
        specs[i].join = NULL;
        specs[i].founders = "pd-0.pd-peer.ns,pd-1.pd-peer.ns,pd-2.pd-peer.ns";
        assert_int_equal(rig_start_as(rig, i, specs[i])->state, i ? PROCESS_SERVING : PROCESS_HUNG);
    }
    model_disk_wipe(rig->model, specs[0].disk);
    assert_exits(rig_start_as(rig, 0, specs[0]), "already been bootstrapped");
}

static void silent_members_slow_the_health_check(void **state)
{
    Rig *rig = rig_new(5, 0);

    (void)state;
    rig_lead(rig, 0);
    model_cut_off(rig->model, rig->servers[PD][3], true);
    model_cut_off(rig->model, rig->servers[PD][4], true);
    assert_int_equal(rig_ask(rig, "GET", "/health", NULL).delay, 6 * SECOND);
}

static void settings_are_read_at_the_founding_only(void **state)
{
    Rig *rig = rig_new(0, 0);

    (void)state;
    rig->config = "[replication]\nmax-replicas = 5\nlocation-labels = [\"zone\", \"host\"]\n";
    rig_grow(rig, 1, 0);
    rig->config = "replication.max-replicas = 1";
    rig_start(rig, PD, 0);
    rig_wait(rig, MINUTE);
    assert_contains(rig_get(rig, "/config"), "\"max-replicas\":5,\"location-labels\":\"zone,host\"");
}

static void a_wiped_store_is_a_duplicate_until_it_is_buried(void **state)
{
    Rig *rig = rig_new(1, 4);
    const char *old = rig_store_path(rig, 3);

    (void)state;
    assert_true(model_disk_expendable(rig->model, rig->disks[TIKV][3]));
    model_disk_wipe(rig->model, rig->disks[TIKV][3]);
    assert_false(model_disk_expendable(rig->model, rig->disks[TIKV][0]));
    assert_false(model_disk_expendable(rig->model, rig->disks[PD][0]));
    assert_exits(rig_start(rig, TIKV, 3), "duplicated store address");
    rig_ask(rig, "DELETE", old, NULL);
    RIG_UNTIL(rig, strstr(rig_get(rig, old), "Tombstone"));
    assert_int_equal(rig_start(rig, TIKV, 3)->state, PROCESS_SERVING);
}

static void a_tombstone_is_refused_until_pd_forgets_it(void **state)
{
    Rig *rig = rig_new(1, 4);

    (void)state;
    rig_ask(rig, "DELETE", rig_store_path(rig, 3), NULL);
    RIG_UNTIL(rig, rig_store(rig, 3).state == MODEL_STORE_TOMBSTONE);
    assert_exits(rig_start(rig, TIKV, 3), "tombstone");
    rig_wait(rig, 32 * DAY);
    assert_int_equal(rig_start(rig, TIKV, 3)->state, PROCESS_SERVING);
}

static void a_removal_with_nowhere_to_go_never_ends(void **state)
{
    Rig *rig = rig_new(1, 4);

    (void)state;
    model_kill(rig->model, rig->servers[TIKV][0]);
    assert_int_equal(rig_ask(rig, "DELETE", rig_store_path(rig, 3), NULL).status, 200);
    rig_wait(rig, 2 * HOUR);
    assert_int_equal(rig_store(rig, 3).state, MODEL_STORE_OFFLINE);
}

static void an_older_minor_is_stopped_by_the_disk_and_by_pd(void **state)
{
    Rig *rig = rig_new(1, 3);

    (void)state;
    rig->version = "v9.1.0";
    model_kill(rig->model, model_start(rig->model, rig_spec(rig, TIKV, 0)));
    rig->version = "v8.5.1";
    assert_exits(rig_start(rig, TIKV, 0), "newer version");
    rig->version = "v8.1.0";
    assert_exits(rig_start(rig, TIKV, 3), "version should compatible");
    rig->version = "v8.5.0";
    assert_int_equal(rig_start(rig, TIKV, 1)->state, PROCESS_SERVING);
    assert_string_equal(rig_get(rig, "/config/cluster-version"), "\"8.5.0\"");
}

static void broken_inputs_leave_the_disk_alone(void **state)
{
    Rig *rig = rig_new(1, 0);

    (void)state;
    assert_true(model_image_pulls("typo/tikv:v8.5.1"));
    assert_false(model_image_pulls("pingcap/tikv:v8.5.1-" MODEL_BAD_TAG));
    rig->config = MODEL_BAD_CONFIG_KEY " = true";
    assert_exits(rig_start(rig, TIKV, 0), "invalid configuration");
    assert_false(rig->disks[TIKV][0]->highest.known);
}

static const char *metrics_of(Rig *rig, int ordinal)
{
    return model_http(rig->model, rig->servers[TIKV][ordinal], "GET", "/metrics", NULL).body;
}

static void the_leader_metric_is_late(void **state)
{
    Rig *rig = rig_new(1, 3);

    (void)state;
    rig_start(rig, TIKV, 0);
    assert_lacks(metrics_of(rig, 0), "type=\"leader\"");
    rig_wait(rig, 2 * MINUTE);
    rig_evict(rig, 0);
    RIG_UNTIL(rig, rig_store(rig, 0).leaders == 0);
    assert_lacks(metrics_of(rig, 0), "{type=\"leader\"} 0");
    rig_wait(rig, 10 * SECOND);
    assert_contains(metrics_of(rig, 0), "{type=\"leader\"} 0");
}

static void a_cold_leader_miscounts_and_overwrites_evictions(void **state)
{
    Rig *rig = rig_new(3, 4);

    (void)state;
    rig_evict(rig, 0);
    rig_elect(rig, true);
    assert_true(rig_store(rig, 1).leaders > 0);
    assert_contains(rig_get(rig, rig_store_path(rig, 1)), "\"leader_count\":0");
    assert_contains(rig_get(rig, rig_store_path(rig, 1)), "Disconnected");
    assert_string_equal(rig_get(rig, "/schedulers"), "[]");
    assert_true(rig_store(rig, 0).evicted);
    rig_evict(rig, 1);
    assert_false(rig_store(rig, 0).evicted);
    rig_wait(rig, 2 * MINUTE);
    assert_true(rig_truth(rig).prepared);
    assert_int_equal(rig_store(rig, 1).leaders, 0);
}

static void two_lost_stores_cost_regions_their_quorum(void **state)
{
    Rig *rig = rig_new(1, 3);
    const ModelCluster *cluster = model_cluster_at(rig->model, 0);

    (void)state;
    assert_int_equal(model_regions_needing(rig->model, cluster, rig_store(rig, 1).id), 0);
    model_kill(rig->model, rig->servers[TIKV][0]);
    assert_contains(rig_get(rig, rig_store_path(rig, 0)), "\"Up\"");
    assert_int_equal(model_regions_needing(rig->model, cluster, rig_store(rig, 1).id), 9);
    model_cut_off(rig->model, rig->servers[TIKV][1], true);
    assert_int_equal(rig_truth(rig).regions_without_quorum, 9);
    assert_int_equal(rig_store(rig, 2).leaders, 0);
}

static void tidb_waits_for_a_store_and_pauses_ddl(void **state)
{
    Rig *rig = rig_new(1, 0);
    Process *tidb = model_start(rig->model, rig_spec(rig, TIDB, 0));

    (void)state;
    rig_wait(rig, MINUTE);
    assert_int_equal(model_http(rig->model, tidb, "GET", "/status", NULL).status, 0);
    rig_grow(rig, 0, 1);
    assert_contains(model_http(rig->model, tidb, "POST", "/upgrade/start", NULL).body, "success!");
    assert_contains(model_http(rig->model, tidb, "POST", "/upgrade/start", NULL).body, "duplicated operation");
    assert_true(rig_truth(rig).ddl_paused);
    model_http(rig->model, tidb, "POST", "/upgrade/finish", NULL);
    assert_false(rig_truth(rig).ddl_paused);
    model_http(rig->model, tidb, "POST", "/labels", "{\"zone\":\"a\"}");
    assert_string_equal(pairs_get(tidb->labels, "zone"), "a");
    model_drain(rig->model, tidb);
    assert_int_equal(model_http(rig->model, tidb, "GET", "/status", NULL).status, 500);
}

static void a_seed_gives_one_history(void **state)
{
    (void)state;
    assert_string_equal(rig_get(rig_new(3, 5), "/stores"), rig_get(rig_new(3, 5), "/stores"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pd_refuses_bad_flags_and_bad_joins),
        TEST(a_half_joined_member_blocks_the_others),
        TEST(the_second_member_stalls_the_first),
        TEST(a_join_right_after_another_fails_once),
        TEST(a_bootstrap_during_that_stall_leaves_no_region),
        TEST(a_store_that_starts_in_an_election_may_exit),
        TEST(a_short_absence_makes_a_store_busy_and_only_a_long_one_its_peers_pending),
        TEST(pd_recover_erases_the_stores_and_the_time_of_the_bootstrap),
        TEST(a_deleted_member_hangs_on_its_old_disk),
        TEST(a_removed_leader_can_hold_up_the_election_until_it_stops),
        TEST(a_second_cluster_takes_the_leader_away),
        TEST(a_wiped_founder_serves_until_a_member_reaches_it),
        TEST(founders_wait_for_a_majority),
        TEST(silent_members_slow_the_health_check),
        TEST(settings_are_read_at_the_founding_only),
        TEST(a_wiped_store_is_a_duplicate_until_it_is_buried),
        TEST(a_tombstone_is_refused_until_pd_forgets_it),
        TEST(a_removal_with_nowhere_to_go_never_ends),
        TEST(an_older_minor_is_stopped_by_the_disk_and_by_pd),
        TEST(broken_inputs_leave_the_disk_alone),
        TEST(the_leader_metric_is_late),
        TEST(a_cold_leader_miscounts_and_overwrites_evictions),
        TEST(two_lost_stores_cost_regions_their_quorum),
        TEST(tidb_waits_for_a_store_and_pauses_ddl),
        TEST(a_seed_gives_one_history),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
