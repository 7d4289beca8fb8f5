/* A node drain's tries to evict one Pod. The webhook's own rules answer each. */
#include "api/drain.h"
#include "rules/rules.h"
#include "tests/sim/world.h"

static Objects decoded(const World *world, const Kind *kind, ComponentId id)
{
    Objects objects = {0};

    EACH (object, world->objects)
        if ((*object)->kind == kind && text_after((*object)->name, sim_set_name(id)))
            PUSH(objects, kind_decode(kind, (*object)->json));
    return objects;
}

typedef struct Answer {
    bool allowed, asks_for_turn;
} Answer;

static Answer review(const World *world, const Runner *runner)
{
    ARENA_SCOPE();
    const Pod *pod = kind_decode(&pod_kind, runner->pod->json);
    Change change = {
        ON_EVICTION, .before.pod = pod, .after.pod = pod,
        .facts = {.now = world->now,
                  .reconciled = true,
                  .cluster = kind_decode(&cluster_kind, store_find(world, &cluster_kind, SIM_CLUSTER)->json),
                  .sets = decoded(world, &stateful_set_kind, runner->component),
                  .pods = ready_objects(decoded(world, &pod_kind, runner->component))}};
    Verdict verdict = judge(&change);

    return (Answer){verdict.allowed, eviction_needs_turn(&change, &verdict)};
}

void drainer_run(World *world)
{
    Drain *drain = &world->drain;
    Runner *runner = drain->runner;

    if (runner && (runner->pod->gone || runner->pod->deleting))
        *drain = (Drain){0};
    if (!drain->runner || world->now < drain->due)
        return;
    if (drain->deadline && world->now > drain->deadline)
        world_fail(world, "drain-finishes", "%s was not evicted from a cluster at rest before its drainer gave up",
                   runner->pod->name);
    Answer answer = review(world, runner);

    drain->due = world->now + drain->period;
    if (answer.asks_for_turn)
        store_annotate(world, runner->pod, ANNOTATION_DRAIN_UNTIL,
                       time_format(world->now + DEFAULT_DRAIN_REQUEST_TERM));
    if (!answer.allowed)
        return;
    TRACE(world, "kube      %s is evicted", runner->pod->name);
    invariants_note_eviction(world, runner);
    store_delete(world, runner->pod, NULL, false);
}
