/* What the operator must refrain from when things are already going wrong. */
#include "tests/sim/invariants/invariants.h"

/* A Pod that has run may run again. One on an image that cannot be pulled will not. */
void judge_failed_pods(World *world, const Runner *victim, const char *image)
{
    const Object *claim = victim->data_claim ? store_find(world, &claim_kind, victim->data_claim) : NULL;
    bool wiped = victim->data_claim && (!claim || claim->deleting);

    if (!text_contains(image, MODEL_BAD_TAG) || !victim->started_at || wiped ||
        recent(world, world->wish.suspended_at, EDIT_GRACE))
        return;
    EACH (other, world->runners)
        if ((*other)->component == victim->component && !(*other)->pod->gone && !(*other)->pod->deleting &&
            (*other)->machine && text_equal((*other)->image, image) &&
            (*other)->ordinal < world->wish.component[victim->component].replicas)
            world_fail(world, "first-failed-pod", "%s was moved to %s, which %s already cannot pull", victim->pod->name,
                       image, (*other)->pod->name);
}

void invariants_expect_rejoin(World *world)
{
    EACH_USED (id, world)
        for (int ordinal = 0; id != PD && ordinal < world->pod_limit; ordinal++)
            world->slots[id][ordinal].restart_due = true;
}

/* The set may grow much later, so this is judged when the operator announces its decision. */
void invariants_note_event(World *world, const char *reason, const char *note)
{
    int stores = 0, down = 0;

    world->recovery_noticed |= text_equal(reason, "RecoveringPD");
    EACH_USED (id, world)
        for (int ordinal = 0; text_equal(reason, "RecoveringPD") && ordinal < world->pod_limit; ordinal++)
            if (text_after(note, text_format("restarting %s-%d,", sim_set_name(id), ordinal)))
                world->slots[id][ordinal].restart_due = false;
    if (!text_equal(reason, "Failover") || !text_after(note, sim_set_name(TIKV)))
        return;
    ClusterTruth truth = world_truth(world);
    EACH (store, truth.stores) {
        if (store->tiflash || store->state != MODEL_STORE_UP)
            continue;
        stores++;
        down += known_down(world, slot_at(world, TIKV, store->host));
    }
    if (2 * down > stores + 1 || (down > 1 && down == stores - 1))
        world_fail(world, "no-mass-failover", "a store was failed over while %d of %d are down", down, stores);
}

static void judge_replacement(World *world, ComponentId id, const char *host)
{
    const Runner *runner = slot_at(world, id, host)->runner;
    int wanted = LEAST(world->wish.component[id].replicas, world->replicas_written[id]);

    if (!runner_serves(runner) || !in_plain_sight(world, runner) || runner->ordinal >= wanted ||
        !world->wish.component[id].replaced_volume || world->wish.too_few_stores)
        return;
    judge_window(world, runner->pod->name, "told to leave");
    for (int ordinal = 0; ordinal < wanted; ordinal++)
        if (known_down(world, &world->slots[id][ordinal]))
            world_fail(world, "replacement-returns", "%s was told to leave while %s-%d does not serve",
                       runner->pod->name, sim_set_name(id), ordinal);
}

/* PD's own check counts dead stores as room, and a store with nowhere to go stays Offline for ever. */
void judge_store_removal(World *world, uint64_t id)
{
    ClusterTruth truth = world_truth(world);
    const StoreTruth *leaving = NULL;
    int room = 0;

    EACH (store, truth.stores) {
        if (store->id == id && store->state == MODEL_STORE_UP)
            judge_replacement(world, store->tiflash ? TIFLASH : TIKV, store->host);
        if (store->id == id && store->state == MODEL_STORE_UP && store->learners && world->wish.keeps_tiflash_copies &&
            !world->wish.component[TIFLASH].replicas)
            world_fail(world, "room-to-leave", "%s was told to leave, and a table has a TiFlash replica", store->host);
        if (store->tiflash || store->state != MODEL_STORE_UP)
            continue;
        if (store->id == id)
            leaving = store;
        else
            room += !known_down(world, slot_at(world, TIKV, store->host));
    }
    if (leaving && room < MAX_REPLICAS)
        world_fail(world, "room-to-leave", "%s was told to leave while only %d other stores serve", leaving->host,
                   room);
}

void judge_creation(World *world, ComponentId id)
{
    if (id != PD && model_cluster_count(world->model) == 0)
        world_fail(world, "pd-first", "%s was created before PD had founded a cluster", sim_set_name(id));
}

void judge_references(World *world, const Runner *victim, const Object *set)
{
    const cJSON *volumes = TREE_AT(set->tree, "spec", "template", "spec", "volumes"), *volume;

    cJSON_ArrayForEach (volume, volumes) {
        const char *secret = tree_text(TREE_AT(volume, "secret", "secretName"));

        if (secret && !store_find(world, &secret_kind, secret) && !recent(world, world->secret_lost_at, GRACE))
            world_fail(world, "references-exist", "%s was stopped, and its next Pod lacks the Secret %s",
                       victim->pod->name, secret);
    }
}

/* A new volume may start on any release, and a StatefulSet that the user deleted has lost its note. */
void invariants_note_start(World *world, const Runner *runner)
{
    Slot *slot = &world->slots[runner->component][runner->ordinal];

    judge_scheme(world, runner);
    if (!texts_have(world->revisions_run, runner->revision))
        PUSH(world->revisions_run, runner->revision);
    /* A drain that cannot be asked for runs out its time all the same. */
    if (runner->component == TICDC && world->weather.garbled[TICDC] && slot->runner && !slot->runner->drain_asked_at)
        slot->runner->drain_asked_at = world->now;
    if (runner->data && !runner->data->disk->has_data)
        slot->held_image = NULL;
    if (slot->held_image && !text_equal(slot->held_image, runner->image))
        world_fail(world, "canary-holds", "%s ran %s, and starts on %s outside the canary", runner->pod->name,
                   slot->held_image, runner->image);
}
