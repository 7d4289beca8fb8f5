/* A cluster of all six components, on TiDB Operator's own CRDs. */
#include <string.h>
#include <unistd.h>

#include "base/encode.h"
#include "tests/sandbox/scenario/scenario.h"

#define NS "six"

static Json ask_capture(int ordinal)
{
    return json_of(sandbox_get("http://db-ticdc-%d.db-ticdc-peer." NS ":8301/status", ordinal).reply);
}

static bool status_shows_capture(int ordinal)
{
    Json shown = JSON_AT(cluster_status(NS, "ticdc"), "captures", text_format("db-ticdc-%d", ordinal));
    Json real = ask_capture(ordinal);

    return json_true(json_get(shown, "ready")) && json_same(json_get(shown, "id"), json_get(real, "id")) &&
           json_same(json_get(shown, "version"), json_get(real, "version")) &&
           json_true(json_get(shown, "isOwner")) == json_true(json_get(real, "is_owner"));
}

static void check_status_and_rest(void)
{
    assert_int_equal(json_count(list_objects(NS, "pods", NULL)), 7);
    assert_null(strstr(pod_lives(NS), " 1\n"));

    Json store = store_on("db-tiflash-0"), stores = json_get(cluster_status(NS, "tiflash"), "stores");
    Json shown = json_get(stores, id_of(store));
    assert_true(json_is(JSON_AT(store, "labels", "engine"), "tiflash"));
    assert_int_equal(json_count(stores), 1);
    assert_true(json_is(json_get(shown, "podName"), "db-tiflash-0") && json_is(json_get(shown, "state"), "Up"));
    assert_int_equal(json_count(json_get(cluster_status(NS, "tikv"), "stores")), 1);
    assert_int_equal(json_count(json_get(cluster_status(NS, "tikv"), "peerStores")), 0);
    assert_true(json_true(JSON_AT(cluster_status(NS, "tiproxy"), "members", "db-tiproxy-0", "health")));
    AWAIT(json_true(json_get(ask_capture(0), "is_owner")) != json_true(json_get(ask_capture(1), "is_owner")));
    AWAIT(status_shows_capture(0) && status_shows_capture(1));
    assert_contains(container_log(NS, "db-tiproxy-0", "tiproxy"), "--advertise-addr=db-tiproxy-0.db-tiproxy-peer");
    assert_at_rest(10);
}

static void assert_captures_left_empty_handed(size_t stops)
{
    assert_int_equal(json_count(json_get(node_truth(), "captureStops")), stops);
    JSON_EACH (stop, json_get(node_truth(), "captureStops")) {
        assert_int_equal(number_of(json_get(stop.value, "tables")), 0);
        assert_false(json_true(json_get(stop.value, "owner")));
    }
}

static void upgrade_in_order(void)
{
    Texts order = {0};

    edit("{'version': 'v8.5.2', 'tiproxy': {'version': 'v1.3.1'}}");
    await_rolled_out();

    Texts stopped = text_split(stopped_pods(), ' ');
    EACH (pod, stopped) {
        bool proxy = text_contains(*pod, "tiproxy");

        assert_contains(image_of(*pod), proxy ? ":v1.3.1" : ":v8.5.2");
        if (!proxy)
            PUSH(order, text_split(*pod, '-').items[1]);
    }
    assert_int_equal(stopped.count, 7);
    assert_string_equal(texts_join(order, " "), "pd tiflash tikv tidb ticdc ticdc");
    assert_captures_left_empty_handed(2);
}

/* Neither leaves anything behind that these older releases cannot use. */
static void roll_back_ticdc_and_tiproxy(void)
{
    edit("{'ticdc': {'version': 'v8.1.2'}, 'tiproxy': {'version': 'v1.2.0'}}");
    await_rolled_out();
    assert_contains(image_of("db-ticdc-0"), ":v8.1.2");
    assert_contains(image_of("db-tiproxy-0"), ":v1.2.0");
}

static void scale_out_and_in(void)
{
    edit("{'tiflash': {'replicas': 2}, 'ticdc': {'replicas': 3}, 'tiproxy': {'replicas': 2}}");
    await_rolled_out();
    assert_int_equal(json_count(list_objects(NS, "pods", NULL)), 10);
    AWAIT(number_of(json_get(store_on("db-tiflash-1"), "learners")) == 3);

    edit("{'tiflash': {'replicas': 1}, 'ticdc': {'replicas': 1}, 'tiproxy': {'replicas': 1}}");
    await_rolled_out();
    assert_int_equal(json_count(list_objects(NS, "pods", NULL)), 6);
    assert_true(store_is("db-tiflash-1", "Tombstone"));
    assert_int_equal(number_of(json_get(store_on("db-tiflash-0"), "learners")), 6);
    assert_true(json_present(
        JSON_AT(get_claim("data0-db-tiflash-1"), "metadata", "annotations", "tidb.pingcap.com/pvc-defer-deleting")));
    assert_captures_left_empty_handed(4);
    assert_at_rest(5);
}

/* Puts back what tidegate's first release left: an empty TZ in the ledger and the set, and a Pod that exits on it. */
static void heal_an_empty_time_zone(void)
{
    const char *stopped = stopped_pods();

    stop_tidegate();
    cJSON *ledger = tree_from(
        json_of(json_text(JSON_AT(get_object(NS, "configmaps", "db-tidegate-ledger"), "data", "ledger.json"))));
    cJSON *template = TREE_AT(ledger, "tiflash", "current", "template"), *variable;
    cJSON_ArrayForEach (variable, TREE_AT(TREE_AT(template, "spec", "containers")->child, "env"))
        if (text_equal(tree_text(TREE_AT(variable, "name")), "TZ"))
            tree_set(variable, "value", NULL);
    kube("patch configmap db-tidegate-ledger --type=merge -p %s",
         shell_quote(tree_print(OBJ({"data", OBJ({"ledger.json", STR(tree_print(ledger))})}))));
    kube("patch statefulset db-tiflash --type=merge -p %s",
         shell_quote(tree_print(OBJ({"spec", OBJ({"template", tree_copy(template)})}))));
    delete_and_wait("-n " NS " pod db-tiflash-0");
    AWAIT(text_contains(container_log(NS, "db-tiflash-0", "tiflash"), "Could not determine time zone"));
    const char *failing = uid_of(get_pod("db-tiflash-0"));

    start_tidegate();
    AWAIT(was_replaced("db-tiflash-0", failing) && event_says("TiFlash's template gets TZ=UTC"));
    await_rolled_out();
    assert_string_equal(stopped_pods(), text_format("%sdb-tiflash-0 ", stopped));
    assert_at_rest(5);
}

static void six_components_are_created_upgraded_and_scaled(void **state)
{
    (void)state;
    /* Where TiDB Operator's are absent, the rest is still worth testing. */
    if (access(SOURCE_DIR "/../shared/stock-crds", R_OK) == 0)
        install_upstream_crds();
    else
        install_crds();
    install_tidegate("operator", QUICK_PASSES);
    here = NS;
    create_cluster(NS, ALL_SIX);
    await_rolled_out();
    check_status_and_rest();
    upgrade_in_order();
    scale_out_and_in();
    heal_an_empty_time_zone();
    roll_back_ticdc_and_tiproxy();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {SANDBOX_TEST(six_components_are_created_upgraded_and_scaled)};

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
