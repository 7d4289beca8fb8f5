/* One cluster is upgraded again and again, while tidegate's leader or the API server fails. */
#include <string.h>

#include "tests/sandbox/harness/faults.h"
#include "tests/sandbox/scenario/scenario.h"

/* With this timeout, a call that waits for Retry-After lives through a freeze. */
#define FLAGS                                                                                                 \
    FAST_CLOCK " --shutdown-delay=0s --api-timeout=10m --leader-lease-duration=8s --leader-renew-deadline=6s" \
               " --leader-retry-period=500ms"

static struct {
    int patch; /* of the release that is asked for */
    const char *stopped_before;
} upgrade;

static const char *version(void)
{
    return text_format("v8.5.%d", upgrade.patch);
}

static void begin_upgrade(void)
{
    upgrade.stopped_before = stopped_pods();
    upgrade.patch++;
    edit("{'version': '%s'}", version());
}

/* Stops it where the most is in the air: one store is gone, and its eviction is still to be ended. */
static void upgrade_halfway(void)
{
    inject("hold", "db-tikv-1");
    begin_upgrade();
    AWAIT(says("Progressing", "(1 of 3 stores done): db-tikv-1 has not started"));
    assert_int_equal(number_of(json_get(cluster_truth(here), "evictions")), 1);
}

static void go_on(void)
{
    release("hold", "db-tikv-1");
}

static void await_upgraded(void)
{
    await_rolled_out();
    assert_string_equal(text_after(stopped_pods(), upgrade.stopped_before),
                        "db-pd-0 db-tikv-2 db-tikv-1 db-tikv-0 db-tidb-0 ");
    assert_string_equal(stopped_with_leaders(), "");
    assert_true(json_is(json_get(cluster_truth(here), "version"), version()));
    assert_int_equal(count_stores("Up"), 3);
}

static const char *target(const char *replica)
{
    return text_format("%s/%s", tidegate_namespace(), replica);
}

static double answered_with(const char *method, int code)
{
    return tidegate_metric(text_format("tidegate_api_requests_total{method=\"%s\",code=\"%d\"", method, code));
}

static void the_other_replica_finishes_what_a_killed_leader_began(void **state)
{
    upgrade_halfway();
    const char *old = lease_holder();

    node_inject("crash-loop", target(old));
    go_on();
    await_upgraded();
    assert_string_not_equal(lease_holder(), old);
}

static const char *passes_of(const char *replica)
{
    const char *page = sandbox_get("http://%s:8080/metrics", replica_address(replica)).reply;
    const char *line = strstr(page, "\ntidegate_reconcile_pass_seconds_count");

    assert_non_null(line);
    return text_split(line, '\n').items[0];
}

typedef struct Sleeper {
    const char *name, *passes;
} Sleeper;

/* The leader is frozen with a plan in hand, and a write of it that the API server has told it to send again. */
static Sleeper freeze_in_a_write(const char *method, double refused_before)
{
    AWAIT(answered_with(method, 429) > refused_before);
    Sleeper leader = {lease_holder(), passes_of(lease_holder())};

    node_inject("freeze", target(leader.name));
    AWAIT(!is_ready(get_object(tidegate_namespace(), "pods", leader.name)));
    end_throttling();
    return leader;
}

static void wake_and_see_no_write(Sleeper old)
{
    const char *writes = writes_from(old.name);

    assert_contains(writes, "/namespaces/shop/");
    node_release("freeze", target(old.name));
    AWAIT(!text_equal(passes_of(old.name), old.passes));
    give_it_a_chance();
    assert_string_equal(writes_from(old.name), writes);
    assert_string_not_equal(lease_holder(), old.name);
    await_rolled_out();
}

static void a_leader_frozen_at_a_deletion_writes_nothing_when_it_wakes(void **state)
{
    upgrade_halfway();
    double refused = answered_with("DELETE", 429);

    throttle("'delete'", "'pods'");
    go_on();
    Sleeper old = freeze_in_a_write("DELETE", refused);
    await_upgraded();
    assert_contains(writes_from(old.name), "POST /pd/api/v1/schedulers");
    wake_and_see_no_write(old);
}

/* The ledger is written first, and an eviction that began now would have no owner. */
static void a_leader_frozen_before_an_eviction_tells_pd_nothing_when_it_wakes(void **state)
{
    const char *uid = uid_of(get_pod("db-tikv-0"));
    double refused = answered_with("PUT", 429);

    throttle("'update'", "'configmaps'");
    kube("annotate pod db-tikv-0 tidb.pingcap.com/evict-leader=delete-pod");
    Sleeper old = freeze_in_a_write("PUT", refused);
    AWAIT(was_replaced("db-tikv-0", uid));
    await_rolled_out();
    wake_and_see_no_write(old);
    assert_string_equal(stopped_with_leaders(), "");
}

static void an_upgrade_outlasts_a_restart_of_the_api_server(void **state)
{
    const char *lives = pod_lives(tidegate_namespace());

    upgrade_halfway();
    restart_api_server(THROTTLING);
    go_on();
    await_upgraded();
    assert_string_equal(pod_lives(tidegate_namespace()), lives);
}

static void an_upgrade_outlasts_throttling_that_costs_the_lease(void **state)
{
    const char *lives = pod_lives(tidegate_namespace());

    upgrade_halfway();
    throttle("'*'", "'*'");
    go_on();
    AWAIT(tidegate_metric("tidegate_leader") == 0);
    assert_true(answered_with("GET", 429) > 0);
    assert_contains(try_edit("{'tikv': {'replicas': 2}}").err, "[scale-in-during-upgrade]");
    end_throttling();
    await_upgraded();
    assert_string_equal(pod_lives(tidegate_namespace()), lives);
}

/* No watch can tell of the deletion any more, so only a new list finds it. */
static void what_happened_in_compacted_history_is_found(void **state)
{
    const char *lives = pod_lives(here);
    const char *seen = json_text(JSON_AT(get_object(here, "services", "db-tidb"), "metadata", "resourceVersion"));

    node_inject("freeze", target("*"));
    restart_api_server(THROTTLING);
    kube("delete service db-tidb");
    compact_history();
    restart_api_server(THROTTLING);
    assert_contains(kubectl("get --raw '/api/v1/services?watch=true&timeoutSeconds=30&resourceVersion=%s'", seen).out,
                    "\"code\":410");
    node_release("freeze", target("*"));
    AWAIT(json_present(get_object(here, "services", "db-tidb")));
    await_rolled_out();
    assert_string_equal(pod_lives(here), lives);
}

/* A token dies with its account, and the new account is another for all its name. */
static void a_new_token_is_read_when_the_old_one_is_refused(void **state)
{
    const char *lives = pod_lives(tidegate_namespace());

    upgrade_halfway();
    kubectl_ok("-n %s delete serviceaccount tidegate", tidegate_namespace());
    kubectl_ok("-n %s create serviceaccount tidegate", tidegate_namespace());
    AWAIT(answered_with("GET", 401) > 0 && tidegate_metric("tidegate_leader") == 0);
    node_run("rotate-token", target("*"));
    go_on();
    await_upgraded();
    assert_string_equal(pod_lives(tidegate_namespace()), lives);
    assert_lacks(replica_log(lease_holder()), "eyJ"); /* how every token begins */
}

static int install(void **state)
{
    here = "shop";
    restart_api_server(THROTTLING);
    install_crds();
    install_tidegate("operator", FLAGS);
    start_cluster(1, 3, 1, text_format("{'version': '%s'}", version()));
    return 0;
}

static int recover(void **state)
{
    test_arena_begin(state);
    end_throttling();
    await_tidegate();
    await_rolled_out();
    return 0;
}

#define FAULT_TEST(function) cmocka_unit_test_setup_teardown(function, recover, sandbox_test_end)

int main(int argc, char **argv)
{
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        FAULT_TEST(the_other_replica_finishes_what_a_killed_leader_began),
        FAULT_TEST(a_leader_frozen_at_a_deletion_writes_nothing_when_it_wakes),
        FAULT_TEST(a_leader_frozen_before_an_eviction_tells_pd_nothing_when_it_wakes),
        FAULT_TEST(an_upgrade_outlasts_throttling_that_costs_the_lease),
        FAULT_TEST(a_new_token_is_read_when_the_old_one_is_refused),
        FAULT_TEST(an_upgrade_outlasts_a_restart_of_the_api_server),
        FAULT_TEST(what_happened_in_compacted_history_is_found),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
