/*
 * The time that tidegate itself adds to an upgrade, in the simulation, with its default periods and the servers' real
 * ones. Before each pass that takes a step, something had to be noticed. If a watch brought it, that took the queue's
 * delay. If a poll found it, it had been so for half the time since the pass before, on average.
 */
#include <time.h>

#include "tests/bench/bench.h"

enum { UPGRADES = 4, PODS = 8 };

static Millis own_time_of_upgrade(Specimen *specimen)
{
    World *world = &specimen->world;
    Operator *operator_ = &specimen->operator_;
    Millis own = 0, delay = 0, ended_at = world->now, deadline = world->now + 2 * HOUR;
    Tally *tally = NEW(Tally);
    long steps = 0;
    ARENA_USE(&world->arena);

    operator_->context.settings = (Settings)DEFAULT_SETTINGS;
    operator_->queue_delay = QUEUE_DELAY;
    world->tally = tally;
    world->wish.version++;
    user_apply(world);
    while (!specimen_rests(specimen) && world->now < deadline) {
        specimen_step(specimen);
        if (operator_next_due(operator_) > world->now)
            continue;
        if (!operator_->pass)
            delay = operator_->due <= world->now ? MOST((world->now - ended_at) / 2, QUEUE_DELAY) : QUEUE_DELAY;
        Millis used = clock() / (CLOCKS_PER_SEC / SECOND);
        operator_run(operator_);
        delay += clock() / (CLOCKS_PER_SEC / SECOND) - used;
        if (operator_->pass)
            continue;
        ended_at = world->now;
        own += tally_total(tally, TALLY_EVENTS) > steps ? delay : 0;
        steps = tally_total(tally, TALLY_EVENTS);
    }
    if (world->now >= deadline)
        abandon("the simulated upgrade does not end: %s", why_not_converged(world));
    return own;
}

void bench_restarts(void)
{
    Millis total = 0;

    for (uint64_t seed = 0; seed < UPGRADES; seed++)
        total += own_time_of_upgrade(specimen_new(seed));
    double each = (double)total / SECOND / (UPGRADES * PODS);
    row("Own time for each restarted Pod", "simulated", "under 1 s", graded(each < 1), "%.2f s", each);
}
