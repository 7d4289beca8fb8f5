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
        refill_task_caches(world, &self->context, self->cached_version == 0);
        self->cached_version = world->last_version;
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
