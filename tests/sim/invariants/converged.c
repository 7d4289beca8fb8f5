/* Where the cluster must end up once the faults have stopped, and a description of where it is. */
#include <inttypes.h>

#include "tests/sim/world.h"

#define GIB ((int64_t)1 << 30)

static const cJSON *conditions_of(const World *world)
{
    return TREE_AT(store_find(world, &cluster_kind, SIM_CLUSTER)->tree, "status", "conditions");
}

const char *status_conditions(const World *world)
{
    return tree_print(conditions_of(world));
}

static const char *why_not_true(const World *world, const char *type)
{
    const cJSON *conditions = conditions_of(world), *condition;

    cJSON_ArrayForEach (condition, conditions) {
        if (!text_equal(tree_text(TREE_AT(condition, "type")), type))
            continue;
        if (text_equal(tree_text(TREE_AT(condition, "status")), "True"))
            return NULL;
        return text_format("%s is not True: %s: %s", type, text_or(tree_text(TREE_AT(condition, "reason")), ""),
                           text_or(tree_text(TREE_AT(condition, "message")), ""));
    }
    return text_format("status has no condition %s", type);
}

static const char *claim_fault(const World *world, const Runner *runner)
{
    const ComponentWish *wish = &world->wish.component[runner->component];
    const Object *claim = store_find(world, &claim_kind, runner->data_claim);

    if (!claim || claim->deleting || object_annotation(claim, ANNOTATION_DEFER_DELETING))
        return "has a claim that is marked as dead";
    int64_t capacity = bytes_of(TREE_AT(claim->tree, "status", "capacity", "storage"));
    if (capacity < wish->gib * GIB || (world->wish.replaces && capacity > wish->gib * GIB))
        return "has a claim of another size";
    if (!text_equal(tree_text(TREE_AT(claim->tree, "spec", "storageClassName")),
                    user_class(&world->wish, runner->component)))
        return "has a claim of another class";
    if (!text_equal(tree_text(TREE_AT(claim->tree, "status", "currentVolumeAttributesClassName")),
                    user_attributes_class(wish)))
        return "has a claim of another attributes class";
    return runner->data->siblings != runner->own_claims ? "has data that was laid out for other volumes" : NULL;
}

static bool lacks_its_zone(const Runner *runner)
{
    return (runner->component == TIDB || runner->component == TIPROXY) &&
           !text_equal(
               pairs_get(runner->process->labels, "zone"),
               tree_text(TREE_AT(runner->machine->node->tree, "metadata", "labels", "topology.kubernetes.io/zone")));
}

static const char *pod_fault(const World *world, const Runner *runner, const Object *set)
{
    const ComponentWish *wish = &world->wish.component[runner->component];
    const char *restart = object_annotation(runner->pod, PINGCAP "restartedAt");
    const Object *map = store_find(world, &config_map_kind, runner->config_map);
    const char *revision = text_format("revision-%d.", wish->config_revision);

    if (!runner_serves(runner) || !runner->ready)
        return "does not serve";
    if (runner->process->stranded)
        return "has run since before pd-recover";
    if (!text_equal(image_tag(runner->image), user_version(&world->wish)))
        return "runs another image than the spec's";
    if (!text_equal(runner->revision, tree_text(TREE_AT(set->tree, "status", "updateRevision"))))
        return "is not on the set's updateRevision";
    if (wish->restart && !text_equal(restart, text_format("%d", wish->restart)))
        return "was not restarted";
    if (!map || !text_contains(tree_text(TREE_AT(map->tree, "data", config_file_key(runner->component))), revision))
        return "does not mount the spec's config";
    /* TiProxy reads its file again by itself. What Pods have yet to get of an edit is lost with the ledger. */
    if (!(world->wish.in_place && world->ledger_lost) && runner->component != TIPROXY &&
        !text_contains(runner->config, revision))
        return "does not run with the spec's config";
    if (runner->component <= TIDB && !world->ledger_lost && !(runner->component == PD && world->neighbour) &&
        !text_equal(model_setting(runner->process, online_keys[runner->component]), user_online_value(wish)))
        return "does not have the spec's value for an online key";
    if (wish->shares_claim != texts_have(runner->claims, SIM_SHARED_CLAIM))
        return "does not have the spec's additionalVolumes";
    if (object_annotation(runner->pod, REPLACE_VOLUME))
        return "still asks for a new volume";
    if (runner->component != TIPROXY && runner->tls != world->wish.tls)
        return "does not have the spec's TLS";
    if (lacks_its_zone(runner))
        return "lacks its node's zone";
    if (runner->own_claims != (size_t)components[runner->component].holds_data + wish->second_volume)
        return "does not have the spec's storageVolumes";
    return runner->data_claim ? claim_fault(world, runner) : NULL;
}

static const char *component_fault(const World *world, ComponentId id)
{
    const Object *set = store_find(world, &stateful_set_kind, sim_set_name(id));
    int wanted = world->wish.component[id].replicas;

    if (world->wish.component[id].absent)
        return set || world->slots[id][0].runner || service_routes(world, id, "-peer")
                   ? text_format("%s is still there", sim_set_name(id))
                   : NULL;
    if (!set || set->deleting || tree_int(TREE_AT(set->tree, "spec", "replicas")) != wanted)
        return text_format("there is no StatefulSet %s of %d", sim_set_name(id), wanted);
    if (!service_routes(world, id, "-peer") ||
        ((id == PD || id == TIDB || id == TIPROXY) && !service_routes(world, id, "")))
        return text_format("a Service of %s is missing or selects nothing", sim_set_name(id));
    for (int ordinal = 0; ordinal < world->pod_limit; ordinal++) {
        const Runner *runner = world->slots[id][ordinal].runner;
        const char *fault = NULL;

        if (ordinal < wanted)
            fault = runner ? pod_fault(world, runner, set) : "is missing";
        else if (runner)
            fault = "is not wanted";
        else if (world->wish.reclaims && ordinal < world->wish.component[id].most_replicas &&
                 storage_data_claim(world, id, ordinal) &&
                 object_annotation(storage_data_claim(world, id, ordinal), ANNOTATION_DEFER_DELETING))
            fault = "has left a claim that was not reclaimed";
        if (fault)
            return text_format("%s-%d %s", set->name, ordinal, fault);
    }
    return NULL;
}

static int wanted_in_all(const World *world, ComponentId id)
{
    return world->wish.component[id].replicas + (world->neighbour ? world->neighbour->wish.component[id].replicas : 0);
}

static const char *database_fault(const World *world)
{
    ClusterTruth truth = world_truth(world);
    int stores = 0, evicted = 0;

    if (!truth.regions)
        return "the cluster has no region";
    EACH (member, truth.members)
        if (!member->alive)
            return text_format("PD lists the dead member %s", member->host);
    if (!truth.leader || (int)truth.members.count != wanted_in_all(world, PD))
        return text_format("PD has %zu members and %s leader", truth.members.count, truth.leader ? "a" : "no");
    EACH (store, truth.stores) {
        if (store->state == MODEL_STORE_TOMBSTONE)
            continue;
        if (!store->alive || store->state != MODEL_STORE_UP)
            return text_format("store %" PRIu64 " at %s is not Up", store->id, store->host);
        if (!pairs_get(store->labels, "zone") || !pairs_get(store->labels, "host"))
            return text_format("store %" PRIu64 " at %s lacks its node's labels", store->id, store->host);
        stores++;
        evicted += store->evicted;
    }
    if (stores != wanted_in_all(world, TIKV) + wanted_in_all(world, TIFLASH))
        return text_format("PD has %d stores", stores);
    /* PD never loads the eviction of a store that pd-recover erased and that lost its disk, and no call ends it. */
    /* One that the recovered PD does not show is known only to the ledger. */
    if (world->pd_recovered ? evicted && !world->ledger_lost : truth.evictions)
        return "PD still stores an eviction";
    return truth.ddl_paused ? "DDL is still paused" : NULL;
}

const char *why_not_converged(const World *world)
{
    const char *fault = why_not_true(world, "RolledOut");

    fault = fault ? fault : why_not_true(world, "Ready");
    fault = !fault && world->drain.runner ? "a drain is still trying" : fault;
    EACH_USED (id, world)
        fault = fault ? fault : component_fault(world, id);
    return fault ? fault : database_fault(world);
}

static void describe_objects(const World *world)
{
    const cJSON *conditions = conditions_of(world), *condition;

    cJSON_ArrayForEach (condition, conditions)
        world_print(world, "condition %s", tree_print(condition));
    EACH (listed, world->objects) {
        const Object *object = *listed;
        const char *state = object->deleting ? " (terminating)" : "";
        ComponentId id;

        if (object->kind == &cluster_kind)
            world_print(world, "spec      %s", tree_print(TREE_AT(object->tree, "spec")));
        else if (object->kind == &stateful_set_kind && component_of_set(object->name, &id))
            world_print(world, "set       %s%s: %ld of %s, %s", object->name, state,
                        (long)tree_int(TREE_AT(object->tree, "spec", "replicas")), template_image(object->tree, id),
                        tree_print(TREE_AT(object->tree, "status")));
        else if (object->kind == &claim_kind)
            world_print(world, "claim     %s%s: %s %s", object->name, state,
                        tree_print(TREE_AT(object->tree, "status")),
                        tree_print(TREE_AT(object->tree, "metadata", "annotations")));
        else if (text_equal(object->name, SIM_LEDGER))
            world_print(world, "ledger    %s", text_shorten(tree_print(TREE_AT(object->tree, "data")), 1500));
    }
}

void world_describe(const World *world)
{
    static const char *const stages[] = {"unscheduled", "creating", "in its script", "running",
                                         "backing off", "stopping", "finished"};
    static const char *const states[] = {"Up", "Offline", "Tombstone"};
    ClusterTruth truth = world_truth(world);

    describe_objects(world);
    EACH (runner, world->runners)
        world_print(world, "pod       %s: %s, %s, %s%s, %d restarts, %s", (*runner)->pod->name, (*runner)->image,
                    (*runner)->revision, stages[(*runner)->stage], runner_serves(*runner) ? " and serving" : "",
                    (*runner)->restarts, tree_print(TREE_AT((*runner)->pod->tree, "metadata", "annotations")));
    EACH (member, truth.members)
        world_print(world, "member    %s: %s%s%s%s", member->host, member->alive ? "alive" : "dead",
                    member->started ? "" : ", never started", member->disk ? "" : ", disk lost",
                    truth.leader && truth.leader == member->process ? ", leader" : "");
    EACH (store, truth.stores)
        world_print(world, "store     %" PRIu64 " %s: %s, %s, %d leaders of %d peers%s%s", store->id, store->host,
                    states[store->state], store->alive ? "alive" : "dead", store->leaders,
                    store->peers + store->learners, store->evicted ? ", evicted" : "",
                    store->disk ? "" : ", disk lost");
    world_print(world, "pd        %s, %d evictions stored, DDL %s", truth.prepared ? "prepared" : "not prepared",
                truth.evictions, truth.ddl_paused ? "paused" : "running");
}
