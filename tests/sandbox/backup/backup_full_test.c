/* Point-in-time restores, the other kinds of storage, TLS, and what can befall a Job. */
#include "api/ownership.h"
#include "tests/sandbox/harness/certificates.h"
#include "tests/sandbox/harness/tasks.h"

#define SAS_TOKEN "sv=2022-11-02&sp=rwl&sig=c2VjcmV0"

/* A Backup here gives up soon, and a crowded machine may take longer than that to start a cluster. */
static void prepare_source(void)
{
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    AWAIT(cluster_ready(here));
}

static bool tikv_keeps_garbage(void)
{
    return text_contains(pod_file(here, "db-tikv-0", "config/tikv.toml"), "ratio-threshold = -1");
}

static bool br_is_halfway(const char *job, const char *container)
{
    return *pod_of_job(job) && text_contains(container_log(here, pod_of_job(job), container), "[progress]");
}

/* Returns a moment after the snapshot that the log holds. */
static const char *take_log_and_snapshot(const char *log, const char *full)
{
    apply_task("Backup", "log", "'backupMode': 'log', %s", log);
    AWAIT(task_says("backups", "log", "Running", ""));
    apply_task("Backup", "full", "%s", full);
    await_complete("backups", "full");
    AWAIT(strcmp(task_field("backups", "log", "logCheckpointTs"), task_field("backups", "full", "commitTs")) > 0);
    const char *moment = task_field("backups", "log", "logCheckpointTs");
    edit_task("backups", "log", "'logSubcommand': 'log-stop'");
    AWAIT(task_says("backups", "log", "Stopped", ""));
    return moment;
}

static void a_point_in_time_outlasts_a_restart(void)
{
    prepare_source();
    const char *log = in_bucket("log"), *full = in_bucket("full");
    const char *moment = take_log_and_snapshot(log, full);

    here = text_format("%s-new", here);
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    inject("br-hangs", "restore-*");
    apply_task("Restore", "back",
               "'restoreMode': 'pitr', 'pitrRestoredTs': '%s', 'pitrFullBackupStorageProvider': {%s}, %s", moment, full,
               log);
    AWAIT(br_is_halfway("restore-back", "restore") && tikv_keeps_garbage());
    const char *store = uid_of(get_pod("db-tikv-0"));
    kube("delete pod db-tikv-0 --wait=false");
    AWAIT(was_replaced("db-tikv-0", store) && count_alive(here, "stores") == 1);
    /* br changes settings of its own, and puts back what it found. */
    edit("{'tikv': {'config': {'gc': {'batch-keys': 77}}}}");
    AWAIT(says("Progressing", "config waits for the Restore to end"));
    release("br-hangs", "restore-*");
    await_complete("restores", "back");

    Json restored = json_get(cluster_truth(here), "restored");
    assert_false(json_true(json_get(restored, "damaged")));
    assert_string_equal(json_source(json_get(restored, "ts")), moment);
    assert_string_equal(task_field("restores", "back", "commitTs"), moment);
    AWAIT(!tikv_keeps_garbage() && text_contains(pod_file(here, "db-tikv-0", "config/tikv.toml"), "batch-keys = 77"));
    assert_string_equal(stopped_pods(), "");
}

/* br's output names two moments, and the snapshot's comes first. */
static void a_log_is_replayed_to_its_end(void)
{
    prepare_source();
    const char *log = in_bucket("log"), *full = in_bucket("full");
    take_log_and_snapshot(log, full);

    apply_task("Restore", "back", "'restoreMode': 'pitr', 'pitrFullBackupStorageProvider': {%s}, %s", full, log);
    await_complete("restores", "back");
    assert_string_equal(task_field("restores", "back", "commitTs"),
                        json_source(JSON_AT(cluster_truth(here), "restored", "ts")));
    assert_string_not_equal(task_field("restores", "back", "commitTs"), task_field("backups", "full", "commitTs"));
}

static void back_up_and_restore(const char *name, const char *storage)
{
    AWAIT(cluster_ready(here));
    apply_task("Backup", name, "%s", storage);
    await_complete("backups", name);
    apply_task("Restore", name, "'tableFilter': ['shop.*'], %s", storage);
    await_complete("restores", name);
    assert_string_not_equal(task_field("backups", name, "commitTs"), "");
    assert_string_equal(task_field("restores", name, "commitTs"), task_field("backups", name, "commitTs"));
}

static void google_and_azure_work_under_tls(void)
{
    KeyPair authority = new_authority();

    create_cluster(
        here,
        "{'tlsCluster': {'enabled': true}, 'pd': {'replicas': 1}, 'tikv': {'replicas': 1}, 'tidb': {'replicas': 1}}");
    apply_server_secrets(here, "db", authority);
    apply_client_secret(here, "db", authority, authority);
    kube("create secret generic gcs --from-literal=credentials='{\"type\": \"service_account\"}'");
    back_up_and_restore("gcs", "'gcs': {'projectId': 'p', 'bucket': 'kept', 'prefix': 'one', 'secretName': 'gcs'}");
    back_up_and_restore(
        "azure",
        "'azblob': {'storageAccount': 'a', 'container': 'kept', 'prefix': 'one', 'sasToken': '" SAS_TOKEN "'}");
    assert_lacks(container_log(here, pod_of_job("backup-azure"), "backup"), "c2VjcmV0");

    kube("create secret generic azure --from-literal=AZURE_STORAGE_ACCOUNT=a --from-literal=AZURE_STORAGE_KEY=a2V5");
    apply_task("Backup", "log",
               "'backupMode': 'log', 'azblob': {'container': 'kept', 'prefix': 'log', 'secretName': 'azure'}");
    AWAIT(*task_field("backups", "log", "logCheckpointTs"));
}

/* At this level br prints no summary, so the script reads backupmeta, at the place that an option names. */
static void workload_identity_gives_a_commit_ts(void)
{
    prepare_source();
    kube("create serviceaccount tidb-backup-manager");
    apply(
        here,
        json_source(json_literal(
            "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'Backup', 'metadata': {'name': 'it'}, 'spec': {"
            "'br': {'cluster': 'db', 'sendCredToTikv': false, 'logLevel': 'warn', 'options': ['--storage', 'gcs://kept/moved']},"
            " 'env': [{'name': 'GCE_METADATA_HOST', 'value': 'never-called.test'}],"
            " 'gcs': {'projectId': 'p', 'bucket': 'kept', 'prefix': 'identity'}}}")));
    await_complete("backups", "it");
    assert_string_not_equal(task_field("backups", "it", "commitTs"), "");
}

static void tiflash_copies_are_kept_or_their_loss_is_told(void)
{
    static const char with_tiflash[] =
        "{'pd': {'replicas': 1}, 'tikv': {'replicas': 1}, 'tidb': {'replicas': 1}, " ONE_TIFLASH "}";
    const char *source = here, *place = in_bucket("first");

    create_cluster(here, with_tiflash);
    prepare_bucket();
    AWAIT(cluster_ready(here));
    apply_task("Backup", "first", "%s", place);
    await_complete("backups", "first");

    here = text_format("%s-new", source);
    inject("hold", "db-tiflash-*");
    create_cluster(here, with_tiflash);
    prepare_bucket();
    apply_task("Restore", "back", "%s", place);
    AWAIT(task_says("restores", "back", "Waiting", "WaitingForTiFlash: *0 of 1"));
    release("hold", "db-tiflash-*");
    await_complete("restores", "back");
    assert_false(task_says("restores", "back", "Complete", "TiFlash"));

    here = text_format("%s-bare", source);
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    apply_task("Restore", "back", "%s", place);
    await_complete("restores", "back");
    assert_true(task_says("restores", "back", "Complete", "TiFlash copies of 1 of the tables"));
}

static void a_cluster_without_tidb_gets_the_answer_of_br(void)
{
    create_cluster(here, "{'pd': {'replicas': 1}, 'tikv': {'replicas': 1}, 'tidb': null}");
    prepare_bucket();
    apply_task("Restore", "back", "%s", in_bucket("any"));
    AWAIT(task_says("restores", "back", "Failed", "BrFailed: *mysql.tidb"));
}

static void a_shared_volume_works(void)
{
#define VOLUME "{'name': 'share', 'persistentVolumeClaim': {'claimName': 'share'}}"
#define MOUNT "{'name': 'share', 'mountPath': '/share'}"
    create_cluster(here, "{'pd': {'replicas': 1}, 'tidb': {'replicas': 1},"
                         " 'tikv': {'replicas': 1, 'additionalVolumes': [" VOLUME "], 'additionalVolumeMounts': [" MOUNT
                         "]}}");
    apply(here, json_source(json_literal(
                    "{'apiVersion': 'v1', 'kind': 'PersistentVolumeClaim', 'metadata': {'name': 'share'},"
                    " 'spec': {'accessModes': ['ReadWriteMany'], 'resources': {'requests': {'storage': '1Gi'}}}}")));
    back_up_and_restore("local", "'local': {'prefix': 'one', 'volume': " VOLUME ", 'volumeMount': " MOUNT "}");
    assert_int_equal(shell(NULL, "test -s %s/one/backupmeta", claim_folder(here, "share")).status, 0);
}

/* Under both shells, br prints its error only if the SIGTERM reaches it. */
static void a_backup_whose_pod_is_lost_is_tried_again(void)
{
    prepare_source();
    inject("br-hangs", "backup-*");
    inject("busybox", "backup-again-retry-1-*");
    apply_task("Backup", "again", "'backoffRetryPolicy': {'minRetryDuration': '1s'}, %s", in_bucket("again"));
    for (const char *const *job = (const char *const[]){"backup-again", "backup-again-retry-1", NULL}; *job; job++) {
        AWAIT(br_is_halfway(*job, "backup"));
        const char *pod = pod_of_job(*job);
        kube("delete pod %s --wait=false", pod);
        AWAIT(text_contains(container_log(here, pod, "backup"), "Error: "));
    }
    release("br-hangs", "backup-*");
    await_complete("backups", "again");
    assert_int_equal(json_count(json_get(task_status("backups", "again"), "backoffRetryStatus")), 2);
}

static void every_run_comes_to_an_end(void)
{
    prepare_source();
    inject("br-hangs", "backup-*");
    apply_task("Backup", "image", "'toolImage': 'pingcap/br:typo', %s", in_bucket("image"));
    apply_task("Backup", "account", "'serviceAccount': 'nobody', %s", in_bucket("account"));
    apply_task("Backup", "job", "%s", in_bucket("job"));
    apply_task("Backup", "cluster", "%s", in_bucket("cluster"));
    AWAIT(task_says("backups", "image", "Waiting", "ImagePull"));
    AWAIT(task_says("backups", "job", "Running", "") && task_says("backups", "cluster", "Running", ""));
    kube("delete job backup-job --wait=false");
    AWAIT(task_says("backups", "job", "Failed", "JobDeleted"));
    AWAIT(task_says("backups", "image", "Failed", "JobDidNotStart: *ImagePull"));
    AWAIT(task_says("backups", "account", "Failed", "the ServiceAccount nobody does not exist"));
    delete_cluster(here);
    AWAIT(task_says("backups", "cluster", "Failed", "ClusterDeleted"));
    assert_int_equal(json_count(list_objects(here, "jobs", NULL)), 0);
    assert_int_equal(text_split(written("create", "jobs"), ' ').count, 3);
}

static void a_failed_restore_is_tried_again_and_pruned(void)
{
    prepare_source();
    apply_task("Backup", "first", "%s", in_bucket("first"));
    await_complete("backups", "first");
    inject("br-fails", "restore-back-?????");
    apply_task("Restore", "back", "'backoffLimit': 1, 'prune': 'afterFailed', 'toolImage': 'pingcap/br:v8.5.5', %s",
               in_bucket("first"));
    AWAIT(task_says("restores", "back", "PruneComplete", ""));
    assert_true(task_says("restores", "back", "Failed", "BrFailed"));
    assert_int_equal(json_count(list_objects(here, "pods", "job-name=restore-back")), 2);

    apply_task("Restore", "old", "'prune': 'afterFailed', %s", in_bucket("nothing"));
    AWAIT(task_says("restores", "old", "PruneFailed", "no `abort` command"));
}

static void a_released_cluster_keeps_its_running_backup(void)
{
    prepare_source();
    inject("br-hangs", "backup-*");
    apply_task("Backup", "last", "%s", in_bucket("last"));
    AWAIT(task_says("backups", "last", "Running", ""));
    kube("annotate tc db " ANNOTATION_RELEASE "=" RELEASE_REQUESTED);
    AWAIT(json_is(JSON_AT(get_cluster(here), "metadata", "annotations", ANNOTATION_RELEASE), RELEASE_DONE));
    apply_task("Backup", "later", "%s", in_bucket("later"));
    release("br-hangs", "backup-*");
    await_complete("backups", "last");
    assert_false(json_present(task_status("backups", "later")));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_point_in_time_outlasts_a_restart),           SCENARIO(a_log_is_replayed_to_its_end),
        SCENARIO(a_released_cluster_keeps_its_running_backup),  SCENARIO(google_and_azure_work_under_tls),
        SCENARIO(workload_identity_gives_a_commit_ts),          SCENARIO(tiflash_copies_are_kept_or_their_loss_is_told),
        SCENARIO(a_cluster_without_tidb_gets_the_answer_of_br), SCENARIO(a_shared_volume_works),
        SCENARIO(a_backup_whose_pod_is_lost_is_tried_again),    SCENARIO(every_run_comes_to_an_end),
        SCENARIO(a_failed_restore_is_tried_again_and_pruned),
    };

    (void)argc;
    return play_scenarios(argv, "--job-start-timeout=45s", scenarios, COUNT(scenarios));
}
