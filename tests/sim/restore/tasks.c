/* The controller of Restores. It dies and comes back with the operator, and its caches lag. */
#include "api/backup/restore.h"
#include "tests/sim/restore/restore.h"

void tasks_begin(Rehearsal *self)
{
    const PassContext *shared = &self->operator_.context;

    self->context = (PassContext){.outside = shared->outside,
                                  .settings = shared->settings,
                                  .may_write = shared->may_write,
                                  .record = shared->record,
                                  .owner = shared->owner};
    self->context.settings.own_image = "tidegate";
    EACH_WATCHED (id, task_controller.watches)
        self->context.caches[id] = cache_new(watched[id].kind);
    self->due = self->world.now;
}

static void drop_pass(Rehearsal *self)
{
    if (self->pass)
        pass_end(self->pass);
    self->pass = NULL;
    memory_free(self->memory);
    self->memory = NULL;
    self->cached_version = 0;
}

void tasks_end(Rehearsal *self)
{
    drop_pass(self);
    EACH_WATCHED (id, task_controller.watches)
        cache_free(self->context.caches[id]);
}

static void fill_caches(Rehearsal *self)
{
    World *world = &self->world;
    bool fresh_start = self->cached_version == 0;

    EACH_WATCHED (id, task_controller.watches) {
        const Kind *kind = watched[id].kind, *stalled = world->weather.stale_kind;
        bool of_jobs = id == WATCHED_JOBS || id == WATCHED_JOB_PODS;
        const char *selector = of_jobs ? LABEL_MANAGED_BY "=restore-operator" : watched[id].label_selector;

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
        self->memory = self->memory ? self->memory : memory_new(&task_controller);
        self->pass = pass_begin(&self->context, &restore_kind, SIM_NAMESPACE, SIM_RESTORE, self->memory);
    }
    HttpBatch *batch = pass_advance(self->pass);
    if (batch) {
        self->due = world->now + outside_run(world, batch);
        return;
    }
    PassResult result = pass_end(self->pass);
    self->pass = NULL;
    self->due = world_soon(world, SECOND, result.gone ? HOUR : LEAST(MOST(result.again_after, 2 * SECOND), MINUTE));
}
