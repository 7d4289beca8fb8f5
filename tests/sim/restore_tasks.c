/* The controller of Restores. It dies and comes back with the operator, and its caches lag. */
#include "api/backup/restore.h"
#include "tests/sim/restore.h"

void tasks_begin(Rehearsal *self)
{
    const PassContext *shared = &self->operator_.context;

    self->context = (TaskContext){.outside = shared->outside,
                                  .settings = shared->settings,
                                  .may_write = shared->may_write,
                                  .record = shared->record,
                                  .owner = shared->owner};
    self->context.settings.own_image = "tidegate";
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++)
        self->context.caches[id] = cache_new(task_watched[id].kind);
    self->due = self->world.now;
}

static void drop_pass(Rehearsal *self)
{
    if (self->pass)
        task_pass_end(self->pass);
    self->pass = NULL;
    self->memory = (TaskMemory){0};
    self->cached_version = 0;
}

void tasks_end(Rehearsal *self)
{
    drop_pass(self);
    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++)
        cache_free(self->context.caches[id]);
}

static void fill_caches(Rehearsal *self)
{
    World *world = &self->world;
    bool fresh_start = self->cached_version == 0;

    for (TaskCacheId id = 0; id < TASK_CACHE_COUNT; id++) {
        const Kind *kind = task_watched[id].kind, *stalled = world->weather.stale_kind;
        bool of_jobs = id == CACHED_JOBS || id == CACHED_JOB_PODS;
        const char *selector = of_jobs ? LABEL_MANAGED_BY "=restore-operator" : task_watched[id].label_selector;

        if (!fresh_start && (dice_one_in(&world->dice, 5) ||
                             (world->now < world->weather.stale_until && (!stalled || stalled == kind))))
            continue;
        cache_begin_list(self->context.caches[id]);
        EACH (object, world->objects)
            if ((*object)->kind == kind && object_matches(*object, selector))
                cache_put(self->context.caches[id], (*object)->json);
        cache_end_list(self->context.caches[id]);
    }
    self->cached_version = world->last_version;
}

void tasks_run(Rehearsal *self)
{
    World *world = &self->world;
    ARENA_SCOPE();

    if (world->weather.operator_dead) {
        drop_pass(self);
        self->due = world->now + SECOND;
        return;
    }
    if (!self->pass) {
        fill_caches(self);
        self->pass = task_pass_begin(&self->context, &restore_kind, SIM_NAMESPACE, SIM_RESTORE, &self->memory);
    }
    HttpBatch *batch = task_pass_advance(self->pass);
    if (batch) {
        self->due = world->now + outside_run(world, batch);
        return;
    }
    PassResult result = task_pass_end(self->pass);
    self->pass = NULL;
    self->due = world_soon(world, SECOND, result.gone ? HOUR : LEAST(MOST(result.again_after, 2 * SECOND), MINUTE));
}
