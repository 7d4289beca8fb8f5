/* The longer operations on TiFlash, TiCDC and TiProxy. */
#include "tests/sandbox/scenario/scenario.h"

#define CLAIM(size) "{'resources': {'requests': {'storage': '" size "'}}}"

static int64_t learners_on(const char *pod)
{
    return store_is(pod, "Up") ? number_of(json_get(store_on(pod), "learners")) : 0;
}

static void tiflash_fails_over_and_recovers(void)
{
    start_cluster(1, 1, 0,
                  "{'pd': {'config': {'schedule': {'max-store-down-time': '2s'}}}, 'tikv': {'maxFailoverCount': 0},"
                  " 'tiflash': {'replicas': 2, 'maxFailoverCount': 0, 'storageClaims': [" CLAIM("10Gi") "]}}");
    AWAIT(learners_on("db-tiflash-1") > 0);
    inject("crash-loop", "db-tiflash-1");
    edit("{'tiflash': {'maxFailoverCount': 1}}");
    AWAIT(says("FailedOver", "TiFlash runs 1 extra * for db-tiflash-1") && learners_on("db-tiflash-2") > 0);
    assert_true(
        json_present(JSON_AT(cluster_status(here, "tiflash"), "failureStores", id_of(store_on("db-tiflash-1")))));

    release("crash-loop", "db-tiflash-1");
    await_rolled_out();
    give_it_a_chance();
    assert_int_equal(count_pods("tiflash"), 3);

    edit("{'tiflash': {'recoverFailover': true}}");
    AWAIT(!holds("FailedOver") && count_pods("tiflash") == 2);
    await_rolled_out();
    assert_true(store_is("db-tiflash-2", "Tombstone"));
    assert_int_equal(learners_on("db-tiflash-0") + learners_on("db-tiflash-1"), 6);
}

static bool has_capacity(const char *claim, const char *size)
{
    return json_is(JSON_AT(get_claim(claim), "status", "capacity", "storage"), size);
}

static void each_tiflash_volume_grows_without_a_restart(void)
{
    start_cluster(1, 1, 0, "{'tiflash': {'replicas': 1, 'storageClaims': [" CLAIM("10Gi") ", " CLAIM("20Gi") "]}}");
    const char *lives = pod_lives(here);

    edit("{'tiflash': {'storageClaims': [" CLAIM("15Gi") ", " CLAIM("40Gi") "]}}");
    await_rolled_out();
    assert_true(has_capacity("data0-db-tiflash-0", "15Gi") && has_capacity("data1-db-tiflash-0", "40Gi"));
    assert_string_equal(pod_lives(here), lives);
}

static void six_components_are_suspended_and_resumed(void)
{
    start_cluster(1, 1, 1, ALL_SIX);
    const char *store = id_of(store_on("db-tiflash-0"));

    edit("{'suspendAction': {'suspendStatefulSet': true}}");
    AWAIT(json_count(list_objects(here, "pods", NULL)) == 0);
    assert_string_equal(written("delete", "statefulsets"), "db-tidb db-tiflash db-ticdc db-tikv db-pd db-tiproxy ");

    edit("{'suspendAction': null}");
    await_rolled_out();
    assert_int_equal(json_count(list_objects(here, "pods", NULL)), 7);
    assert_string_equal(id_of(store_on("db-tiflash-0")), store);
}

static void sections_are_added_and_removed(void)
{
    start_cluster(1, 1, 1, NULL);
    edit("{'ticdc': {'replicas': 1, 'config': 'per-table-memory-quota = 1'},"
         " 'tiproxy': {'replicas': 1, 'version': 'v1.3.0'},"
         " 'tiflash': {'replicas': 1, 'storageClaims': [" CLAIM(
             "10Gi") "],"
                     " 'annotations': {'tiflash.tidb.pingcap.com/mount-cm-in-tiflash-container': 'true'}}}");
    await_rolled_out();
    assert_true(store_is("db-tiflash-0", "Up"));
    assert_contains(container_log(here, "db-ticdc-0", "ticdc"), "--config=/etc/ticdc/ticdc.toml");

    edit("{'ticdc': null, 'tiproxy': null}");
    AWAIT(count_pods("ticdc") + count_pods("tiproxy") == 0);
    await_rolled_out();
    assert_false(json_present(get_object(here, "services", "db-tiproxy")));
    assert_string_equal(stopped_pods(), "");
}

/* The way out that the refusal gives, to the letter. */
static void an_old_tiflash_is_upgraded_while_suspended(void)
{
    start_cluster(1, 1, 1, "{'version': 'v5.2.4', 'tiflash': {'replicas': 1, 'storageClaims': [" CLAIM("10Gi") "]}}");
    assert_contains(try_edit("{'version': 'v6.5.0'}").err, "while an earlier one runs");

    edit("{'tiflash': {'suspendAction': {'suspendStatefulSet': true}}}");
    AWAIT(count_pods("tiflash") == 0 && try_edit("{'version': 'v6.5.0'}").status == 0);
    AWAIT(text_contains(image_of("db-tidb-0"), ":v6.5.0"));
    edit("{'tiflash': {'suspendAction': null}}");
    await_rolled_out();
    assert_string_equal(versions_on("data0-db-tiflash-0"), "v5.2.4 v6.5.0");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(tiflash_fails_over_and_recovers), SCENARIO(each_tiflash_volume_grows_without_a_restart),
        SCENARIO(six_components_are_suspended_and_resumed), SCENARIO(sections_are_added_and_removed),
        SCENARIO(an_old_tiflash_is_upgraded_while_suspended)};

    (void)argc;
    return play_scenarios(argv, "--tiflash-failover-period=1s", scenarios, COUNT(scenarios));
}
