/* The procedures of docs/disasters.md, one after another on the same cluster and its data. */
#include "tests/sandbox/harness/clusters.h"

#define NS "main"
#define OF(component) "-n " NS " -l app.kubernetes.io/component=" component
#define PD_0 "http://db-pd-0.db-pd-peer." NS ".svc:2379/pd/api/v1"
#define RESTORED_KINDS "configmaps services poddisruptionbudgets controllerrevisions pods statefulsets tidbclusters"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES);
    return 0;
}

static bool healed(void)
{
    Json cluster = get_cluster(NS);

    return is_ready(cluster) && json_is(json_get(condition_of(cluster, "RolledOut"), "status"), "True") &&
           json_count(list_objects(NS, "pods", NULL)) == 7 && count_alive(NS, "members") == 3 &&
           count_alive(NS, "stores") == 3;
}

/* So that any test can be run alone. */
static void need_cluster(void)
{
    if (!json_present(get_cluster(NS)))
        create_cluster(NS, "{'tidb': {'replicas': 1}}");
    WAIT_UNTIL(healed());
}

static const char *cluster_id(void)
{
    return json_text(JSON_AT(get_cluster(NS), "status", "clusterID"));
}

static const char *claim_uid(const char *name)
{
    return uid_of(get_object(NS, "persistentvolumeclaims", name));
}

/* The IDs of the live stores, and the claims under them. */
static const char *stores_and_claims(void)
{
    Texts words = {0};

    JSON_EACH (store, json_get(cluster_truth(NS), "stores"))
        if (json_true(json_get(store.value, "alive")))
            PUSH(words, json_source(json_get(store.value, "id")));
    for (int ordinal = 0; ordinal < 3; ordinal++)
        PUSH(words, claim_uid(text_format("tikv-db-tikv-%d", ordinal)));
    SORT(words, texts_order);
    return texts_join(words, " ");
}

/* cluster_truth() fails if a second cluster was founded. */
static void assert_same_cluster(const char *id)
{
    assert_string_equal(cluster_id(), id);
    assert_string_equal(json_source(json_get(cluster_truth(NS), "id")), id);
    WAIT_UNTIL(text_equal(json_source(json_get(cluster_truth(NS), "regionsWithoutQuorum")), "0"));
}

static bool says(const char *type, const char *part)
{
    return text_contains(json_text(json_get(condition_of(get_cluster(NS), type), "message")), part);
}

static void delete_all_but_claims(void)
{
    kubectl_ok("delete -n " NS " tc --all");
    kubectl_ok("delete -n " NS
               " statefulsets,configmaps,services,pdb,controllerrevisions -l app.kubernetes.io/instance=db");
    WAIT_UNTIL(json_count(list_objects(NS, "pods", NULL)) == 0);
}

/* What Velero keeps of an object: no status, no owner, no identity, and no address or node. */
static cJSON *as_backed_up(Json object)
{
    cJSON *copy = tree_from(object), *spec = TREE_AT(copy, "spec");
    Json meta = json_get(object, "metadata");

    tree_set(copy, "status", NULL);
    tree_set(copy, "metadata",
             OBJ({"name", RAW(json_get(meta, "name"))}, {"labels", RAW(json_get(meta, "labels"))},
                 {"annotations", RAW(json_get(meta, "annotations"))}));
    if (spec && !text_equal(tree_text(TREE_AT(spec, "clusterIP")), "None")) {
        tree_set(spec, "clusterIP", NULL);
        tree_set(spec, "clusterIPs", NULL);
        tree_set(spec, "nodeName", NULL);
    }
    return copy;
}

static const char *backup_of(const char *plurals)
{
    Json all = json_of(kubectl_ok("get -n " NS " %s -o json", texts_join(text_split(plurals, ' '), ",")));
    cJSON *items = cJSON_CreateArray();

    JSON_EACH (item, json_get(all, "items"))
        if (text_after(json_text(JSON_AT(item.value, "metadata", "name")), "db"))
            tree_append(items, as_backed_up(item.value));
    return tree_print(OBJ({"apiVersion", STR("v1")}, {"kind", STR("List")}, {"items", items}));
}

static void restore(const char *backup)
{
    Run run = kubectl_with(backup, "create -n " NS " -f -");

    if (run.status != 0)
        fail_msg("%s", run.err);
}

static void a_namespace_restored_by_velero_comes_back_on_its_data(void **state)
{
    (void)state;
    need_cluster();
    const char *id = cluster_id(), *data = stores_and_claims(), *backup = backup_of(RESTORED_KINDS);

    delete_all_but_claims();
    restore(backup);
    const char *restored_pod = uid_of(get_object(NS, "pods", "db-tikv-0"));
    WAIT_UNTIL(healed());
    assert_same_cluster(id);
    assert_string_equal(stores_and_claims(), data);
    assert_string_equal(uid_of(get_object(NS, "pods", "db-tikv-0")), restored_pod);

    Texts kinds = text_split("configmaps services poddisruptionbudgets statefulsets", ' ');
    EACH (kind, kinds)
        JSON_EACH (child, list_objects(NS, *kind, "app.kubernetes.io/instance=db"))
            assert_contains(json_source(JSON_AT(child.value, "metadata", "ownerReferences")), uid_of(get_cluster(NS)));
}

static void a_cluster_deleted_and_applied_again_keeps_its_data(void **state)
{
    (void)state;
    need_cluster();
    const char *id = cluster_id(), *data = stores_and_claims(), *manifest = backup_of("tidbclusters");

    delete_all_but_claims();
    restore(manifest);
    WAIT_UNTIL(healed());
    assert_same_cluster(id);
    assert_string_equal(stores_and_claims(), data);
}

static void replace_lost_disk(const char *pod, const char *claim)
{
    const char *id = cluster_id(), *lost = claim_uid(claim);

    node_wipe_disk(NS, pod);
    WAIT_UNTIL(says("Progressing", pod) && says("Progressing", "replace-volume"));
    assert_string_equal(claim_uid(claim), lost);
    kubectl_ok("annotate -n " NS " pod %s tidb.pingcap.com/replace-volume=true", pod);
    WAIT_UNTIL(healed());
    assert_same_cluster(id);
    /* A store may join on its emptied disk before the claim is deleted, and then keeps it. */
    if (text_contains(pod, "-pd-"))
        assert_string_not_equal(claim_uid(claim), lost);
}

static void a_pd_that_lost_its_disk_joins_again(void **state)
{
    (void)state;
    need_cluster();
    replace_lost_disk("db-pd-0", "pd-db-pd-0");
    assert_int_equal(json_count(json_get(cluster_truth(NS), "members")), 3);
}

static void a_store_that_lost_its_disk_is_replaced(void **state)
{
    (void)state;
    need_cluster();
    replace_lost_disk("db-tikv-1", "tikv-db-tikv-1");
    JSON_EACH (store, json_get(cluster_truth(NS), "stores"))
        assert_true(
            json_is(json_get(store.value, "state"), json_true(json_get(store.value, "alive")) ? "Up" : "Tombstone"));
}

/* The node's record of each live store that was stopped. */
static size_t store_stops(void)
{
    return json_count(json_get(node_truth(), "storeStops"));
}

static const char *tidb_uid(void)
{
    return uid_of(get_object(NS, "pods", "db-tidb-0"));
}

static bool rejoin_is_over(void)
{
    return !text_contains(json_source(json_get(get_object(NS, "configmaps", "db-tidegate-ledger"), "data")), "rejoin");
}

static bool pd_answers(void)
{
    HttpCall call = sandbox_get(PD_0 "/members");

    return http_ok(&call);
}

static void pd_is_recovered_from_a_surviving_member(void **state)
{
    (void)state;
    need_cluster();
    const char *id = cluster_id(), *data = stores_and_claims(), *survivor = claim_uid("pd-db-pd-0"),
               *other = claim_uid("pd-db-pd-1");

    node_inject("crash-loop", NS "/db-pd-[12]");
    WAIT_UNTIL(says("Blocked", "no PD answers"));

    kubectl_ok("annotate -n " NS " pod db-pd-0 runmode=debug");
    WAIT_UNTIL(text_contains(pod_file(NS, "db-pd-0", "annotations/annotations"), "runmode"));
    node_crash(NS, "db-pd-0");
    WAIT_UNTIL(text_contains(container_log(NS, "db-pd-0", "pd"), "runmode is debug"));
    node_run("force-new-cluster", NS "/db-pd-0");
    WAIT_UNTIL(pd_answers() && json_count(JSON_AT(get_cluster(NS), "status", "pd", "members")) == 1);

    /* Until the person is done, the other disks may be all that is left. */
    await_passes(5);
    assert_string_equal(claim_uid("pd-db-pd-1"), other);

    /* A store's first heartbeat to a new leader would save its record again. */
    WAIT_UNTIL(!text_contains(sandbox_get(PD_0 "/stores").reply, "\"0B\""));
    const char *tidb = tidb_uid();
    size_t stops = store_stops();
    node_run("pd-recover", NS "/db-pd-0");
    delete_and_wait("-n " NS " pod db-pd-0");
    node_release("crash-loop", NS "/db-pd-[12]");
    WAIT_UNTIL(!text_equal(claim_uid("pd-db-pd-1"), other) && !text_equal(tidb_uid(), tidb) && healed() &&
               rejoin_is_over());
    assert_in_range(store_stops() - stops, 1, 3);
    assert_same_cluster(id);
    assert_string_equal(stores_and_claims(), data);
    assert_string_equal(claim_uid("pd-db-pd-0"), survivor);
}

static void scale_pd(int replicas)
{
    kubectl_ok("patch -n " NS " tc db --type=merge -p '{\"spec\": {\"pd\": {\"replicas\": %d}}}'", replicas);
}

static void pd_is_founded_again_only_when_asked_by_its_id(void **state)
{
    (void)state;
    need_cluster();
    const char *id = cluster_id(), *data = stores_and_claims(), *tidb = tidb_uid();

    for (int ordinal = 0; ordinal < 3; ordinal++)
        node_wipe_disk(NS, text_format("db-pd-%d", ordinal));
    WAIT_UNTIL(says("Blocked", text_format("tidegate.io/refound-pd=%s", id)));

    scale_pd(0);
    WAIT_UNTIL(json_count(list_objects(NS, "pods", "app.kubernetes.io/component=pd")) == 0);
    delete_and_wait("pvc " OF("pd"));
    kubectl_ok("annotate -n " NS " tc db tidegate.io/refound-pd=1");
    scale_pd(1);
    WAIT_UNTIL(json_present(get_object(NS, "pods", "db-pd-0")) && says("Blocked", "does not found a second one"));
    await_passes(5);
    assert_null(
        json_text(JSON_AT(get_object(NS, "pods", "db-pd-0"), "metadata", "annotations", "tidegate.io/pd-start")));

    kubectl_ok("annotate -n " NS " tc db --overwrite tidegate.io/refound-pd=%s", id);
    WAIT_UNTIL(pd_answers() && says("Progressing", "Set that ID with pd-recover"));
    assert_string_equal(cluster_id(), id);
    node_run("pd-recover", text_format(NS "/db-pd-0 %s 100000000", id));
    delete_and_wait("-n " NS " pod db-pd-0");
    WAIT_UNTIL(json_true(JSON_AT(get_cluster(NS), "status", "pd", "synced")));
    kubectl_ok("annotate -n " NS " tc db tidegate.io/refound-pd-");
    scale_pd(3);
    WAIT_UNTIL(!text_equal(tidb_uid(), tidb) && healed() && rejoin_is_over());
    assert_same_cluster(id);
    assert_string_equal(stores_and_claims(), data);
}

int main(int argc, char **argv)
{
    (void)argc;
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(a_namespace_restored_by_velero_comes_back_on_its_data),
        SANDBOX_TEST(a_cluster_deleted_and_applied_again_keeps_its_data),
        SANDBOX_TEST(a_pd_that_lost_its_disk_joins_again),
        SANDBOX_TEST(a_store_that_lost_its_disk_is_replaced),
        SANDBOX_TEST(pd_is_recovered_from_a_surviving_member),
        SANDBOX_TEST(pd_is_founded_again_only_when_asked_by_its_id),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
