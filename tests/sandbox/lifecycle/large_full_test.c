/* A cluster of 33 stores. */
#include "tests/sandbox/harness/clusters.h"

static void it_turns_ready_and_comes_to_rest(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", FAST_CLOCK);
    create_cluster("large", "{'tikv': {'replicas': 33}}");
    WAIT_WITHIN(5 * MINUTE, cluster_ready("large"));
    assert_int_equal(json_count(json_get(cluster_truth("large"), "stores")), 33);
    WAIT_UNTIL(json_count(list_objects("large", "persistentvolumeclaims", "tidb.pingcap.com/store-id")) == 33);
    assert_at_rest(20);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {SANDBOX_TEST(it_turns_ready_and_comes_to_rest)};

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
