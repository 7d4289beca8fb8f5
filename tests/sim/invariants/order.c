/* The invariants of the order among components, and of TiFlash's and TiCDC's turns. */
#include "tests/sim/invariants/invariants.h"

#define DEFAULT_DRAIN_TIMEOUT (10 * MINUTE)

/* The manual's order of upgrade. TiProxy has no place in it. */
static const ComponentId upgrade_order[] = {PD, TIFLASH, TIKV, TIDB, TICDC};

static const Runner *older_pod(const World *world, ComponentId id, Version version)
{
    if (recent(world, world->wish.component[id].absent_at, EDIT_GRACE))
        return NULL;
    for (int ordinal = 0; ordinal < world->replicas_written[id]; ordinal++) {
        const Runner *runner = world->slots[id][ordinal].runner;

        if (runner_serves(runner) && !recent(world, runner->process->serving_since, EDIT_GRACE) &&
            version_compare(version_parse(image_tag(runner->image)), version) < 0)
            return runner;
    }
    return NULL;
}

/* Any Pod may be lost and return on the template, so a release is let in when it is first written there. */
void judge_order(World *world, ComponentId id, const char *image)
{
    Version version = version_parse(image_tag(image)), *highest = &world->highest_written[id];

    if (!model_image_pulls(image) || (highest->known && version_compare(version, *highest) <= 0))
        return;
    bool founding = id == TIKV && !highest->known; /* TiFlash cannot do anything before there is a TiKV */
    *highest = version;
    if (id == TIPROXY || founding || recent(world, world->wish.suspended_at, EDIT_GRACE))
        return;
    for (const ComponentId *earlier = upgrade_order; *earlier != id; earlier++) {
        const Runner *older = older_pod(world, *earlier, version);

        if (older)
            world_fail(world, "component-order", "%s got %s while %s runs %s", sim_set_name(id), image,
                       older->pod->name, older->image);
    }
}

void judge_tiflash_stop(World *world, const ClusterTruth *truth, const Runner *victim)
{
    const char *down = NULL;
    bool holds_copies = false;

    EACH (store, truth->stores) {
        if (store->process == victim->process)
            holds_copies = store->learners > 0;
        else if (store->learners && known_down(world, slot_at(world, TIFLASH, store->host)))
            down = store->host;
    }
    if (holds_copies && down)
        world_fail(world, "one-at-a-time", "%s was stopped while %s is down", victim->pod->name, down);
}

/* `staying` is how many Pods the set is left with. Without an heir among them there is nothing to wait for. */
void judge_capture(World *world, const Runner *victim, int staying)
{
    const Process *process = victim->process;
    Millis timeout = world->wish.drain_timeout ? world->wish.drain_timeout : DEFAULT_DRAIN_TIMEOUT;
    bool has_heir = false;

    for (int ordinal = 0; ordinal < staying; ordinal++) {
        const Runner *other = world->slots[TICDC][ordinal].runner;

        has_heir |=
            other != victim && runner_serves(other) && !recent(world, other->process->serving_since, EDIT_GRACE);
    }
    if (!has_heir || !in_plain_sight(world, victim) ||
        (victim->drain_asked_at && !recent(world, victim->drain_asked_at, timeout - EVICTION_SLACK)))
        return;
    if (process->owner_since && !recent(world, process->owner_since, GRACE))
        world_fail(world, "capture-drained", "%s was stopped as the owner", victim->pod->name);
    else if (process->tables && !recent(world, process->tables_since, GRACE))
        world_fail(world, "capture-drained", "%s was stopped with %d tables, %s", victim->pod->name, process->tables,
                   victim->drain_asked_at ? "before its timeout" : "and was never drained");
}
