/* A whole pass over a Backup, while the world moves on between its questions and its live read. */
#include "backup/gather.h"
#include "backup/pass.h"
#include "tests/support/reviews.h"
#include "tests/support/task_stage.h"
#include "tests/support/volume_backup.h"

static Stage stage;
static void (*before_live_read)(void);
static int storage_reads, cluster_refusal;

static Cache *cache_of(const Kind *kind, const cJSON *trees)
{
    LIST(Json) objects = {0};
    const cJSON *tree;

    cJSON_ArrayForEach (tree, trees)
        PUSH(objects, tree_json(change(tree_copy(tree), "{'metadata': {'namespace': 'db'}}")));
    return cache_holding(kind, objects.items, objects.count);
}

static void answer(Outside *outside, HttpCall *call)
{
    bool own = text_contains(call->url, "/backups/it");

    if (own && before_live_read)
        before_live_read();
    if (own)
        before_live_read = NULL;
    if (own && call->body)
        tree_merge(stage.object, tree_from(json_of(call->body)));
    const cJSON *found = own                                          ? stage.object
                         : text_contains(call->url, "/tidbclusters/") ? stage.cluster
                         : text_contains(call->url, "/jobs?")         ? list_of(stage.jobs)
                         : text_contains(call->url, "/pods?")         ? list_of(stage.pods)
                                                                      : NULL;
    if (cluster_refusal && found == stage.cluster) {
        call->status = cluster_refusal;
    } else if (found) {
        call->status = 200;
        call->reply = tree_print(found);
        call->reply_size = strlen(call->reply);
    } else {
        stage_answers(&stage, call);
    }
    storage_reads += text_equal(call->url, FILE_URL);
}

static Millis stage_now(Outside *outside)
{
    return stage.now;
}

static bool leads(void *owner)
{
    return true;
}

static void drop_event(void *owner, const Event *event)
{
}

/* The changes that it makes to the stage live in the pass's arena, so only the status is handed back. */
static Json status_after_pass(void)
{
    const cJSON *cached[WATCHED_COUNT] = {[WATCHED_BACKUPS] = ARR(tree_copy(stage.object)),
                                          [WATCHED_JOBS] = stage.jobs,
                                          [WATCHED_JOB_PODS] = stage.pods,
                                          [WATCHED_CLUSTERS] = ARR(tree_copy(stage.cluster))};
    PassContext context = {&(Outside){stage_now, answer}, .settings = stage.settings, leads, drop_event};

    EACH_WATCHED (id, task_controller.watches)
        context.caches[id] = cache_of(watched[id].kind, cached[id]);
    storage_reads = 0;
    Memory *memory = memory_new(&task_controller);
    Pass *pass = pass_begin(&context, &backup_kind, "db", "it", memory);
    for (HttpBatch *batch; (batch = pass_advance(pass));)
        EACH (call, batch->calls)
            answer(NULL, *call);
    Json status = tree_json(TREE_AT(stage.object, "status"));
    pass_end(pass);
    memory_free(memory);
    return status;
}

/* br has just begun to run, which status does not say yet, and there is no backupmeta. */
static void br_runs(void)
{
    stage = volume_backup_stage();
    stage.readable_url = FILE_URL;
    settle(&stage);
    hold_comes_into_force(&stage);
    cJSON *before = tree_copy(stage.object);
    pod_runs(&stage, "backup-it");
    stage.object = before;
}

static void br_ends(void)
{
    change(TREE_AT(stage.pods, "backup-it"),
           "{'metadata': {'resourceVersion': '2'},"
           " 'status': {'containerStatuses': [{'state': {'terminated': {'message': '" SUCCESS "'}}}]}}");
}

static void br_writes_its_file_and_ends(void)
{
    stage.backupmeta = tree_print(made_up_backupmeta(TREE_AT(stage.cluster, "spec"), 0));
    br_ends();
}

static void a_file_that_was_absent_while_br_ran_is_sought_again(void **state)
{
    br_runs();
    before_live_read = br_writes_its_file_and_ends;
    const char *status = json_source(status_after_pass());

    assert_false(text_contains(status, "Failed"));
    assert_contains(status, "VolumeBackupSnapshotsCreated");
}

static void a_file_that_is_still_absent_fails_the_backup(void **state)
{
    br_runs();
    before_live_read = br_ends;
    assert_contains(json_source(status_after_pass()), "NotRestorable");
    assert_int_equal(storage_reads, 2);
}

static void only_not_found_means_that_the_cluster_is_gone(void **state)
{
    static const int refusals[] = {400, 401, 404, 408, 421, 500};

    br_runs();
    for (size_t i = 0; i < COUNT(refusals); i++) {
        TaskView view = *plan_on(&stage)->view;

        cluster_refusal = refusals[i];
        bool read = view_refresh(&(Outside){stage_now, answer}, &view, false).outcome == API_OK;
        cluster_refusal = 0;
        assert_int_equal(read, refusals[i] == 404);
        assert_int_equal(view.cluster == NULL, refusals[i] == 404);
    }
}

static void nothing_is_asked_twice_while_nothing_changes(void **state)
{
    br_runs();
    assert_contains(json_source(status_after_pass()), "CuttingSnapshots");
    assert_int_equal(storage_reads, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_file_that_was_absent_while_br_ran_is_sought_again),
        TEST(a_file_that_is_still_absent_fails_the_backup),
        TEST(only_not_found_means_that_the_cluster_is_gone),
        TEST(nothing_is_asked_twice_while_nothing_changes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
