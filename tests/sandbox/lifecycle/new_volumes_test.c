/* Volumes that follow the spec: by new members, by an edit of their claims, or not at all. */
#include <stdlib.h>

#include "tests/sandbox/scenario/scenario.h"

#define LOG_VOLUME "'storageVolumes': [{'name': 'log', 'storageSize': '1Gi', 'mountPath': '/log'}]"

static const char *claim_field(const char *claim, const char *path)
{
    return kube("get pvc %s -o 'jsonpath={%s}'", claim, path);
}

static int64_t volumes_count(const char *count)
{
    return number_of(JSON_AT(cluster_status(here, "tikv"), "volumes", "tikv", count));
}

static void a_new_class_waits_for_enable_pvc_replace(void)
{
    start_cluster(1, 3, 0, "{'tikv': {'spareVolReplaceReplicas': 2}}");
    assert_contains(try_edit("{'tikv': {'storageClassName': 'fixed'}}").err, "spec.enablePVCReplace");
    AWAIT(
        says("Blocked", "tikv-db-tikv-0 has the StorageClass \"standard\", not \"fixed\". Set spec.enablePVCReplace"));
    assert_false(holds("RolledOut"));
    assert_int_equal(volumes_count("modifiedCount"), 0);
    assert_int_equal(volumes_count("currentCount"), 3);

    const char *plan = command_says("plan", "{'enablePVCReplace': true}");
    assert_contains(plan, "[volumes-replaced]");
    assert_contains(plan, "replace db-tikv-0 on new volumes, once its data has moved");
    assert_contains(plan, "remove db-tikv-4, the spare");

    inject("hold", "db-tikv-4");
    edit("{'enablePVCReplace': true}");
    AWAIT(text_contains(command_says("status", NULL), "TiKV's members are getting new volumes (0 of 3 done)"));
    AWAIT(store_is("db-tikv-3", "Up"));
    assert_string_equal(stopped_pods(), "");
    release("hold", "db-tikv-4");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "db-tikv-2 db-tikv-1 db-tikv-0 ");
    assert_string_equal(claim_field("tikv-db-tikv-0", ".spec.storageClassName"), "fixed");
    assert_int_equal(volumes_count("modifiedCount"), 3);
    assert_int_equal(count_stores("Up"), 3);
}

static void a_volume_is_added_and_removed(void)
{
    start_cluster(3, 1, 2, "{'enablePVCReplace': true}");
    const char *member = id_of(member_on("db-pd-1"));

    edit("{'pd': {" LOG_VOLUME "}, 'tidb': {" LOG_VOLUME "}}");
    await_rolled_out();
    assert_string_not_equal(id_of(member_on("db-pd-1")), member);
    assert_contains(json_source(JSON_AT(get_pod("db-pd-1"), "spec", "volumes")), "pd-log-db-pd-1");
    assert_contains(json_source(JSON_AT(get_pod("db-tidb-0"), "spec", "volumes")), "tidb-log-db-tidb-0");
    assert_int_equal(most_stopped_at_once("tidb"), 1);

    edit("{'pd': {'storageVolumes': null}}");
    await_rolled_out();
    AWAIT(!json_present(get_claim("pd-log-db-pd-1")));
    assert_int_equal(count_members(), 3);
}

/* Each of the model's stores says that it holds 1.5GiB. */
static void volumes_shrink_only_as_far_as_the_data_fits(void)
{
    start_cluster(1, 3, 0, "{'enablePVCReplace': true}");
    assert_contains(try_edit("{'tikv': {'requests': {'storage': '1Gi'}}}").err, "[volume-too-small]");
    leave_unguarded();
    edit("{'tikv': {'requests': {'storage': '1Gi'}}}");
    AWAIT(says("Blocked", "the data would not fit: each of 3 stores would hold about 2GiB"));
    assert_int_equal(count_pods("tikv"), 3);

    edit("{'tikv': {'requests': {'storage': '10Gi'}}}");
    await_rolled_out();
    assert_string_equal(claim_field("tikv-db-tikv-0", ".status.capacity.storage"), "10Gi");
}

/* From 1.34 on, Kubernetes has attributes classes and lets a size be taken back. */
static bool kubernetes_edits_claims(void)
{
    return strtol(json_text(json_get(json_of(kubectl_ok("get --raw /version")), "minor")), NULL, 10) >= 34;
}

static void claims_are_edited_in_place(void)
{
    start_cluster(1, 2, 0, NULL);
    const char *lives = pod_lives(here);

    edit("{'tikv': {'volumeAttributesClassName': 'absent'}}");
    if (!kubernetes_edits_claims()) {
        AWAIT(says("Blocked", "Kubernetes has dropped the field from tikv-db-tikv-?"));
        return;
    }
    AWAIT(says("Progressing", "0 of 2 tikv volumes have the VolumeAttributesClass absent: * is Pending"));
    edit("{'tikv': {'volumeAttributesClassName': 'refused'}}");
    AWAIT(has_reason("Blocked", "CannotModify"));
    edit("{'tikv': {'volumeAttributesClassName': 'fast'}}");
    await_rolled_out();
    assert_string_equal(claim_field("tikv-db-tikv-1", ".status.currentVolumeAttributesClassName"), "fast");

    edit("{'tikv': {'requests': {'storage': '100Ti'}}}");
    AWAIT(says("Progressing", "0 of 2 tikv volumes have reached 100Ti"));
    AWAIT(text_equal(claim_field("tikv-db-tikv-1", ".spec.resources.requests.storage"), "100Ti"));
    edit("{'tikv': {'requests': {'storage': '200Gi'}}}");
    await_rolled_out();
    assert_string_equal(claim_field("tikv-db-tikv-1", ".status.capacity.storage"), "200Gi");
    assert_string_equal(pod_lives(here), lives);
}

static void a_claim_too_small_to_bind_is_replaced(void)
{
    start_cluster(1, 1, 0, NULL);
    edit(
        "{'tiflash': {'replicas': 1, 'storageClaims': [{'storageClassName': 'large', 'resources': {'requests': {'storage': '10Gi'}}}]}}");
    /* The Pod waits unbound, or as unschedulable if the scheduler's first write to the claim met a conflict. */
    AWAIT(json_present(JSON_AT(get_claim("data0-db-tiflash-0"), "metadata", "annotations",
                               "volume.kubernetes.io/selected-node")) &&
          (says("Progressing", "db-tiflash-0 has not started") ||
           says("Progressing", "db-tiflash-0 cannot be scheduled")));
    edit(
        "{'tiflash': {'storageClaims': [{'storageClassName': 'large', 'resources': {'requests': {'storage': '500Gi'}}}]}}");
    await_rolled_out();
    assert_string_equal(written("delete", "persistentvolumeclaims"), "data0-db-tiflash-0 ");
}

/* The release before this one left this condition, and nothing else. */
static void a_request_that_an_earlier_release_ignored_is_not_taken_up_unasked(void)
{
    start_cluster(3, 1, 0, NULL);
    edit("{'pd': {'storageClassName': 'fixed'}}");
    AWAIT(has_reason("Blocked", "VolumesNotReplaced"));
    kube(
        "patch tc db --type=merge -p '%s'",
        json_source(json_literal(
            "{'spec': {'enablePVCReplace': true}, 'status': {'conditions': [{'type': 'FieldsIgnored', 'status': 'True',"
            " 'message': 'spec.enablePVCReplace: tidegate replaces a volume only when its Pod is annotated'}]}}")));
    AWAIT(says("Blocked", "was set under a release that ignored it"));
    give_it_a_chance();
    assert_int_equal(count_pods("pd"), 3);
    assert_string_equal(stopped_pods(), "");

    edit("{'enablePVCReplace': false}");
    AWAIT(says("Blocked", "Set spec.enablePVCReplace to true"));
    edit("{'enablePVCReplace': true}");
    await_rolled_out();
    assert_string_equal(claim_field("pd-db-pd-0", ".spec.storageClassName"), "fixed");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_volume_is_added_and_removed),
        SCENARIO(a_new_class_waits_for_enable_pvc_replace),
        SCENARIO(volumes_shrink_only_as_far_as_the_data_fits),
        SCENARIO(claims_are_edited_in_place),
        SCENARIO(a_claim_too_small_to_bind_is_replaced),
        SCENARIO(a_request_that_an_earlier_release_ignored_is_not_taken_up_unasked),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
