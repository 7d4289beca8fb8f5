/* The reconciler, installed from operator.yaml. The first test creates the cluster that most of the others use. */
#include "tests/sandbox/harness/clusters.h"

#define NS "main"
#define OF_COMPONENTS "app.kubernetes.io/component in (pd,tikv,tidb)"
#define LEDGER "app.kubernetes.io/component=ledger"

static int install(void **state)
{
    (void)state;
    install_crds();
    /* The StatefulSet's hook fails open, so the reconciler must mend what these rules would refuse. */
    install_tidegate("operator", QUICK_PASSES " --rule-level=set-disowned=warn --rule-level=set-rolls-unguarded=warn");
    return 0;
}

static bool has_set(const char *name)
{
    return json_present(get_object(NS, "statefulsets", name));
}

/* So that any test can be run alone. */
static void need_ready_cluster(void)
{
    if (!json_present(get_cluster(NS)))
        create_cluster(NS, NULL);
    WAIT_UNTIL(cluster_ready(NS));
}

static void components_are_created_in_order(void **state)
{
    (void)state;
    node_inject("hold", NS "/db-pd-*");
    node_inject("hold", NS "/db-tikv-*");
    create_cluster(NS, NULL);
    WAIT_UNTIL(has_set("db-pd") && json_present(condition_of(get_cluster(NS), "Ready")));
    await_passes(5);
    assert_false(has_set("db-tikv") || has_set("db-tidb"));

    node_release("hold", NS "/db-pd-*");
    WAIT_UNTIL(has_set("db-tikv"));
    assert_true(json_true(json_get(cluster_truth(NS), "hasQuorum")));
    await_passes(5);
    assert_false(has_set("db-tidb"));
    assert_contains(kubectl_refused("wait -n " NS " --for=condition=Ready tc/db --timeout=0"), "condition not met");

    node_release("hold", NS "/db-tikv-*");
    kubectl_ok("wait -n " NS " --for=condition=Ready tc/db --timeout=90s");
    assert_int_equal(json_count(json_get(cluster_truth(NS), "members")), 3);
    assert_int_equal(json_count(json_get(cluster_truth(NS), "stores")), 3);
    assert_int_equal(json_count(list_objects(NS, "pods", NULL)), 8);
}

static void kubectl_get_shows_each_component(void **state)
{
    (void)state;
    need_ready_cluster();
    WAIT_UNTIL(text_after(texts_join(text_split(kubectl_ok("get tc -n " NS " --no-headers"), ' '), " "),
                          "db True pingcap/pd:v8.5.1 10Gi 3 3 pingcap/tikv:v8.5.1 100Gi 3 3 pingcap/tidb:v8.5.1 2 2 "));
}

/* Whether every label is there, with the same value unless that is an ID or a hash. */
static bool has_labels(Json ours, Json upstreams)
{
    JSON_EACH (label, JSON_AT(upstreams, "metadata", "labels")) {
        const char *key = json_text(label.key);
        Json value = JSON_AT(ours, "metadata", "labels", key);
        bool varies = text_ends_with(key, "-id") || text_ends_with(key, "-hash");

        if (varies ? !json_present(value) : !json_same(value, label.value))
            return false;
    }
    return true;
}

static void assert_same(Json ours, Json upstreams, const char *keys)
{
    Texts names = text_split(keys, ' ');

    EACH (key, names)
        if (!json_same(json_get(ours, *key), json_get(upstreams, *key)))
            fail_msg("%s is %s, where TiDB Operator's is %s", *key, json_source(json_get(ours, *key)),
                     json_source(json_get(upstreams, *key)));
}

static const char *names_of(Json items, const char *key, const char *inner_key)
{
    Texts names = {0};

    JSON_EACH (item, items) {
        Json name = json_get(item.value, key);

        PUSH(names, json_text(inner_key ? json_get(name, inner_key) : name));
    }
    return texts_join(names, " ");
}

static void assert_set_like_upstreams(Json ours, Json upstreams)
{
    Json our_containers = JSON_AT(ours, "template", "spec", "containers");
    Json upstream_containers = JSON_AT(upstreams, "template", "spec", "containers");
    JsonWalk ours_walk = json_walk(our_containers);

    assert_same(ours, upstreams, "selector serviceName podManagementPolicy replicas");
    assert_same(JSON_AT(ours, "template", "metadata"), JSON_AT(upstreams, "template", "metadata"),
                "labels annotations");
    assert_string_equal(names_of(json_get(ours, "volumeClaimTemplates"), "metadata", "name"),
                        names_of(json_get(upstreams, "volumeClaimTemplates"), "metadata", "name"));
    assert_string_equal(names_of(our_containers, "name", NULL), names_of(upstream_containers, "name", NULL));
    JSON_EACH (container, upstream_containers) {
        assert_true(json_next(&ours_walk));
        assert_same(ours_walk.value, container.value, "ports readinessProbe");
    }
}

static void children_have_upstreams_names_labels_and_ports(void **state)
{
    static const Pair plurals[] = {{"StatefulSet", "statefulsets"},
                                   {"Service", "services"},
                                   {"Pod", "pods"},
                                   {"PersistentVolumeClaim", "persistentvolumeclaims"}};
    Json recorded = json_of(shared_file("recorded/stock-cluster.json"));
    int compared = 0;

    (void)state;
    need_ready_cluster();
    for (size_t i = 0; i < COUNT(plurals); i++)
        JSON_EACH (item, json_get(recorded, "items")) {
            const char *name = json_text(JSON_AT(item.value, "metadata", "name"));
            Json ours;

            if (!json_is(json_get(item.value, "kind"), plurals[i].key) || text_contains(name, "discovery"))
                continue;
            WAIT_UNTIL(has_labels(ours = get_object(NS, plurals[i].value, name), item.value));
            assert_string_equal(names_of(JSON_AT(ours, "metadata", "ownerReferences"), "name", NULL),
                                names_of(JSON_AT(item.value, "metadata", "ownerReferences"), "name", NULL));
            if (text_equal(plurals[i].key, "StatefulSet"))
                assert_set_like_upstreams(json_get(ours, "spec"), json_get(item.value, "spec"));
            if (text_equal(plurals[i].key, "Service")) {
                assert_same(json_get(ours, "spec"), json_get(item.value, "spec"),
                            "type ports selector publishNotReadyAddresses");
                assert_int_equal(json_is(JSON_AT(ours, "spec", "clusterIP"), "None"), text_ends_with(name, "-peer"));
            }
            compared++;
        }
    assert_int_equal(compared, 3 + 5 + 8 + 6);
    assert_int_equal(json_count(list_objects(NS, "services", NULL)), 5);
    WAIT_UNTIL(json_count(list_objects(NULL, "persistentvolumes",
                                       "app.kubernetes.io/namespace=" NS ",tidb.pingcap.com/cluster-id")) == 6);
}

static void status_matches_the_servers(void **state)
{
    (void)state;
    need_ready_cluster();
    Json truth = cluster_truth(NS), status = json_get(get_cluster(NS), "status");

    assert_string_equal(json_text(json_get(status, "clusterID")), json_source(json_get(truth, "id")));
    assert_int_equal(json_count(JSON_AT(status, "pd", "members")), 3);
    JSON_EACH (member, json_get(truth, "members")) {
        Json reported = JSON_AT(status, "pd", "members", json_text(json_get(member.value, "name")));

        assert_string_equal(json_text(json_get(reported, "id")), json_source(json_get(member.value, "id")));
        assert_true(json_true(json_get(reported, "health")));
    }
    assert_int_equal(json_count(JSON_AT(status, "tikv", "stores")), 3);
    JSON_EACH (store, json_get(truth, "stores")) {
        Json reported = JSON_AT(status, "tikv", "stores", json_source(json_get(store.value, "id")));

        assert_true(json_is(json_get(reported, "state"), "Up"));
        assert_non_null(text_after(json_text(json_get(store.value, "host")),
                                   text_format("%s.", json_text(json_get(reported, "podName")))));
    }
    assert_true(json_true(JSON_AT(status, "tidb", "members", "db-tidb-1", "health")));
    assert_true(json_true(JSON_AT(status, "tikv", "bootStrapped")));
}

static bool status_names_the_leader(void)
{
    const char *name = json_text(JSON_AT(cluster_status(NS, "pd"), "leader", "name"));

    return !text_empty(name) && text_after(json_text(json_get(cluster_truth(NS), "leader")), text_format("%s.", name));
}

static bool healthy(const char *component, const char *pod)
{
    return json_true(JSON_AT(cluster_status(NS, component), "members", pod, "health"));
}

static bool store_is_up(const char *pod)
{
    JSON_EACH (store, json_get(cluster_status(NS, "tikv"), "stores"))
        if (json_is(json_get(store.value, "podName"), pod))
            return json_is(json_get(store.value, "state"), "Up");
    fail_msg("status has no store of %s", pod);
    return false;
}

static bool unready_because(const char *reason)
{
    Json ready = condition_of(get_cluster(NS), "Ready");

    return json_is(json_get(ready, "status"), "False") && json_is(json_get(ready, "reason"), reason);
}

static void status_follows_a_server_that_dies(void **state)
{
    (void)state;
    need_ready_cluster();
    node_inject("crash-loop", NS "/db-tidb-0");
    WAIT_UNTIL(!healthy("tidb", "db-tidb-0") && healthy("tidb", "db-tidb-1") && unready_because("TiDBUnhealthy"));
    node_release("crash-loop", NS "/db-tidb-0");

    /* Its Pod stays Ready, so only PD can tell. */
    node_inject("cut-off", NS "/db-tikv-1");
    WAIT_UNTIL(!store_is_up("db-tikv-1") && store_is_up("db-tikv-0") && unready_because("TiKVStoreNotUp"));
    node_release("cut-off", NS "/db-tikv-1");
    WAIT_UNTIL(store_is_up("db-tikv-1") && cluster_ready(NS));

    WAIT_UNTIL(status_names_the_leader());
    const char *leader = json_text(JSON_AT(cluster_status(NS, "pd"), "leader", "name"));
    node_inject("crash-loop", text_format(NS "/%s", leader));
    WAIT_UNTIL(!healthy("pd", leader) && status_names_the_leader() && unready_because("PDUnhealthy"));
    node_release("crash-loop", text_format(NS "/%s", leader));
    WAIT_UNTIL(healthy("pd", leader) && cluster_ready(NS));
}

static bool synced(const char *component)
{
    return json_true(json_get(cluster_status(NS, component), "synced"));
}

static void a_silent_pd_is_not_reported_as_ready(void **state)
{
    (void)state;
    need_ready_cluster();
    const char *lives = pod_lives(NS);

    node_inject("silence", NS "/db-pd-*");
    WAIT_UNTIL(!synced("pd") && !synced("tikv") && !cluster_ready(NS));
    assert_contains(json_text(json_get(condition_of(get_cluster(NS), "Ready"), "message")), "PD");
    node_release("silence", NS "/db-pd-*");
    WAIT_UNTIL(synced("pd") && synced("tikv") && cluster_ready(NS));
    assert_string_equal(pod_lives(NS), lives);
}

/* What must come back: all that tidegate wrote, without what the API server allots. */
static const char *essence(const char *plural, const char *name)
{
    Json object = get_object(NS, plural, name);
    cJSON *spec = tree_from(json_get(object, "spec"));

    if (spec && !text_equal(tree_text(TREE_AT(spec, "clusterIP")), "None")) {
        tree_set(spec, "clusterIP", NULL);
        tree_set(spec, "clusterIPs", NULL);
    }
    return tree_canonical(OBJ({"spec", spec}, {"data", tree_from(json_get(object, "data"))},
                              {"labels", tree_from(JSON_AT(object, "metadata", "labels"))},
                              {"owners", tree_from(JSON_AT(object, "metadata", "ownerReferences"))}));
}

/* Does it to every child of that kind at once. */
static void assert_repaired(const char *plural, const char *selector, const char *verb, const char *arguments)
{
    Texts names = text_split(names_of(list_objects(NS, plural, selector), "metadata", "name"), ' ');
    Pairs before = {0};

    assert_true(names.count > 0);
    EACH (name, names)
        pairs_set(&before, *name, essence(plural, *name));
    print_message("%s %s %s\n", verb, plural, arguments);
    if (text_equal(verb, "delete"))
        delete_and_wait("-n " NS " %s %s %s", plural, texts_join(names, " "), arguments);
    else
        assert_lacks(kubectl_ok("%s -n " NS " %s %s %s", verb, plural, texts_join(names, " "), arguments), "no change");
    EACH (child, before)
        WAIT_UNTIL(text_equal(essence(plural, child->key), child->value));
}

static void assert_undisturbed(const char *lives)
{
    WAIT_UNTIL(cluster_ready(NS));
    assert_at_rest(3);
    assert_string_equal(pod_lives(NS), lives);
}

static void deleted_children_come_back(void **state)
{
    static const char *const plurals[] = {"services", "configmaps", "poddisruptionbudgets", "statefulsets"};

    (void)state;
    need_ready_cluster();
    const char *lives = pod_lives(NS);

    /* Deleting a StatefulSet in any other way deletes its Pods, whatever an operator does. */
    for (size_t i = 0; i < COUNT(plurals); i++)
        assert_repaired(plurals[i], OF_COMPONENTS, "delete", "--cascade=orphan");
    delete_and_wait("-n " NS " configmaps -l " LEDGER);
    WAIT_UNTIL(json_count(list_objects(NS, "configmaps", LEDGER)) == 1);
    assert_undisturbed(lives);
}

#define REMOVE_LABELS "[{'op': 'remove', 'path': '/metadata/labels'}]"

static const char *as_patch(const char *operations)
{
    return text_format("--type=json -p '%s'", json_source(json_literal("%s", operations)));
}

static void edited_children_are_put_right(void **state)
{
    static const Pair edits[] = {
        {"services", "[{'op': 'replace', 'path': '/spec/ports/0/targetPort', 'value': 1}]"},
        {"services", "[{'op': 'add', 'path': '/spec/selector/app', 'value': 'other'}]"},
        {"configmaps", "[{'op': 'replace', 'path': '/data/config-file', 'value': 'edited = true'}]"},
        {"configmaps", "[{'op': 'remove', 'path': '/data/startup-script'}]"},
        {"statefulsets", "[{'op': 'replace', 'path': '/spec/template/spec/containers/0/image', 'value': 'other'}]"},
        {"statefulsets", "[{'op': 'add', 'path': '/spec/template/spec/nodeSelector', 'value': {'a': 'b'}}]"},
        {"statefulsets", "[{'op': 'replace', 'path': '/spec/updateStrategy', 'value': {'type': 'RollingUpdate'}}]"},
        {"poddisruptionbudgets", "[{'op': 'replace', 'path': '/spec/maxUnavailable', 'value': 3}]"},
        {"poddisruptionbudgets", REMOVE_LABELS},
        {"services", REMOVE_LABELS},
        {"configmaps", REMOVE_LABELS},
        {"statefulsets", REMOVE_LABELS},
        {"statefulsets", "[{'op': 'remove', 'path': '/metadata/ownerReferences'}]"},
    };

    (void)state;
    need_ready_cluster();
    const char *lives = pod_lives(NS);

    for (size_t i = 0; i < COUNT(edits); i++)
        assert_repaired(edits[i].key, OF_COMPONENTS, "patch", as_patch(edits[i].value));
    assert_repaired("configmaps", LEDGER, "patch", as_patch(REMOVE_LABELS));
    assert_undisturbed(lives);
}

static void erased_status_comes_back(void **state)
{
    (void)state;
    need_ready_cluster();
    const char *lives = pod_lives(NS);

    kubectl_ok("patch -n " NS " tc db %s", as_patch("[{'op': 'remove', 'path': '/status'}]"));
    assert_undisturbed(lives);
    status_matches_the_servers(state);
}

static void nothing_is_written_at_rest(void **state)
{
    (void)state;
    need_ready_cluster();
    assert_at_rest(20);
}

static void restarting_tidegate_touches_nothing(void **state)
{
    (void)state;
    need_ready_cluster();
    assert_at_rest(1);
    const char *lives = pod_lives(NS);
    size_t before = count_writes(tidegate_user());

    stop_tidegate();
    start_tidegate();
    assert_undisturbed(lives);

    AuditedWrites writes = writes_by(tidegate_user());
    for (size_t i = before; i < writes.count; i++)
        if (text_equal(writes.items[i].namespace, NS))
            fail_msg("tidegate did %s on %s", writes.items[i].verb, writes.items[i].resource);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(components_are_created_in_order),
        SANDBOX_TEST(kubectl_get_shows_each_component),
        SANDBOX_TEST(children_have_upstreams_names_labels_and_ports),
        SANDBOX_TEST(status_matches_the_servers),
        SANDBOX_TEST(nothing_is_written_at_rest),
        SANDBOX_TEST(restarting_tidegate_touches_nothing),
        SANDBOX_TEST(deleted_children_come_back),
        SANDBOX_TEST(edited_children_are_put_right),
        SANDBOX_TEST(erased_status_comes_back),
        SANDBOX_TEST(status_follows_a_server_that_dies),
        SANDBOX_TEST(a_silent_pd_is_not_reported_as_ready),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
