/* The planner of snapshot and point-in-time restores. */
#include "tests/support/task_stage.h"
#include "tidb/replay.h"

static void a_pod_that_outlives_its_job_is_followed(void **state)
{
    Stage stage = started(&restore_kind, S3);

    pod_runs(&stage, "restore-it");
    stage.jobs = cJSON_CreateObject();
    settle(&stage);
    assert_string_equal(status_text(&stage, "phase"), "Running");
    change(stage.pods, "{'restore-it': {'metadata': {'deletionTimestamp': '%s'}}}", time_format(stage.now));
    time_passes(&stage, stage.settings.job_start_timeout);
    assert_contains(said(&stage, "Failed"), "JobDeleted");
}

static void a_clash_that_passes_is_waited_out(void **state)
{
    Stage stage = stage_of(&restore_kind, S3);
    cJSON *cluster = change(stage.cluster, "{'spec': {'recoveryMode': true}}");

    stage.cluster = NULL;
    settle(&stage);
    stage.now += DAY;
    stage.cluster = cluster;
    settle(&stage);
    time_passes(&stage, stage.settings.job_start_timeout - SECOND);
    assert_contains(said(&stage, "Waiting"), "[restore-recovery-mode]");
    assert_int_equal(stage.created, 0);
    change(cluster, "{'spec': {'recoveryMode': false}}");
    settle(&stage);
    assert_int_equal(stage.released, 1);
}

static void a_restore_waits_for_its_cluster_and_ends_with_it(void **state)
{
    Stage stage = stage_of(&restore_kind, S3), backup = stage_of(&backup_kind, S3);
    cJSON *cluster = stage.cluster;

    stage.cluster = NULL;
    settle(&stage);
    time_passes(&stage, DAY);
    assert_contains(said(&stage, "Waiting"), "the TidbCluster db/db does not exist");
    stage.cluster = change(cluster, "{'spec': {'tikv': {'replicas': 2}}}");
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "1 of 2 TiKV stores");
    change(cluster,
           "{'spec': {'tikv': {'replicas': 1}, 'tidb': {'replicas': 1, 'initializer': {'createPassword': true}}}}");
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "WaitingForTiDB");
    change(cluster, "{'spec': {'tidb': {'initializer': null}}}");
    settle(&stage);
    pod_runs(&stage, "restore-it");

    PUSH(backup.others,
         kind_decode(&restore_kind, tree_json(change(tree_copy(stage.object), "{'metadata': {'name': 'restore'}}"))));
    settle(&backup);
    assert_contains(said(&backup, "Waiting"), "WaitingForRestore");

    stage.cluster = NULL;
    settle(&stage);
    assert_contains(said(&stage, "Failed"), "ClusterDeleted");
    assert_null(stage.jobs->child);
}

static void a_point_in_time_waits_for_the_config(void **state)
{
    Stage stage =
        started(&restore_kind,
                "'restoreMode': 'pitr', 'pitrRestoredTs': '" COMMIT_TS "', " S3 ","
                " 'pitrFullBackupStorageProvider': {'s3': {'bucket': 'kept', 'prefix': 'full', 'provider': 'aws'}}");

    assert_contains(said(&stage, "Waiting"), "WaitingForConfig");
    assert_true(log_is_replayed((Objects){(const void *[]){plan_on(&stage)->view->restore}, 1, 0}));
    stage.config = config_without_gc("[gc]\nratio-threshold = 1.5\nbatch-keys = 9\n");
    assert_contains(stage.config, "batch-keys = 9");
    settle(&stage);
    assert_string_equal(job_arguments(&stage, "restore-it"),
                        "restore point --pd=db-pd.db:2379 --storage=s3://kept/one --s3.provider=aws "
                        "--restored-ts=" COMMIT_TS " --full-backup-storage=s3://kept/full");
    pod_exits(&stage, "restore-it", 0, "exit=0");
    assert_string_equal(status_text(&stage, "commitTs"), COMMIT_TS);
    assert_false(log_is_replayed((Objects){(const void *[]){plan_on(&stage)->view->restore}, 1, 0}));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pod_that_outlives_its_job_is_followed),
        TEST(a_clash_that_passes_is_waited_out),
        TEST(a_restore_waits_for_its_cluster_and_ends_with_it),
        TEST(a_point_in_time_waits_for_the_config),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
