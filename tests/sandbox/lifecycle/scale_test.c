/* Scaling out and in, and what surrounds a member: its labels, its disruption budget and its quota. */
#include "api/component.h"
#include "tests/sandbox/scenario/scenario.h"

/* With one copy of each region, a store that is down cannot hand its data over, and so stays Offline. */
#define ONE_COPY "{'pd': {'config': {'replication': {'max-replicas': 1}}}}"

static void scale(const char *component, int replicas)
{
    edit("{'%s': {'replicas': %d}}", component, replicas);
    await_rolled_out();
    assert_int_equal(count_pods(component), replicas);
}

static bool is_marked(const char *claim)
{
    return json_present(JSON_AT(get_claim(claim), "metadata", "annotations", ANNOTATION_DEFER_DELETING));
}

static void pd_scales_out_and_in_and_rejoins_empty(void)
{
    start_cluster(1, 1, 0, NULL);
    scale("pd", 3);
    assert_int_equal(count_members(), 3);
    const char *member = id_of(member_on("db-pd-1")), *claim = uid_of(get_claim("pd-db-pd-1"));

    /* So that a member that is to leave leads. */
    kube("annotate pod db-pd-0 tidb.pingcap.com/pd-transfer-leader=none");
    AWAIT(*pd_leader() && !text_equal(pd_leader(), "db-pd-0"));
    kube("annotate pod db-pd-0 tidb.pingcap.com/pd-transfer-leader-");
    scale("pd", 1);
    assert_int_equal(count_members(), 1);
    assert_true(is_marked("pd-db-pd-1") && is_marked("pd-db-pd-2"));
    AWAIT(event_says("leadership from db-pd-?, which is to leave, to db-pd-0"));

    scale("pd", 2);
    assert_int_equal(count_members(), 2);
    assert_string_not_equal(id_of(member_on("db-pd-1")), member);
    assert_string_not_equal(uid_of(get_claim("pd-db-pd-1")), claim);
}

static void a_store_leaves_as_a_tombstone_and_rejoins_empty(void)
{
    start_cluster(1, 3, 0, NULL);
    scale("tikv", 4);
    AWAIT(number_of(json_get(store_on("db-tikv-3"), "peers")) > 0);
    const char *store = id_of(store_on("db-tikv-3")), *claim = uid_of(get_claim("tikv-db-tikv-3"));

    edit("{'tikv': {'replicas': 3}}");
    AWAIT(!is_ready(get_pod("db-tikv-3")));
    assert_true(store_is("db-tikv-3", "Tombstone"));
    await_rolled_out();
    assert_int_equal(count_pods("tikv"), 3);
    assert_true(json_present(JSON_AT(cluster_status(here, "tikv"), "tombstoneStores", store)));
    assert_string_equal(uid_of(get_claim("tikv-db-tikv-3")), claim);
    assert_true(is_marked("tikv-db-tikv-3"));

    scale("tikv", 4);
    assert_int_equal(count_stores("Up"), 4);
    assert_string_not_equal(id_of(store_on("db-tikv-3")), store);
    assert_string_not_equal(uid_of(get_claim("tikv-db-tikv-3")), claim);
    assert_string_equal(written("delete", "persistentvolumeclaims"), "tikv-db-tikv-3 ");
}

static void a_scale_in_below_the_copies_is_blocked(void)
{
    start_cluster(1, 3, 0, NULL);
    leave_unguarded();
    edit("{'tikv': {'replicas': 2}}");
    AWAIT(says("Blocked",
               "db-tikv-2 cannot leave*2 stores would remain, and PD keeps 3 copies*Raise spec.tikv.replicas"));
    edit("{'pd': {'replicas': 0}}");
    AWAIT(says("Blocked", "db-pd-0 cannot leave*cannot run without PD*suspendStatefulSet"));
    assert_int_equal(count_stores("Up"), 3);

    edit("{'pd': {'replicas': 1}, 'tikv': {'replicas': 3}}");
    await_rolled_out();
    assert_int_equal(most_stopped_at_once("tikv") + most_stopped_at_once("pd"), 0);
}

static void stores_leave_as_the_policy_says_and_can_be_kept(void)
{
    start_cluster(1, 3, 0, ONE_COPY);
    AWAIT(number_of(json_get(store_on("db-tikv-1"), "peers")) > 1 &&
          number_of(json_get(store_on("db-tikv-2"), "peers")) > 1);
    const char *store = id_of(store_on("db-tikv-2"));

    inject("crash-loop", "db-tikv-[12]");
    edit("{'tikv': {'replicas': 1}}");
    AWAIT(says("Progressing", "store on db-tikv-2 to hand over its data, to scale TiKV in from 3 to 1*undo the edit"));
    give_it_a_chance();
    assert_int_equal(count_stores("Offline"), 1);
    assert_true(json_is(json_get(cluster_status(here, "tikv"), "phase"), "Scale"));
    edit("{'tikv': {'scalePolicy': {'scaleInParallelism': 2}}}");
    AWAIT(count_stores("Offline") == 2);
    assert_int_equal(count_pods("tikv"), 3);

    edit("{'tikv': {'replicas': 3}}");
    AWAIT(count_stores("Up") == 3);
    release("crash-loop", "db-tikv-[12]");
    await_rolled_out();
    assert_string_equal(id_of(store_on("db-tikv-2")), store);
    assert_false(is_marked("tikv-db-tikv-2"));
    assert_int_equal(most_stopped_at_once("tikv"), 0);
}

static void tidb_scales_as_the_policy_says_down_to_zero(void)
{
    start_cluster(1, 1, 1, NULL);
    scale("tidb", 3);
    AWAIT(event_says("scaling TiDB out from 1 to 2") && event_says("scaling TiDB out from 2 to 3"));
    edit("{'tidb': {'scalePolicy': {'scaleInParallelism': 3, 'scaleOutParallelism': 2}}}");
    scale("tidb", 0);
    AWAIT(event_says("scaling TiDB in from 3 to 0"));
    scale("tidb", 2);
    AWAIT(event_says("scaling TiDB out from 0 to 2"));
}

static void a_pod_that_a_quota_forbids_shows_in_status(void)
{
    start_cluster(1, 1, 1, NULL);
    kube("create quota few --hard=pods=3");
    AWAIT(json_present(JSON_AT(get_object(here, "resourcequotas", "few"), "status", "used")));
    give_it_a_chance();
    edit("{'tidb': {'replicas': 2}}");
    AWAIT(says("Progressing", "1 of 2 TiDB members serve: db-tidb-1 cannot be created: *exceeded quota: few"));
    assert_true(has_reason("Ready", "TiDBUnhealthy"));
    assert_false(holds("RolledOut"));

    kube("delete quota few");
    await_rolled_out();
    assert_int_equal(count_pods("tidb"), 2);
}

static bool has_its_nodes_labels(const char *pod, const char *key, const char *node_key)
{
    Json node = get_object(NULL, "nodes", json_text(JSON_AT(get_pod(pod), "spec", "nodeName")));
    const char *value = json_text(JSON_AT(node, "metadata", "labels", node_key));

    return value && json_is(JSON_AT(store_on(pod), "labels", key), value);
}

static void stores_get_the_labels_of_their_nodes(void)
{
    start_cluster(1, 2, 0, "{'pd': {'config': {'replication': {'location-labels': ['zone', 'host']}}}}");
    edit("{'tikv': {'storeLabels': ['region']}}");
    for (int i = 0; i < 2; i++) {
        const char *pod = text_format("db-tikv-%d", i);

        AWAIT(has_its_nodes_labels(pod, "zone", "topology.kubernetes.io/zone") &&
              has_its_nodes_labels(pod, "host", "kubernetes.io/hostname") &&
              has_its_nodes_labels(pod, "region", "topology.kubernetes.io/region"));
    }
}

static bool budget_allows(const char *name, int disruptions, int healthy)
{
    Json status = json_get(get_object(here, "poddisruptionbudgets", name), "status");

    return json_present(status) && number_of(json_get(status, "disruptionsAllowed")) == disruptions &&
           number_of(json_get(status, "currentHealthy")) == healthy;
}

static Run evict(const char *pod)
{
    return kubectl_with(
        json_source(json_literal("{'apiVersion': 'policy/v1', 'kind': 'Eviction', 'metadata': {'name': '%s'}}", pod)),
        "create --raw /api/v1/namespaces/%s/pods/%s/eviction -f -", here, pod);
}

static void a_budget_guards_each_component_and_gives_way(void)
{
    start_cluster(1, 1, 2, NULL);
    AWAIT(budget_allows("db-pd-tidegate", 1, 1) && budget_allows("db-tikv-tidegate", 1, 1) &&
          budget_allows("db-tidb-tidegate", 1, 2));
    inject("crash-loop", "db-tidb-0");
    AWAIT(budget_allows("db-tidb-tidegate", 0, 1));
    assert_contains(evict("db-tidb-1").err, "disruption budget");
    release("crash-loop", "db-tidb-0");
    /* Kubernetes tells only one of two budgets that a Pod has changed. */
    AWAIT(budget_allows("db-tidb-tidegate", 1, 2));

    kube("create poddisruptionbudget theirs --selector=app.kubernetes.io/component=tidb --min-available=1");
    AWAIT(!json_present(get_object(here, "poddisruptionbudgets", "db-tidb-tidegate")) && budget_allows("theirs", 1, 2));
    assert_string_equal(written("delete", "poddisruptionbudgets"), "db-tidb-tidegate ");
    AWAIT(evict("db-tidb-1").status == 0);

    kube("delete poddisruptionbudget theirs");
    AWAIT(budget_allows("db-tidb-tidegate", 1, 2));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(pd_scales_out_and_in_and_rejoins_empty),
        SCENARIO(a_store_leaves_as_a_tombstone_and_rejoins_empty),
        SCENARIO(stores_leave_as_the_policy_says_and_can_be_kept),
        SCENARIO(a_pod_that_a_quota_forbids_shows_in_status),
        SCENARIO(tidb_scales_as_the_policy_says_down_to_zero),
        SCENARIO(a_budget_guards_each_component_and_gives_way),
        SCENARIO(a_scale_in_below_the_copies_is_blocked),
        SCENARIO(stores_get_the_labels_of_their_nodes),
    };

    (void)argc;
    return play_scenarios(argv, "--database-timeout=2s", scenarios, COUNT(scenarios));
}
