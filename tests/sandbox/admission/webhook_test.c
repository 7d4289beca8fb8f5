/* The guard through a real API server and a real MinIO. No operator runs, so the tests write status themselves. */
#include <string.h>

#include "tests/sandbox/harness/harness.h"
#include "tests/support/reviews.h"

#define SCALE_IN "{\"spec\":{\"tikv\":{\"replicas\":4}}}"
#define UPGRADE "{\"spec\":{\"version\":\"v8.5.3\"}}"
#define SCRATCH(size) "[{'name':'scratch','emptyDir':{'sizeLimit':'" size "'}}]"
#define AS_UPSTREAM "--as=system:serviceaccount:tidb-admin:tidb-controller-manager --as-group=system:masters"

static const char *namespace;

static int install(void **state)
{
    install_crds();
    install_tidegate("guard", "--shutdown-delay=0s");
    return 0;
}

static void enter_new_namespace(void)
{
    static int count;

    namespace = text_format("db-%d", ++count);
    create_namespace(namespace);
}

static Run try_create(Json object)
{
    Json fresh = merged(object, "{'metadata':{'namespace':null,'uid':null,'resourceVersion':null}}");

    return kubectl_with(json_source(fresh), "-n %s create -f -", namespace);
}

static void assert_passed(Run run)
{
    if (run.status != 0)
        fail_msg("%s", run.err);
}

static const char *refusal(Run run)
{
    assert_int_not_equal(run.status, 0);
    return run.err;
}

static void create(Json object)
{
    assert_passed(try_create(object));
}

/* `patch` is a merge patch, written as for json_literal(). */
static Run patch_as(const char *flags, const char *object, const char *patch)
{
    return kubectl("-n %s %s patch %s --type=merge -p '%s'", namespace, flags, object,
                   json_source(json_literal("%s", patch)));
}

static Run patch(const char *object, const char *patch)
{
    return patch_as("", object, patch);
}

static Run scale(int replicas, const char *flags)
{
    return kubectl("-n %s scale statefulset orders-tikv --replicas=%d %s", namespace, replicas, flags);
}

static Json stored_cluster(void)
{
    return get_object(namespace, "tidbclusters", "orders");
}

/* Its Pods are never made, so that no database is needed. */
static Json set_without_pods(const char *version)
{
    return merged(
        idle_set("tikv", 5, version),
        "{'status':null,'spec':{'template':{'spec':{'serviceAccountName':'absent','volumes':" SCRATCH("1Gi") "}}}}");
}

static bool has_event(const char *part)
{
    return text_contains(json_source(list_objects(namespace, "events", NULL)), part);
}

static void defaults_are_stored_once(void **state)
{
    enter_new_namespace();
    const char *manifest = json_source(json_literal(
        "{'apiVersion':'pingcap.com/v1alpha1','kind':'TidbCluster','metadata':{'name':'orders'},'spec':{'version':'v8.5.2',"
        "'pd':{'replicas':3,'requests':{'storage':'1Gi'}},"
        "'tikv':{'replicas':3,'requests':{'storage':'1Gi'},'maxFailoverCount':0}}}"));

    apply(namespace, manifest);
    Json spec = json_get(stored_cluster(), "spec");
    assert_json(JSON_AT(spec, "pd", "maxFailoverCount"), "3");
    assert_json(JSON_AT(spec, "tikv", "maxFailoverCount"), "0");
    assert_json(JSON_AT(spec, "tikv", "baseImage"), "'pingcap/tikv'");
    assert_json(json_get(spec, "pvReclaimPolicy"), "'Retain'");
    assert_contains(apply(namespace, manifest).out, "unchanged");
    assert_passed(kubectl("-n %s label tc orders team=db", namespace));
    assert_true(json_same(json_get(stored_cluster(), "spec"), spec));
}

static void a_spec_edit_withdraws_rolled_out_and_is_still_judged(void **state)
{
    enter_new_namespace();
    create(merged(idle_cluster(), "{'status':{'conditions':[{'type':'RolledOut','status':'True'}]}}"));
    assert_passed(patch("tc/orders", "{'spec':{'tikv':{'requests':{'storage':'102400Mi'}}}}"));
    assert_json(json_get(condition_of(stored_cluster(), "RolledOut"), "status"), "'True'");
    assert_contains(refusal(patch("tc/orders", "{'spec':{'tidb':{'config':'level = info'}}}")), "spec.tidb.config: ");
    assert_contains(refusal(patch("tc/orders", "{'spec':{'tidb':{'config':5}}}")), "spec.tidb.config");
    assert_passed(patch("tc/orders", UPGRADE));
    assert_json(json_get(condition_of(stored_cluster(), "RolledOut"), "reason"), "'SpecChanged'");
}

static void an_additional_volume_keeps_its_size(void **state)
{
    enter_new_namespace();
    create(merged(idle_cluster(), "{'spec':{'tikv':{'additionalVolumes':" SCRATCH("1Gi") "}}}"));
    create(set_without_pods("v8.5.2"));
    assert_contains(refusal(patch("tc/orders", "{'spec':{'tikv':{'additionalVolumes':" SCRATCH("2Gi") "}}}")),
                    "spec.tikv.additionalVolumes[0].emptyDir.sizeLimit: cannot change the size of additional volume "
                    "\"scratch\" from 1Gi to 2Gi.");
    assert_contains(refusal(patch("sts/orders-tikv", "{'spec':{'template':{'spec':{'volumes':" SCRATCH("2Gi") "}}}}")),
                    "[additional-volume-resized]");
    assert_passed(patch("tc/orders", "{'spec':{'tikv':{'additionalVolumes':" SCRATCH("1024Mi") "}}}"));
    assert_passed(patch("tc/orders", "{'spec':{'tikv':{'additionalVolumes':[{'name':'shared',"
                                     "'persistentVolumeClaim':{'claimName':'backups'}}]}}}"));
}

static void a_scale_in_waits_for_the_upgrade_at_every_route(void **state)
{
    enter_new_namespace();
    create(upgrading_cluster());
    create(set_without_pods("v8.5.3"));
    assert_contains(
        refusal(patch("tc/orders", SCALE_IN)),
        "The TidbCluster \"orders\" is invalid: spec.tikv.replicas: cannot scale in from 5 to 4 while TiKV is "
        "upgrading to v8.5.3 (2 of 5 stores done).");
    /* Hiding the edit behind a status write only sends it to the other hook. */
    refusal(patch("tc/orders", "{'spec':{'tikv':{'replicas':4}},'status':{'tikv':{'phase':'Normal'}}}"));
    WAIT_UNTIL(scale(4, "--dry-run=server").status != 0);
    assert_contains(refusal(scale(0, "")), "spec.replicas: cannot scale in from 5 to 0");
    assert_contains(refusal(patch("sts/orders-tikv", "{'spec':{'replicas':4}}")), "[scale-in-during-upgrade]");
    assert_passed(scale(6, ""));
    assert_passed(scale(5, ""));
    assert_passed(patch("tc/orders", "{'spec':{'tidb':{'replicas':0}}}"));
    assert_passed(scale(4, AS_UPSTREAM));
}

static void an_upgrade_waits_for_the_scale_in(void **state)
{
    enter_new_namespace();
    create(idle_cluster());
    assert_contains(refusal(patch("tc/orders", "{'spec':{'version':'v8.5.3','tikv':{'replicas':4}}}")),
                    "Apply the scale-in first");
    assert_passed(patch("tc/orders", SCALE_IN));
    assert_contains(refusal(patch("tc/orders", UPGRADE)), "spec.version: cannot change from v8.5.2 to v8.5.3");
    assert_passed(patch("tc/orders", "{'status':{'tikv':{'stores':{'13':null}}}}"));
    assert_passed(patch("tc/orders", UPGRADE));
}

static bool logged(const char *part)
{
    JSON_EACH (pod, tidegate_pods())
        if (text_contains(
                container_log(tidegate_namespace(), json_text(JSON_AT(pod.value, "metadata", "name")), "tidegate"),
                part))
            return true;
    return false;
}

static void the_printed_command_lifts_the_refusal(void **state)
{
    static const char offer[] = "To go ahead anyway: ";

    enter_new_namespace();
    create(upgrading_cluster());
    create(set_without_pods("v8.5.3"));
    WAIT_UNTIL(scale(4, "--dry-run=server").status != 0);
    const char *command = strstr(refusal(patch("tc/orders", SCALE_IN)), offer);
    assert_non_null(command);
    assert_passed(shell(NULL, "%s", command + strlen(offer)));
    WAIT_UNTIL(scale(3, "--dry-run=server").status == 0);

    Run lifted = patch("tc/orders", SCALE_IN);
    assert_passed(lifted);
    assert_contains(lifted.err, "Warning: spec.tikv.replicas: cannot scale in");
    assert_passed(scale(4, ""));
    WAIT_UNTIL(has_event("lifted scale-in-during-upgrade for UPDATE of TidbCluster"));
    WAIT_UNTIL(has_event("lifted scale-in-during-upgrade for UPDATE of StatefulSet"));
    assert_false(has_event("from 5 to 3"));
    assert_true(logged(text_format("refused UPDATE of TidbCluster %s/orders by ", namespace)));
    assert_true(
        tidegate_metric("tidegate_admission_findings_total{rule=\"scale-in-during-upgrade\",level=\"lifted\"") >= 2);
}

/* A dry run, since a stored Restore would be the next one's rival. */
static Run try_restore(const char *prefix, const char *s3)
{
    Json restore =
        merged(volume_restore(MINIO_ENDPOINT, prefix), "{'metadata':{'namespace':null},'spec':{'s3':%s}}", s3);

    return kubectl_with(json_source(restore), "-n %s create --dry-run=server -f -", namespace);
}

static void assert_not_verified(Run run, const char *why)
{
    assert_passed(run);
    assert_contains(run.err, text_format("not verified: %s", why));
}

static void a_restore_is_judged_by_its_file_in_minio(void **state)
{
    const char *good = project_file("tests/cases/backupmeta/good.json");
    cJSON *lost = tree_from(json_of(good));

    tree_set(TREE_AT(TREE_AT(lost, "kubernetes", "pvs")->child, "metadata"), "annotations", NULL);
    minio_put("backups", "good/backupmeta", good);
    minio_put("backups", "lost/backupmeta", tree_print(lost));
    minio_put("backups", "9+to=6/backupmeta", project_file("tests/cases/backupmeta/leftover-pvcs.json"));
    enter_new_namespace();
    assert_not_verified(try_restore("good", "{}"), text_format("Secret %s/s3 does not exist yet", namespace));
    kubectl_ok("-n %s create secret generic s3 --from-literal=access_key=" MINIO_ACCESS_KEY
               " --from-literal=secret_key=" MINIO_SECRET_KEY,
               namespace);
    kubectl_ok("-n %s create secret generic wrong --from-literal=access_key=" MINIO_ACCESS_KEY
               " --from-literal=secret_key=wrong",
               namespace);

    Run sound = try_restore("good", "{}");
    assert_passed(sound);
    assert_lacks(sound.err, "not verified");
    const char *leftovers = refusal(try_restore("9+to=6", "{}"));
    assert_contains(leftovers, "3 volumes without temporary/volume-id");
    for (int ordinal = 0; ordinal < 9; ordinal++)
        assert_int_equal(text_contains(leftovers, text_format("tikv-basic-tikv-%d", ordinal)), ordinal >= 6);
    assert_contains(refusal(try_restore("lost", "{}")), "vol-07ec9203bb638fd37 of store 1, PV pvc-484e5273");
    assert_contains(refusal(try_restore("absent", "{}")), "the bucket has no such file");
    assert_contains(refusal(try_restore("good", "{'bucket':'absent'}")), "there is no such bucket");
    assert_not_verified(try_restore("lost", "{'secretName':'wrong'}"), "the storage rejects the secret_key");
}

static void without_the_right_to_secrets_a_restore_is_not_verified(void **state)
{
    enter_new_namespace();
    const char *binding = kubectl_ok("get clusterrolebinding tidegate-secrets -o json");
    kubectl_ok("delete clusterrolebinding tidegate-secrets");
    WAIT_UNTIL(text_contains(try_restore("good", "{}").err, "not verified: tidegate may not read Secret"));
    create(json_of(binding));
}

static void with_tidegate_stopped_only_peoples_spec_edits_wait(void **state)
{
    enter_new_namespace();
    create(upgrading_cluster());
    create(set_without_pods("v8.5.3"));
    stop_tidegate();

    assert_contains(refusal(patch("tc/orders", "{'spec':{'paused':true}}")),
                    "failed calling webhook \"spec.tidegate.io\"");
    assert_contains(refusal(try_restore("good", "{}")), "failed calling webhook \"spec.tidegate.io\"");
    assert_contains(refusal(try_create(merged(idle_cluster(), "{'metadata':{'name':'new'}}"))), "\"spec.tidegate.io\"");
    assert_passed(patch("tc/orders", "{'status':{'tikv':{'synced':false}}}"));
    assert_passed(patch("tc/orders", "{'metadata':{'labels':{'team':'db'}}}"));
    assert_passed(patch_as(AS_UPSTREAM, "tc/orders", SCALE_IN));
    assert_passed(patch_as(text_format("--as=%s --as-group=system:masters", tidegate_user()), "tc/orders", UPGRADE));
    assert_passed(patch("sts/orders-tikv", "{'spec':{'replicas':4}}"));
    assert_passed(scale(3, ""));
    kubectl_ok("-n %s delete tc orders", namespace);
    start_tidegate();
}

/* Deleting a CRD takes its objects along, so this comes last. */
static void all_of_it_holds_on_upstreams_crds(void **state)
{
    shared_path("stock-crds");
    kubectl_ok("delete -f " SOURCE_DIR "/manifests/crds.yaml");
    install_upstream_crds();
    await_tidegate();
    defaults_are_stored_once(state);
    a_spec_edit_withdraws_rolled_out_and_is_still_judged(state);
    an_additional_volume_keeps_its_size(state);
    a_scale_in_waits_for_the_upgrade_at_every_route(state);
    an_upgrade_waits_for_the_scale_in(state);
    a_restore_is_judged_by_its_file_in_minio(state);
    with_tidegate_stopped_only_peoples_spec_edits_wait(state);
}

int main(int argc, char **argv)
{
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(defaults_are_stored_once),
        SANDBOX_TEST(a_spec_edit_withdraws_rolled_out_and_is_still_judged),
        SANDBOX_TEST(an_additional_volume_keeps_its_size),
        SANDBOX_TEST(a_scale_in_waits_for_the_upgrade_at_every_route),
        SANDBOX_TEST(an_upgrade_waits_for_the_scale_in),
        SANDBOX_TEST(the_printed_command_lifts_the_refusal),
        SANDBOX_TEST(a_restore_is_judged_by_its_file_in_minio),
        SANDBOX_TEST(without_the_right_to_secrets_a_restore_is_not_verified),
        SANDBOX_TEST(with_tidegate_stopped_only_peoples_spec_edits_wait),
        SANDBOX_TEST(all_of_it_holds_on_upstreams_crds),
    };

    return cmocka_run_group_tests(tests, install, NULL);
}
