#include "controller/runtime.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/metrics.h"
#include "base/thread.h"
#include "kube/client/fence.h"
#include "kube/lease.h"
#include "kube/watch.h"

#define LEASE_NAME "tidegate"

/* An entry of a queue that stands for no object, but for Controller.publish. */
#define METRICS_ENTRY "metrics"

/* One controller. It has a queue and workers of its own, so that none can starve another. */
typedef struct Running {
    const Controller *controller;
    Runtime *runtime;
    PassContext context;
    Queue *queue;
    pthread_t *workers;
    int worker_count;
} Running;

typedef struct Source {
    Runtime *runtime;
    Cache *cache;
    Watch *watch;
} Source;

struct Runtime {
    Fenced fenced;
    Events *events;
    Lease *lease;
    atomic_bool stopping;
    Source sources[WATCHED_COUNT];
    struct {
        Running *items;
        size_t count;
    } running;
};

static Metric passes = {"tidegate_reconcile_passes_total", "Passes over a cluster, by result.", METRIC_COUNTER,
                        .labels = {"result"}};
static Metric pass_time = {"tidegate_reconcile_pass_seconds", "The time a pass takes, its calls included.",
                           .type = METRIC_HISTOGRAM};
static Metric steps = {"tidegate_reconcile_steps_total", "Steps taken and obstacles met, by reason.", METRIC_COUNTER,
                       .labels = {"reason"}};
static Metric leader = {"tidegate_leader", "1 while this process holds the Lease.", .type = METRIC_GAUGE};

static bool leads(void *owner)
{
    Runtime *runtime = owner;

    return !runtime->stopping && lease_held(runtime->lease);
}

static bool may_write(void *owner)
{
    return leads(((Running *)owner)->runtime);
}

static void record(void *owner, const Event *event)
{
    const Running *running = owner;

    log_line(event->warning ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, "%s %s/%s: %s", event->kind->name, event->namespace,
             event->name, event->note);
    if (running->controller->primary)
        metric_add(&steps, LABELS(event->reason), 1);
    events_record(running->runtime->events, event);
}

static void leadership_changed(void *owner, bool leading)
{
    const Runtime *runtime = owner;

    metric_set(&leader, NULL, leading);
    EACH (running, runtime->running) {
        queue_set_open(running->queue, leading);
        if (!leading && running->controller->withdraw)
            running->controller->withdraw();
    }
}

static void object_changed(void *owner, const Kind *kind, const void *before, const void *after)
{
    const Source *source = owner;
    const Meta *meta = after ? after : before;

    if (!meta->name || !meta->namespace)
        return;
    EACH (running, source->runtime->running) {
        const Controller *controller = running->controller;

        if (!(controller->watches & WATCH(source - source->runtime->sources)))
            continue;
        controller->changed(running->queue, kind, before, after);
        for (const Kind *const *own = controller->kinds; *own; own++) {
            if (*own == kind)
                queue_add(running->queue, meta->namespace, queue_name(kind, meta->name));
            if (*own == kind && controller->publish)
                queue_add(running->queue, "", METRICS_ENTRY);
        }
    }
}

static void calls_ended(HttpBatch *batch)
{
    queue_resume(batch->owner);
}

static void forget(QueueItem *item)
{
    if (item->pass)
        pass_end(item->pass);
    memory_free(item->memory);
}

static bool caches_filled(const Running *running)
{
    EACH_WATCHED (id, running->controller->watches)
        if (!cache_filled(running->context.caches[id]))
            return false;
    return true;
}

static void begin_pass(const Running *running, QueueItem *item)
{
    const Kind *const *kind = running->controller->kinds;
    const char *name;

    while (!(name = text_after(item->name, queue_name(*kind, ""))))
        kind++;
    if (!item->memory)
        item->memory = memory_new(running->controller);
    item->pass = pass_begin(&running->context, *kind, item->namespace, name, item->memory);
    item->began_at = clock_steady();
}

static void work_on(const Running *running, QueueItem *item)
{
    const PassContext *context = &running->context;

    if (text_equal(item->name, METRICS_ENTRY)) {
        running->controller->publish(context);
        queue_finish(item, (PassResult){.again_after = context->settings.resync_period});
        return;
    }
    if (!item->pass && !caches_filled(running)) {
        queue_finish(item, (PassResult){.again_after = context->settings.poll_period});
        return;
    }
    if (!item->pass)
        begin_pass(running, item);
    HttpBatch *batch = pass_advance(item->pass);
    if (batch) {
        batch->done = calls_ended;
        batch->owner = item;
        context->outside->start(context->outside, batch);
        return;
    }
    PassResult result = pass_end(item->pass);
    item->pass = NULL;
    if (running->controller->primary) {
        metric_add(&passes, LABELS(result.failed ? "failed" : "done"), 1);
        metric_observe(&pass_time, NULL, (double)(clock_steady() - item->began_at) / (double)SECOND);
    }
    queue_finish(item, result);
}

static void *run_worker(void *owner)
{
    const Running *running = owner;

    for (QueueItem *item; (item = queue_take(running->queue));) {
        ARENA_SCOPE();
        work_on(running, item);
    }
    return NULL;
}

static void add_controller(Runtime *runtime, const Controller *controller, const RuntimeOptions *options)
{
    Running *running = &runtime->running.items[runtime->running.count++];

    *running = (Running){
        .controller = controller,
        .runtime = runtime,
        .context = {&runtime->fenced.outside, .settings = options->settings, may_write, record, running,
                    options->ownership},
        .queue = queue_new(options->settings.poll_period, options->settings.resync_period, forget),
        .worker_count = controller->workers ? controller->workers : options->workers,
    };
    if (controller->primary)
        queue_set_pace(running->queue, running->worker_count);
    EACH_WATCHED (id, controller->watches) {
        Source *source = &runtime->sources[id];

        if (!source->cache) {
            *source = (Source){runtime, .cache = cache_new(watched[id].kind)};
            cache_listen(source->cache, object_changed, source);
        }
        running->context.caches[id] = source->cache;
    }
}

Runtime *runtime_start(const RuntimeOptions *options, const Controller *const *controllers, size_t count)
{
    Runtime *runtime = heap_alloc(sizeof *runtime);

    runtime->fenced = client_fenced(options->client, leads, runtime);
    runtime->events = options->events;
    runtime->running.items = heap_alloc(count * sizeof(Running));
    for (size_t i = 0; i < count; i++)
        add_controller(runtime, controllers[i], options);
    metric_set(&leader, NULL, 0);
    metric_add(&passes, LABELS("done"), 0);
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        if (runtime->sources[id].cache)
            runtime->sources[id].watch = watch_start(options->client, runtime->sources[id].cache,
                                                     (WatchScope){.label_selector = watched[id].label_selector});
    runtime->lease = lease_start(client_outside(options->client),
                                 &(LeaseOptions){options->namespace, LEASE_NAME, options->identity,
                                                 options->lease_duration, options->lease_renew_deadline,
                                                 options->lease_retry_period, leadership_changed, runtime});
    EACH (running, runtime->running) {
        running->workers = heap_alloc(sizeof(pthread_t) * (size_t)running->worker_count);
        for (int i = 0; i < running->worker_count; i++)
            running->workers[i] = thread_spawn(running->controller->name, run_worker, running);
    }
    return runtime;
}

Cache *runtime_cache(const Runtime *runtime, WatchedId id)
{
    return runtime->sources[id].cache;
}

bool runtime_ready(const Runtime *runtime)
{
    EACH (running, runtime->running)
        if (running->controller->primary && !caches_filled(running))
            return false;
    return true;
}

void runtime_stop(Runtime *runtime)
{
    if (!runtime)
        return;
    runtime->stopping = true;
    EACH (running, runtime->running)
        queue_stop(running->queue);
    EACH (running, runtime->running)
        for (int i = 0; i < running->worker_count; i++)
            pthread_join(running->workers[i], NULL);
    lease_stop(runtime->lease);
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        watch_stop(runtime->sources[id].watch);
    EACH (running, runtime->running) {
        queue_free(running->queue);
        free(running->workers);
        if (running->controller->withdraw)
            running->controller->withdraw();
    }
    for (WatchedId id = 0; id < WATCHED_COUNT; id++)
        cache_free(runtime->sources[id].cache);
    free(runtime->running.items);
    free(runtime);
}
