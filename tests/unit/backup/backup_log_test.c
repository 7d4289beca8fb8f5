/* The planner of log backups. */
#include "backup/modes.h"
#include "tests/support/task_stage.h"

static Stage log_beside_restore(const char *waits_for)
{
    Stage stage = stage_of(&backup_kind, LOG), restore = stage_of(&restore_kind, S3);

    change(
        restore.object,
        "{'metadata': {'name': 'restore'}, 'status': {'conditions': [{'type': 'Waiting', 'status': 'True', 'reason': '%s'}]}}",
        waits_for);
    PUSH(stage.others, kind_decode(&restore_kind, tree_json(restore.object)));
    settle(&stage);
    return stage;
}

static void a_log_backup_lets_a_restore_go_first(void **state)
{
    Stage stage = log_beside_restore("WaitingForTiKV");

    time_passes(&stage, DAY);
    assert_contains(said(&stage, "Waiting"), "WaitingForRestore");
    stage.others.count = 0;
    settle(&stage);
    assert_int_equal(stage.released, 1);
    assert_int_equal(log_beside_restore("JobCannotStart").released, 1);
}

static void pd_has(Stage *stage, const char *keys)
{
    stage->pd_keys = text_split(keys, ' ');
}

static Stage running_log(void)
{
    Stage stage = started(&backup_kind, LOG);

    pd_has(&stage, "info checkpoint");
    pod_exits(&stage, "backup-it-log-start", 0, "commitTs=100\\nexit=0");
    assert_string_equal(status_text(&stage, "phase"), "Running");
    return stage;
}

static void wish(Stage *stage, const char *command)
{
    change(stage->object, "{'spec': {'logSubcommand': '%s'}}", command);
    settle(stage);
}

static void a_log_task_can_be_paused_again_and_again(void **state)
{
    Stage stage = running_log();

    assert_string_equal(status_text(&stage, "logCheckpointTs"), COMMIT_TS);
    for (int round = 0; round < 2; round++) {
        wish(&stage, "log-pause");
        pd_has(&stage, "info pause");
        pod_exits(&stage, "backup-it-log-pause", 0, "exit=0");
        assert_string_equal(status_text(&stage, "phase"), "Paused");
        wish(&stage, "log-start");
        pd_has(&stage, "info");
        pod_exits(&stage, "backup-it-log-resume", 0, "exit=0");
        assert_string_equal(status_text(&stage, "phase"), "Running");
    }
    assert_int_equal(stage.released, 5);
}

static void a_failed_command_leaves_the_log_running(void **state)
{
    Stage stage = running_log();

    change(stage.object, "{'spec': {'logTruncateUntil': '200'}}");
    settle(&stage);
    assert_contains(job_arguments(&stage, "backup-it-log-truncate"), "--until=200 --yes");
    pod_exits(&stage, "backup-it-log-truncate", 1, "error=AccessDenied\\nexit=1");
    assert_contains(said(&stage, "Waiting"), "AccessDenied");
    assert_string_equal(status_text(&stage, "phase"), "Running");
    time_passes(&stage, 5 * MINUTE);
    change(stage.object, "{'spec': {'logTruncateUntil': '300'}}");
    pod_exits(&stage, "backup-it-log-truncate", 0, "exit=0");
    assert_string_equal(status_text(&stage, "logSuccessTruncateUntil"), "200");
    assert_contains(job_arguments(&stage, "backup-it-log-truncate"), "--until=300");
}

static void status_follows_what_pd_says_of_the_task(void **state)
{
    Stage stage = running_log();

    stage.pd_silent = true;
    pd_has(&stage, "");
    time_passes(&stage, DAY);
    assert_contains(said(&stage, "Waiting"), "CheckpointUnknown");
    assert_string_equal(status_text(&stage, "phase"), "Running");

    stage.pd_silent = false;
    pd_has(&stage, "info pause");
    settle(&stage);
    assert_contains(said(&stage, "Paused"), "PausedElsewhere");
    assert_int_equal(stage.released, 1);

    pd_has(&stage, "");
    settle(&stage);
    assert_contains(said(&stage, "Failed"), "TaskNotFound");
}

static void a_cluster_that_was_created_again_can_stop_its_task(void **state)
{
    Stage stage = running_log();

    stage.now += HOUR;
    change(stage.cluster, "{'metadata': {'uid': 'c2', 'creationTimestamp': '%s'}}", time_format(stage.now));
    wish(&stage, "log-stop");
    pod_exits(&stage, "backup-it-log-stop", 0, "exit=0");
    assert_string_equal(status_text(&stage, "phase"), "Stopped");
}

static void a_log_is_not_truncated_ahead_of_the_clock(void **state)
{
    Stage stage = running_log();

    change(stage.object, "{'spec': {'logTruncateUntil': '%s'}}", time_format(stage.now + HOUR));
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "TruncationInFuture");
    assert_int_equal(stage.created, 1);
}

static bool writers_stop(Stage *stage)
{
    settle(stage);
    return stop_writers(task_plan_new(plan_on(stage)->view));
}

static void delete_it(Stage *stage)
{
    change(stage->object, "{'metadata': {'deletionTimestamp': '%s'}}", time_format(stage->now));
}

static void a_deletion_stops_the_writer_or_gives_up(void **state)
{
    Stage snapshot = started(&backup_kind, S3), log = running_log(), stuck = running_log(), orphan = running_log();

    pod_runs(&snapshot, "backup-it");
    delete_it(&snapshot);
    assert_true(writers_stop(&snapshot));
    assert_contains(said(&snapshot, "Failed"), "Deleted");
    assert_null(snapshot.jobs->child);

    delete_it(&log);
    assert_false(writers_stop(&log));
    pod_exits(&log, "backup-it-log-stop", 0, "exit=0");
    assert_true(writers_stop(&log));
    assert_string_equal(status_text(&log, "phase"), "Stopped");

    delete_it(&stuck);
    stuck.absent = "/keys";
    assert_false(writers_stop(&stuck));
    stuck.now += stuck.settings.job_start_timeout;
    assert_true(writers_stop(&stuck));
    assert_string_equal(said(&stuck, "Stopped"), "");

    delete_it(&orphan);
    orphan.cluster = NULL;
    assert_true(writers_stop(&orphan));
}

static Stage failed_while_its_cluster_was_away(void)
{
    Stage stage = running_log();
    cJSON *cluster = stage.cluster;

    stage.cluster = NULL;
    settle(&stage);
    time_passes(&stage, stage.settings.job_start_timeout);
    assert_contains(said(&stage, "Failed"), "ClusterDeleted");
    stage.cluster = cluster;
    return stage;
}

static void a_failed_log_backup_does_not_leave_its_task_behind(void **state)
{
    Stage stage = failed_while_its_cluster_was_away();

    delete_it(&stage);
    assert_false(writers_stop(&stage));
    pod_exits(&stage, "backup-it-log-stop", 0, "exit=0");
    assert_true(writers_stop(&stage));
}

static void nor_is_it_erased_under_a_task_that_could_not_be_stopped(void **state)
{
    Stage stage = failed_while_its_cluster_was_away();

    stage.settings.own_image = "registry.test/tidegate:1";
    change(stage.object, "{'spec': {'cleanPolicy': 'Delete'}}");
    delete_it(&stage);
    assert_false(writers_stop(&stage));
    time_passes(&stage, stage.settings.job_start_timeout);
    assert_contains(said(&stage, "CleanFailed"), "its log task could not be stopped");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_log_backup_lets_a_restore_go_first),
        TEST(a_log_task_can_be_paused_again_and_again),
        TEST(a_failed_command_leaves_the_log_running),
        TEST(status_follows_what_pd_says_of_the_task),
        TEST(a_cluster_that_was_created_again_can_stop_its_task),
        TEST(a_log_is_not_truncated_ahead_of_the_clock),
        TEST(a_deletion_stops_the_writer_or_gives_up),
        TEST(a_failed_log_backup_does_not_leave_its_task_behind),
        TEST(nor_is_it_erased_under_a_task_that_could_not_be_stopped),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
