/* The planner of snapshot backups, and how any Backup or Restore starts and ends. */
#include "backup/metrics.h"
#include "base/metrics.h"
#include "tests/support/task_stage.h"

static void a_backup_reports_its_exact_results(void **state)
{
    Stage stage = started(&backup_kind, S3);

    assert_string_equal(status_text(&stage, "backupPath"), "s3://kept/one");
    pod_runs(&stage, "backup-it");
    assert_string_equal(status_text(&stage, "phase"), "Running");
    time_passes(&stage, 4 * MINUTE);
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_string_equal(status_text(&stage, "phase"), "Complete");
    assert_string_equal(status_text(&stage, "commitTs"), COMMIT_TS);
    assert_string_equal(status_text(&stage, "backupSizeReadable"), "71 kB");
    assert_contains(status_text(&stage, "timeTaken"), "4m");
    assert_string_not_equal(said(&stage, "Prepare"), "");

    Cache *backups = cache_new(&backup_kind), *restores = cache_new(&restore_kind);
    cache_put(backups, tree_json(stage.object));
    Cache *schedules = cache_new(&schedule_kind);
    cache_put(schedules,
              json_literal("{'metadata': {'name': 's', 'namespace': 'db', 'creationTimestamp': '2025-03-01T12:00:00Z'},"
                           " 'spec': {'backupTemplate': {'br': {'cluster': 'new'}}}}"));
    backup_metrics_publish(backups, restores, schedules, NULL);
    cache_free(schedules);
    assert_contains(metrics_text(),
                    "scheduled_timestamp_seconds{namespace=\"db\",cluster=\"new\",mode=\"snapshot\"} 1740830400");
    cache_free(backups);
    cache_free(restores);
    assert_contains(metrics_text(),
                    "success_timestamp_seconds{namespace=\"db\",cluster=\"db\",mode=\"snapshot\"} 1740830400");
    backup_metrics_withdraw();
    assert_lacks(metrics_text(), "mode=\"snapshot\"");
}

/* The worst that can happen while nobody looks: the Job runs, and is deleted without a trace. */
static void no_crash_makes_a_run_start_twice(void **state)
{
    for (int writes = 0; writes < 6; writes++) {
        for (int restores = 0; restores < 2; restores++) {
            Stage stage = stage_of(restores ? &restore_kind : &backup_kind, S3);

            run_until(&stage, writes);
            stage.jobs = cJSON_CreateObject();
            bool ran = stage.released > 0;
            settle(&stage);
            assert_in_range(stage.released, 0, 1);
            if (ran)
                assert_contains(said(&stage, "Failed"), "JobDeleted");
            else
                assert_true(stage.released == 1 || *said(&stage, "Failed"));
        }
    }
}

static void only_a_death_is_tried_again(void **state)
{
    Stage refused = started(&backup_kind, S3), stage = started(&backup_kind, S3);

    pod_exits(&refused, "backup-it", 1, "error=bucket a=b not found\\nexit=1");
    assert_contains(said(&refused, "Failed"), "code 1: bucket a=b not found");

    pod_is(&stage, "backup-it", "{'phase': 'Failed', 'reason': 'Evicted', 'message': 'low on memory'}");
    assert_contains(said(&stage, "RetryFailed"), "low on memory");
    time_passes(&stage, 5 * MINUTE - SECOND);
    assert_int_equal(stage.created, 1);
    time_passes(&stage, SECOND);
    pod_exits(&stage, "backup-it-retry-1", 1, "stopped=1\\nerror=context canceled\\nexit=1");
    time_passes(&stage, 10 * MINUTE - SECOND);
    assert_int_equal(stage.created, 2);
    time_passes(&stage, SECOND);
    pod_exits(&stage, "backup-it-retry-2", 137, "exit=137");
    assert_contains(said(&stage, "Failed"), "(try 3)");
}

static void what_cannot_start_says_why_and_then_fails(void **state)
{
    static const struct {
        const char *absent, *pod, *cause;
    } cases[] = {
        {"/keys", NULL, "the Secret keys does not exist"},
        {"/backups", NULL, "the ServiceAccount backups does not exist"},
        {NULL, "{'conditions': [{'type': 'PodScheduled', 'status': 'False', 'message': '0/3 nodes'}]}", "0/3 nodes"},
        {NULL, "{'containerStatuses': [{'state': {'waiting': {'reason': 'ErrImagePull', 'message': 'no tag'}}}]}",
         "no tag"},
        {NULL, NULL, "has no Pod"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage stage = stage_of(&backup_kind, "'serviceAccount': 'backups', " S3);

        stage.absent = cases[i].absent;
        settle(&stage);
        if (cases[i].pod)
            pod_is(&stage, "backup-it", cases[i].pod);
        time_passes(&stage, stage.settings.job_start_timeout - SECOND);
        assert_contains(said(&stage, "Waiting"), cases[i].cause);
        time_passes(&stage, SECOND);
        assert_contains(said(&stage, "Failed"), cases[i].cause);
        assert_string_equal(said(&stage, "Waiting"), "");
        assert_null(stage.jobs->child);
    }
}

static void a_lost_report_is_read_from_the_backup(void **state)
{
    Stage stage = stage_of(&backup_kind, S3);

    change(stage.object,
           "{'spec': {'br': {'options': ['--ratelimit', '9', '--s3.region', 'r', '--checksum', '-ss3://b/p']}}}");
    settle(&stage);
    change(stage.jobs, "{'backup-it': {'status': {'conditions': [{'type': 'Complete', 'status': 'True'}]}}}");
    settle(&stage);
    assert_string_equal(said(&stage, "Complete"), "");
    assert_string_equal(job_arguments(&stage, "backup-it-decode"),
                        "validate decode --field=end-version --send-credentials-to-tikv=false --storage=s3://kept/one "
                        "--s3.provider=aws --s3.region r -ss3://b/p");
    pod_exits(&stage, "backup-it-decode", 0, SUCCESS);
    assert_string_equal(status_text(&stage, "commitTs"), COMMIT_TS);
    assert_string_equal(status_text(&stage, "phase"), "Complete");
}

static void what_upstream_left_is_taken_as_it_is(void **state)
{
    static const char *const ends[] = {
        "{'timeStarted': null, 'conditions': [{'type': 'Scheduled', 'status': 'True'}, {'type': 'Failed', 'status': 'True'}]}",
        "{'phase': 'Running', 'conditions': [{'type': 'Complete', 'status': 'True'}, {'type': 'Running', 'status': 'True'}]}",
        "{'conditions': [{'type': 'Invalid', 'status': 'True'}]}",
        "{'phase': 'Complete'}",
    };
    Stage running = stage_of(&backup_kind, S3);

    for (size_t i = 0; i < 2 * COUNT(ends); i++) {
        Stage ended = stage_of(i % 2 ? &restore_kind : &backup_kind, "'prune': 'afterFailed', " S3);

        change(ended.object, "{'status': %s}", ends[i / 2]);
        assert_null(task_patch(plan_on(&ended)));
        assert_int_equal(plan_on(&ended)->steps.count, 0);
    }

    change(running.object, "{'status': {'conditions': [{'type': 'Scheduled', 'status': 'True'}]}}");
    change(
        running.jobs,
        "{'backup-it': {'metadata': {'name': 'backup-it', 'uid': 'j', 'ownerReferences': [{'uid': 'u1', 'controller': true}]},"
        " 'spec': {'template': {}}}}");
    pod_runs(&running, "backup-it");
    pod_exits(&running, "backup-it", 1, "cannot update status: forbidden\\n");
    assert_true(text_ends_with(said(&running, "Failed"), "cannot update status: forbidden"));
    assert_int_equal(running.created, 0);
}

static void what_must_not_run_is_invalid(void **state)
{
    static const char *const cases[][2] = {
        {"{'metadata': {'labels': {'velero.io/restore-name': 'r'}}}", "CopyOfEarlierRun"},
        {"{'metadata': {'annotations': {'" ANNOTATION_RUN "': 'u0'}}}", "CopyOfEarlierRun"},
        {"{'metadata': {'annotations': {'" ANNOTATION_RUN "': 'u1'}}}", "StatusLost"},
        {"{'spec': {'br': null}}", "NotSupported"},
        {"{'spec': {'s3': null}}", "InvalidSpec"},
        {"{'spec': {'backupMode': 'fast', 'restoreMode': 'fast'}}", "InvalidSpec"},
    };

    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        Stage stage = stage_of(i % 2 ? &restore_kind : &backup_kind, S3);

        change(stage.object, "%s", cases[i / 2][0]);
        settle(&stage);
        assert_contains(said(&stage, "Invalid"), cases[i / 2][1]);
        assert_int_equal(stage.created, 0);
    }
}

static void an_erased_status_comes_back_from_the_job(void **state)
{
    Stage stage = started(&backup_kind, S3);

    pod_exits(&stage, "backup-it", 0, SUCCESS);
    tree_set(stage.object, "status", NULL);
    settle(&stage);
    assert_string_equal(status_text(&stage, "commitTs"), COMMIT_TS);
    assert_int_equal(stage.released, 1);
}

static void of_two_with_one_destination_the_first_runs(void **state)
{
    for (int first = 0; first < 2; first++) {
        Stage stage = stage_of(&backup_kind, S3);
        cJSON *twin =
            change(tree_copy(stage.object), "{'metadata': {'name': 'twin', 'uid': '%s'}}", first ? "u2" : "u0");

        PUSH(stage.others, kind_decode(&backup_kind, tree_json(twin)));
        settle(&stage);
        assert_int_equal(stage.released, first);
        time_passes(&stage, stage.settings.job_start_timeout);
        assert_int_equal(text_contains(said(&stage, "Invalid"), "backup-destination-in-use"), !first);
    }
}

static void only_a_snapshot_backup_does_without_one_store(void **state)
{
    static const struct {
        const Kind *kind;
        int replicas, ready, jobs;
    } cases[] = {{&backup_kind, 3, 2, 1}, {&backup_kind, 6, 3, 1}, {&backup_kind, 3, 1, 0}, {&restore_kind, 3, 2, 0}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage stage = stage_of(cases[i].kind, S3);

        stage.more_ready_stores = cases[i].ready - 1;
        change(stage.cluster,
               "{'spec': {'tikv': {'replicas': %d}},"
               " 'status': {'tikv': {'stores': {'2': {'state': 'Up'}, '3': {'state': 'Up'}}}}}",
               cases[i].replicas);
        settle(&stage);
        assert_int_equal(stage.created, cases[i].jobs);
    }
}

static void progress_is_shown_and_its_lack_ends_the_backup(void **state)
{
    Stage stage = started(&backup_kind, S3), hung = started(&backup_kind, S3);

    stage.log = "tidegate-progress 5.00 Full Backup\ntidegate-progress 12.34 Full Backup\ntidegate-progress 900 X\n";
    pod_runs(&stage, "backup-it");
    assert_json(tree_json(TREE_AT(stage.object, "status", "progresses")),
                "[{'step':'Full Backup','progress':12.34,'lastTransitionTime':'2027-01-15T08:00:00Z'}]");
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_contains(tree_print(TREE_AT(stage.object, "status", "progresses")), "\"progress\":100");

    assert_contains(tree_print(hung.jobs), "\"TIDEGATE_STALL_SECONDS\",\"value\":\"14400\"");
    pod_exits(&hung, "backup-it", 1, "stalled=14400\\nerror=context canceled\\nexit=1");
    assert_contains(said(&hung, "Failed"), "BrStalled: br made no progress for 14400s");
}

static void a_task_of_another_namespace_runs_only_with_leave(void **state)
{
    static const char *const forged[] = {"{}", "{'conditions': [{'type': 'Scheduled', 'status': 'True'}]}"};

    for (size_t i = 0; i < 2 * COUNT(forged); i++) {
        Stage stage = stage_of(i % 2 ? &restore_kind : &backup_kind, S3);

        change(stage.object,
               "{'metadata': {'namespace': 'hers'}, 'spec': {'br': {'clusterNamespace': 'db'}}, 'status': %s}",
               forged[i / 2]);
        change(stage.cluster, "{'metadata': {'annotations': {'tidegate.io/backup-namespaces': 'her,others'}}}");
        settle(&stage);
        time_passes(&stage, DAY);
        assert_contains(said(&stage, "Waiting"),
                        "NamespaceNotAllowed: the TidbCluster db/db does not list the namespace hers");
        assert_lacks(said(&stage, "Waiting"), "others");
        assert_lacks(tree_print(stage.cluster), "unfinished");
        assert_int_equal(stage.created, 0);
        change(stage.cluster, "{'metadata': {'annotations': {'tidegate.io/backup-namespaces': 'others, hers'}}}");
        settle(&stage);
        assert_int_equal(stage.released, i < 2);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_backup_reports_its_exact_results),
        TEST(no_crash_makes_a_run_start_twice),
        TEST(only_a_death_is_tried_again),
        TEST(what_cannot_start_says_why_and_then_fails),
        TEST(a_lost_report_is_read_from_the_backup),
        TEST(what_upstream_left_is_taken_as_it_is),
        TEST(what_must_not_run_is_invalid),
        TEST(an_erased_status_comes_back_from_the_job),
        TEST(of_two_with_one_destination_the_first_runs),
        TEST(only_a_snapshot_backup_does_without_one_store),
        TEST(progress_is_shown_and_its_lack_ends_the_backup),
        TEST(a_task_of_another_namespace_runs_only_with_leave),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
