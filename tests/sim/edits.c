/* What users do to a cluster, wisely or not. No webhook stands in their way. */
#include "tests/sim/edits.h"

#include "tests/sim/big_changes.h"

static const int fewest[COMPONENT_COUNT] = {
    [PD] = 1, [TIKV] = MAX_REPLICAS, [TIDB] = 1, [TIFLASH] = 1, [TICDC] = 1, [TIPROXY] = 1};
static const int most[COMPONENT_COUNT] = {[PD] = 5, [TIKV] = 6, [TIDB] = 3, [TIFLASH] = 3, [TICDC] = 4, [TIPROXY] = 3};

static bool upgrade(World *world, Action *action)
{
    action->target = "";
    return world->wish.version < NEWEST_VERSION && ++world->wish.version;
}

static bool mistype_image(World *world, Action *action)
{
    if (!dice_one_in(&world->dice, 3))
        return action_hold(action, &wish_of(world, action)->typos);
    action->target = "every component";
    return action_hold(action, &world->wish.typos);
}

/* Two members crash for a cause that will pass, and only one of them may be given up to the typo. */
static bool mistype_image_in_trouble(World *world, Action *action)
{
    Slot *slot = &world->slots[action->component][0];

    if (!slot->runner || !slot->runner->process || !world->slots[action->component][1].runner)
        return false;
    slot->crash_after = world->slots[action->component][1].crash_after = 2 * SECOND;
    return action_hold(action, &wish_of(world, action)->typos);
}

static void end_trouble(World *world, Action *action)
{
    world->slots[action->component][0].crash_after = world->slots[action->component][1].crash_after = 0;
}

static bool downgrade(World *world, Action *action)
{
    return action_hold(action, &world->wish.downgrades);
}

static bool change_config(World *world, Action *action)
{
    return ++wish_of(world, action)->config_revision;
}

static bool break_config(World *world, Action *action)
{
    return action_hold(action, &wish_of(world, action)->bad_configs);
}

static bool change_online_key(World *world, Action *action)
{
    return ++wish_of(world, action)->online_revision;
}

static bool try_online_key(World *world, Action *action)
{
    return action_hold(action, &wish_of(world, action)->passing_values);
}

static bool set_refused_value(World *world, Action *action)
{
    return action_hold(action, &wish_of(world, action)->refused_values);
}

bool set_deadly_value(World *world, Action *action)
{
    if (wish_of(world, action)->had_deadly_value)
        return false;
    wish_of(world, action)->had_deadly_value = true;
    return action_hold(action, &wish_of(world, action)->deadly_values);
}

bool restart(World *world, Action *action)
{
    return ++wish_of(world, action)->restart;
}

static bool scale(World *world, Action *action, int direction)
{
    ComponentWish *wish = wish_of(world, action);
    int wanted = wish->replicas + direction * (int)dice_between(&world->dice, 1, 2);

    if (wish->absent || world->wish.moved || (world->neighbour && action->component == PD))
        return false;
    action->before = wish->replicas;
    wish->replicas = MOST(fewest[action->component], LEAST(wanted, most[action->component]));
    return wish->replicas != action->before;
}

static bool scale_out(World *world, Action *action)
{
    return scale(world, action, 1);
}

static bool scale_in(World *world, Action *action)
{
    return scale(world, action, -1);
}

static void take_scaling_back(World *world, Action *action)
{
    wish_of(world, action)->replicas = action->before;
}

/* The scaling comes at this action's end, when the upgrade is under way. */
static void scale_either_way(World *world, Action *action)
{
    if (dice_one_in(&world->dice, 3) || !scale_in(world, action))
        scale_out(world, action);
}

static bool scale_below_max_replicas(World *world, Action *action)
{
    return action_hold(action, &world->wish.too_few_stores);
}

static bool set_scale_policy(World *world, Action *action)
{
    wish_of(world, action)->parallelism = (int)dice_between(&world->dice, 1, 3);
    scale_either_way(world, action);
    return true;
}

static bool add_section(World *world, Action *action)
{
    ComponentWish *wish = wish_of(world, action);

    if (wish->replicas)
        return false;
    wish->absent = false;
    wish->replicas = (int)dice_between(&world->dice, 1, 2);
    return true;
}

static void add_section_at_last(World *world, Action *action)
{
    add_section(world, action);
}

static bool upgrade_without_section(World *world, Action *action)
{
    return wish_of(world, action)->absent && upgrade(world, action);
}

static bool scale_to_zero(World *world, Action *action)
{
    action->before = wish_of(world, action)->replicas;
    wish_of(world, action)->replicas = 0;
    return action->before > 0;
}

static bool remove_section(World *world, Action *action)
{
    return !wish_of(world, action)->absent && (wish_of(world, action)->absent = true);
}

static void remove_empty_section(World *world, Action *action)
{
    if (!wish_of(world, action)->replicas)
        remove_section(world, action);
}

static bool switch_reclaim(World *world, Action *action)
{
    (void)action;
    world->wish.reclaims = !world->wish.reclaims;
    return true;
}

static bool grow_volume(World *world, Action *action)
{
    if (!world->wish.expands)
        return action_hold(action, &wish_of(world, action)->oversizes);
    wish_of(world, action)->gib += 10;
    return true;
}

static bool share_claim(World *world, Action *action)
{
    wish_of(world, action)->shares_claim = !wish_of(world, action)->shares_claim;
    return true;
}

static bool pause_cluster(World *world, Action *action)
{
    return action_hold(action, &world->wish.pauses);
}

static bool suspend(World *world, Action *action)
{
    return action_hold(action, &world->wish.suspensions);
}

bool begin_canary(World *world, Action *action)
{
    ComponentWish *wish = wish_of(world, action);

    if (wish->partition)
        return false;
    wish->partition = (int)dice_between(&world->dice, 1, wish->replicas);
    bool at_rest = !why_not_converged(world);
    wish->partition_since = world->now;
    for (int ordinal = 0; at_rest && ordinal < wish->partition; ordinal++)
        world->slots[action->component][ordinal].held_image = world->slots[action->component][ordinal].runner->image;
    world->wish.version += world->wish.version < NEWEST_VERSION && dice_one_in(&world->dice, 2);
    return restart(world, action);
}

void end_canary(World *world, Action *action)
{
    const Slot *lowest = &world->slots[action->component][0];

    /* A Pod outside the canary is lost first. */
    if (!action->before++ && lowest->held_image && lowest->runner) {
        store_delete(world, lowest->runner->pod, NULL, false);
        action->ends_at = world->now + 40 * SECOND;
        return;
    }
    wish_of(world, action)->partition = 0;
    for (int ordinal = 0; ordinal < world->pod_limit; ordinal++)
        world->slots[action->component][ordinal].held_image = NULL;
}

static bool request_of_pod(World *world, Action *action)
{
    bool stays = action->component != TIDB && dice_one_in(&world->dice, 3);

    if (!action->runner)
        return false;
    action->target = text_format("%s: %s", action->runner->pod->name, stays ? "none" : "delete-pod");
    store_annotate(world, action->runner->pod, pod_requests[action->component], stays ? "none" : "delete-pod");
    return true;
}

static void withdraw_request(World *world, Action *action)
{
    if (!action->runner->pod->gone)
        store_annotate(world, action->runner->pod, pod_requests[action->component], NULL);
}

static bool replace_volume(World *world, Action *action)
{
    if (!action->runner || wish_of(world, action)->replicas < (action->component == TIFLASH ? 1 : 3))
        return false;
    action->target = action->runner->pod->name;
    wish_of(world, action)->replaced_volume = true;
    store_annotate(world, action->runner->pod, REPLACE_VOLUME, "true");
    return true;
}

static bool recover_failover(World *world, Action *action)
{
    (void)action;
    world->wish.recovers = !world->wish.recovers;
    return true;
}

/* Any object that the TidbCluster owns, but for the ledger. */
static Object *any_child(World *world, Action *action)
{
    Object *picked = NULL;
    int count = 0;

    EACH (object, world->objects)
        if ((*object)->owner && (*object)->owner->kind == &cluster_kind && !(*object)->deleting &&
            !text_equal((*object)->name, SIM_LEDGER) && dice_one_in(&world->dice, ++count))
            picked = *object;
    if (picked)
        action->target = text_format("%s %s", picked->kind->name, picked->name);
    return picked;
}

static bool delete_child(World *world, Action *action)
{
    Object *child = any_child(world, action);

    if (child)
        store_delete(world, child, dice_one_in(&world->dice, 2) ? "Orphan" : NULL, false);
    return child != NULL;
}

static void edit_set(World *world, Action *action, const Object *set)
{
    cJSON *spec = TREE_AT(set->tree, "spec");
    int change = (int)dice_between(&world->dice, -1, 1), replicas = (int)tree_int(TREE_AT(spec, "replicas")) + change;

    if (!change) {
        tree_set(tree_branch(TREE_AT(spec, "template", "metadata"), "annotations"), "example.com/edited", STR("yes"));
    } else if (replicas >= 0 && component_of_set(set->name, &action->component)) {
        tree_set(spec, "replicas", INT(replicas));
        wish_of(world, action)->most_replicas = MOST(wish_of(world, action)->most_replicas, replicas);
    }
    action->target = text_format("%s: %s", action->target, change ? text_format("%d replicas", replicas) : "template");
}

static bool edit_child(World *world, Action *action)
{
    Object *child = any_child(world, action);

    if (!child)
        return false;
    if (child->kind == &stateful_set_kind)
        edit_set(world, action, child);
    else if (child->kind == &service_kind)
        tree_set(tree_branch(TREE_AT(child->tree, "spec"), "selector"), LABEL_COMPONENT, STR("nothing"));
    else if (child->kind == &config_map_kind)
        tree_set(tree_branch(child->tree, "data"),
                 config_file_key(text_after(child->name, sim_set_name(TIFLASH)) ? TIFLASH : PD),
                 STR(MODEL_BAD_CONFIG_KEY " = true\n"));
    else
        tree_set(tree_branch(child->tree, "spec"), "maxUnavailable", INT(9));
    store_commit_spec(world, child);
    return true;
}

static bool delete_ledger(World *world, Action *action)
{
    Object *ledger = store_find(world, &config_map_kind, SIM_LEDGER);

    (void)action;
    world->ledger_lost = true;
    world->clients_left_to_user |= world->pd_recovered;
    /* Only the ledger knew which restarts had been made. */
    if (world->pd_recovered && world_truth(world).unlisted_stores.count > 0)
        invariants_expect_rejoin(world);
    /* And which PD was told to leave. If that one holds up the others, status has the user delete its Pod. */
    EACH (runner, world->runners)
        if ((*runner)->process && !(*runner)->pod->gone && !(*runner)->pod->deleting &&
            !model_heeds_sigterm((*runner)->process) && !world_truth(world).leader)
            store_delete(world, (*runner)->pod, NULL, false);
    if (ledger)
        store_delete(world, ledger, NULL, false);
    return ledger != NULL;
}

static bool replace_every_volume(World *world, Action *action)
{
    if (wish_of(world, action)->replicas <= MAX_REPLICAS)
        return false;
    wish_of(world, action)->replaced_volume = true;
    EACH (runner, world->runners)
        if ((*runner)->component == action->component && !(*runner)->pod->gone)
            store_annotate(world, (*runner)->pod, REPLACE_VOLUME, "true");
    return action_hold(action, &world->weather.provisioner_outages);
}

static bool empty_tiflash_with_copies(World *world, Action *action)
{
    return !why_not_converged(world) && scale_to_zero(world, action) &&
           action_hold(action, &world->wish.keeps_tiflash_copies);
}

static bool turn_client_tls_on(World *world, Action *action)
{
    (void)action;
    if (world->wish.client_tls)
        return false;
    world->wish.client_tls = true;
    return true;
}

/* As kubectl drain tries, or as OpenShift's drainer does. */
bool drain_node(World *world, Action *action)
{
    if (!action->runner || world->drain.runner)
        return false;
    world->drain = (Drain){action->runner, dice_one_in(&world->dice, 3) ? 5 * MINUTE : 5 * SECOND, .due = world->now};
    action->target = text_format("%s, every %s", action->runner->pod->name, duration_format(world->drain.period));
    return true;
}

static void give_drain_up(World *world, Action *action)
{
    if (world->drain.runner == action->runner)
        world->drain = (Drain){0};
}

static bool restart_both(World *world, Action *action)
{
    if (!world->neighbour)
        return false;
    return restart(world->neighbour, action) && restart(world, action);
}

/* PingCAP's way to new nodes. */
static bool move_to_joined_cluster(World *world, Action *action)
{
    (void)action;
    if (!world->neighbour || world->wish.joins || !world->neighbour->wish.component[PD].replicas)
        return false;
    world->wish.moved = true;
    EACH_USED (id, world)
        world->wish.component[id].replicas = 0;
    return true;
}

const Happening edits[] = {
    {"upgrade", 6, 0, upgrade, NULL, 0, 0},
    {"mistyped-image", 4, OF_ANY, mistype_image, NULL, 10 * SECOND, 4 * MINUTE},
    {"mistyped-image-in-trouble", 1, OF_TIKV | OF_TIDB, mistype_image_in_trouble, end_trouble, 30 * SECOND, 3 * MINUTE},
    {"downgrade", 3, 0, downgrade, NULL, 10 * SECOND, 3 * MINUTE},
    {"config", 3, OF_ANY, change_config, NULL, 0, 0},
    {"crashing-config", 4, OF_ANY, break_config, NULL, 10 * SECOND, 4 * MINUTE},
    {"online-config", 5, OF_PD | OF_TIKV | OF_TIDB, change_online_key, NULL, 0, 0},
    {"online-config-taken-back", 3, OF_PD | OF_TIKV | OF_TIDB, try_online_key, NULL, SECOND, MINUTE},
    {"refused-online-config", 1, OF_PD | OF_TIKV | OF_TIDB, set_refused_value, NULL, 10 * SECOND, 3 * MINUTE},
    {"deadly-online-config", 2, OF_TIKV | OF_TIDB, set_deadly_value, NULL, 10 * SECOND, 4 * MINUTE},
    {"restart", 3, OF_ANY, restart, NULL, 0, 0},
    {"scale-out", 5, OF_ANY, scale_out, NULL, 0, 0},
    {"scale-in", 9, OF_ANY, scale_in, NULL, 0, 0},
    {"scale-out-taken-back", 2, OF_ANY, scale_out, take_scaling_back, SECOND, MINUTE},
    {"scale-in-taken-back", 6, OF_DATA | OF_TICDC, scale_in, take_scaling_back, SECOND, 90 * SECOND},
    {"scale-mid-upgrade", 4, OF_ANY, upgrade, scale_either_way, 0, 3 * MINUTE},
    {"below-max-replicas", 2, OF_TIKV, scale_below_max_replicas, NULL, 10 * SECOND, 3 * MINUTE},
    {"scale-policy", 2, OF_TIKV | OF_TIDB | OF_TIFLASH, set_scale_policy, NULL, 0, 0},
    {"section-added", 30, OF_OPTIONAL, add_section, NULL, 0, 0},
    {"section-added-mid-upgrade", 20, OF_OPTIONAL, upgrade_without_section, add_section_at_last, 0, 3 * MINUTE},
    {"section-removed", 3, OF_OPTIONAL, remove_section, NULL, 0, 0},
    {"section-removed-and-put-back", 3, OF_OPTIONAL, remove_section, add_section_at_last, SECOND, 2 * MINUTE},
    {"section-emptied-and-removed", 4, OF_OPTIONAL, scale_to_zero, remove_empty_section, 10 * SECOND, 4 * MINUTE},
    {"pv-reclaim", 1, 0, switch_reclaim, NULL, 0, 0},
    {"volume-growth", 4, OF_DATA, grow_volume, NULL, 10 * SECOND, MINUTE},
    {"shared-claim", 2, OF_ANY, share_claim, NULL, 0, 0},
    {"pause", 2, 0, pause_cluster, NULL, 10 * SECOND, 4 * MINUTE},
    {"suspend", 3, 0, suspend, NULL, SECOND, 2 * MINUTE},
    {"partition", 2, OF_TIKV | OF_TIDB, begin_canary, end_canary, MINUTE, 5 * MINUTE},
    {"evict-leader", 2, OF_TIKV, request_of_pod, withdraw_request, 5 * SECOND, 3 * MINUTE},
    {"pd-transfer-leader", 1, OF_PD, request_of_pod, withdraw_request, 5 * SECOND, 2 * MINUTE},
    {"tidb-graceful-shutdown", 1, OF_TIDB, request_of_pod, withdraw_request, 5 * SECOND, 2 * MINUTE},
    {"replace-volume", 3, OF_DATA, replace_volume, NULL, 0, 0},
    {"recover-failover", 1, 0, recover_failover, NULL, 0, 0},
    {"child-deleted", 3, 0, delete_child, NULL, 0, 0},
    {"child-edited", 3, 0, edit_child, NULL, 0, 0},
    {"ledger-deleted", 3, 0, delete_ledger, NULL, 0, 0},
    {"every-volume-replaced", 1, OF_TIKV, replace_every_volume, NULL, 3 * MINUTE, 8 * MINUTE},
    {"tiflash-emptied-with-copies", 3, OF_TIFLASH, empty_tiflash_with_copies, take_scaling_back, MINUTE, 3 * MINUTE},
    {"client-tls-before-its-secrets", 2, 0, turn_client_tls_on, supply_certificates, 30 * SECOND, 3 * MINUTE},
    {"node-drained", 5, OF_PD | OF_TIKV, drain_node, give_drain_up, MINUTE, 7 * MINUTE},
    {"new-volumes", 3, OF_DATA | OF_TIDB, replace_volumes, NULL, 0, 0},
    {"new-volumes-taken-back", 2, OF_DATA | OF_TIDB, replace_volumes, take_volumes_back, SECOND, 5 * MINUTE},
    {"class-taken-back", 1, OF_DATA, change_class_for_a_time, NULL, 10 * SECOND, 3 * MINUTE},
    {"attributes-class", 1, OF_DATA, change_attributes, NULL, 0, 0},
    {"size-too-large", 1, OF_DATA, ask_for_too_much, ask_for_a_little_more, 10 * SECOND, 3 * MINUTE},
    {"size-too-small", 1, OF_TIKV, ask_for_too_little, NULL, 30 * SECOND, 4 * MINUTE},
    {"window-closed", 4, OF_ANY, close_window, NULL, 3 * MINUTE, 8 * MINUTE},
    {"canary-period", 3, OF_ANY, set_canary_period, NULL, 0, 0},
    {"waves", 3, OF_TIKV, roll_in_waves, NULL, 0, 0},
    {"tls-switched", 1, 0, switch_tls, supply_certificates, SECOND, MINUTE},
    {"tls-switch-taken-back", 1, 0, switch_tls, take_tls_back, SECOND, 3 * MINUTE},
    {"tls-switch-not-allowed", 1, 0, switch_tls_without_leave, take_tls_back, 10 * SECOND, MINUTE},
    {"both-restarted", 25, OF_PD | OF_TIKV, restart_both, NULL, 0, 0},
    {"moved-to-joined-cluster", 6, 0, move_to_joined_cluster, NULL, 0, 0},
    {0},
};

const char *const joined_happenings[] = {"both-restarted",
                                         "moved-to-joined-cluster",
                                         "restart",
                                         "config",
                                         "scale-out",
                                         "scale-in",
                                         "node-drained",
                                         "ledger-deleted",
                                         "crash",
                                         "pod-deleted",
                                         "election",
                                         "stale-cache",
                                         "slow-controllers",
                                         "conflicts",
                                         "lost-replies",
                                         "api-outage",
                                         "operator-dies",
                                         NULL};
