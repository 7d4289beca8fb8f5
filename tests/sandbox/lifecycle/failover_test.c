/* Failover, its limits and its ways back, and report 003. */
#include "tests/sandbox/scenario/scenario.h"

#define PERIODS "--pd-failover-period=3s --tikv-failover-period=1s --tidb-failover-period=3s"

/* Failover is off at first: with periods this short, a slow start would count as a failure. */
static void start_without_failover(int pd, int tikv, int tidb)
{
    start_cluster(pd, tikv, tidb,
                  "{'pd': {'maxFailoverCount': 0, 'config': {'schedule': {'max-store-down-time': '2s'}}},"
                  " 'tikv': {'maxFailoverCount': 0}, 'tidb': {'maxFailoverCount': 0}}");
}

static void allow_extras(const char *component, int count)
{
    edit("{'%s': {'maxFailoverCount': %d}}", component, count);
}

static bool reported_down(const char *pod)
{
    return json_is(JSON_AT(cluster_status(here, "tikv"), "stores", id_of(store_on(pod)), "state"), "Down");
}

static size_t count_failed_stores(void)
{
    return json_count(json_get(cluster_status(here, "tikv"), "failureStores"));
}

static void await_no_extras(const char *component, size_t replicas)
{
    AWAIT(!holds("FailedOver") && count_pods(component) == replicas);
    await_rolled_out();
}

/* Of three stores. Ends with the failed one back, and an extra that holds data. */
static void fail_over_a_store(void)
{
    inject("crash-loop", "db-tikv-1");
    AWAIT(says("FailedOver", "TiKV runs 1 extra * for db-tikv-1*recoverByUID*recoverFailover"));
    AWAIT(store_is("db-tikv-3", "Up") && number_of(json_get(store_on("db-tikv-3"), "peers")) > 0);
    assert_true(json_present(JSON_AT(cluster_status(here, "tikv"), "failureStores", id_of(store_on("db-tikv-1")))));
    release("crash-loop", "db-tikv-1");
    await_rolled_out();
}

static void an_extra_store_stays_until_its_uid_is_named(void)
{
    start_without_failover(1, 3, 0);
    allow_extras("tikv", 3);
    fail_over_a_store();
    edit("{'tikv': {'failover': {'recoverByUID': 'that-of-an-earlier-failover'}}}");
    give_it_a_chance();
    assert_int_equal(count_stores("Up"), 4);

    const char *uid = json_text(json_get(cluster_status(here, "tikv"), "failoverUID"));
    assert_true(says("FailedOver", text_format("set spec.tikv.failover.recoverByUID to %s", uid)));
    edit("{'tikv': {'failover': {'recoverByUID': '%s'}}}", uid);
    await_no_extras("tikv", 3);
    assert_true(store_is("db-tikv-3", "Tombstone"));
    assert_int_equal(count_failed_stores(), 0);
}

static void extra_stores_end_at_the_cap(void)
{
    start_without_failover(1, 5, 0);
    allow_extras("tikv", 1);
    inject("crash-loop", "db-tikv-[12]");
    AWAIT(says("Blocked", "db-tikv-? is down, and TiKV has reached its 1 extra*raise spec.tikv.maxFailoverCount"));
    AWAIT(store_is("db-tikv-5", "Up"));
    edit("{'tikv': {'recoverFailover': true}}");
    give_it_a_chance();
    assert_int_equal(count_pods("tikv"), 6);
    assert_int_equal(count_stores("Up"), 6);

    release("crash-loop", "db-tikv-[12]");
    await_no_extras("tikv", 5);
    assert_true(store_is("db-tikv-5", "Tombstone"));
}

static void an_extra_that_never_joined_goes_by_itself(void)
{
    start_without_failover(1, 3, 0);
    allow_extras("tikv", 3);
    inject("hold", "db-tikv-3");
    inject("crash-loop", "db-tikv-1");
    AWAIT(holds("FailedOver") && json_present(get_pod("db-tikv-3")));
    give_it_a_chance();
    assert_int_equal(count_pods("tikv"), 4);

    release("crash-loop", "db-tikv-1");
    await_no_extras("tikv", 3);
    assert_false(json_present(store_on("db-tikv-3")));
}

static void no_store_is_added_when_most_fail(void)
{
    start_without_failover(1, 3, 0);
    allow_extras("tikv", 3);
    inject("crash-loop", "db-tikv-[12]");
    AWAIT(reported_down("db-tikv-1") && reported_down("db-tikv-2"));
    give_it_a_chance();
    assert_int_equal(count_pods("tikv"), 3);
    assert_false(holds("FailedOver"));
    AWAIT(says("Progressing", "1 of 3 TiKV members serve: db-tikv-1 keeps exiting"));

    /* It was only their number that held failover back. */
    release("crash-loop", "db-tikv-[12]");
    inject("crash-loop", "db-tikv-1");
    AWAIT(says("FailedOver", "db-tikv-1"));
}

static void a_failed_pd_is_replaced_and_its_extra_goes(void)
{
    start_without_failover(3, 1, 0);
    allow_extras("pd", 1);
    const char *member = id_of(member_on("db-pd-1")), *claim = uid_of(get_claim("pd-db-pd-1"));

    inject("crash-loop", "db-pd-1");
    AWAIT(says("FailedOver", "PD runs 1 extra * for db-pd-1. They go by themselves"));
    AWAIT(json_true(json_get(member_on("db-pd-3"), "alive")));
    assert_false(json_present(member_on("db-pd-1")));

    release("crash-loop", "db-pd-1");
    await_no_extras("pd", 3);
    assert_int_equal(count_members(), 3);
    assert_string_not_equal(id_of(member_on("db-pd-1")), member);
    assert_string_not_equal(uid_of(get_claim("pd-db-pd-1")), claim);
}

static void extra_tidbs_end_at_the_cap_and_go_by_themselves(void)
{
    start_without_failover(1, 1, 2);
    allow_extras("tidb", 1);
    inject("crash-loop", "db-tidb-[01]");
    AWAIT(says("FailedOver", "TiDB runs 1 extra * for db-tidb-?. They go by themselves") &&
          is_ready(get_pod("db-tidb-2")));
    AWAIT(says("Blocked", "TiDB has reached its 1 extra*raise spec.tidb.maxFailoverCount"));
    give_it_a_chance();
    assert_int_equal(count_pods("tidb"), 3);

    release("crash-loop", "db-tidb-[01]");
    await_no_extras("tidb", 2);
}

/* PD crash-looped, failover grew 3 stores to 45, and the way back was to edit status by hand. */
static void report_003_a_crashing_pd_adds_no_store(void)
{
    start_without_failover(3, 3, 0);
    edit("{'tikv': {'maxFailoverCount': null}}");
    assert_int_equal(number_of(JSON_AT(get_cluster(here), "spec", "tikv", "maxFailoverCount")), 3);
    const char *cluster = id_of(cluster_truth(here));

    /* Each outage is long enough for PD to call every store Down when it returns. */
    for (int outage = 0; outage < 2; outage++) {
        const char *pods = outage ? "db-pd-[01]" : "db-pd-*";

        inject("crash-loop", pods);
        allow_extras("pd", 3);
        AWAIT(has_reason("Ready", "PDUnhealthy") && says("Blocked", "no PD answers*does not found a second one"));
        give_it_a_chance();
        allow_extras("pd", 0);
        release("crash-loop", pods);
        await_rolled_out();
    }
    give_it_a_chance();
    assert_false(once_said("FailedOver", ""));
    assert_int_equal(count_pods("tikv"), 3);
    assert_int_equal(count_pods("pd"), 3);
    assert_string_equal(id_of(cluster_truth(here)), cluster);
    assert_string_equal(written("delete", "persistentvolumeclaims"), "");

    /* A store that really fails gets one extra, and the way back is the edit that status names. */
    fail_over_a_store();
    assert_int_equal(count_pods("tikv"), 4);
    edit("{'tikv': {'recoverFailover': true}}");
    await_no_extras("tikv", 3);
    assert_true(store_is("db-tikv-3", "Tombstone"));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(report_003_a_crashing_pd_adds_no_store),
        SCENARIO(an_extra_store_stays_until_its_uid_is_named),
        SCENARIO(a_failed_pd_is_replaced_and_its_extra_goes),
        SCENARIO(extra_stores_end_at_the_cap),
        SCENARIO(an_extra_that_never_joined_goes_by_itself),
        SCENARIO(no_store_is_added_when_most_fail),
        SCENARIO(extra_tidbs_end_at_the_cap_and_go_by_themselves),
    };

    (void)argc;
    return play_scenarios(argv, PERIODS, scenarios, COUNT(scenarios));
}
