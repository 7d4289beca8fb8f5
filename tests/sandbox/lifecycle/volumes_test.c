/* Growing, replacing, reclaiming and keeping volumes. */
#include "tests/sandbox/scenario/scenario.h"

#define CLAIMS "persistentvolumeclaims"

static bool has_size(const char *claim, const char *size)
{
    return json_is(JSON_AT(get_claim(claim), "status", "capacity", "storage"), size);
}

static const char *volume_of(const char *claim)
{
    return json_text(JSON_AT(get_claim(claim), "spec", "volumeName"));
}

static void volumes_grow_without_a_restart(void)
{
    static const char extra[] = "'storageVolumes': [{'name': 'log', 'storageSize': '%s', 'mountPath': '/var/extra'}]";
    const char *small = text_format(extra, "1Gi"), *large = text_format(extra, "2Gi");

    start_cluster(1, 2, 1, text_format("{'tikv': {%s}, 'tidb': {%s}}", small, small));
    const char *lives = pod_lives(here);

    edit("{'pd': {'requests': {'storage': '20Gi'}}, 'tikv': {'requests': {'storage': '200Gi'}, %s}, 'tidb': {%s}}",
         large, large);
    await_rolled_out();
    assert_true(has_size("pd-db-pd-0", "20Gi"));
    assert_true(has_size("tikv-db-tikv-0", "200Gi") && has_size("tikv-db-tikv-1", "200Gi"));
    assert_true(has_size("tikv-log-db-tikv-1", "2Gi") && has_size("tidb-log-db-tidb-0", "2Gi"));
    assert_true(json_is(JSON_AT(cluster_status(here, "tikv"), "volumes", "tikv", "currentCapacity"), "200Gi"));
    assert_string_equal(pod_lives(here), lives);

    edit("{'tikv': {'replicas': 3}}");
    await_rolled_out();
    assert_true(has_size("tikv-db-tikv-2", "200Gi"));
    assert_lacks(kube("get events -o json"), "growing tikv-db-tikv-2");
    assert_string_equal(stopped_pods(), "");
}

/* A class named after the namespace. Its provisioner cannot be edited, so it is made anew. */
static void add_class(const char *provisioner, bool expands)
{
    kubectl_ok("delete storageclass %s --ignore-not-found", here);
    apply(NULL, json_source(json_literal(
                    "{'apiVersion': 'storage.k8s.io/v1', 'kind': 'StorageClass', 'metadata': {'name': '%s'},"
                    " 'provisioner': '%s', 'allowVolumeExpansion': %s}",
                    here, provisioner, expands ? "true" : "false")));
}

static void growth_waits_for_the_class_and_then_the_driver(void)
{
    const char *driver = json_text(json_get(get_object(NULL, "storageclasses", "standard"), "provisioner"));

    add_class(driver, false);
    start_cluster(1, 1, 0, text_format("{'tikv': {'storageClassName': '%s'}}", here));
    leave_unguarded();
    const char *lives = pod_lives(here);

    edit("{'tikv': {'requests': {'storage': '200Gi'}}}");
    AWAIT(says("Blocked", "of tikv-db-tikv-0 does not allow volume expansion. Allow it there, put the size back"));
    assert_true(has_reason("RolledOut", "CannotGrow"));
    edit("{'tikv': {'requests': {'storage': '100Gi'}}}");
    await_rolled_out();

    edit("{'tikv': {'requests': {'storage': '150Gi'}}}");
    add_class("example.com/absent", true);
    AWAIT(says("Progressing", "0 of 1 tikv volumes have reached 150Gi"));
    add_class(driver, true);
    await_rolled_out();
    assert_true(has_size("tikv-db-tikv-0", "150Gi"));

    edit("{'tikv': {'requests': {'storage': '50Gi'}}}");
    AWAIT(says("Blocked", "tikv-db-tikv-0 has 150Gi and cannot shrink to 50Gi. Put the size back to 150Gi"));
    edit("{'tikv': {'requests': {'storage': '150Gi'}}}");
    await_rolled_out();
    assert_string_equal(pod_lives(here), lives);
}

static void replace_volume(const char *pod, const char *claim, Json (*server_on)(const char *pod))
{
    const char *id = id_of(server_on(pod)), *volume = volume_of(claim);

    kube("annotate pod %s tidb.pingcap.com/replace-volume=true", pod);
    AWAIT(json_true(json_get(server_on(pod), "alive")) && !text_equal(id_of(server_on(pod)), id));
    await_rolled_out();
    assert_string_not_equal(volume_of(claim), volume);
    assert_string_equal(written("delete", CLAIMS), text_format("%s ", claim));
}

static void a_stores_volume_is_replaced_beside_a_spare(void)
{
    start_cluster(1, 3, 0, NULL);
    replace_volume("db-tikv-1", "tikv-db-tikv-1", store_on);
    assert_int_equal(count_pods("tikv"), 3);
    assert_int_equal(count_stores("Up"), 3);
    assert_int_equal(count_stores("Tombstone"), 2);
    assert_true(store_is("db-tikv-3", "Tombstone"));
}

static void the_volume_of_pds_leader_is_replaced(void)
{
    start_cluster(3, 1, 0, NULL);
    const char *leader = pd_leader();

    replace_volume(leader, text_format("pd-%s", leader), member_on);
    assert_int_equal(count_members(), 3);
}

static void a_lost_disk_is_replaced_as_status_advises(void)
{
    start_cluster(1, 4, 0, NULL);
    node_wipe_disk(here, "db-tikv-1");
    AWAIT(says("Progressing", "db-tikv-1 keeps exiting*annotate the Pod with tidb.pingcap.com/replace-volume=true"));

    /* Between two crashes it could register on the emptied disk, which would be as good, but shows no replacement. */
    const char *pod = text_format("%s/db-tikv-1", here), *volume = volume_of("tikv-db-tikv-1"),
               *id = id_of(store_on("db-tikv-1"));
    node_inject("crash-loop", pod);
    kube("annotate pod db-tikv-1 tidb.pingcap.com/replace-volume=true");
    AWAIT(text_contains(written("delete", CLAIMS), "tikv-db-tikv-1"));
    node_release("crash-loop", pod);
    AWAIT(json_true(json_get(store_on("db-tikv-1"), "alive")) && !text_equal(id_of(store_on("db-tikv-1")), id));
    await_rolled_out();
    assert_string_not_equal(volume_of("tikv-db-tikv-1"), volume);
    assert_int_equal(count_stores("Up"), 4);
}

static void the_volume_of_a_store_that_left_is_reclaimed(void)
{
    start_cluster(1, 4, 0, "{'enablePVReclaim': true}");
    const char *volume = volume_of("tikv-db-tikv-3");

    edit("{'tikv': {'replicas': 3}}");
    AWAIT(!json_present(get_claim("tikv-db-tikv-3")));
    assert_true(store_is("db-tikv-3", "Tombstone"));
    AWAIT(!json_present(get_object(NULL, "persistentvolumes", volume)));
    await_rolled_out();
    assert_string_equal(written("delete", CLAIMS), "tikv-db-tikv-3 ");
}

static void a_deleted_cluster_comes_back_on_its_data(void)
{
    start_cluster(3, 1, 1, "{'enablePVReclaim': true}");
    const char *manifest = manifest_with("{}"), *cluster = id_of(cluster_truth(here));
    const char *store = id_of(store_on("db-tikv-0")), *member = id_of(member_on("db-pd-2"));
    const char *claims = kube("get pvc -o custom-columns=UID:.metadata.uid,DELETED:.metadata.deletionTimestamp");

    kube("delete tc db");
    AWAIT(text_empty(pod_lives(here)));
    assert_true(json_is(JSON_AT(get_object(NULL, "persistentvolumes", volume_of("tikv-db-tikv-0")), "spec",
                                "persistentVolumeReclaimPolicy"),
                        "Retain"));

    apply(here, manifest);
    await_rolled_out();
    assert_string_equal(kube("get pvc -o custom-columns=UID:.metadata.uid,DELETED:.metadata.deletionTimestamp"),
                        claims);
    assert_true(json_is(cluster_status(here, "clusterID"), cluster));
    assert_string_equal(id_of(store_on("db-tikv-0")), store);
    assert_string_equal(id_of(member_on("db-pd-2")), member);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_deleted_cluster_comes_back_on_its_data),       SCENARIO(a_stores_volume_is_replaced_beside_a_spare),
        SCENARIO(growth_waits_for_the_class_and_then_the_driver), SCENARIO(the_volume_of_pds_leader_is_replaced),
        SCENARIO(a_lost_disk_is_replaced_as_status_advises),      SCENARIO(volumes_grow_without_a_restart),
        SCENARIO(the_volume_of_a_store_that_left_is_reclaimed),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
