/* Ways in which data or a backup could be lost, or reach a stranger, with every setting at its default. */
#include "api/backup/unfinished.h"
#include "tests/sandbox/harness/tasks.h"

static void a_failed_restore_holds_the_schedule_until_a_person_clears_it(void)
{
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    apply_task("Backup", "whole", "%s", in_bucket("whole"));
    await_complete("backups", "whole");
    inject("br-fails", "restore-*");
    apply_task("Restore", "back", "%s", in_bucket("whole"));
    AWAIT(task_says("restores", "back", "Failed", "No space left"));
    kube("delete restore back");
    AWAIT(has_reason("Blocked", "RestoreUnfinished") && has_reason("Restored", "RestoreUnfinished"));

    apply(here, json_source(json_literal(
                    "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'BackupSchedule', 'metadata': {'name': 'often'},"
                    " 'spec': {'schedule': '* * * * *', 'backupTemplate': {'br': {'cluster': 'db'}, %s}}}",
                    in_bucket("often"))));
    apply_task("Backup", "half", "%s", in_bucket("half"));
    AWAIT(task_says("backups", "half", "Waiting", "did not complete"));
    AWAIT(text_contains(kube("get events --field-selector=involvedObject.name=often"), "RestoreUnfinished"));
    assert_int_equal(json_count(list_objects(here, "backups", NULL)), 2);
    kube("annotate tc db " ANNOTATION_UNFINISHED_RESTORE "-");
    await_complete("backups", "half");
    AWAIT(json_count(list_objects(here, "backups", NULL)) > 2 && !holds("Blocked"));
}

static void a_hung_br_shows_how_far_it_came_and_is_stopped(void)
{
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    inject("br-hangs", "backup-*");
    apply_task("Backup", "hung", "%s", in_bucket("hung"));
    AWAIT(task_says("backups", "hung", "Failed", "BrStalled"));
    assert_contains(json_source(json_get(task_status("backups", "hung"), "progresses")), "\"progress\":12.5");
}

static void a_password_in_an_endpoint_reaches_br_alone(void)
{
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    minio_put("login", "first", "makes the bucket");
    apply_task("Backup", "login",
               "'s3': {'provider': 'minio', 'endpoint': 'http://me:hush@minio.default.svc:9000', 'secretName': 's3',"
               " 'bucket': 'login', 'prefix': 'login'}");
    await_complete("backups", "login");
    assert_lacks(kube("get jobs,pods,events -o json"), "hush");
    assert_lacks(container_log(here, pod_of_job("backup-login"), "backup"), "hush");
    assert_contains(kube("get secrets -o name"), "backup-login-");
    kube("delete job backup-login");
    AWAIT(!text_contains(kube("get secrets -o name"), "backup-login-"));
}

static void another_namespace_needs_the_clusters_leave(void)
{
    const char *prod = here, *hers = text_format("%s-hers", here);

    create_cluster(prod, ONE_OF_EACH);
    AWAIT(cluster_ready(prod));
    here = hers;
    create_cluster(
        hers,
        text_format("{'pd': null, 'tidb': null, 'tikv': {'replicas': 1}, 'cluster': {'name': 'db', 'namespace': '%s'}}",
                    prod));
    prepare_bucket();
    Run run = apply(hers, json_source(json_literal(
                              "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'Backup', 'metadata': {'name': 'copy'},"
                              " 'spec': {'br': {'cluster': 'db', 'clusterNamespace': '%s'}, %s}}",
                              prod, in_bucket("copy"))));
    const char *command = text_format("-n %s annotate tidbclusters db tidegate.io/backup-namespaces=%s", prod, hers);
    assert_contains(run.err, command);
    AWAIT(task_says("backups", "copy", "Waiting", "NamespaceNotAllowed") &&
          has_reason("Blocked", "NamespaceNotAllowed"));
    assert_contains(shell(NULL, BUILD_DIR "/tidegate preflight -n %s", hers).out, command);
    assert_string_equal(kube("get jobs,statefulsets -o name"), "");

    kubectl_ok("%s tidegate.io/join-namespaces=%s", command, hers);
    await_complete("backups", "copy");
    AWAIT(cluster_ready(hers)); /* its store is in the status by then, which decides whether it may be deleted */
    allow_deleting_together(hers);
    kube("delete tc db");
    here = prod;
}

static bool claim_notes(const char *claim, const char *annotation, const char *part)
{
    return text_contains(json_text(JSON_AT(get_claim(claim), "metadata", "annotations", annotation)), part);
}

static void a_config_that_moves_the_data_is_never_written(void)
{
    const char *moved = "{'tikv': {'config': {'raft-engine': {'dir': '/var/lib/tikv/moved'}}}}";

    start_cluster(1, 3, 1, NULL);
    AWAIT(claim_notes("tikv-db-tikv-0", "tidegate.io/data-settings", "/var/lib/tikv/raft-engine"));
    inject("crash-loop", "db-tikv-2");
    AWAIT(!cluster_ready(here));
    assert_contains(try_edit("%s", moved).err, "[data-format-changed]");
    release("crash-loop", "db-tikv-2");

    leave_unguarded();
    edit("%s", moved);
    AWAIT(has_reason("Blocked", "UnsafeConfig"));
    assert_lacks(kube("get configmaps -o json"), "tikv/moved");
    edit("{'tikv': {'config': {'raft-engine': null}}}");
    await_rolled_out();
}

static void protection_keeps_the_volumes_and_nothing_is_prunable(void)
{
    start_cluster(1, 1, 1, "{'pvReclaimPolicy': 'Delete'}");
    const char *volume = json_text(JSON_AT(get_claim("tikv-db-tikv-0"), "spec", "volumeName"));
#define POLICY_IS(policy) \
    json_is(JSON_AT(get_object(NULL, "persistentvolumes", volume), "spec", "persistentVolumeReclaimPolicy"), policy)

    AWAIT(POLICY_IS("Delete") && claim_notes("tikv-db-tikv-0", "argocd.argoproj.io/sync-options", "Prune=false"));
    kube("annotate tc db tidegate.io/deletion-protection=true");
    AWAIT(POLICY_IS("Retain"));
    kube("annotate tc db tidegate.io/deletion-protection-");
    AWAIT(POLICY_IS("Delete"));

    const char *set = uid_of(get_object(here, "statefulsets", "db-tikv")), *pod = uid_of(get_pod("db-tikv-0"));
    edit("{'tikv': {'podManagementPolicy': 'OrderedReady'}}");
    AWAIT(!text_equal(uid_of(get_object(here, "statefulsets", "db-tikv")), set));
    await_rolled_out();
    assert_string_equal(uid_of(get_pod("db-tikv-0")), pod);
    assert_contains(json_source(JSON_AT(get_pod("db-tikv-0"), "metadata", "annotations")), "Prune=false");
}

static Run set_config_of(size_t size, int letter)
{
    char *text = arena_alloc(size + 1);

    memset(text, letter, size);
    return kubectl_with(
        json_source(json_literal("{'spec': {'tikv': {'config': {'server': {'labels': {'note': '%s'}}}}}}", text)),
        "-n %s patch tc db --type=merge --patch-file=/dev/stdin", here);
}

static void a_config_within_the_limit_can_be_edited_again_and_again(void)
{
    start_cluster(1, 1, 1, "{'configUpdateStrategy': 'RollingUpdate'}");
    for (int letter = 'a'; letter < 'd'; letter++) {
        const char *pod = uid_of(get_pod("db-tikv-0"));

        assert_int_equal(set_config_of(880 * KIB, letter).status, 0);
        AWAIT(was_replaced("db-tikv-0", pod));
        await_rolled_out();
    }
    assert_contains(set_config_of(910 * KIB, 'z').err, "the limit is 900 KiB");
    assert_int_equal(set_config_of(1, 'a').status, 0);
    AWAIT(json_count(list_objects(here, "configmaps", LABEL_COMPONENT "=ledger-part")) == 0);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_failed_restore_holds_the_schedule_until_a_person_clears_it),
        SCENARIO(a_hung_br_shows_how_far_it_came_and_is_stopped),
        SCENARIO(a_password_in_an_endpoint_reaches_br_alone),
        SCENARIO(another_namespace_needs_the_clusters_leave),
        SCENARIO(a_config_that_moves_the_data_is_never_written),
        SCENARIO(protection_keeps_the_volumes_and_nothing_is_prunable),
        SCENARIO(a_config_within_the_limit_can_be_edited_again_and_again),
    };

    (void)argc;
    return play_scenarios(argv, "--backup-stall-timeout=45s", scenarios, COUNT(scenarios));
}
