/* Nodes, the scheduler, and what Kubernetes does about a node that has gone silent. */
#include "tests/sim/world.h"

#define NOTICE_AFTER (40 * SECOND)
#define EVICT_AFTER (NOTICE_AFTER + 5 * MINUTE)

static cJSON *node_status(const World *world, const char *ready)
{
    return OBJ({"conditions", ARR(OBJ({"type", STR("Ready")}, {"status", STR(ready)},
                                      {"lastTransitionTime", STR(time_format(world->now))}))});
}

void nodes_begin(World *world)
{
    for (int i = 0; i < NODE_COUNT; i++) {
        cJSON *labels = OBJ({"kubernetes.io/hostname", STRF("node-%d", i)},
                            {"topology.kubernetes.io/zone", STRF("zone-%d", i % 3)});

        world->machines[i].node = store_create(world, &node_kind,
                                               OBJ({"metadata", OBJ({"name", STRF("node-%d", i)}, {"labels", labels})},
                                                   {"status", node_status(world, "True")}));
    }
}

static void report_node(World *world, Machine *machine, const char *ready)
{
    tree_set(machine->node->tree, "status", node_status(world, ready));
    store_commit(world, machine->node);
}

static Millis machine_due(const Machine *machine)
{
    return !machine->lost_at || machine->evicted ? NEVER
                                                 : machine->lost_at + (machine->noticed ? EVICT_AFTER : NOTICE_AFTER);
}

Millis nodes_next_due(const World *world)
{
    Millis due = NEVER;

    for (int i = 0; i < NODE_COUNT; i++)
        due = LEAST(due, machine_due(&world->machines[i]));
    return due;
}

void nodes_control(World *world)
{
    for (Machine *machine = world->machines; machine < world->machines + NODE_COUNT; machine++) {
        if (machine_due(machine) > world->now)
            continue;
        machine->evicted = machine->noticed;
        machine->noticed = true;
        TRACE(world, "kube      %s %s", machine->node->name, machine->evicted ? "has its Pods evicted" : "is NotReady");
        if (!machine->evicted)
            report_node(world, machine, "Unknown");
        EACH (runner, world->runners) {
            if ((*runner)->machine != machine || (*runner)->pod->gone)
                continue;
            if (machine->evicted)
                store_delete(world, (*runner)->pod, NULL, false);
            else if ((*runner)->ready)
                kubelet_report(world, *runner);
        }
    }
}

void node_lose(World *world, Machine *machine, bool powered_off)
{
    machine->lost_at = world->now;
    EACH (runner, world->runners) {
        if ((*runner)->machine != machine || !(*runner)->process)
            continue;
        if (powered_off)
            model_kill(world->model, (*runner)->process);
        else
            model_cut_off(world->model, (*runner)->process, true);
    }
}

void node_return(World *world, Machine *machine)
{
    if (machine->noticed)
        report_node(world, machine, "True");
    *machine = (Machine){.node = machine->node};
    EACH (runner, world->runners)
        if ((*runner)->machine == machine && (*runner)->process)
            model_cut_off(world->model, (*runner)->process, false);
}

/* A node without a Pod of the same component, if there is one. */
static Machine *pick_machine(World *world, ComponentId id)
{
    size_t first = dice_index(&world->dice, NODE_COUNT);
    Machine *picked = NULL;

    for (size_t i = 0; i < NODE_COUNT; i++) {
        Machine *machine = &world->machines[(first + i) % NODE_COUNT];
        bool taken = false;

        if (machine->noticed ||
            (id == TIKV && world->wish.zone_of_new_stores && (machine - world->wish.zone_of_new_stores) % 3 != 0))
            continue;
        EACH (runner, world->runners)
            taken |= (*runner)->machine == machine && (*runner)->component == id;
        picked = machine;
        if (!taken)
            break;
    }
    return picked;
}

/* As by the anti-affinity of Pods that are yet to get the template which loosens it. */
static bool is_crowded_out(const World *world, const Runner *runner)
{
    const ComponentWish *wish = &world->wish.component[runner->component];

    EACH (other, world->runners)
        if (wish->crowded_from && runner->ordinal >= wish->crowded_from && (*other)->component == runner->component &&
            (*other)->machine &&
            !text_equal(object_annotation((*other)->pod, PINGCAP "restartedAt"), text_format("%d", wish->restart)))
            return true;
    return false;
}

bool nodes_schedule(World *world, Runner *runner)
{
    ClaimState *data = NULL;

    EACH (name, runner->claims) {
        const Object *claim = store_find(world, &claim_kind, *name);

        if (!claim || claim->deleting || !claim->claim || !claim->claim->volume ||
            (world->weather.provisioner_outages && *name == runner->data_claim && !claim->claim->machine))
            return false;
        if (*name == runner->data_claim)
            data = claim->claim;
    }

    if (is_crowded_out(world, runner))
        return false;
    Machine *machine = data && data->machine ? data->machine
                       : world->wish.spreads ? &world->machines[runner->ordinal % NODE_COUNT]
                                             : pick_machine(world, runner->component);
    if (!machine || machine->noticed)
        return false;
    if (data)
        data->machine = machine;
    if (data && (!data->disk->has_data || !data->siblings))
        data->siblings = runner->own_claims;
    runner->machine = machine;
    runner->data = data;
    tree_set(TREE_AT(runner->pod->tree, "spec"), "nodeName", STR(machine->node->name));
    return true;
}
