/* Operations that tidegate is stopped in the middle of. That reaches every namespace, so this scenario plays alone. */
#include "tests/sandbox/scenario/scenario.h"

static Json tikv_set(void)
{
    return get_object(here, "statefulsets", "db-tikv");
}

/* A larger claim template needs a new StatefulSet. tidegate goes away between deleting the old one and creating it. */
static void interrupt_growth(void)
{
    const char *lives = pod_lives(here);

    kube("patch statefulset db-tikv --type=merge -p '{\"metadata\": {\"finalizers\": [\"example.com/hold\"]}}'");
    edit("{'tikv': {'requests': {'storage': '200Gi'}}}");
    AWAIT(says("Progressing", "waiting for the StatefulSet db-tikv to go"));
    stop_tidegate();
    AWAIT(json_count(JSON_AT(tikv_set(), "metadata", "finalizers")) == 1);
    kube("patch statefulset db-tikv --type=merge -p '{\"metadata\": {\"finalizers\": null}}'");
    AWAIT(!json_present(tikv_set()));

    start_tidegate();
    await_rolled_out();
    assert_contains(json_source(JSON_AT(tikv_set(), "spec", "volumeClaimTemplates")), "200Gi");
    for (int i = 0; i < 3; i++)
        assert_contains(json_source(JSON_AT(get_claim(text_format("tikv-db-tikv-%d", i)), "status", "capacity")),
                        "200Gi");
    assert_string_equal(pod_lives(here), lives);
}

static void restart_tidegate_while_held(const char *pod)
{
    stop_tidegate();
    release("hold", pod);
    AWAIT(is_ready(get_pod(pod)));
    start_tidegate();
}

/* The eviction and the pause of DDL are ended by a process that did not begin them. */
static void interrupt_upgrade(void)
{
    inject("hold", "db-tikv-0");
    inject("hold", "db-tidb-0");
    edit("{'version': 'v8.5.2'}");
    AWAIT(says("Progressing", "db-tikv-0 has not started"));
    assert_true(json_true(json_get(store_on("db-tikv-0"), "evicted")));
    restart_tidegate_while_held("db-tikv-0");

    AWAIT(says("Progressing", "db-tidb-0 has not started"));
    assert_true(json_true(json_get(cluster_truth(here), "ddlPaused")));
    restart_tidegate_while_held("db-tidb-0");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "db-pd-0 db-tikv-2 db-tikv-1 db-tikv-0 db-tidb-0 ");
}

static void growth_and_an_upgrade_outlive_tidegate(void)
{
    start_cluster(1, 3, 1, NULL);
    interrupt_growth();
    interrupt_upgrade();
}

int main(int argc, char **argv)
{
    (void)argc;
    return play_scenarios(argv, NULL, &SCENARIO(growth_and_an_upgrade_outlive_tidegate), 1);
}
