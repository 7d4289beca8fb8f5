/* Upgrades, config changes and restarts, and how they end when something is broken. */
#include "tests/sandbox/scenario/scenario.h"

static const char *const components[] = {"pd", "tikv", "tidb"};

static void an_upgrade_goes_in_order_and_one_at_a_time(void)
{
    start_cluster(3, 3, 2, "{'version': 'v8.1.0'}");
    const char *leader = pd_leader();

    inject("hold", "db-tidb-1");
    apply(here, manifest_with("{'version': 'v8.5.1'}"));
    kubectl_refused("-n %s wait tc/db --for=condition=RolledOut --timeout=0", here);

    AWAIT(says("Progressing", "TiDB is restarting (0 of 2 TiDB Pods done): db-tidb-1 has not started"));
    assert_true(json_true(json_get(cluster_truth(here), "ddlPaused")));
    assert_true(has_reason("Ready", "StatefulSetNotUpToDate"));
    assert_true(json_is(json_get(cluster_status(here, "tidb"), "phase"), "Upgrade"));
    release("hold", "db-tidb-1");

    kube("wait tc/db --for=condition=RolledOut --timeout=180s");
    assert_string_equal(image_of("db-tidb-0"), "pingcap/tidb:v8.5.1");
    assert_false(json_true(json_get(cluster_truth(here), "ddlPaused")));
    await_rolled_out();

    Buf order = {0};
    for (int i = 2; i >= 0; i--) {
        if (!text_equal(leader, text_format("db-pd-%d", i)))
            buf_format(&order, "db-pd-%d ", i);
        assert_string_equal(versions_on(text_format("pd-db-pd-%d", i)), "v8.1.0 v8.5.1");
        assert_string_equal(versions_on(text_format("tikv-db-tikv-%d", i)), "v8.1.0 v8.5.1");
    }
    buf_format(&order, "%s db-tikv-2 db-tikv-1 db-tikv-0 db-tidb-1 db-tidb-0 ", leader);
    assert_string_equal(stopped_pods(), buf_text(&order));
    assert_string_equal(stopped_with_leaders(), "");
    for (size_t i = 0; i < COUNT(components); i++)
        assert_int_equal(most_stopped_at_once(components[i]), 1);

    AWAIT(event_says(text_format("moving PD?s leadership from %s", leader)));
    assert_true(once_said("Progressing", "TiKV waits for PD?s rollout (? of 3 PD Pods done)"));
    assert_true(once_said("Progressing", "leaders to leave db-tikv-1*evictLeaderTimeout*1 of 3 stores done"));
}

static bool config_has(const char *component, const char *text)
{
    return text_contains(pod_file(here, text_format("db-%s-0", component), text_format("config/%s.toml", component)),
                         text);
}

static void a_config_change_restarts_only_its_component(void)
{
    Buf order = {0};

    start_cluster(1, 1, 1, NULL);
    for (size_t i = 0; i < COUNT(components); i++) {
        edit("{'%s': {'config': {'log': {'format': 'json'}}}}", components[i]);
        await_rolled_out();
        buf_format(&order, "db-%s-0 ", components[i]);
        assert_string_equal(stopped_pods(), buf_text(&order));
        assert_true(config_has(components[i], "json"));
    }

    edit("{'tikv': {'config': 'log.format = \\'json\\' # the same, as text'}}");
    give_it_a_chance();
    await_rolled_out();
    assert_string_equal(stopped_pods(), buf_text(&order));
}

static void a_mistyped_version_stops_at_one_pd_and_reverts(void)
{
    start_cluster(3, 1, 1, NULL);
    edit("{'version': 'v9.9.9-typo'}");
    AWAIT(says("Progressing", "(0 of 3 PD Pods done): db-pd-? cannot pull pingcap/pd:v9.9.9-typo. Correct or revert"));
    give_it_a_chance();
    const char *failed_pod = stopped_pods();
    assert_int_equal(text_split(failed_pod, ' ').count, 1);
    assert_true(json_true(json_get(cluster_truth(here), "hasQuorum")));
    assert_false(holds("RolledOut"));
    /* A Pod that is lost now must not come back on that image. */
    assert_lacks(kube("get statefulsets db-tikv db-tidb -o json"), "typo");

    edit("{'version': 'v8.5.1'}");
    await_rolled_out();
    assert_string_equal(stopped_pods(), text_format("%s%s", failed_pod, failed_pod));
}

/* The edit breaks the first Pod that gets it. No other is touched, before the revert or after. */
static void break_and_revert(const char *pod, const char *bad, const char *symptom, const char *good)
{
    const char *before = stopped_pods();

    edit("%s", bad);
    AWAIT(says("Progressing", text_format("(0 of ? * done): %s %s*Correct or revert", pod, symptom)));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), text_format("%s%s ", before, pod));
    assert_false(holds("Ready"));

    edit("%s", good);
    await_rolled_out();
    assert_string_equal(stopped_pods(), text_format("%s%s %s ", before, pod, pod));
}

static void a_bad_image_stops_at_one_store_or_tidb_and_reverts(void)
{
    start_cluster(1, 3, 2, NULL);
    break_and_revert("db-tikv-2", "{'tikv': {'version': 'v9.9.9-typo'}}", "cannot pull", "{'tikv': {'version': null}}");
    break_and_revert("db-tidb-1", "{'tidb': {'version': 'v9.9.9-typo'}}", "cannot pull", "{'tidb': {'version': null}}");
    assert_string_equal(versions_on("tikv-db-tikv-2"), "v8.5.1");
}

static void a_bad_config_stops_at_one_store_and_reverts(void)
{
    start_cluster(1, 3, 0, NULL);
    break_and_revert("db-tikv-2", "{'tikv': {'config': {'crash-on-start': true}}}", "keeps exiting",
                     "{'tikv': {'config': {'crash-on-start': null}}}");
}

/* Ordinal 0 would be the last. It goes first, and the others wait for as long as it is down. */
static void roll_while_one_crashes(const char *component)
{
    const char *pod = text_format("db-%s-0", component), *first = text_format("%s ", pod);

    inject("crash-loop", pod);
    AWAIT(says("Progressing", text_format("2 of 3 * members serve: %s keeps exiting", pod)));
    ask_for_restart(component);
    AWAIT(says("Progressing", text_format("is next to restart (0 of 3 * done), but %s keeps exiting", pod)));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), first);
    assert_int_equal(number_of(json_get(cluster_truth(here), "evictions")), 0);

    release("crash-loop", pod);
    await_rolled_out();
    assert_int_equal(text_split(stopped_pods(), ' ').count, 3);
    assert_int_equal(most_stopped_at_once(component), 1);
    assert_string_equal(stopped_with_leaders(), "");
}

static void a_crashing_pd_goes_first_and_the_others_wait(void)
{
    start_cluster(3, 1, 0, NULL);
    roll_while_one_crashes("pd");
}

static void a_crashing_store_goes_first_and_the_others_wait(void)
{
    start_cluster(1, 3, 0, NULL);
    roll_while_one_crashes("tikv");
}

static void a_crashing_tidb_goes_first_and_the_others_wait(void)
{
    start_cluster(1, 1, 3, NULL);
    roll_while_one_crashes("tidb");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(an_upgrade_goes_in_order_and_one_at_a_time),
        SCENARIO(a_bad_image_stops_at_one_store_or_tidb_and_reverts),
        SCENARIO(a_mistyped_version_stops_at_one_pd_and_reverts),
        SCENARIO(a_crashing_store_goes_first_and_the_others_wait),
        SCENARIO(a_crashing_pd_goes_first_and_the_others_wait),
        SCENARIO(a_crashing_tidb_goes_first_and_the_others_wait),
        SCENARIO(a_config_change_restarts_only_its_component),
        SCENARIO(a_bad_config_stops_at_one_store_and_reverts),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
