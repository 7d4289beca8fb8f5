/* An upgrade of report 001's cluster in the simulation, with the default periods: one store at a time, and in waves. */
#include "tests/bench/bench.h"

/* With 200 leaders or more, a store is waited for until they have come back, as in any cluster of that size. */
enum { STORES = 33, WAVE = 11, LEADERS_OF_A_STORE = 300 };

static Millis time_of_upgrade(int wave)
{
    Specimen *specimen = specimen_new(0);
    World *world = &specimen->world;
    ARENA_USE(&world->arena);

    specimen->operator_.context.settings = (Settings)DEFAULT_SETTINGS;
    specimen->operator_.queue_delay = QUEUE_DELAY;
    world->pod_limit = MOST_PODS;
    world->wish.component[TIKV].replicas = STORES;
    world->wish.component[TIKV].parallelism = STORES;
    world->wish.wave = world->wish.largest_wave = wave;
    user_apply(world);
    specimen_settle(specimen, 10 * MINUTE);
    model_set_regions(world->model, STORES * LEADERS_OF_A_STORE);
    specimen_settle(specimen, 10 * MINUTE);

    Millis began = world->now;
    world->wish.version++;
    user_apply(world);
    specimen_settle(specimen, 0);
    return world->now - began;
}

void bench_waves(void)
{
    double alone = (double)time_of_upgrade(1), in_waves = (double)time_of_upgrade(WAVE);

    row("Upgrade of 33 stores in 3 zones, 11 at a time against 1", "simulated", "at most 0.2",
        graded(5 * in_waves <= alone), "%.2f (%.0f s against %.0f s)", in_waves / alone, in_waves / SECOND,
        alone / SECOND);
}
