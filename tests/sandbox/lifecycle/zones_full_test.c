/* One cluster whose volumes are tied to zones, spread as PingCAP's guides for the clouds spread it. */
#include "tests/sandbox/scenario/scenario.h"

#define ZONE "topology.kubernetes.io/zone"
#define SPREAD                                                     \
    "{'topologySpreadConstraints': [{'topologyKey': '" ZONE "'}]," \
    " 'pd': {'config': {'replication': {'location-labels': ['zone', 'host']}}}}"

enum { STORES = 6 };

static const char *zone_of(const char *pod)
{
    Json node = get_object(NULL, "nodes", json_text(JSON_AT(get_pod(pod), "spec", "nodeName")));

    return json_text(JSON_AT(node, "metadata", "labels", ZONE));
}

static const char *volume_of(const char *store)
{
    return json_text(JSON_AT(get_claim(text_format("tikv-%s", store)), "spec", "volumeName"));
}

static Texts pods_in(const char *zone, const char *component)
{
    Texts pods = {0};

    for (size_t i = 0, count = count_pods(component); i < count; i++) {
        const char *pod = text_format("db-%s-%zu", component, i);

        if (text_equal(zone_of(pod), zone))
            PUSH(pods, pod);
    }
    return pods;
}

static void assert_evenly_spread(void)
{
    Texts zones = text_split("zone-a zone-b zone-c", ' ');

    EACH (zone, zones) {
        Texts stores = pods_in(*zone, "tikv");

        assert_int_equal(pods_in(*zone, "pd").count, 1);
        assert_int_equal(stores.count, STORES / zones.count);
        EACH (store, stores) {
            Json volume = get_object(NULL, "persistentvolumes", volume_of(*store));

            assert_contains(json_source(JSON_AT(volume, "spec", "nodeAffinity")), *zone);
            AWAIT(json_is(JSON_AT(store_on(*store), "labels", "zone"), *zone));
        }
    }
}

static void members_and_their_volumes_are_spread_over_the_zones(void **state)
{
    (void)state;
    assert_evenly_spread();
}

static void a_store_restarts_in_its_zone(void **state)
{
    (void)state;
    const char *uid = uid_of(get_pod("db-tikv-0")), *zone = zone_of("db-tikv-0"), *volume = volume_of("db-tikv-0");

    kube("annotate pod db-tikv-0 tidb.pingcap.com/evict-leader=delete-pod");
    AWAIT(was_replaced("db-tikv-0", uid));
    await_rolled_out();
    assert_string_equal(zone_of("db-tikv-0"), zone);
    assert_string_equal(volume_of("db-tikv-0"), volume);
}

static void a_new_volume_is_made_in_the_zone_that_lost_one(void **state)
{
    (void)state;
    const char *uid = uid_of(get_pod("db-tikv-1")), *volume = volume_of("db-tikv-1");

    kube("annotate pod db-tikv-1 tidb.pingcap.com/replace-volume=true");
    AWAIT(was_replaced("db-tikv-1", uid));
    await_rolled_out();
    assert_string_not_equal(volume_of("db-tikv-1"), volume);
    assert_evenly_spread();
}

static Run evict(const char *pod)
{
    Json eviction = json_literal("{'apiVersion': 'policy/v1', 'kind': 'Eviction', 'metadata': {'name': '%s'}}", pod);

    return kubectl_with(json_source(eviction), "create --raw /api/v1/namespaces/%s/pods/%s/eviction -f -", here, pod);
}

/* The first store to go has nowhere to return to, so no other may follow it. */
static void draining_a_zone_stops_one_store_and_says_why(void **state)
{
    (void)state;
    const char *first = "db-tikv-0", *second = first, *zone = zone_of(first);
    Texts stores = pods_in(zone, "tikv");

    EACH (store, stores)
        second = *store;
    const char *uid = uid_of(get_pod(second));
    kubectl_ok("cordon --selector=" ZONE "=%s", zone);
    AWAIT(evict(first).status == 0);
    AWAIT(says("Progressing", text_format("%s cannot be scheduled: 0/6 nodes*2 node(s) were unschedulable", first)));
    assert_contains(evict(second).err, "[eviction-awaits-turn]");
    give_it_a_chance();
    assert_contains(evict(second).err, "[eviction-awaits-turn]");
    assert_int_equal(number_of(json_get(cluster_truth(here), "regionsWithoutQuorum")), 0);
    assert_string_equal(uid_of(get_pod(second)), uid);

    kubectl_ok("uncordon --selector=" ZONE "=%s", zone);
    AWAIT(evict(second).status == 0);
    AWAIT(was_replaced(second, uid));
    await_rolled_out();
    assert_evenly_spread();
    assert_string_equal(stopped_with_leaders(), "");
}

/* With a spare in its zone, every zone seems to have a store. Only that one is right.
 */
static void a_spare_does_not_keep_a_new_volume_out_of_its_zone(void **state)
{
    (void)state;
    here = "spare";
    start_cluster(1, 3, 0, SPREAD);
    const char *pod = texts_join(pods_in("zone-a", "tikv"), ""), *uid = uid_of(get_pod(pod));

    kubectl_ok("cordon --selector=" ZONE "!=zone-a");
    inject("hold", "db-tikv-3");
    kube("annotate pod %s tidb.pingcap.com/replace-volume=true", pod);
    AWAIT(json_present(JSON_AT(get_pod("db-tikv-3"), "spec", "nodeName")));
    kubectl_ok("uncordon --selector=" ZONE "!=zone-a");
    release("hold", "db-tikv-3");
    AWAIT(was_replaced(pod, uid) && count_pods("tikv") == 3);
    await_rolled_out();
    const char *constraints = json_source(JSON_AT(get_pod(pod), "spec", "topologySpreadConstraints"));
    assert_contains(constraints, "DoNotSchedule");
    assert_contains(constraints, "db-tikv-3");
    assert_string_equal(zone_of(pod), "zone-a");
}

static void the_command_line_does_not_shrink_away_a_zones_only_store(void **state)
{
    (void)state;
    here = "shrink";
    kubectl_ok("cordon --selector=" ZONE "=zone-c");
    start_cluster(1, 3, 0,
                  "{'topologySpreadConstraints': [{'topologyKey': 'kubernetes.io/hostname'}],"
                  " 'pd': {'config': {'replication': {'location-labels': ['zone']}}}}");
    kubectl_ok("uncordon --selector=" ZONE "=zone-c");
    kubectl_ok("cordon --selector=" ZONE "!=zone-c");
    edit("{'tikv': {'replicas': 4}}");
    AWAIT(json_is(JSON_AT(store_on("db-tikv-3"), "labels", "zone"), "zone-c"));
    kubectl_ok("uncordon --selector=" ZONE "!=zone-c");
    edit("{'pd': {'config': '[replication]\\nlocation-labels = [\\\"zone\\\"]\\nisolation-level = \\\"zone\\\"'}}");
    await_rolled_out();

    Run run = shell(NULL, BUILD_DIR "/tidegate replace db-tikv-3 --shrink --yes -n %s 2>&1", here);
    assert_contains(run.out, "TiKV cannot shrink: no store would remain in");
    assert_contains(run.out, "zone-c");
    assert_int_equal(run.status, 1);
    assert_json(JSON_AT(get_cluster(here), "spec", "tikv", "replicas"), "4");
}

static int install(void **state)
{
    (void)state;
    here = "zones";
    install_crds();
    install_tidegate("operator", FAST_CLOCK " --shutdown-delay=0s");
    start_cluster(3, STORES, 0, SPREAD);
    return 0;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(members_and_their_volumes_are_spread_over_the_zones),
        SANDBOX_TEST(a_store_restarts_in_its_zone),
        SANDBOX_TEST(a_new_volume_is_made_in_the_zone_that_lost_one),
        SANDBOX_TEST(draining_a_zone_stops_one_store_and_says_why),
        SANDBOX_TEST(a_spare_does_not_keep_a_new_volume_out_of_its_zone),
        SANDBOX_TEST(the_command_line_does_not_shrink_away_a_zones_only_store),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
