/* Backups and Restores, with the real Job controller and MinIO. The Jobs' script runs against the stand-in br. */

#include "tests/sandbox/harness/tasks.h"
#include "tidb/tso.h"

static Json restored(const char *field)
{
    return JSON_AT(cluster_truth(here), "restored", field);
}

/* The new cluster is applied together with its Restore. */
static void a_snapshot_restores_into_a_new_cluster(void)
{
    const char *source = here, *target = text_format("%s-new", here);
    Tso commit;

    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    const char *place = in_bucket("night 1/$(AWS_SECRET_ACCESS_KEY)");
    apply_task("Backup", "first", "%s", place);
    await_complete("backups", "first");

    const char *commit_ts = task_field("backups", "first", "commitTs");
    const char *log = container_log(here, pod_of_job("backup-first"), "backup");
    assert_contains(log, text_format("[BackupTS=%s]", commit_ts));
    assert_contains(log,
                    text_format("[Size=%s]", json_source(json_get(task_status("backups", "first"), "backupSize"))));
    assert_lacks(log, MINIO_SECRET_KEY);
    assert_true(text_ends_with(task_field("backups", "first", "backupPath"), "/night 1/$(AWS_SECRET_ACCESS_KEY)"));
    assert_string_equal(task_field("backups", "first", "phase"), "Complete");
    assert_true(tso_parse(commit_ts, &commit));
    AWAIT((Millis)tidegate_metric(text_format("tidegate_backup_last_success_timestamp_seconds{namespace=\"%s\"",
                                              here)) == tso_time(commit) / SECOND);

    size_t writes = task_writes();
    here = target;
    node_inject("hold", text_format("%s/db-tikv-*", here));
    node_inject("hold", text_format("%s/db-tidb-*", here));
    node_inject("busybox", text_format("%s/restore-*", here));
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    apply_task("Restore", "back", "%s", place);
    AWAIT(task_says("restores", "back", "Waiting", "WaitingForTiKV: *0 of 1"));
    AWAIT(json_is(json_get(condition_of(get_cluster(here), "Restored"), "status"), "False"));
    node_release("hold", text_format("%s/db-tikv-*", here));
    AWAIT(task_says("restores", "back", "Waiting", "WaitingForTiDB"));
    assert_int_equal(json_count(list_objects(here, "jobs", NULL)), 0);
    node_release("hold", text_format("%s/db-tidb-*", here));
    await_complete("restores", "back");
    assert_string_equal(task_field("restores", "back", "commitTs"), commit_ts);
    assert_true(json_same(restored("clusterId"), json_get(cluster_truth(source), "id")));
    assert_false(task_says("restores", "back", "Waiting", ""));
    assert_contains(container_log(here, pod_of_job("restore-back"), "restore"), "privilege system table restored");
    assert_true(task_says("restores", "back", "Complete", "root now has the password"));
    AWAIT(holds("Restored"));

    here = source;
    assert_int_equal(task_writes(), writes);
}

static void a_failure_shows_what_br_said(void)
{
    create_cluster(here, ONE_OF_EACH);
    minio_put("guarded", "first", "makes the bucket");
    apply_task("Backup", "denied",
               "'s3': {'provider': 'minio', 'endpoint': '" MINIO_ENDPOINT "', 'secretName': 's3',"
               " 'bucket': 'guarded', 'prefix': 'p'}");
    AWAIT(task_says("backups", "denied", "Waiting", "the Secret s3 does not exist"));
    kube("create secret generic s3 --from-literal=access_key=" MINIO_ACCESS_KEY " --from-literal=secret_key=mistyped");
    AWAIT(task_says("backups", "denied", "Failed", "BrFailed: *SignatureDoesNotMatch"));
    assert_false(task_says("backups", "denied", "RetryFailed", ""));
    AWAIT(tidegate_metric(text_format("tidegate_backup_failures_total{namespace=\"%s\"", here)) == 1);
}

static bool log_task_is(const char *member, const char *value)
{
    return text_equal(json_source(JSON_AT(cluster_truth(here), "logTask", member)), value);
}

static bool log_phase_is(const char *phase)
{
    return text_equal(task_field("backups", "log", "phase"), phase);
}

static void a_log_backup_is_steered_and_stopped_by_its_deletion(void)
{
    create_cluster(here, ONE_OF_EACH);
    prepare_bucket();
    apply_task("Backup", "log", "'backupMode': 'log', %s", in_bucket("log"));
    AWAIT(*task_field("backups", "log", "logCheckpointTs"));
    assert_true(log_task_is("startTs", task_field("backups", "log", "commitTs")));

    edit_task("backups", "log", "'logSubcommand': 'log-pause'");
    AWAIT(log_phase_is("Paused"));
    assert_true(log_task_is("paused", "true"));
    AWAIT(log_task_is("checkpoint", task_field("backups", "log", "logCheckpointTs")));

    const char *until = task_field("backups", "log", "logCheckpointTs");
    edit_task("backups", "log", "'logSubcommand': 'log-start', 'logTruncateUntil': '%s'", until);
    AWAIT(log_phase_is("Running") && text_equal(task_field("backups", "log", "logSuccessTruncateUntil"), until));
    assert_true(log_task_is("paused", "false"));

    kube("delete backup log --wait=false");
    AWAIT(!json_present(get_object(here, "backups", "log")));
    assert_false(json_present(json_get(cluster_truth(here), "logTask")));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_snapshot_restores_into_a_new_cluster),
        SCENARIO(a_failure_shows_what_br_said),
        SCENARIO(a_log_backup_is_steered_and_stopped_by_its_deletion),
    };

    (void)argc;
    return play_scenarios(argv, "", scenarios, COUNT(scenarios));
}
