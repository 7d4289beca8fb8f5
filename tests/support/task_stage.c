#include "tests/support/task_stage.h"

#include "base/encode.h"

Stage stage_of(const Kind *kind, const char *members)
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
        .claims = cJSON_CreateObject(),
        .volumes = cJSON_CreateObject(),
        .config_maps = cJSON_CreateObject(),
        .secrets = cJSON_CreateObject(),
        .settings = DEFAULT_SETTINGS,
        .now = 1800000000 * SECOND,
    };
}

static Objects decoded(const Kind *kind, const cJSON *trees)
{
    Objects objects = {0};

    for (const cJSON *tree = trees->child; tree; tree = tree->next)
        PUSH(objects, kind_decode(kind, tree_json(tree)));
    return objects;
}

static cJSON *shelf_of(const Stage *stage, const char *plural)
{
    return text_equal(plural, claim_kind.plural)        ? stage->claims
           : text_equal(plural, volume_kind.plural)     ? stage->volumes
           : text_equal(plural, config_map_kind.plural) ? stage->config_maps
                                                        : NULL;
}

cJSON *list_of(const cJSON *trees)
{
    cJSON *items = cJSON_CreateArray();
    const cJSON *tree;

    cJSON_ArrayForEach (tree, trees)
        tree_append(items, tree_copy(tree));
    return OBJ({"items", items});
}

/* False for a call that is about none of those kinds, or about TiKV's configuration. */
static bool answer_from_shelf(const Stage *stage, HttpCall *call)
{
    Texts path = text_split(call->url, '/');
    const char *last = path.items[path.count - 1];
    const cJSON *list = shelf_of(stage, last), *shelf = shelf_of(stage, path.items[path.count - 2]);

    if (!list && (!shelf || text_equal(last, "db-tikv")))
        return false;
    const cJSON *item = list ? list_of(list) : TREE_AT(shelf, last);
    call->status = item ? 200 : 404;
    call->reply = tree_print(item ? item : cJSON_CreateObject());
    return true;
}

static bool answer_from_storage(const Stage *stage, HttpCall *call)
{
    bool readable = text_equal(call->url, stage->readable_url);

    if (!text_ends_with(call->url, "/backupmeta"))
        return false;
    call->status = !readable ? 403 : stage->backupmeta ? 200 : 404;
    call->reply =
        text_copy(!readable ? "<Code>AccessDenied</Code>" : text_or(stage->backupmeta, "<Code>NoSuchKey</Code>"));
    return true;
}

static void answer(const Stage *stage, HttpCall *call)
{
    Buf key = {0};

    if (answer_from_shelf(stage, call) || answer_from_storage(stage, call))
        return;
    call->status = stage->absent && text_ends_with(call->url, stage->absent) ? 404 : 200;
    if (text_contains(call->url, "/secrets/backup-") || text_contains(call->url, "/secrets/restore-"))
        call->status = TREE_AT(stage->secrets, strrchr(call->url, '/') + 1) ? 200 : 404;
    if (text_contains(call->url, "/log?")) {
        call->reply = text_copy(text_or(stage->log, ""));
        return;
    }
    call->reply = tree_print(OBJ({"data", OBJ({"config-file", STR(stage->config)})}));
    if (stage->on_openshift && text_ends_with(call->url, "/namespaces/db"))
        call->reply = json_source(
            json_literal("{'metadata': {'annotations': {'openshift.io/sa.scc.uid-range': '1000680000/10000'}}}"));
    if (call->body) {
        assert_true(base64_decode(json_text(json_get(json_of(call->body), "key")), &key));
        bool found = texts_have(stage->pd_keys, text_split(buf_text(&key), '/').items[2]);
        call->status = stage->pd_silent ? 0 : 200;
        call->reply = json_source(
            json_literal("{'header': {'revision': '7'}%s}", found ? ", 'kvs': [{'value': 'BlVGT3nsAAc='}]" : ""));
    }
}

void stage_answers(const Stage *stage, HttpCall *call)
{
    answer(stage, call);
    call->reply_size = strlen(call->reply);
}

TaskPlan *plan_on(const Stage *stage)
{
    TaskView *view = NEW(TaskView);

    *view = view_of(stage->kind, kind_decode(stage->kind, tree_json(stage->object)), &stage->settings, stage->now);
    view->cluster = stage->cluster ? kind_decode(&cluster_kind, tree_json(stage->cluster)) : NULL;
    view->jobs = decoded(&job_kind, stage->jobs);
    view->job_pods = decoded(&pod_kind, stage->pods);
    view->claims = decoded(&claim_kind, stage->claims);
    view->pods =
        decoded(&pod_kind, TREE("[{'metadata': {'name': 'db-tikv-0', 'namespace': 'db', 'labels': {'" LABEL_COMPONENT
                                "': 'tikv'}},"
                                " 'spec': {'volumes': [{'name': 'config', 'configMap': {'name': 'db-tikv'}},"
                                " {'name': 'tikv', 'persistentVolumeClaim': {'claimName': 'tikv-db-tikv-0'}}]},"
                                " 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}]"));
    for (int i = 0; view->pods.count > 0 && i < stage->more_ready_stores; i++)
        PUSH(view->pods, view->pods.items[0]);
    if (!stage->tidb_down)
        PUSH(
            view->pods,
            kind_decode(&pod_kind,
                        json_literal("{'metadata': {'name': 'db-tidb-0', 'labels': {'" LABEL_COMPONENT
                                     "': 'tidb'}}, 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}")));
    if (stage->tidb_set)
        PUSH(view->sets, kind_decode(&stateful_set_kind, tree_json(stage->tidb_set)));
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
            stage_answers(stage, *PUSH(view->answers, *question));
    }
}

static void take(Stage *stage, const Step *step)
{
    cJSON *shelf = step->target == &secret_kind ? stage->secrets : shelf_of(stage, step->target->plural);

    if (step->target == &cluster_kind) {
        tree_merge(stage->cluster, step->body);
    } else if (shelf) {
        assert_int_equal(step->kind, STEP_CREATE);
        assert_null(TREE_AT(shelf, step->name));
        tree_set(shelf, step->name, step->body);
    } else if (step->kind == STEP_CREATE) {
        assert_null(TREE_AT(stage->jobs, step->name));
        tree_set(stage->jobs, step->name,
                 change(step->body, "{'metadata': {'uid': 'j%d', 'creationTimestamp': '%s'}}", ++stage->created,
                        time_format(stage->now)));
    } else if (step->kind == STEP_PATCH) {
        tree_merge(TREE_AT(stage->jobs, step->name), step->body);
        stage->released++;
    } else {
        tree_set(stage->jobs, step->name, NULL);
        tree_set(stage->pods, step->name, NULL);
    }
}

void run_until(Stage *stage, int writes)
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

void settle(Stage *stage)
{
    run_until(stage, 30);
    assert_int_equal(plan_on(stage)->steps.count, 0);
    assert_null(task_patch(plan_on(stage)));
}

void pod_is(Stage *stage, const char *job, const char *status)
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

void pod_runs(Stage *stage, const char *job)
{
    pod_is(stage, job, "{'containerStatuses': [{'state': {'running': {'startedAt': '2027-01-15T08:00:00Z'}}}]}");
}

void pod_exits(Stage *stage, const char *job, int code, const char *report)
{
    pod_is(stage, job,
           text_format("{'containerStatuses': [{'state': {'terminated': {'exitCode': %d, 'message': '%s'}}}]}", code,
                       report));
}

void time_passes(Stage *stage, Millis duration)
{
    stage->now += duration;
    settle(stage);
}

const char *status_text(const Stage *stage, const char *name)
{
    return text_or(tree_text(TREE_AT(stage->object, "status", name)), "");
}

const char *said(const Stage *stage, const char *type)
{
    Conditions conditions = plan_on(stage)->view->status->conditions;
    const Condition *found = condition_find(conditions, type);

    return condition_true(conditions, type) ? text_format("%s: %s", found->reason, found->message) : "";
}

const char *job_arguments(const Stage *stage, const char *job)
{
    Texts words = {0};

    assert_non_null(TREE_AT(stage->jobs, job));
    JSON_EACH (word, tree_json(TREE_AT(job_container(TREE_AT(stage->jobs, job)), "args")))
        PUSH(words, json_text(word.value));
    return texts_join(words, " ");
}

Stage started(const Kind *kind, const char *members)
{
    Stage stage = stage_of(kind, members);

    settle(&stage);
    assert_string_equal(said(&stage, "Invalid"), "");
    return stage;
}

Stage volume_backup_stage(void)
{
    Stage stage = stage_of(&backup_kind, "'backupMode': 'volume-snapshot', " BUCKET);

    stage.settings.own_image = "tidegate";
    change(stage.cluster, "{'spec': {'tidb': {'replicas': 1}}, 'status': {'tikv': {'phase': 'Normal',"
                          " 'statefulSet': {'replicas': 1}, 'stores': {'1': {'podName': 'db-tikv-0'}}}}}");
    change(stage.claims,
           "{'tikv-db-tikv-0': {'metadata': {'name': 'tikv-db-tikv-0', 'namespace': 'db', 'uid': 'k',"
           " 'labels': {'" LABEL_COMPONENT "': 'tikv', '" LABEL_STORE_ID "': '1'}}, 'spec': {'volumeName': 'pv'}}}");
    change(stage.volumes, "{'pv': {'spec': {'csi': {'driver': 'ebs.csi.aws.com', 'volumeHandle': 'vol-1'}}}}");
    return stage;
}

void hold_comes_into_force(Stage *stage)
{
    pod_is(stage, "backup-it-init",
           "{'conditions': [{'type': 'Ready', 'status': 'True'}],"
           " 'containerStatuses': [{'state': {'running': {'startedAt': '2027-01-15T08:00:00Z'}}}]}");
}
