#include "tests/sim/operator.h"

#include "backup/pass.h"
#include "kube/job.h"

#define LONGEST_BACK_OFF (30 * SECOND)

static bool may_write(void *owner)
{
    return !((Operator *)owner)->world->weather.operator_dead;
}

static void record(void *owner, const Event *event)
{
    World *world = ((Operator *)owner)->world;

    if (world->weather.operator_dead)
        return;
    invariants_note_event(world, event->reason, event->note);
    tally_add(world->tally, TALLY_EVENTS, text_or(event->reason, "?"), 1);
    TRACE(world, "%s %s: %s", event->warning ? "warning  " : "event    ", event->reason, event->note);
}

static void on_change(void *watcher, Object *object)
{
    Operator *self = watcher;
    World *world = self->world;

    EACH_WATCHED (id, self->memory ? cluster_controller.watches : 0) {
        if (watched[id].kind != object->kind)
            continue;

        bool visible = !object->gone && object_matches(object, watched[id].label_selector);
        Millis at = world_soon(world, 1, 50);
        if (!world->weather.stale_kind || world->weather.stale_kind == object->kind)
            at = MOST(at, world->weather.stale_until);
        if (visible || object->watched)
            PUSH(self->feeds[id].deliveries, (Delivery){at, object->name, visible ? object->json : (Json){0}});
        object->watched = visible;
    }
}

/* Only the operator can tell when a delivery was made, so each waits until it looks, and a later one may replace it. */
static void deliver(Operator *self)
{
    EACH_WATCHED (id, cluster_controller.watches) {
        Feed *feed = &self->feeds[id];
        const Delivery *items = feed->deliveries.items;
        size_t end = feed->next;

        while (end < feed->deliveries.count && items[end].at <= self->world->now)
            end++;
        for (; feed->next < end; feed->next++) {
            const Delivery *delivery = &items[feed->next], *later = delivery + 1;

            while (later < items + end && later->name != delivery->name)
                later++;
            if (later < items + end)
                continue;
            self->changed = true;
            if (delivery->object.at)
                cache_put(self->context.caches[id], delivery->object);
            else
                cache_remove(self->context.caches[id], watched[id].kind->namespaced ? self->world->namespace : NULL,
                             delivery->name);
        }
        if (feed->next == feed->deliveries.count)
            feed->next = feed->deliveries.count = 0;
    }
}

static void start(Operator *self)
{
    TRACE(self->world, "operator  starts");
    self->world->weather.operator_dead = false;
    self->memory = memory_new(&cluster_controller);
    EACH_WATCHED (id, cluster_controller.watches) {
        Cache *cache = self->context.caches[id] = cache_new(watched[id].kind);

        cache_begin_list(cache);
        EACH (object, self->world->objects) {
            if ((*object)->kind != watched[id].kind)
                continue;
            (*object)->watched = object_matches(*object, watched[id].label_selector);
            if ((*object)->watched)
                cache_put(cache, (*object)->json);
        }
        cache_end_list(cache);
    }
}

void operator_end(Operator *self)
{
    if (self->pass)
        pass_end(self->pass);
    if (self->memory)
        memory_free(self->memory);
    self->pass = NULL;
    self->memory = NULL;
    EACH_WATCHED (id, cluster_controller.watches) {
        cache_free(self->context.caches[id]);
        self->context.caches[id] = NULL;
        self->feeds[id] = (Feed){0};
    }
}

void operator_begin(Operator *self, World *world)
{
    Settings settings = DEFAULT_SETTINGS;

    /* Fewer passes for each simulated minute. The periods that safety rests on keep their defaults. */
    settings.pd_failover_period = settings.tikv_failover_period = settings.tidb_failover_period = SIM_FAILOVER_PERIOD;
    settings.resync_period = MINUTE;
    settings.poll_period = dice_between(&world->dice, 3 * SECOND, 20 * SECOND);
    *self = (Operator){
        .world = world,
        .context =
            {.outside = &world->outside, .settings = settings, .may_write = may_write, .record = record, .owner = self},
        .due = world->now,
    };
    /* From an idle worker, which sees every state in between, to a busy one. */
    self->queue_delay = dice_one_in(&world->dice, 10) ? 1 : dice_between(&world->dice, SECOND / 2, 12 * SECOND);
    world->on_change = on_change;
    world->watcher = self;
}

Millis operator_next_due(const Operator *self)
{
    Millis due = self->due;

    for (const Feed *feed = self->feeds; !self->pass && feed < self->feeds + WATCHED_COUNT; feed++)
        if (feed->next < feed->deliveries.count)
            due = LEAST(due, feed->deliveries.items[feed->next].at + self->queue_delay);
    return due;
}

static bool finish_pass(Operator *self)
{
    PassResult result = pass_end(self->pass);

    self->pass = NULL;
    self->passes++;
    self->back_off = result.failed ? LEAST(MOST(2 * self->back_off, SECOND), LONGEST_BACK_OFF) : 0;
    self->due = self->world->now + (result.failed ? self->back_off : MOST(result.again_after, 1));
    if (self->changed)
        self->due = LEAST(self->due, self->world->now + self->queue_delay);
    return !result.failed;
}

bool operator_run(Operator *self)
{
    World *world = self->world;
    ARENA_SCOPE();

    if (!self->memory)
        start(self);
    deliver(self);
    if (!self->pass) {
        self->changed = false;
        self->pass = pass_begin(&self->context, &cluster_kind, world->namespace, SIM_CLUSTER, self->memory);
    }

    HttpBatch *batch = pass_advance(self->pass);
    if (batch)
        self->due = world->now + outside_run(world, batch);
    if (!world->weather.operator_dead)
        return !batch && finish_pass(self);
    TRACE(world, "operator  dies");
    operator_end(self);
    self->due = world_soon(world, SECOND, 30 * SECOND);
    return false;
}

void refill_task_caches(World *world, const PassContext *context, bool fresh_start)
{
    EACH_WATCHED (id, task_controller.watches) {
        const Kind *kind = watched[id].kind, *stalled = world->weather.stale_kind;

        if (!fresh_start && (dice_one_in(&world->dice, 5) ||
                             (world->now < world->weather.stale_until && (!stalled || stalled == kind))))
            continue;
        cache_begin_list(context->caches[id]);
        EACH (object, world->objects) {
            bool selected = id == WATCHED_JOB_PODS
                                ? TREE_AT((*object)->tree, "metadata", "labels", LABEL_JOB_NAME) != NULL
                                : id == WATCHED_JOBS || object_matches(*object, watched[id].label_selector);

            if ((*object)->kind == kind && selected)
                cache_put(context->caches[id], (*object)->json);
        }
        cache_end_list(context->caches[id]);
    }
}
