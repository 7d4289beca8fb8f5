/* The planners of snapshot and log backups and of restores, and the Jobs that they render. */
#include "backup/br.h"
#include "backup/job.h"
#include "backup/metrics.h"
#include "backup/planners.h"
#include "base/encode.h"
#include "base/metrics.h"
#include "tests/support/test.h"
#include "tidb/replay.h"

#define S3 "'s3': {'bucket': 'kept', 'prefix': 'one', 'secretName': 'keys', 'provider': 'aws'}"
#define LOG "'backupMode': 'log', " S3
#define COMMIT_TS "456348244409843719" /* a double cannot hold it */
#define SUCCESS "commitTs=" COMMIT_TS "\\nsize=71234\\nexit=0"

/* One object with its cluster, Jobs and Pods. Plans are carried out on it, and the test plays everybody else. */
typedef struct Stage {
    const Kind *kind;
    cJSON *object, *cluster, *jobs, *pods;
    Objects others;     /* Backups or Restores */
    const char *absent; /* the name of a Secret or ServiceAccount that does not exist */
    const char *config; /* TiKV's */
    Texts pd_keys;      /* the folders in which etcd has the log task */
    bool pd_silent;
    int more_ready_stores;
    Millis now;
    int created, released;
} Stage;

static const Settings settings = DEFAULT_SETTINGS;

#define TREE(...) tree_from(json_literal(__VA_ARGS__))

static Stage stage_of(const Kind *kind, const char *members)
{
    return (Stage){
        .kind = kind,
        .object =
            TREE("{'metadata': {'name': 'it', 'namespace': 'db', 'uid': 'u1'}, 'spec': {'br': {'cluster': 'db'}, %s}}",
                 members),
        .cluster = TREE("{'metadata': {'name': 'db', 'namespace': 'db', 'uid': 'c1'},"
                        " 'spec': {'version': 'v8.5.1', 'pd': {'replicas': 1}, 'tikv': {'replicas': 1}},"
                        " 'status': {'tikv': {'stores': {'1': {'state': 'Up'}}}}}"),
        .jobs = cJSON_CreateObject(),
        .pods = cJSON_CreateObject(),
        .now = 1800000000 * SECOND,
    };
}

#define change(tree, ...) tree_merge(tree, TREE(__VA_ARGS__))

static Objects decoded(const Kind *kind, const cJSON *trees)
{
    Objects objects = {0};

    for (const cJSON *tree = trees->child; tree; tree = tree->next)
        PUSH(objects, kind_decode(kind, tree_json(tree)));
    return objects;
}

static void answer(const Stage *stage, HttpCall *call)
{
    Buf key = {0};

    call->status = stage->absent && text_ends_with(call->url, stage->absent) ? 404 : 200;
    call->reply = tree_print(OBJ({"data", OBJ({"config-file", STR(stage->config)})}));
    if (call->body) {
        assert_true(base64_decode(json_text(json_get(json_of(call->body), "key")), &key));
        bool found = texts_have(stage->pd_keys, text_split(buf_text(&key), '/').items[2]);
        call->status = stage->pd_silent ? 0 : 200;
        call->reply = json_source(
            json_literal("{'header': {'revision': '7'}%s}", found ? ", 'kvs': [{'value': 'BlVGT3nsAAc='}]" : ""));
    }
    call->reply_size = strlen(call->reply);
}

static TaskPlan *plan_on(const Stage *stage)
{
    TaskView *view = NEW(TaskView);

    *view = view_of(stage->kind, kind_decode(stage->kind, tree_json(stage->object)), &settings, stage->now);
    view->cluster = stage->cluster ? kind_decode(&cluster_kind, tree_json(stage->cluster)) : NULL;
    view->jobs = decoded(&job_kind, stage->jobs);
    view->job_pods = decoded(&pod_kind, stage->pods);
    view->pods =
        decoded(&pod_kind, TREE("[{'metadata': {'name': 'db-tikv-0', 'namespace': 'db', 'labels': {'" LABEL_COMPONENT
                                "': 'tikv'}},"
                                " 'spec': {'volumes': [{'name': 'config', 'configMap': {'name': 'db-tikv'}}]},"
                                " 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}]"));
    for (int i = 0; i < stage->more_ready_stores; i++)
        PUSH(view->pods, view->pods.items[0]);
    EACH (other, stage->others)
        if (text_after(((const Meta *)*other)->name, "restore"))
            PUSH(view->restores, *other);
        else
            PUSH(view->backups, *other);
    for (;;) {
        TaskPlan *plan = plan_task(view);

        if (plan->questions.count == 0)
            return plan;
        EACH (question, plan->questions)
            answer(stage, *PUSH(view->answers, *question));
    }
}

static void take(Stage *stage, const TaskStep *step)
{
    if (step->verb == TASK_CREATE) {
        assert_null(TREE_AT(stage->jobs, step->name));
        tree_set(stage->jobs, step->name, change(step->body, "{'metadata': {'uid': 'j%d'}}", ++stage->created));
    } else if (step->verb == TASK_PATCH) {
        tree_merge(TREE_AT(stage->jobs, step->name), step->body);
        stage->released++;
    } else {
        tree_set(stage->jobs, step->name, NULL);
        tree_set(stage->pods, step->name, NULL);
    }
}

/* Passes until one writes nothing, or the process dies after that many writes. */
static void run_until(Stage *stage, int writes)
{
    for (bool wrote = true; wrote && writes > 0;) {
        TaskPlan *plan = plan_on(stage);
        cJSON *patch = task_patch(plan);

        wrote = plan->steps.count > 0 || patch;
        EACH (step, plan->steps)
            if (writes-- > 0)
                take(stage, step);
        if (patch && writes-- > 0)
            tree_merge(stage->object, patch);
    }
}

static void settle(Stage *stage)
{
    run_until(stage, 30);
    assert_int_equal(plan_on(stage)->steps.count, 0);
    assert_null(task_patch(plan_on(stage)));
}

static void pod_is(Stage *stage, const char *job, const char *status)
{
    cJSON *owner = TREE_AT(stage->jobs, job), *pod = tree_copy(TREE_AT(owner, "spec", "template"));

    assert_non_null(pod);
    assert_false(cJSON_IsTrue(TREE_AT(owner, "spec", "suspend")));
    change(
        pod,
        "{'metadata': {'name': '%s', 'labels': {'job-name': '%s'}, 'ownerReferences': [{'uid': '%s', 'controller': true}]}, 'status': %s}",
        job, job, tree_text(TREE_AT(owner, "metadata", "uid")), status);
    tree_set(stage->pods, job, pod);
    settle(stage);
}

static void pod_runs(Stage *stage, const char *job)
{
    pod_is(stage, job, "{'containerStatuses': [{'state': {'running': {'startedAt': '2027-01-15T08:00:00Z'}}}]}");
}

static void pod_exits(Stage *stage, const char *job, int code, const char *report)
{
    pod_is(stage, job,
           text_format("{'containerStatuses': [{'state': {'terminated': {'exitCode': %d, 'message': '%s'}}}]}", code,
                       report));
}

static void time_passes(Stage *stage, Millis duration)
{
    stage->now += duration;
    settle(stage);
}

static const char *field(const Stage *stage, const char *name)
{
    return text_or(tree_text(TREE_AT(stage->object, "status", name)), "");
}

/* "<reason>: <message>" of a condition that is true, else "". */
static const char *said(const Stage *stage, const char *type)
{
    Conditions conditions = plan_on(stage)->view->status->conditions;
    const Condition *found = condition_find(conditions, type);

    return condition_true(conditions, type) ? text_format("%s: %s", found->reason, found->message) : "";
}

static const char *arguments(const Stage *stage, const char *job)
{
    Texts words = {0};

    assert_non_null(TREE_AT(stage->jobs, job));
    JSON_EACH (word, tree_json(TREE_AT(job_container(TREE_AT(stage->jobs, job)), "args")))
        PUSH(words, json_text(word.value));
    return texts_join(words, " ");
}

static Stage started(const Kind *kind, const char *members)
{
    Stage stage = stage_of(kind, members);

    settle(&stage);
    assert_string_equal(said(&stage, "Invalid"), "");
    return stage;
}

static void each_storage_gets_its_flags_and_credentials(void **state)
{
    static const struct {
        const char *members, *flags, *in_pod;
    } cases[] = {
        {"'s3': {'bucket': 'kept/a', 'prefix': '/b/', 'secretName': 'keys', 'provider': 'ceph', 'region': 'r', 'endpoint':"
         " 'https://s3.test', 'sse': 'AES256', 'acl': 'private', 'storageClass': 'COLD', 'forcePathStyle': false}",
         "--storage=s3://kept/a/b?force-path-style=false --s3.region=r --s3.provider=ceph --s3.endpoint=https://s3.test "
         "--s3.sse=AES256 --s3.acl=private --s3.storage-class=COLD",
         "{\"name\":\"keys\",\"key\":\"secret_key\"}"},
        {"'s3': {'bucket': 'kept', 'prefix': '50%?#$(HOME)', 'provider': 'aws'}",
         "--storage=s3://kept/50%25%3F%23$$(HOME) --s3.provider=aws", "\"serviceAccountName\":\"tidb-backup-manager\""},
        {"'gcs': {'projectId': 'p', 'bucket': 'kept', 'prefix': 'a', 'secretName': 'keys', 'objectAcl': 'private', 'storageClass': 'COLDLINE'}",
         "--storage=gcs://kept/a/ --gcs.storage-class=COLDLINE --gcs.predefined-acl=private",
         "GOOGLE_APPLICATION_CREDENTIALS"},
        {"'azblob': {'container': 'kept', 'prefix': 'a', 'secretName': 'keys', 'accessTier': 'Cool'}",
         "--storage=azure://kept/a/ --azblob.access-tier=Cool", "\"key\":\"AZURE_STORAGE_KEY\",\"optional\":true"},
        {"'azblob': {'container': 'kept', 'prefix': 'a', 'storageAccount': 'me', 'sasToken': 'sv=1&sig=x'}",
         "--storage=azure://kept/a/?account-name=me&sas-token=sv%3D1%26sig%3Dx",
         "\"automountServiceAccountToken\":false"},
        {"'local': {'prefix': 'a', 'volume': {'name': 'nfs', 'nfs': {'server': 's', 'path': '/'}}, 'volumeMount': {'name': 'nfs', 'mountPath': '/nfs'}}",
         "--storage=local:///nfs/a", "{\"name\":\"nfs\",\"mountPath\":\"/nfs\"}"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage stage = stage_of(&backup_kind, cases[i].members);

        change(stage.cluster,
               "{'spec': {'tikv': {'additionalVolumes': [{'name': 'nfs', 'nfs': {'server': 's', 'path': '/'}}],"
               " 'additionalVolumeMounts': [{'name': 'nfs', 'mountPath': '/nfs'}]}}}");
        settle(&stage);
        assert_string_equal(arguments(&stage, "backup-it"),
                            text_format("backup full --pd=db-pd.db:2379 %s", cases[i].flags));
        assert_contains(tree_print(stage.jobs), cases[i].in_pod);
    }
}

static void the_spec_reaches_the_job(void **state)
{
    Stage stage =
        stage_of(&backup_kind, "'backupType': 'table', 'commitTs': '2025-03-01T12:00:00Z', 'toolImage': 'hub:5000/br',"
                               " 'env': [{'name': 'AWS_ACCESS_KEY_ID', 'value': 'mine'}], " S3);

    change(stage.object,
           "{'spec': {'br': {'db': 'd', 'table': 't', 'rateLimit': 8, 'checksum': false, 'sendCredToTikv': false,"
           " 'options': ['--ratelimit=9']}}}");
    change(stage.cluster, "{'spec': {'tlsCluster': {'enabled': true}}}");
    settle(&stage);
    assert_string_equal(
        arguments(&stage, "backup-it"),
        "backup table --pd=db-pd.db:2379 --ca=" BR_TLS_DIRECTORY "/ca.crt --cert=" BR_TLS_DIRECTORY
        "/tls.crt --key=" BR_TLS_DIRECTORY "/tls.key --send-credentials-to-tikv=false --storage=s3://kept/one "
        "--s3.provider=aws --table=t --db=d --ratelimit=8 --checksum=false --backupts=456348244377600000 --ratelimit=9");
    assert_contains(tree_print(stage.jobs), "\"image\":\"hub:5000/br:v8.5.1\"");
    assert_contains(tree_print(stage.jobs), "db-cluster-client-secret");
    assert_lacks(tree_print(stage.jobs), "\"access_key\"");
}

static void a_backup_reports_its_exact_results(void **state)
{
    Stage stage = started(&backup_kind, S3);

    assert_string_equal(field(&stage, "backupPath"), "s3://kept/one");
    pod_runs(&stage, "backup-it");
    assert_string_equal(field(&stage, "phase"), "Running");
    time_passes(&stage, 4 * MINUTE);
    pod_exits(&stage, "backup-it", 0, SUCCESS);
    assert_string_equal(field(&stage, "phase"), "Complete");
    assert_string_equal(field(&stage, "commitTs"), COMMIT_TS);
    assert_string_equal(field(&stage, "backupSizeReadable"), "71 kB");
    assert_contains(field(&stage, "timeTaken"), "4m");
    assert_string_not_equal(said(&stage, "Prepare"), "");

    Cache *backups = cache_new(&backup_kind), *restores = cache_new(&restore_kind);
    cache_put(backups, tree_json(stage.object));
    backup_metrics_publish(backups, restores);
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
        time_passes(&stage, settings.job_start_timeout - SECOND);
        assert_contains(said(&stage, "Waiting"), cases[i].cause);
        time_passes(&stage, SECOND);
        assert_contains(said(&stage, "Failed"), cases[i].cause);
        assert_string_equal(said(&stage, "Waiting"), "");
        assert_null(stage.jobs->child);
    }
}

static void a_lost_report_is_read_from_the_backup(void **state)
{
    Stage stage = started(&backup_kind, S3);

    change(stage.jobs, "{'backup-it': {'status': {'conditions': [{'type': 'Complete', 'status': 'True'}]}}}");
    settle(&stage);
    assert_string_equal(said(&stage, "Complete"), "");
    assert_contains(arguments(&stage, "backup-it-decode"),
                    "validate decode --field=end-version --storage=s3://kept/one");
    pod_exits(&stage, "backup-it-decode", 0, SUCCESS);
    assert_string_equal(field(&stage, "commitTs"), COMMIT_TS);
    assert_string_equal(field(&stage, "phase"), "Complete");
}

static void a_pod_that_outlives_its_job_is_followed(void **state)
{
    Stage stage = started(&restore_kind, S3);

    pod_runs(&stage, "restore-it");
    stage.jobs = cJSON_CreateObject();
    settle(&stage);
    assert_string_equal(field(&stage, "phase"), "Running");
    change(stage.pods, "{'restore-it': {'metadata': {'deletionTimestamp': '%s'}}}", time_format(stage.now));
    time_passes(&stage, settings.job_start_timeout);
    assert_contains(said(&stage, "Failed"), "JobDeleted");
}

static void what_stock_left_is_taken_as_it_is(void **state)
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
    assert_string_equal(field(&stage, "commitTs"), COMMIT_TS);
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
        time_passes(&stage, settings.job_start_timeout);
        assert_int_equal(text_contains(said(&stage, "Invalid"), "backup-destination-in-use"), !first);
    }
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
    time_passes(&stage, settings.job_start_timeout - SECOND);
    assert_contains(said(&stage, "Waiting"), "[restore-recovery-mode]");
    assert_int_equal(stage.created, 0);
    change(cluster, "{'spec': {'recoveryMode': false}}");
    settle(&stage);
    assert_int_equal(stage.released, 1);
}

static void an_edit_before_the_start_reaches_the_job(void **state)
{
    Stage stage = stage_of(&backup_kind, S3);

    run_until(&stage, 1);
    assert_int_equal(stage.created, 1);
    change(stage.object, "{'spec': {'s3': {'prefix': 'two'}}}");
    settle(&stage);
    assert_string_equal(field(&stage, "backupPath"), "s3://kept/two");
    assert_contains(arguments(&stage, "backup-it"), "--storage=s3://kept/two ");
    assert_int_equal(stage.released, 1);
}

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
    assert_string_equal(arguments(&stage, "restore-it"),
                        "restore point --pd=db-pd.db:2379 --storage=s3://kept/one --s3.provider=aws "
                        "--restored-ts=" COMMIT_TS " --full-backup-storage=s3://kept/full");
    pod_exits(&stage, "restore-it", 0, "exit=0");
    assert_string_equal(field(&stage, "commitTs"), COMMIT_TS);
    assert_false(log_is_replayed((Objects){(const void *[]){plan_on(&stage)->view->restore}, 1, 0}));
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

static void pd_has(Stage *stage, const char *keys)
{
    stage->pd_keys = text_split(keys, ' ');
}

static Stage running_log(void)
{
    Stage stage = started(&backup_kind, LOG);

    pd_has(&stage, "info checkpoint");
    pod_exits(&stage, "backup-it-log-start", 0, "commitTs=100\\nexit=0");
    assert_string_equal(field(&stage, "phase"), "Running");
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

    assert_string_equal(field(&stage, "logCheckpointTs"), COMMIT_TS);
    for (int round = 0; round < 2; round++) {
        wish(&stage, "log-pause");
        pd_has(&stage, "info pause");
        pod_exits(&stage, "backup-it-log-pause", 0, "exit=0");
        assert_string_equal(field(&stage, "phase"), "Paused");
        wish(&stage, "log-start");
        pd_has(&stage, "info");
        pod_exits(&stage, "backup-it-log-resume", 0, "exit=0");
        assert_string_equal(field(&stage, "phase"), "Running");
    }
    assert_int_equal(stage.released, 5);
}

static void a_failed_command_leaves_the_log_running(void **state)
{
    Stage stage = running_log();

    change(stage.object, "{'spec': {'logTruncateUntil': '200'}}");
    settle(&stage);
    assert_contains(arguments(&stage, "backup-it-log-truncate"), "--until=200 --yes");
    pod_exits(&stage, "backup-it-log-truncate", 1, "error=AccessDenied\\nexit=1");
    assert_contains(said(&stage, "Waiting"), "AccessDenied");
    assert_string_equal(field(&stage, "phase"), "Running");
    time_passes(&stage, 5 * MINUTE);
    change(stage.object, "{'spec': {'logTruncateUntil': '300'}}");
    pod_exits(&stage, "backup-it-log-truncate", 0, "exit=0");
    assert_string_equal(field(&stage, "logSuccessTruncateUntil"), "200");
    assert_contains(arguments(&stage, "backup-it-log-truncate"), "--until=300");
}

static void status_follows_what_pd_says_of_the_task(void **state)
{
    Stage stage = running_log();

    stage.pd_silent = true;
    pd_has(&stage, "");
    time_passes(&stage, DAY);
    assert_contains(said(&stage, "Waiting"), "CheckpointUnknown");
    assert_string_equal(field(&stage, "phase"), "Running");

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
    assert_string_equal(field(&stage, "phase"), "Stopped");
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
    assert_string_equal(field(&log, "phase"), "Stopped");

    delete_it(&stuck);
    stuck.absent = "/keys";
    assert_false(writers_stop(&stuck));
    stuck.now += settings.job_start_timeout;
    assert_true(writers_stop(&stuck));
    assert_string_equal(said(&stuck, "Stopped"), "");

    delete_it(&orphan);
    orphan.cluster = NULL;
    assert_true(writers_stop(&orphan));
}

static void a_failed_log_backup_does_not_leave_its_task_behind(void **state)
{
    Stage stage = running_log();
    cJSON *cluster = stage.cluster;

    stage.cluster = NULL;
    settle(&stage);
    time_passes(&stage, settings.job_start_timeout);
    assert_contains(said(&stage, "Failed"), "ClusterDeleted");
    stage.cluster = cluster;
    delete_it(&stage);
    assert_false(writers_stop(&stage));
    pod_exits(&stage, "backup-it-log-stop", 0, "exit=0");
    assert_true(writers_stop(&stage));
}

static void a_long_name_still_gives_a_job(void **state)
{
    Stage stage = stage_of(&backup_kind, S3);
    TaskView view = *plan_on(&stage)->view;

    view.meta = &(Meta){.name = text_format("%056d", 1)};
    assert_int_equal(strlen(job_name(&view, "backup", "")), 63);
    assert_int_equal(strlen(job_name(&view, "backup", "-retry-1")), 63);
    assert_string_not_equal(job_name(&view, "backup", "-retry-1"), job_name(&view, "backup", "-retry-2"));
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
        TEST(each_storage_gets_its_flags_and_credentials),
        TEST(the_spec_reaches_the_job),
        TEST(a_backup_reports_its_exact_results),
        TEST(no_crash_makes_a_run_start_twice),
        TEST(only_a_death_is_tried_again),
        TEST(what_cannot_start_says_why_and_then_fails),
        TEST(only_a_snapshot_backup_does_without_one_store),
        TEST(a_lost_report_is_read_from_the_backup),
        TEST(a_pod_that_outlives_its_job_is_followed),
        TEST(what_stock_left_is_taken_as_it_is),
        TEST(what_must_not_run_is_invalid),
        TEST(an_erased_status_comes_back_from_the_job),
        TEST(of_two_with_one_destination_the_first_runs),
        TEST(a_restore_waits_for_its_cluster_and_ends_with_it),
        TEST(a_point_in_time_waits_for_the_config),
        TEST(a_log_task_can_be_paused_again_and_again),
        TEST(a_failed_command_leaves_the_log_running),
        TEST(status_follows_what_pd_says_of_the_task),
        TEST(a_deletion_stops_the_writer_or_gives_up),
        TEST(a_clash_that_passes_is_waited_out),
        TEST(an_edit_before_the_start_reaches_the_job),
        TEST(a_log_backup_lets_a_restore_go_first),
        TEST(a_cluster_that_was_created_again_can_stop_its_task),
        TEST(a_log_is_not_truncated_ahead_of_the_clock),
        TEST(a_failed_log_backup_does_not_leave_its_task_behind),
        TEST(a_long_name_still_gives_a_job),
        TEST(a_federation_member_without_the_hold_is_admitted_and_torn_down),
    };

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
