/* Edits of config: sent online, pending a restart, or refused by a server. */
#include "tests/model/model.h"
#include "tests/sandbox/scenario/scenario.h"

static const char *live(const char *component, int ordinal, const char *section, const char *key)
{
    int port = text_equal(component, "pd") ? 2379 : text_equal(component, "tikv") ? 20180 : 10080;
    HttpCall call = sandbox_get("http://db-%s-%d.db-%s-peer.%s.svc:%d%s/config", component, ordinal, component, here,
                                port, port == 2379 ? "/pd/api/v1" : "");

    return http_ok(&call) ? text_or(json_source(JSON_AT(json_of(call.reply), section, key)), "") : "no reply";
}

static void set_by_hand(const char *body)
{
    HttpCall call = {
        .method = "POST", .url = text_format("http://db-pd.%s.svc:2379/pd/api/v1/config", here), .body = body};

    http_do(&call);
    assert_true(http_ok(&call));
}

static bool file_has(const char *component, const char *text)
{
    return text_contains(pod_file(here, text_format("db-%s-0", component), text_format("config/%s.toml", component)),
                         text);
}

static void online_keys_arrive_without_a_restart(void)
{
    start_cluster(1, 3, 2, NULL);
    const char *lives = pod_lives(here);
    Run run =
        try_edit("{'pd': {'config': {'schedule': {'leader-schedule-limit': 9}}},"
                 " 'tikv': {'config': {'gc': {'batch-keys': 77}, 'storage': {'block-cache': {'capacity': '2GB'}}}},"
                 " 'tidb': {'config': {'log': {'level': 'warn'}}}}");

    assert_contains(run.err, "spec.tikv.config: takes effect online: gc.batch-keys, storage.block-cache.capacity.");
    assert_lacks(run.err, "restarts");
    kube("wait tc/db --for=condition=RolledOut --timeout=180s");
    assert_string_equal(live("pd", 0, "schedule", "leader-schedule-limit"), "9");
    for (int i = 0; i < 3; i++)
        assert_string_equal(live("tikv", i, "gc", "batch-keys"), "77");
    for (int i = 0; i < 2; i++)
        assert_string_equal(live("tidb", i, "log", "level"), "\"warn\"");
    assert_true(
        once_said("Progressing", "db-tikv-2 tries gc.batch-keys, storage.block-cache.capacity before the others"));
    AWAIT(file_has("tikv", "batch-keys = 77"));
    assert_string_equal(pod_lives(here), lives);
    assert_false(holds("ConfigDrift"));

    edit("{'tikv': {'config': {'raftstore': {'max-peer-down-duration': '1m'}}}}");
    await_rolled_out();
    AWAIT(says("ConfigDrift", "is 1m in spec.tikv.config, and db-tikv-0, db-tikv-1, db-tikv-2 have 10m"));
}

static void a_value_that_is_refused_or_deadly_stops_at_one_store(void)
{
    start_cluster(1, 3, 1, "{'tikv': {'config': {'gc': {'batch-keys': 77}}}}");
    edit("{'tikv': {'config': {'gc': {'batch-keys': " MODEL_REFUSED_VALUE "}, 'log': {'level': 'warn'}}}}");
    AWAIT(says("Blocked", "db-tikv-2 refuses gc.batch-keys: HTTP 500: *invalid value"));
    AWAIT(text_equal(live("tikv", 2, "log", "level"), "\"warn\""));

    edit("{'tikv': {'config': {'gc': {'batch-keys': 77}, 'log': null}}}");
    await_rolled_out();
    assert_string_equal(live("tikv", 2, "log", "level"), "\"info\"");

    edit("{'tikv': {'config': {'gc': {'batch-keys': " MODEL_DEADLY_VALUE "}}}}");
    AWAIT(says("Blocked", "db-tikv-2 restarted while it tried gc.batch-keys"));
    AWAIT(text_equal(live("tikv", 2, "gc", "batch-keys"), "77"));
    assert_string_equal(live("tikv", 1, "gc", "batch-keys"), "77");
    assert_true(file_has("tikv", "batch-keys = 77"));
}

static void copies_are_judged_followed_and_never_taken_unawares(void)
{
    start_cluster(1, 4, 1, "{'pd': {'config': {'replication': {'max-replicas': 3}}}}");
    const char *lives = pod_lives(here);

    assert_contains(try_edit("{'pd': {'config': {'replication': {'max-replicas': 5}}}}").err,
                    "max-replicas cannot go from 3 to 5: only 4 TiKV stores are Up");
    edit("{'pd': {'config': {'replication': {'max-replicas': 4}}}}");
    await_rolled_out();
    assert_true(once_said("Progressing", "PD is going from 3 to 4 copies of the data: *% done"));
    assert_int_equal(number_of(json_get(store_on("db-tikv-3"), "peers")),
                     number_of(json_get(cluster_truth(here), "regions")));

    set_by_hand("{\"max-replicas\": 5}");
    AWAIT(says("ConfigDrift", "replication.max-replicas is 4 in spec.pd.config, and PD has 5"));
    edit("{'pd': {'config': {'schedule': {'leader-schedule-limit': 9}}}}");
    AWAIT(text_equal(live("pd", 0, "schedule", "leader-schedule-limit"), "9"));
    assert_contains(try_edit("{'pd': {'config': {'replication': {'max-replicas': 3}}}}").err, "PD has 5 now");
    leave_unguarded();
    edit("{'pd': {'config': {'replication': {'max-replicas': 3}}}}");
    AWAIT(says("Blocked", "from 4 to 3 is not sent: PD has 5"));
    edit("{'pd': {'config': {'replication': {'max-replicas': 6}}}}");
    AWAIT(has_reason("Blocked", "CopiesDoNotFit") && says("Blocked", "= 6 is not sent: only 4 TiKV stores are Up"));
    edit("{'pd': {'config': {'replication': {'max-replicas': 4}}}}");
    AWAIT(!holds("Blocked") && holds("ConfigDrift"));
    assert_string_equal(live("pd", 0, "replication", "max-replicas"), "5");
    assert_string_equal(pod_lives(here), lives);
}

static void in_place_a_key_is_pending_until_each_pod_has_restarted(void)
{
    start_cluster(1, 1, 2, "{'configUpdateStrategy': 'InPlace'}");
    assert_contains(try_edit("{'tidb': {'config': {'lease': '9s', 'log': {'level': 'warn'}}}}").err,
                    "online: log.level; pending until a restart: lease.");
    AWAIT(says("PendingRestart", "db-tidb-0, db-tidb-1 must restart for lease.") &&
          has_reason("RolledOut", "PendingRestart"));
    assert_string_equal(live("tidb", 0, "log", "level"), "\"warn\"");

    kube("delete pod db-tidb-1");
    AWAIT(says("PendingRestart", "db-tidb-0 must restart") && holds("Ready"));
    edit("{'tidb': {'config': {'lease': null}}}");
    AWAIT(says("PendingRestart", "db-tidb-1 must restart") && !says("PendingRestart", "db-tidb-0"));
    ask_for_restart("tidb");
    await_rolled_out();
    assert_false(holds("PendingRestart"));

    leave_unguarded();
    edit("{'tikv': {'config': {'storage': {'block-cache': {'capacity': '1Gi'}}}}}");
    AWAIT(says("Blocked", "storage.block-cache.capacity = ?1Gi? is not a size"));
    assert_false(file_has("tikv", "1Gi"));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(copies_are_judged_followed_and_never_taken_unawares),
        SCENARIO(online_keys_arrive_without_a_restart),
        SCENARIO(a_value_that_is_refused_or_deadly_stops_at_one_store),
        SCENARIO(in_place_a_key_is_pending_until_each_pod_has_restarted),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
