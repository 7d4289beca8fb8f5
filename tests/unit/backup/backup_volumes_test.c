/* The planners of volume-snapshot backups and restores, and how they get at the backupmeta. */
#include "api/backup/recovery.h"
#include "backup/job/br.h"
#include "backup/volume/fetch_meta.h"
#include "backup/volume/restored_volumes.h"
#include "tests/support/task_stage.h"
#include "tests/support/volume_backup.h"

#define SHARE \
    "'local': {'prefix': 'one', 'volume': {'name': 'nfs', 'nfs': {'server': 's', 'path': '/'}}, 'volumeMount': {'name': 'nfs', 'mountPath': '/nfs'}}"

static Stage restore_stage(const char *storage)
{
    Stage stage = stage_of(&restore_kind, text_format("'restoreMode': 'volume-snapshot', %s", storage));

    stage.settings.own_image = "tidegate";
    change(stage.object, "{'metadata': {'creationTimestamp': '%s'}}", time_format(stage.now));
    change(stage.cluster, "{'spec': {'recoveryMode': true, 'tikv': {'replicas': 2}}, 'status': {'tikv': null,"
                          " 'pd': {'synced': true, 'members': {'db-pd-0': {'health': true}}}}}");
    return stage;
}

static cJSON *file_for(const Stage *stage, int leftovers)
{
    return made_up_backupmeta(TREE_AT(stage->cluster, "spec"), leftovers);
}

/* The one Job whose name starts so, or NULL. */
static const char *job_like(const Stage *stage, const char *start)
{
    const char *found = NULL;

    for (const cJSON *job = stage->jobs->child; job; job = job->next) {
        const char *rest = text_after(job->string, start);

        if (rest && !strchr(rest, '-') && !TREE_AT(stage->pods, job->string, "status", "phase")) {
            assert_null(found);
            found = job->string;
        }
    }
    return found;
}

/* A NULL file is one that does not exist. */
static void job_reads(Stage *stage, const char *start, const cJSON *file)
{
    assert_non_null(job_like(stage, start));
    pod_is(stage, job_like(stage, start),
           text_format("{'phase': 'Succeeded', 'containerStatuses': [{'state': {'terminated': {'message': %s}}}]}",
                       tree_print(STR(outline_message(file)))));
}

static void job_is_denied(Stage *stage, const char *start)
{
    assert_non_null(job_like(stage, start));
    pod_exits(stage, job_like(stage, start), 2, "the role does not trust this service account");
}

static void br_makes_volumes(Stage *stage, const cJSON *file)
{
    const char *ids;

    assert_true(volume_ids_write(tree_json(made_up_restoremeta(file)), &ids, NULL));
    pod_is(
        stage, "restore-it",
        text_format("{'initContainerStatuses': [{'name': 'restore', 'state': {'terminated': {'message': 'exit=0'}}}],"
                    " 'containerStatuses': [{'name': 'volumes', 'state': {'terminated': {'message': '%s'}}}]}",
                    ids));
}

static void assert_refused(const Stage *stage, const char *why)
{
    assert_contains(said(stage, "Invalid"), why);
    assert_null(TREE_AT(stage->jobs, "restore-it"));
    assert_null(TREE_AT(stage->jobs, "backup-it-init"));
}

static void a_job_that_reads_the_file_gives_the_same_claims(void **state)
{
    Stage own = restore_stage(BUCKET), by_job = restore_stage("'serviceAccount': 'backups', " BUCKET);
    const cJSON *file = file_for(&own, 0);

    own.readable_url = FILE_URL;
    own.backupmeta = tree_print(file);
    settle(&own);
    assert_int_equal(own.created, 1);
    br_makes_volumes(&own, file);

    settle(&by_job);
    assert_contains(said(&by_job, "Waiting"), REASON_READING);
    assert_string_equal(job_arguments(&by_job, job_like(&by_job, "restore-it-check-")),
                        "backup outline --to=/dev/termination-log --request-timeout=1m --endpoint=" STORAGE
                        " --pod-identity -- s3://kept/one/backupmeta");
    assert_contains(tree_print(by_job.jobs), "\"serviceAccountName\":\"backups\"");
    assert_null(TREE_AT(by_job.jobs, "restore-it"));
    job_reads(&by_job, "restore-it-check-", file);
    br_makes_volumes(&by_job, file);

    assert_contains(said(&by_job, CONDITION_VOLUMES_READY), "2 claims are made");
    assert_string_equal(status_text(&by_job, "commitTs"), COMMIT_TS);
    assert_string_equal(tree_canonical(by_job.claims), tree_canonical(own.claims));
    assert_string_equal(tree_canonical(by_job.volumes), tree_canonical(own.volumes));
}

static void a_bad_file_is_invalid_whoever_reads_it(void **state)
{
    Stage sample = restore_stage(BUCKET);
    cJSON *unannotated = file_for(&sample, 0), *other_shape = file_for(&sample, 0);

    tree_set(TREE_AT(TREE_AT(unannotated, "kubernetes", "pvs")->child, "metadata"), "annotations", NULL);
    change(TREE_AT(other_shape, "kubernetes", "crd_tidb_cluster"), "{'spec': {'tiflash': {'replicas': 2}}}");
    const struct {
        const cJSON *file;
        const char *rule;
    } cases[] = {{file_for(&sample, 3), "[restore-leftover-volumes]"},
                 {unannotated, "[restore-volume-unmatched]"},
                 {other_shape, "[restore-target-mismatch]"},
                 {TREE("{}"), "[restore-backup-unusable]"},
                 {NULL, "[restore-backup-unusable]"}};

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage own = restore_stage(BUCKET), by_job = restore_stage(BUCKET);

        own.readable_url = FILE_URL;
        own.backupmeta = cases[i].file ? tree_print(cases[i].file) : NULL;
        settle(&own);
        settle(&by_job);
        job_reads(&by_job, "restore-it-check-", cases[i].file);
        assert_refused(&by_job, cases[i].rule);
        assert_string_equal(said(&by_job, "Invalid"), said(&own, "Invalid"));
    }
}

static void an_allowance_lifts_what_the_job_found(void **state)
{
    Stage stage = restore_stage(BUCKET);
    const cJSON *file = file_for(&stage, 3);

    change(stage.object, "{'metadata': {'annotations': {'tidegate.io/allow': 'restore-leftover-volumes until %s'}}}",
           time_format(stage.now + MINUTE));
    settle(&stage);
    stage.now += 5 * MINUTE;
    job_reads(&stage, "restore-it-check-", file);
    br_makes_volumes(&stage, file);
    assert_int_equal(cJSON_GetArraySize(stage.claims), 2);
}

static void an_unreadable_file_is_tried_again_for_ever(void **state)
{
    Stage stage = restore_stage(BUCKET);

    settle(&stage);
    for (int tries = 1; tries < 20; tries++) {
        job_is_denied(&stage, "restore-it-check-");
        assert_int_equal(stage.created, tries);
        time_passes(&stage, 5 * MINUTE);
        assert_contains(said(&stage, "Waiting"), REASON_UNREADABLE);
        assert_contains(said(&stage, "Waiting"),
                        "does not trust this service account. By tidegate: the storage denies");
    }
    job_reads(&stage, "restore-it-check-", file_for(&stage, 0));
    assert_non_null(TREE_AT(stage.jobs, "restore-it"));
}

static void a_lost_outline_is_made_again_and_must_be_of_the_same_backup(void **state)
{
    for (int replaced = 0; replaced < 2; replaced++) {
        Stage stage = restore_stage(BUCKET);
        cJSON *file = file_for(&stage, 0);

        settle(&stage);
        const char *check = job_like(&stage, "restore-it-check-");
        job_reads(&stage, "restore-it-check-", file);
        change(TREE_AT(stage.jobs, check), "{'status': {'conditions': [{'type': 'Complete', 'status': 'True'}]}}");
        tree_set(stage.pods, check, NULL);
        stage.now += MINUTE;
        br_makes_volumes(&stage, file);
        assert_null(stage.claims->child);
        if (replaced)
            change(TREE_AT(TREE_AT(file, "tikv", "stores")->child, "volumes")->child, "{'snapshot_id': 'snap-other'}");
        job_reads(&stage, "restore-it-check-", file);
        assert_int_equal(cJSON_GetArraySize(stage.claims), replaced ? 0 : 2);
        assert_int_equal(text_contains(said(&stage, "Failed"), "from other snapshots"), replaced);
    }
}

static void the_answer_for_an_earlier_spec_is_not_taken(void **state)
{
    Stage stage = restore_stage(BUCKET);

    settle(&stage);
    change(stage.cluster, "{'status': {'pd': {'synced': false}}}");
    job_reads(&stage, "restore-it-check-", file_for(&stage, 0));
    change(stage.object, "{'spec': {'s3': {'prefix': 'two'}}}");
    change(stage.cluster, "{'status': {'pd': {'synced': true}}}");
    settle(&stage);
    assert_contains(job_arguments(&stage, job_like(&stage, "restore-it-check-")), "s3://kept/two/backupmeta");
    assert_null(TREE_AT(stage.jobs, "restore-it"));
}

static void a_job_that_only_read_does_not_excuse_from_admission(void **state)
{
    Stage stage = restore_stage(BUCKET);

    settle(&stage);
    change(stage.object, "{'metadata': {'labels': {'velero.io/restore-name': 'r'}}}");
    job_reads(&stage, "restore-it-check-", file_for(&stage, 0));
    assert_refused(&stage, "CopyOfEarlierRun");
}

static void a_file_on_a_volume_is_read_by_a_job(void **state)
{
    Stage stage = restore_stage(SHARE), elsewhere = restore_stage(BUCKET);

    settle(&stage);
    assert_true(text_ends_with(job_arguments(&stage, job_like(&stage, "restore-it-check-")), " -- /nfs/one/"));
    assert_contains(tree_print(stage.jobs), "\"mountPath\":\"/nfs\"");
    job_reads(&stage, "restore-it-check-", file_for(&stage, 0));
    assert_contains(tree_print(TREE_AT(stage.jobs, "restore-it")), "--storage=local:///nfs/one");

    change(elsewhere.object, "{'spec': {'br': {'options': ['--storage=hdfs://kept/a']}}}");
    settle(&elsewhere);
    assert_refused(&elsewhere, "NotSupported");
}

static void that_job_asks_for_root_except_on_openshift(void **state)
{
    Stage plain = restore_stage(SHARE), openshift = restore_stage(SHARE);

    openshift.on_openshift = true;
    settle(&plain);
    settle(&openshift);
    assert_contains(tree_print(plain.jobs), "\"runAsUser\":0");
    assert_contains(tree_print(openshift.jobs), "\"runAsNonRoot\":true");
    assert_false(text_contains(tree_print(openshift.jobs), "runAsUser"));
}

static void the_file_that_br_will_read_is_the_one_judged(void **state)
{
    static const char *const cases[][2] = {
        {"'--storage=s3://other/a%20b'", STORAGE "/other/a%20b/backupmeta"},
        {"'--storage', 's3://first/a', '-s', 's3://other/b'", STORAGE "/other/b/backupmeta"},
        {"'-ss3://other/a/', '--send-credentials-to-tikv=false'", STORAGE "/other/a/backupmeta"},
        {"'--s3.endpoint', 'http://second.test'", "http://second.test/kept/one/backupmeta"},
        {"'--s3.endpoint=http://second.test', '-s=s3://other/a?Force_Path_Style=false&endpoint=http%3A%2F%2Fthird.test'",
         "http://other.third.test/a/backupmeta"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage stage = restore_stage(BUCKET);

        change(stage.object, "{'spec': {'br': {'options': [%s]}}}", cases[i][0]);
        stage.readable_url = cases[i][1];
        stage.backupmeta = tree_print(file_for(&stage, 3));
        settle(&stage);
        assert_refused(&stage, "[restore-leftover-volumes]");
        assert_int_equal(text_contains(said(&stage, "Invalid"), "s3://other/"), text_contains(cases[i][1], "other"));
    }
}

/* It must not become a restore, also if an earlier release has begun it. */
static void a_check_of_the_logs_alone_starts_no_store(void **state)
{
    for (int begun = 0; begun < 2; begun++) {
        Stage stage = restore_stage(BUCKET);
        const cJSON *file = file_for(&stage, 0);

        stage.readable_url = FILE_URL;
        stage.backupmeta = tree_print(file);
        if (begun)
            settle(&stage);
        change(stage.object, "{'spec': {'warmup': 'sync', 'warmupStrategy': 'check-wal-only'}}");
        settle(&stage);
        if (begun)
            br_makes_volumes(&stage, file);
        time_passes(&stage, stage.settings.job_start_timeout);
        assert_contains(said(&stage, begun ? "Failed" : "Invalid"), "check-wal-only");
        assert_int_equal(stage.created, begun);
        assert_null(stage.claims->child);
    }
}

static void the_data_step_waits_until_tiflash_can_start(void **state)
{
    Stage stage = restore_stage(BUCKET);

    change(stage.object, "{'spec': {'br': {'options': ['--output-file=/tmp/mine']}}}");
    change(stage.cluster, "{'spec': {'tiflash': {'replicas': 1}}}");
    const cJSON *file = file_for(&stage, 0);
    stage.readable_url = FILE_URL;
    stage.backupmeta = tree_print(file);
    settle(&stage);
    assert_true(text_ends_with(
        tree_print(TREE_AT(TREE_AT(job_pod_spec(TREE_AT(stage.jobs, "restore-it")), "initContainers")->child, "args")),
        BR_OUTPUT_FILE "\"]"));
    br_makes_volumes(&stage, file);
    change(stage.cluster, "{'spec': {'paused': true}, 'status': {'tikv': {'stores': {'1': {'state': 'Up', 'podName':"
                          " 'db-tikv-0'}, '2': {'state': 'Up', 'podName': 'db-tikv-1'}}}}}");
    settle(&stage);
    assert_contains(said(&stage, "Waiting"), "WaitingForTiFlash");
    assert_null(TREE_AT(stage.jobs, "restore-data-it"));
    change(stage.cluster, "{'spec': {'paused': false}}");
    settle(&stage);
    assert_non_null(TREE_AT(stage.jobs, "restore-data-it"));
}

static void a_pd_with_stores_is_no_target(void **state)
{
    Stage stage = restore_stage(BUCKET);

    change(stage.cluster, "{'status': {'tikv': {'stores': {'1': {'state': 'Down'}}}}}");
    settle(&stage);
    time_passes(&stage, stage.settings.job_start_timeout);
    assert_refused(&stage, "already has stores");
    assert_int_equal(stage.created, 0);
}

static void a_cluster_that_is_being_restored_is_not_backed_up(void **state)
{
    Stage recovering = volume_backup_stage(), filled = volume_backup_stage(), restore = stage_of(&restore_kind, S3);

    change(recovering.cluster, "{'spec': {'recoveryMode': true}}");
    settle(&recovering);
    assert_contains(said(&recovering, "Waiting"), "recoveryMode");
    change(restore.object, "{'metadata': {'name': 'restore'}, 'status': {'phase': 'Running'}}");
    PUSH(filled.others, kind_decode(&restore_kind, tree_json(restore.object)));
    settle(&filled);
    assert_contains(said(&filled, "Waiting"), "WaitingForRestore");

    time_passes(&recovering, recovering.settings.job_start_timeout);
    time_passes(&filled, filled.settings.job_start_timeout);
    assert_true(task_failed(plan_on(&recovering)->view->status) && task_failed(plan_on(&filled)->view->status));
    assert_int_equal(recovering.created + filled.created, 0);
}

/* Only Jobs can read the bucket. The hold ends as soon as one sees the file, while br still runs. */
static Stage backup_whose_br_has_ended(void)
{
    Stage stage = volume_backup_stage();

    settle(&stage);
    assert_null(TREE_AT(stage.jobs, "backup-it-init"));
    job_reads(&stage, "backup-it-check-place-", NULL);
    hold_comes_into_force(&stage);
    pod_runs(&stage, "backup-it");
    assert_contains(job_arguments(&stage, job_like(&stage, "backup-it-check-cut-")), " --wait ");
    assert_contains(said(&stage, "Waiting"), "CuttingSnapshots");
    job_reads(&stage, "backup-it-check-cut-", file_for(&stage, 0));
    assert_null(TREE_AT(stage.jobs, "backup-it-init"));
    time_passes(&stage, HOUR);
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_string_equal(said(&stage, "Complete"), "");
    return stage;
}

static void a_backup_is_checked_by_jobs_before_it_is_complete(void **state)
{
    Stage good = backup_whose_br_has_ended(), bad = backup_whose_br_has_ended(), empty = backup_whose_br_has_ended();

    job_is_denied(&good, "backup-it-check-");
    time_passes(&good, MINUTE);
    job_reads(&good, "backup-it-check-", file_for(&good, 0));
    assert_string_equal(status_text(&good, "phase"), "Complete");
    assert_string_equal(status_text(&good, "commitTs"), COMMIT_TS);

    job_reads(&bad, "backup-it-check-", file_for(&bad, 3));
    assert_contains(said(&bad, "Failed"), "[restore-leftover-volumes]");
    job_reads(&empty, "backup-it-check-", NULL);
    assert_contains(said(&empty, "Failed"), "NotRestorable");
}

static void the_wait_for_br_does_not_count_against_the_last_check(void **state)
{
    Stage stage = volume_backup_stage();

    settle(&stage);
    job_reads(&stage, "backup-it-check-place-", NULL);
    hold_comes_into_force(&stage);
    pod_runs(&stage, "backup-it");
    pod_runs(&stage, job_like(&stage, "backup-it-check-cut-"));
    stage.now += stage.settings.job_start_timeout;
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_string_equal(said(&stage, "Failed"), "");

    Stage never_read = stage;
    never_read.object = tree_copy(stage.object);
    never_read.jobs = tree_copy(stage.jobs);
    never_read.pods = tree_copy(stage.pods);
    time_passes(&never_read, stage.settings.job_start_timeout);
    assert_contains(said(&never_read, "Failed"), REASON_UNREADABLE);

    job_reads(&stage, "backup-it-check-", file_for(&stage, 0));
    assert_string_equal(status_text(&stage, "phase"), "Complete");
}

/* A Job read it once, when the storage failed tidegate for a moment. Beside br there is no room for another. */
static void tidegate_reads_again_where_a_job_does_not_start(void **state)
{
    Stage stage = volume_backup_stage();

    settle(&stage);
    job_reads(&stage, "backup-it-check-place-", NULL);
    hold_comes_into_force(&stage);
    pod_runs(&stage, "backup-it");
    stage.readable_url = FILE_URL;
    stage.backupmeta = tree_print(file_for(&stage, 0));
    time_passes(&stage, MINUTE);
    assert_null(TREE_AT(stage.jobs, "backup-it-init"));
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_string_equal(status_text(&stage, "phase"), "Complete");
    assert_null(job_like(&stage, "backup-it-check-cut-"));
}

static void a_backup_does_not_hold_the_cluster_for_a_place_it_cannot_use(void **state)
{
    Stage taken = volume_backup_stage(), denied = volume_backup_stage();

    settle(&taken);
    job_reads(&taken, "backup-it-check-place-", file_for(&taken, 0));
    assert_refused(&taken, "DestinationInUse");

    settle(&denied);
    for (Millis waited = 0; waited < denied.settings.job_start_timeout; waited += 5 * MINUTE) {
        job_is_denied(&denied, "backup-it-check-place-");
        time_passes(&denied, 5 * MINUTE);
    }
    assert_contains(said(&denied, "Failed"), "does not trust this service account");
    assert_null(TREE_AT(denied.jobs, "backup-it-init"));
}

static void a_backup_whose_status_is_erased_claims_only_what_it_can_know(void **state)
{
    Stage held = volume_backup_stage(), released = backup_whose_br_has_ended();

    held.readable_url = FILE_URL;
    settle(&held);
    hold_comes_into_force(&held);
    held.backupmeta = tree_print(file_for(&held, 0));
    tree_set(held.object, "status", NULL);
    pod_exits(&held, "backup-it", 0, SUCCESS);
    assert_string_equal(status_text(&held, "phase"), "Complete");
    assert_int_equal(held.released, 2);

    tree_set(released.object, "status", NULL);
    settle(&released);
    assert_contains(said(&released, "Invalid"), "StatusLost");
    assert_null(TREE_AT(released.jobs, "backup-it-init"));
}

/* No hold of its own runs out, to end it. */
static void a_member_whose_config_map_is_refused_fails(void **state)
{
    Stage stage = volume_backup_stage();

    change(
        stage.object,
        "{'spec': {'federalVolumeBackupPhase': 'execute'}, 'status': {'conditions': [{'type': 'Scheduled', 'status': 'True'}]}}");
    tree_merge(stage.object, task_patch(plan_setback(plan_on(&stage)->view, "exceeded quota")));
    time_passes(&stage, stage.settings.job_start_timeout);
    assert_contains(said(&stage, "Failed"), "exceeded quota");
}

static void a_federation_member_without_the_hold_is_admitted_and_torn_down(void **state)
{
    Stage stage = stage_of(&backup_kind, "'backupMode': 'volume-snapshot', 'federalVolumeBackupPhase': 'execute', " S3);

    change(stage.cluster, "{'spec': {'acrossK8s': true, 'tidb': {'replicas': 1}}}");
    settle(&stage);
    assert_string_equal(said(&stage, "Invalid"), "");

    /* This stage has no disks, so the snapshots are taken as read. */
    assert_contains(said(&stage, CONDITION_WAITING), "ClusterNotReady");
    change(stage.object, "{'status': {'conditions': [{'type': 'Running', 'status': 'True'},"
                         " {'type': 'VolumeBackupComplete', 'status': 'True'}]}}");
    settle(&stage);
    assert_contains(said(&stage, CONDITION_WAITING), "federalVolumeBackupPhase is teardown");
    change(stage.object, "{'spec': {'federalVolumeBackupPhase': 'teardown'}}");
    settle(&stage);
    assert_contains(said(&stage, "Complete"), "the snapshots are stored");
    assert_int_equal(stage.created, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_that_reads_the_file_gives_the_same_claims),
        TEST(a_bad_file_is_invalid_whoever_reads_it),
        TEST(an_allowance_lifts_what_the_job_found),
        TEST(an_unreadable_file_is_tried_again_for_ever),
        TEST(a_lost_outline_is_made_again_and_must_be_of_the_same_backup),
        TEST(the_answer_for_an_earlier_spec_is_not_taken),
        TEST(a_job_that_only_read_does_not_excuse_from_admission),
        TEST(a_file_on_a_volume_is_read_by_a_job),
        TEST(that_job_asks_for_root_except_on_openshift),
        TEST(the_file_that_br_will_read_is_the_one_judged),
        TEST(a_check_of_the_logs_alone_starts_no_store),
        TEST(the_data_step_waits_until_tiflash_can_start),
        TEST(a_pd_with_stores_is_no_target),
        TEST(a_cluster_that_is_being_restored_is_not_backed_up),
        TEST(a_backup_is_checked_by_jobs_before_it_is_complete),
        TEST(the_wait_for_br_does_not_count_against_the_last_check),
        TEST(tidegate_reads_again_where_a_job_does_not_start),
        TEST(a_backup_does_not_hold_the_cluster_for_a_place_it_cannot_use),
        TEST(a_backup_whose_status_is_erased_claims_only_what_it_can_know),
        TEST(a_member_whose_config_map_is_refused_fails),
        TEST(a_federation_member_without_the_hold_is_admitted_and_torn_down),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
