#include "backup/controller.h"

#include <stdlib.h>

#include "backup/metrics.h"
#include "backup/pass.h"
#include "backup/plan/view.h"
#include "base/log.h"
#include "base/thread.h"
#include "controller/queue.h"
#include "kube/client/fence.h"
#include "kube/watch.h"

/* Passes are short, and none waits on a server other than the API server. */
enum { WORKERS = 2 };

/* In the queue an object is "<kind>/<name>". This entry stands for none, and brings the metrics up to date. */
#define METRICS_ENTRY "metrics"

struct TaskController {
    TaskContext context;
    Fenced fenced;
    Reconciler *reconciler;
    Events *events;
    Queue *queue;
    Watch *watches[TASK_CACHE_COUNT]; /* NULL where the cache is the reconciler's */
    pthread_t workers[WORKERS];
};

static const Kind *const served[] = {&backup_kind, &restore_kind, &schedule_kind};

static const char *entry_name(const Kind *kind, const char *name)
{
    return text_format("%s/%s", kind->name, name);
}

static bool may_write(void *owner)
{
    return reconciler_may_write(((TaskController *)owner)->reconciler);
}

static void record(void *owner, const Event *event)
{
    log_line(event->warning ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, "%s %s/%s: %s", event->kind->name, event->namespace,
             event->name, event->note);
    events_record(((TaskController *)owner)->events, event);
}

static void leadership_changed(void *owner, bool leading)
{
    queue_set_open(((TaskController *)owner)->queue, leading);
    if (!leading)
        backup_metrics_withdraw();
}

static void touch_named(Queue *queue, const Meta *meta, const Kind *kind, const char *label)
{
    const char *name = pairs_get(meta->labels, label);

    if (name)
        queue_touch(queue, meta->namespace, entry_name(kind, name));
}

static void object_changed(void *owner, const Kind *kind, const void *before, const void *after)
{
    Queue *queue = ((TaskController *)owner)->queue;
    const Meta *meta = after ? after : before;

    if (!meta->name || !meta->namespace)
        return;
    if (kind == &job_kind || kind == &pod_kind) {
        touch_named(queue, meta, &backup_kind, LABEL_BACKUP);
        touch_named(queue, meta, &restore_kind, LABEL_RESTORE);
    }
    if (kind == &backup_kind)
        touch_named(queue, meta, &schedule_kind, LABEL_SCHEDULE);
    if (kind == &backup_kind || kind == &restore_kind) {
        backup_metrics_count(kind, before, after);
        queue_add(queue, "", METRICS_ENTRY);
    }
    for (size_t i = 0; i < COUNT(served); i++)
        if (kind == served[i])
            queue_add(queue, meta->namespace, entry_name(kind, meta->name));
}

static void calls_ended(HttpBatch *batch)
{
    queue_resume(batch->owner);
}

static void forget(QueueItem *job)
{
    if (job->pass)
        task_pass_end(job->pass);
    free(job->memory);
}

static bool caches_filled(const TaskController *controller)
{
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++)
        if (!cache_filled(controller->context.caches[id]))
            return false;
    return true;
}

static TaskPass *begin_pass(TaskController *controller, QueueItem *job)
{
    if (!job->memory)
        job->memory = heap_alloc(sizeof(TaskMemory));
    for (size_t i = 0; i < COUNT(served); i++) {
        const char *name = text_after(job->name, entry_name(served[i], ""));

        if (name && caches_filled(controller))
            return task_pass_begin(&controller->context, served[i], job->namespace, name, job->memory);
    }
    return NULL;
}

static void work_on(TaskController *controller, QueueItem *job)
{
    const TaskContext *context = &controller->context;

    if (text_equal(job->name, METRICS_ENTRY)) {
        backup_metrics_publish(context->caches[CACHED_BACKUPS], context->caches[CACHED_RESTORES]);
        queue_finish(job, (PassResult){.again_after = context->settings.resync_period});
        return;
    }
    if (!job->pass && !(job->pass = begin_pass(controller, job))) {
        queue_finish(job, (PassResult){.again_after = context->settings.poll_period});
        return;
    }
    HttpBatch *batch = task_pass_advance(job->pass);
    if (batch) {
        batch->done = calls_ended;
        batch->owner = job;
        context->outside->start(context->outside, batch);
        return;
    }
    PassResult result = task_pass_end(job->pass);
    job->pass = NULL;
    queue_finish(job, result);
}

static void *run_worker(void *owner)
{
    TaskController *controller = owner;

    for (QueueItem *job; (job = queue_take(controller->queue));) {
        ARENA_SCOPE();
        work_on(controller, job);
    }
    return NULL;
}

TaskController *task_controller_new(ReconcilerOptions *options)
{
    TaskController *controller = heap_alloc(sizeof *controller);

    controller->fenced = client_fenced(options->client, may_write, controller);
    controller->context = (TaskContext){.outside = &controller->fenced.outside,
                                        .settings = options->settings,
                                        .may_write = may_write,
                                        .record = record,
                                        .owner = controller,
                                        .ownership = options->ownership};
    controller->events = options->events;
    controller->queue = queue_new(options->settings.poll_period, options->settings.resync_period, forget);
    options->follower = (Follower){leadership_changed, object_changed, controller};
    return controller;
}

void task_controller_start(TaskController *controller, const ReconcilerOptions *options, Reconciler *reconciler)
{
    controller->reconciler = reconciler;
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++) {
        const Watched *wanted = &task_watched[id];
        Cache *cache = id == CACHED_JOB_PODS ? NULL : reconciler_cache(reconciler, wanted->kind);

        if (!cache) {
            cache = cache_new(wanted->kind);
            cache_listen(cache, object_changed, controller);
            controller->watches[id] =
                watch_start(options->client, cache, (WatchScope){.label_selector = wanted->label_selector});
        }
        controller->context.caches[id] = cache;
    }
    for (int i = 0; i < WORKERS; i++)
        controller->workers[i] = thread_spawn("backup", run_worker, controller);
}

Cache *task_controller_cache(TaskController *controller, const Kind *kind)
{
    for (TaskCacheId id = 0; id < CACHED_JOBS; id++)
        if (task_watched[id].kind == kind)
            return controller->context.caches[id];
    return NULL;
}

void task_controller_stop(TaskController *controller)
{
    if (!controller)
        return;
    queue_stop(controller->queue);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(controller->workers[i], NULL);
}

void task_controller_free(TaskController *controller)
{
    if (!controller)
        return;
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++)
        watch_stop(controller->watches[id]);
    queue_free(controller->queue);
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++)
        if (controller->watches[id])
            cache_free(controller->context.caches[id]);
    backup_metrics_withdraw();
    free(controller);
}
