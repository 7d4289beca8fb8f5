/* The planner of snapshot and point-in-time restores. */
#include "api/backup/accounts.h"
#include "api/backup/replay.h"
#include "api/backup/unfinished.h"
#include "tests/support/task_stage.h"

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
    change(cluster, "{'spec': {'tikv': {'replicas': 1}, 'tidb': {'replicas': 1}, 'tiflash': {'replicas': 2}}}");
    stage.tidb_down = true;
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "WaitingForTiDB");
    stage.tidb_down = false;
    change(cluster, "{'status': {'tiflash': {'stores': {'7': {'state': 'Up'}}}}}");
    time_passes(&stage, DAY);
    assert_contains(said(&stage, "Waiting"), "WaitingForTiFlash: waiting for TiFlash of db/db: 1 of 2");
    assert_int_equal(stage.created, 0);
    change(cluster, "{'status': {'tiflash': {'stores': {'8': {'state': 'Down'}}}}}");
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

static void nothing_waits_for_a_tidb_that_is_not_to_run(void **state)
{
    static const char *const specs[] = {"{}", "{'tidb': {'replicas': 0}, 'tiflash': {'replicas': 0}}",
                                        "{'tidb': {'replicas': 1, 'suspendAction': {'suspendStatefulSet': true}}}"};

    for (size_t i = 0; i < 2 * COUNT(specs); i++) {
        Stage stage = stage_of(i % 2 ? &backup_kind : &restore_kind, S3);

        stage.tidb_down = true;
        change(stage.cluster, "{'spec': %s}", specs[i / 2]);
        settle(&stage);
        assert_int_equal(stage.released, 1);
    }
}

/* Its TiDB was created a minute after the cluster, and does not serve. */
static Stage backup_without_tidb(Millis unready_since)
{
    Stage stage = stage_of(&backup_kind, S3);
    Millis original = stage.now - HOUR;

    stage.tidb_down = true;
    stage.tidb_set =
        TREE("{'metadata': {'name': 'db-tidb', 'creationTimestamp': '%s'}}", time_format(original + MINUTE));
    change(stage.cluster,
           "{'metadata': {'creationTimestamp': '%s'}, 'spec': {'tidb': {'replicas': 1}, 'tiflash': {'replicas': 1}},"
           " 'status': {'conditions': [{'type': 'Ready', 'status': 'False', 'lastTransitionTime': '%s'}]}}",
           time_format(original), time_format(original + unready_since));
    return stage;
}

static const Backup *completed_at(Millis time)
{
    return kind_decode(&backup_kind,
                       json_literal("{'metadata': {'name': 'earlier', 'namespace': 'db'}, 'spec': {'br':"
                                    " {'cluster': 'db'}}, 'status': {'phase': 'Complete', 'timeStarted': '%s'}}",
                                    time_format(time)));
}

static void a_backup_waits_only_for_the_first_start_of_tidb(void **state)
{
    Stage fresh = backup_without_tidb(0), outage = backup_without_tidb(10 * MINUTE), known = backup_without_tidb(0);

    PUSH(fresh.others, completed_at(fresh.now - DAY)); /* of an earlier cluster of that name */
    settle(&fresh);
    assert_contains(said(&fresh, "Waiting"), "WaitingForTiDB");
    assert_int_equal(fresh.created, 0);
    fresh.tidb_down = false;
    PUSH(known.others, completed_at(known.now - MINUTE));
    settle(&fresh);
    settle(&outage);
    settle(&known);
    assert_int_equal(fresh.released + outage.released + known.released, 3);
}

static void the_end_says_what_br_has_replaced_and_dropped(void **state)
{
    Stage whole = started(&restore_kind, S3), part = started(&restore_kind, "'tableFilter': ['shop.*'], " S3);

    pod_exits(&whole, "restore-it", 0, "tiflashDropped=2\\n" SUCCESS);
    assert_contains(said(&whole, "Complete"), "root now has the password");
    assert_contains(said(&whole, "Complete"), "TiFlash copies of 2 of the tables");
    pod_exits(&part, "restore-it", 0, SUCCESS);
    assert_string_equal(said(&part, "Complete"), "Complete: br has restored the data");
}

static void a_restore_that_came_first_still_keeps_a_created_password(void **state)
{
    Stage stage = stage_of(&restore_kind, S3);

    change(stage.cluster, "{'spec': {'tidb': {'replicas': 1, 'initializer': {'createPassword': true}}}}");
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "[restore-replaces-password]");
    assert_int_equal(stage.created, 0);
    change(stage.object, "{'spec': {'br': {'options': ['--with-sys-table=false']}}}");
    settle(&stage);
    assert_true(text_ends_with(job_arguments(&stage, "restore-it"), " --with-sys-table=false"));
}

static void accounts_are_replaced_as_br_would(void **state)
{
    static const struct {
        const char *spec;
        AccountsFate fate;
    } cases[] = {
        {"{}", ACCOUNTS_REPLACED_UNASKED},
        {"{'toolImage': 'br:nightly'}", ACCOUNTS_REPLACED_UNASKED},
        {"{'toolImage': 'br:v7.5.6'}", ACCOUNTS_KEPT},
        {"{'toolImage': 'br:v7.5.6', 'br': {'options': ['--with-sys-table']}}", ACCOUNTS_REPLACED_AS_ASKED},
        {"{'br': {'options': ['--with-sys-table=true']}}", ACCOUNTS_REPLACED_AS_ASKED},
        {"{'br': {'options': ['--with-sys-table', '--with-sys-table=false']}}", ACCOUNTS_KEPT},
        {"{'backupType': 'db'}", ACCOUNTS_KEPT},
        {"{'tableFilter': ['`shop`.*', 'logs./^a/']}", ACCOUNTS_KEPT},
        {"{'tableFilter': ['*.*']}", ACCOUNTS_REPLACED_UNASKED},
        {"{'tableFilter': ['/^m/.*']}", ACCOUNTS_REPLACED_UNASKED},
        {"{'tableFilter': ['*.*', '!MySQL.*']}", ACCOUNTS_KEPT},
        {"{'tableFilter': ['shop.*'], 'br': {'options': ['-f', '`mysql`.us*']}}", ACCOUNTS_REPLACED_UNASKED},
        {"{'restoreMode': 'pitr', 'logRestoreStartTs': '1'}", ACCOUNTS_KEPT},
        {"{'restoreMode': 'pitr', 'pitrFullBackupStorageProvider': {" S3 "}}", ACCOUNTS_REPLACED_UNASKED},
    };
    const TidbCluster *cluster = kind_decode(&cluster_kind, tree_json(stage_of(&restore_kind, S3).cluster));

    for (size_t i = 0; i < COUNT(cases); i++)
        if (accounts_fate(kind_decode(&restore_kind, json_literal("{'spec': %s}", cases[i].spec)), cluster) !=
            cases[i].fate)
            fail_msg("%s", cases[i].spec);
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

static void a_restore_is_on_record_from_before_it_writes_until_it_is_complete(void **state)
{
    for (int writes = 0; writes < 8; writes++) {
        Stage stage = stage_of(&restore_kind, S3);

        run_until(&stage, writes);
        assert_true(stage.released == 0 ||
                    TREE_AT(stage.cluster, "metadata", "annotations", ANNOTATION_UNFINISHED_RESTORE));
        settle(&stage);
        pod_runs(&stage, "restore-it");
        pod_exits(&stage, "restore-it", writes % 2, writes % 2 ? "error=disk full\\nexit=1" : SUCCESS);

        Stage backup = stage_of(&backup_kind, S3);
        backup.cluster = stage.cluster;
        settle(&backup);
        assert_int_equal(backup.released, !(writes % 2));
        assert_int_equal(
            text_contains(said(&backup, "Waiting"), "annotate tidbclusters db " ANNOTATION_UNFINISHED_RESTORE "-"),
            writes % 2);
    }
}

static void one_that_has_run_does_not_run_again_after_kubectl_replace(void **state)
{
    for (int code = 0; code < 2; code++) {
        Stage stage = started(&restore_kind, S3);

        pod_exits(&stage, "restore-it", code, code ? "error=disk full\\nexit=1" : SUCCESS);
        stage.jobs = cJSON_CreateObject();
        stage.pods = cJSON_CreateObject();
        change(stage.object, "{'metadata': {'annotations': null}, 'status': null}");
        settle(&stage);
        assert_contains(said(&stage, "Invalid"), "StatusLost");
        assert_int_equal(stage.released, 1);
    }
}

static void a_job_for_her_own_cluster_gives_no_leave_for_another(void **state)
{
    Stage stage = started(&restore_kind, "'prune': 'afterFailed', " S3);

    pod_runs(&stage, "restore-it");
    stage.cluster = change(stage_of(&restore_kind, S3).cluster, "{'metadata': {'namespace': 'prod'}}");
    change(stage.object, "{'spec': {'br': {'clusterNamespace': 'prod'}}}");
    settle(&stage);
    pod_exits(&stage, "restore-it", 1, "error=disk full\\nexit=1");
    assert_contains(said(&stage, "Waiting"), "NamespaceNotAllowed");
    assert_null(TREE_AT(stage.cluster, "metadata", "annotations"));
    assert_int_equal(stage.created, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pod_that_outlives_its_job_is_followed),
        TEST(a_clash_that_passes_is_waited_out),
        TEST(a_restore_waits_for_its_cluster_and_ends_with_it),
        TEST(nothing_waits_for_a_tidb_that_is_not_to_run),
        TEST(a_backup_waits_only_for_the_first_start_of_tidb),
        TEST(the_end_says_what_br_has_replaced_and_dropped),
        TEST(a_restore_that_came_first_still_keeps_a_created_password),
        TEST(accounts_are_replaced_as_br_would),
        TEST(a_point_in_time_waits_for_the_config),
        TEST(a_restore_is_on_record_from_before_it_writes_until_it_is_complete),
        TEST(one_that_has_run_does_not_run_again_after_kubectl_replace),
        TEST(a_job_for_her_own_cluster_gives_no_leave_for_another),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
