#include "tests/model/backups.h"

#include "base/toml/toml.h"
#include "tests/model/replies.h"
#include "tidb/tso.h"

#define NO_QUORUM "rpc error: code = DeadlineExceeded desc = context deadline exceeded"

Disk *model_disk_copy(Model *model, const Disk *disk)
{
    Disk *copy = model_disk_new(model);

    *copy = *disk;
    copy->copied_from = disk->cluster_id;
    return copy;
}

uint64_t model_timestamp(const Model *model, ModelCluster *cluster)
{
    /* The odd counter shows up any reader that rounds to a double. */
    cluster->last_ts = MOST(cluster->last_ts + 2, tso_at(model->now) + 7);
    return cluster->last_ts;
}

static bool is_up_tikv(const Store *store)
{
    return !store->tiflash && store->state == MODEL_STORE_UP;
}

static bool regions_serve(const ModelCluster *cluster)
{
    EACH (region, cluster->regions)
        if (!region->placement.leader)
            return false;
    return cluster->regions.count > 0;
}

const char *model_read_system_tables(const Model *model, const ModelCluster *cluster)
{
    bool made = cluster->restored.ts != 0;

    EACH (server, model->running)
        made |= (*server)->process.spec.kind == TIDB && (*server)->cluster == cluster;
    return made ? NULL : "[schema:1146]Table 'mysql.tidb' doesn't exist";
}

int model_tiflash_stores(const ModelCluster *cluster)
{
    int count = 0;

    EACH (store, cluster->stores)
        count += (*store)->tiflash && (*store)->state != MODEL_STORE_TOMBSTONE;
    return count;
}

const char *model_reset_tiflash(const ModelCluster *cluster, int copies)
{
    return model_tiflash_stores(cluster) < copies ? "tiflash store count is less than expected" : NULL;
}

const char *model_mark_recovering(Model *model, ModelCluster *cluster, uint64_t resolved_ts)
{
    (void)model;
    if (!cluster->leader || !model_has_quorum(cluster))
        return NO_QUORUM;
    cluster->recovering = true;
    cluster->last_ts = MOST(cluster->last_ts, resolved_ts);
    return NULL;
}

const char *model_recover_data(Model *model, ModelCluster *cluster, const char *from, uint64_t resolved_ts, int stores)
{
    uint64_t origin = 0;
    int present = 0;

    if (!cluster->leader || !model_has_quorum(cluster))
        return NO_QUORUM;
    EACH (listed, cluster->stores) {
        const Store *store = *listed;

        if (!is_up_tikv(store))
            continue;
        if (!store_alive(store))
            return text_format("failed to make connection to store %s: [BR:Common:ErrFailedToConnect]", store->host);
        if (!store->server->process.in_recovery)
            return "rpc error: code = Unimplemented desc = the store is not in recovery mode";
        origin = store->disk->copied_from;
        present++;
    }
    if (present == 0 || stores - present > cluster->replication.max_replicas / 2)
        return "invalid region range: [BR:EBS:ErrRestoreInvalidRange]invalid restore range";

    ARENA_USE(&model->arena);
    model_revive_regions(model, cluster);
    cluster->recovering = false;
    cluster->restored = (RestoredData){text_copy(from), origin, resolved_ts, false};
    model_settle(model);
    return NULL;
}

/* Nothing depends on the checkpoint between two looks, so it moves when it is looked at. */
static LogTask *current_task(const Model *model, ModelCluster *cluster)
{
    if (cluster->task && !cluster->task->paused && regions_serve(cluster))
        cluster->task->checkpoint = model_timestamp(model, cluster);
    return cluster->task;
}

cJSON *model_describe_task(const LogTask *task)
{
    return task ? OBJ({"name", STR(task->name)}, {"storage", STR(task->storage)}, {"startTs", UINT(task->start_ts)},
                      {"checkpoint", UINT(task->checkpoint)}, {"paused", BOOL(task->paused)})
                : NULL;
}

BackupTruth model_backup_truth(const Model *model, ModelCluster *cluster)
{
    return (BackupTruth){cluster->recovering, cluster->held_until > model->now, current_task(model, cluster),
                         cluster->restored};
}

ModelReply model_get_mark(const PdRequest *request)
{
    return reply_json(200, "{\"marked\":%s}", json_word(request->cluster->recovering));
}

ModelReply model_set_mark(const PdRequest *request)
{
    request->cluster->recovering = true;
    return reply_as(200, "", "");
}

ModelReply model_clear_mark(const PdRequest *request)
{
    request->cluster->recovering = false;
    return reply_as(200, "", "");
}

/* What `br` does over gRPC. Each call returns NULL, or its error. */

static uint64_t number_in(const PdRequest *request, const char *key)
{
    uint64_t number = 0;

    json_uint(json_get(request->body, key), &number);
    return number;
}

static const char *text_in(const PdRequest *request, const char *key)
{
    ARENA_USE(&request->model->arena);

    return json_text(json_get(request->body, key));
}

static const char *start_task(const PdRequest *request)
{
    ARENA_USE(&request->model->arena);
    uint64_t start = number_in(request, "ts");

    if (request->cluster->task)
        return "failed to start the log backup, allow only one running task: "
               "[BR:Stream:ErrStreamLogTaskExist]stream task already exists";
    request->cluster->task = *PUSH(request->model->log_tasks, NEW(LogTask));
    *request->cluster->task = (LogTask){text_in(request, "name"), text_in(request, "storage"), start, start, false};
    return NULL;
}

static const char *steer_task(const PdRequest *request)
{
    LogTask *task = current_task(request->model, request->cluster);
    bool pause = text_equal(request->argument, "log-pause");

    if (!task || !json_is(json_get(request->body, "name"), task->name))
        return text_format("no such task %s: [BR:PiTR:ErrPiTRTaskNotFound]task not found", text_in(request, "name"));
    if (text_equal(request->argument, "log-stop"))
        request->cluster->task = NULL;
    else if (task->paused == pause)
        return text_format("The task %s is %s already.: [BR:KV:ErrKVUnknown]unknown error occur on tikv", task->name,
                           pause ? "paused" : "active");
    task->paused = pause;
    return NULL;
}

/* A hold lapses unless it is renewed. */
static const char *hold(const PdRequest *request)
{
    request->cluster->held_until = request->model->now + (Millis)number_in(request, "millis");
    return NULL;
}

static const char *mark(const PdRequest *request)
{
    return model_mark_recovering(request->model, request->cluster, number_in(request, "ts"));
}

static const char *recover_data(const PdRequest *request)
{
    return model_recover_data(request->model, request->cluster, text_in(request, "storage"), number_in(request, "ts"),
                              (int)number_in(request, "stores"));
}

static const char *read_system_tables(const PdRequest *request)
{
    return model_read_system_tables(request->model, request->cluster);
}

static const char *begin_replay(const PdRequest *request)
{
    request->cluster->replaying_since = request->model->now;
    return NULL;
}

/* `br` turns gc.ratio-threshold off in the running stores. One that restarts has only what its file says. */
static bool collects_garbage(const ModelCluster *cluster, const Store *store)
{
    const char *text = store->server ? text_or(store->server->process.spec.config, "") : "";
    Toml *config;

    if (!store->server || !cluster->replaying_since || store->server->process.started_at < cluster->replaying_since)
        return false;

    const Toml *ratio = toml_parse(text, strlen(text), &config, NULL) ? toml_get(config, "gc.ratio-threshold") : NULL;
    return !ratio || (ratio->real >= 0 && ratio->integer >= 0);
}

static const char *end_restore(const PdRequest *request)
{
    ModelCluster *cluster = request->cluster;

    cluster->restored =
        (RestoredData){text_in(request, "storage"), number_in(request, "clusterId"), number_in(request, "ts"), false};
    EACH (store, cluster->stores)
        cluster->restored.damaged |= is_up_tikv(*store) && collects_garbage(cluster, *store);
    cluster->replaying_since = 0;
    return NULL;
}

static const struct {
    const char *name;
    const char *(*run)(const PdRequest *request);
} calls[] = {
    {"log-start", start_task},
    {"log-pause", steer_task},
    {"log-resume", steer_task},
    {"log-stop", steer_task},
    {"hold", hold},
    {"mark", mark},
    {"recover-data", recover_data},
    {"read-system-tables", read_system_tables},
    {"begin-replay", begin_replay},
    {"end-restore", end_restore},
};

/* The stores of a real task write its checkpoint to the storage, where any cluster's `br` can read it. */
static uint64_t checkpoint_in(const Model *model, Json storage)
{
    uint64_t checkpoint = 0;

    EACH (cluster, model->clusters)
        current_task(model, *cluster);
    EACH (task, model->log_tasks)
        if (json_is(storage, (*task)->storage))
            checkpoint = (*task)->checkpoint;
    return checkpoint;
}

/* Makes the call, if the name is that of one, and answers with all that `br` may want to know. */
ModelReply model_answer_br(const PdRequest *request)
{
    ModelCluster *cluster = request->cluster;
    cJSON *stores = cJSON_CreateArray();

    for (size_t i = 0; i < COUNT(calls); i++) {
        const char *problem = text_equal(calls[i].name, request->argument) ? calls[i].run(request) : NULL;

        if (problem)
            return reply_as(400, PLAIN_TEXT, problem);
    }
    EACH (store, cluster->stores)
        if (is_up_tikv(*store))
            tree_append(stores, OBJ({"id", UINT((*store)->id)}, {"alive", BOOL(store_alive(*store))}));

    uint64_t checkpoint = checkpoint_in(request->model, json_get(request->body, "storage"));
    cJSON *answer =
        OBJ({"clusterId", UINT(cluster->id)}, {"version", STR(version_format(cluster->version))}, {"stores", stores},
            {"tiflashStores", INT(model_tiflash_stores(cluster))}, {"serves", BOOL(regions_serve(cluster))},
            {"fresh", BOOL(!cluster->restored.ts)}, {"task", model_describe_task(cluster->task)},
            {"checkpoint", UINT(checkpoint)}, {"ts", UINT(model_timestamp(request->model, cluster))});
    return reply_as(200, JSON_TEXT, tree_print(answer));
}
