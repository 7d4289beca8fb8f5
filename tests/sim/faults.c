/* What goes wrong by itself. No fault destroys what no operator could save. */
#include "tests/model/recovery.h"
#include "tests/sim/happening.h"

static bool crash(World *world, Action *action)
{
    if (!action->runner || !action->runner->process)
        return false;
    action->target = action->runner->pod->name;
    model_kill(world->model, action->runner->process);
    return true;
}

static bool delete_pod(World *world, Action *action)
{
    if (!action->runner)
        return false;
    action->target = action->runner->pod->name;
    store_delete(world, action->runner->pod, NULL, false);
    return true;
}

static bool keep_crashing(World *world, Action *action)
{
    if (!crash(world, action))
        return false;
    world->slots[action->component][action->runner->ordinal].crash_after = 2 * SECOND;
    return true;
}

static void set_lifetimes(World *world, ComponentId id, int first, Millis lifetime)
{
    for (int ordinal = first; ordinal < world->pod_limit; ordinal++)
        world->slots[id][ordinal].crash_after = lifetime;
}

/* Each start lasts just long enough for an election, whose winner has heard from no store. */
static bool crash_loop_pd(World *world, Action *action)
{
    set_lifetimes(world, action->component, 0, dice_between(&world->dice, 15 * SECOND, 40 * SECOND));
    return true;
}

static bool crash_most_stores(World *world, Action *action)
{
    set_lifetimes(world, action->component, 1, 2 * SECOND);
    return true;
}

static void stop_crashing(World *world, Action *action)
{
    set_lifetimes(world, action->component, 0, 0);
}

static bool lose_node(World *world, Action *action)
{
    bool powered_off = dice_one_in(&world->dice, 2);

    action->machine = action->runner ? action->runner->machine : NULL;
    if (!action->machine || action->machine->lost_at)
        return false;
    action->target = text_format("%s, under %s, is %s", action->machine->node->name, action->runner->pod->name,
                                 powered_off ? "off" : "cut off");
    node_lose(world, action->machine, powered_off);
    return true;
}

static void bring_node_back(World *world, Action *action)
{
    node_return(world, action->machine);
}

static bool empty_disk(World *world, Action *action)
{
    ClaimState *data = action->runner ? action->runner->data : NULL;

    if (!data || !model_disk_expendable(world->model, data->disk))
        return false;
    action->target = action->runner->pod->name;
    model_disk_wipe(world->model, data->disk);
    data->joined_at = 0;
    return true;
}

static bool lose_claim(World *world, Action *action)
{
    Object *claim = action->runner ? store_find(world, &claim_kind, action->runner->data_claim) : NULL;

    if (!claim || !empty_disk(world, action))
        return false;
    store_delete(world, claim, NULL, false);
    return delete_pod(world, action);
}

static bool force_election(World *world, bool cold)
{
    ModelCluster *cluster = model_cluster_at(world->model, 0);

    if (cluster)
        model_force_election(world->model, cluster, cold);
    return cluster != NULL;
}

static bool elect(World *world, Action *action)
{
    (void)action;
    return force_election(world, false);
}

static bool elect_cold(World *world, Action *action)
{
    (void)action;
    return force_election(world, true);
}

static bool forget_tombstones(World *world, Action *action)
{
    (void)action;
    return model_http(world->model, world_truth(world).leader, "DELETE", "/pd/api/v1/stores/remove-tombstone", NULL)
               .status == 200;
}

static bool has_been_in_use(const World *world)
{
    for (int ordinal = 0; ordinal < MAX_REPLICAS; ordinal++) {
        const Object *claim = storage_data_claim(world, TIKV, ordinal);

        if (claim && TREE_AT(claim->tree, "metadata", "labels", LABEL_STORE_ID))
            return true;
    }
    return false;
}

/* The end of the runbook for a surviving member: pd-recover, and then a new leader. It is run once at most. */
static bool recover_pd(World *world, Action *action)
{
    ClusterTruth truth = world_truth(world);

    (void)action;
    if (world->pd_recovered || !truth.leader || !has_been_in_use(world) ||
        model_pd_recover(world->model, truth.leader, 0, 0))
        return false;
    world->pd_recovered = true;
    invariants_expect_rejoin(world);
    return force_election(world, true);
}

static bool stall_watch(World *world, Action *action)
{
    static const Kind *const kinds[] = {NULL,        &pod_kind,     &pod_kind,       &stateful_set_kind,
                                        &claim_kind, &cluster_kind, &config_map_kind};
    const Kind *kind = kinds[dice_index(&world->dice, COUNT(kinds))];

    action->target = kind ? kind->plural : "every kind";
    world->weather.stale_kind = kind;
    world->weather.stale_until = world->now + action->duration;
    return true;
}

static bool stall_controllers(World *world, Action *action)
{
    world->weather.controllers_stalled_until = world->now + action->duration;
    return true;
}

static bool cause_conflicts(World *world, Action *action)
{
    return action_hold(action, &world->weather.conflicts);
}

static bool lose_replies(World *world, Action *action)
{
    return action_hold(action, &world->weather.lost_replies);
}

static bool cut_api_off(World *world, Action *action)
{
    return action_hold(action, &world->weather.api_outages);
}

static bool erase_status(World *world, Action *action)
{
    Object *cluster = store_find(world, &cluster_kind, SIM_CLUSTER);

    (void)action;
    tree_set(cluster->tree, "status", NULL);
    store_commit_spec(world, cluster);
    return true;
}

static bool doom_operator(World *world, Action *action)
{
    world->weather.writes_to_live = (int)dice_between(&world->dice, 1, dice_one_in(&world->dice, 2) ? 6 : 40);
    action->target = text_format("after %d writes", world->weather.writes_to_live);
    return true;
}

static bool garble_replies(World *world, Action *action)
{
    /* A drain that cannot be asked for runs out its time all the same. */
    EACH (runner, world->runners)
        if (action->component == TICDC && (*runner)->component == TICDC && !(*runner)->drain_asked_at)
            (*runner)->drain_asked_at = world->now;
    return action_hold(action, &world->weather.garbled[action->component]);
}

static bool lose_secret(World *world, Action *action)
{
    Object *picked = NULL;
    int count = 0;

    EACH (object, world->objects)
        if ((*object)->kind == &secret_kind && dice_one_in(&world->dice, ++count))
            picked = *object;
    if (!picked)
        return false;
    action->target = picked->name;
    world->secret_lost_at = world->now;
    store_delete(world, picked, NULL, false);
    return true;
}

static void restore_secrets(World *world, Action *action)
{
    (void)action;
    user_make_secrets(world);
}

const Happening faults[] = {
    {"garbled-replies", 3, OF_TIDB | OF_TICDC | 1 << TIPROXY, garble_replies, NULL, MINUTE, 6 * MINUTE},
    {"secret-lost", 10, 0, lose_secret, restore_secrets, 30 * SECOND, 3 * MINUTE},
    {"crash", 5, OF_ANY, crash, NULL, 0, 0},
    {"pod-deleted", 5, OF_ANY, delete_pod, NULL, 0, 0},
    {"long-crash-loop", 2, OF_ANY, keep_crashing, stop_crashing, 2 * MINUTE, 8 * MINUTE},
    {"pd-crash-loop", 1, OF_PD, crash_loop_pd, stop_crashing, MINUTE, 7 * MINUTE},
    {"most-stores-down", 1, OF_TIKV | OF_TIFLASH, crash_most_stores, stop_crashing, MINUTE, 7 * MINUTE},
    {"node-lost", 4, OF_ANY, lose_node, bring_node_back, 5 * SECOND, 2 * MINUTE},
    {"node-lost-for-long", 3, OF_ANY, lose_node, bring_node_back, 4 * MINUTE, 9 * MINUTE},
    {"disk-emptied", 3, OF_DATA, empty_disk, NULL, 0, 0},
    {"claim-lost", 2, OF_DATA, lose_claim, NULL, 0, 0},
    {"election", 3, 0, elect, NULL, 0, 0},
    {"cold-election", 6, 0, elect_cold, NULL, 0, 0},
    {"tombstones-forgotten", 1, 0, forget_tombstones, NULL, 0, 0},
    {"pd-recover", 2, 0, recover_pd, NULL, 0, 0},
    {"stale-cache", 7, 0, stall_watch, NULL, 2 * SECOND, LONGEST_CACHE_LAG},
    {"slow-controllers", 2, 0, stall_controllers, NULL, 2 * SECOND, 40 * SECOND},
    {"conflicts", 4, 0, cause_conflicts, NULL, 10 * SECOND, 2 * MINUTE},
    {"lost-replies", 5, 0, lose_replies, NULL, 10 * SECOND, 2 * MINUTE},
    {"api-outage", 1, 0, cut_api_off, NULL, 5 * SECOND, MINUTE},
    {"status-erased", 4, 0, erase_status, NULL, 0, 0},
    {"operator-dies", 12, 0, doom_operator, NULL, 0, 0},
    {0},
};
