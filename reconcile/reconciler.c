#include "reconcile/reconciler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "kube/client/fence.h"
#include "kube/lease.h"
#include "kube/watch.h"

#include "api/backup/restore.h"
#include "controller/queue.h"
#include "reconcile/gauges.h"

#define LEASE_NAME "tidegate"

struct Reconciler {
    PassContext context;
    Fenced fenced;
    Events *events;
    Follower follower;
    Queue *queue;
    Watch *watches[WATCHED_COUNT];
    Lease *lease;
    atomic_bool stopping;
    pthread_t *workers;
    int worker_count;
};

static Metric passes = {"tidegate_reconcile_passes_total", "Passes over a cluster, by result.", METRIC_COUNTER,
                        .labels = {"result"}};
static Metric pass_time = {"tidegate_reconcile_pass_seconds", "The time a pass takes, its calls included.",
                           .type = METRIC_HISTOGRAM};
static Metric steps = {"tidegate_reconcile_steps_total", "Steps taken and obstacles met, by reason.", METRIC_COUNTER,
                       .labels = {"reason"}};
static Metric leader = {"tidegate_leader", "1 while this process holds the Lease.", .type = METRIC_GAUGE};

bool reconciler_may_write(Reconciler *reconciler)
{
    return !reconciler->stopping && lease_held(reconciler->lease);
}

static bool may_write(void *owner)
{
    return reconciler_may_write(owner);
}

static void record(void *owner, const Event *event)
{
    const Reconciler *reconciler = owner;

    log_line(event->warning ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, "%s/%s: %s", event->namespace, event->name, event->note);
    metric_add(&steps, LABELS(event->reason), 1);
    events_record(reconciler->events, event);
}

static void leadership_changed(void *owner, bool leading)
{
    const Reconciler *reconciler = owner;

    metric_set(&leader, NULL, leading);
    queue_set_open(reconciler->queue, leading);
    reconciler->follower.leads(reconciler->follower.owner, leading);
}

/* The names of a cluster's Pods and claims hold its name, but where a dash belongs is ambiguous, so each cut is tried.
 */
static void touch_by_name(Queue *queue, const Meta *meta, const Kind *kind)
{
    const char *component = pairs_get(meta->labels, LABEL_COMPONENT), *end = NULL;
    const char *suffix = text_format("-%s-", text_or(component, ""));

    for (const char *at = meta->name; (at = strstr(at, suffix)); at++)
        end = at;
    for (const char *start = meta->name; end && start && start < end;) {
        queue_touch(queue, meta->namespace, text_slice(start, (size_t)(end - start)));
        start = kind == &claim_kind && strchr(start, '-') ? strchr(start, '-') + 1 : NULL;
    }
}

static void touch_target(Queue *queue, const Restore *restore)
{
    if (!text_empty(restore->task.br.cluster))
        queue_touch(queue, restore_target_namespace(restore), restore->task.br.cluster);
}

/* Volumes and nodes are not followed: the next pass comes soon enough for them. */
static void object_changed(void *owner, const Kind *kind, const void *before, const void *after)
{
    const Reconciler *reconciler = owner;
    const Meta *versions[] = {before, after};

    if (kind == &cluster_kind)
        gauges_follow(before, after);
    reconciler->follower.changed(reconciler->follower.owner, kind, before, after);
    for (size_t i = 0; i < COUNT(versions); i++) {
        const Meta *meta = versions[i];
        const Owner *controller = meta ? meta_controller(meta) : NULL;

        if (!meta || !meta->name || !meta->namespace)
            continue;
        if (kind == &cluster_kind)
            queue_add(reconciler->queue, meta->namespace, meta->name);
        else if (kind == &restore_kind)
            touch_target(reconciler->queue, (const Restore *)meta);
        else if (controller && text_equal(controller->kind, cluster_kind.name) && controller->name)
            queue_touch(reconciler->queue, meta->namespace, controller->name);
        else if (kind == &pod_kind || kind == &claim_kind)
            touch_by_name(reconciler->queue, meta, kind);
        else if (kind == &budget_kind && (!before || !after || versions[0]->generation != versions[1]->generation))
            queue_touch(reconciler->queue, meta->namespace, NULL);
    }
}

static void calls_ended(HttpBatch *batch)
{
    queue_resume(batch->owner);
}

static void forget(QueueItem *job)
{
    if (job->pass)
        pass_end(job->pass);
    memory_free(job->memory);
}

static void work_on(Reconciler *reconciler, QueueItem *job)
{
    Outside *outside = reconciler->context.outside;

    if (!job->pass && !reconciler_ready(reconciler)) {
        queue_finish(job, (PassResult){.again_after = reconciler->context.settings.poll_period});
        return;
    }
    if (!job->memory)
        job->memory = memory_new();
    if (!job->pass) {
        job->pass = pass_begin(&reconciler->context, job->namespace, job->name, job->memory);
        job->began_at = clock_steady();
    }
    HttpBatch *batch = pass_advance(job->pass);
    if (batch) {
        batch->done = calls_ended;
        batch->owner = job;
        outside->start(outside, batch);
        return;
    }
    PassResult result = pass_end(job->pass);
    job->pass = NULL;
    metric_add(&passes, LABELS(result.failed ? "failed" : "done"), 1);
    metric_observe(&pass_time, NULL, (double)(clock_steady() - job->began_at) / (double)SECOND);
    queue_finish(job, result);
}

static void *run_worker(void *owner)
{
    Reconciler *reconciler = owner;

    for (QueueItem *job; (job = queue_take(reconciler->queue));) {
        ARENA_SCOPE();
        work_on(reconciler, job);
    }
    return NULL;
}

Reconciler *reconciler_start(const ReconcilerOptions *options)
{
    Reconciler *reconciler = heap_alloc(sizeof *reconciler);
    Outside *outside = client_outside(options->client);

    reconciler->fenced = client_fenced(options->client, may_write, reconciler);
    reconciler->context = (PassContext){
        &reconciler->fenced.outside, .settings = options->settings, may_write, record, reconciler, options->ownership};
    reconciler->events = options->events;
    reconciler->follower = options->follower;
    reconciler->queue = queue_new(options->settings.poll_period, options->settings.resync_period, forget);
    queue_set_pace(reconciler->queue, options->workers);
    metric_set(&leader, NULL, 0);
    metric_add(&passes, LABELS("done"), 0);
    for (WatchedId id = 0; id < WATCHED_COUNT; id++) {
        Cache *cache = reconciler->context.caches[id] = cache_new(watched[id].kind);

        cache_listen(cache, object_changed, reconciler);
        reconciler->watches[id] =
            watch_start(options->client, cache, (WatchScope){.label_selector = watched[id].label_selector});
    }
    reconciler->lease =
        lease_start(outside, &(LeaseOptions){options->namespace, LEASE_NAME, options->identity, options->lease_duration,
                                             options->lease_renew_deadline, options->lease_retry_period,
                                             leadership_changed, reconciler});
    reconciler->workers = heap_alloc(sizeof(pthread_t) * (size_t)options->workers);
    for (; reconciler->worker_count < options->workers; reconciler->worker_count++)
        reconciler->workers[reconciler->worker_count] = thread_spawn("reconcile", run_worker, reconciler);
    return reconciler;
}

Cache *reconciler_cache(Reconciler *reconciler, const Kind *kind)
{
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        if (watched[id].kind == kind)
            return reconciler->context.caches[id];
    return NULL;
}

bool reconciler_ready(Reconciler *reconciler)
{
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        if (!cache_filled(reconciler->context.caches[id]))
            return false;
    return true;
}

void reconciler_stop(Reconciler *reconciler)
{
    if (!reconciler)
        return;
    reconciler->stopping = true;
    queue_stop(reconciler->queue);
    for (int i = 0; i < reconciler->worker_count; i++)
        pthread_join(reconciler->workers[i], NULL);
    lease_stop(reconciler->lease);
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        watch_stop(reconciler->watches[id]);
    queue_free(reconciler->queue);
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        cache_free(reconciler->context.caches[id]);
    free(reconciler->workers);
    free(reconciler);
}
