#include "tests/sim/big_changes.h"

enum { NEW_CLASS, SMALLER, OTHER_LAYOUT };

static void change_volumes(World *world, Action *action, int direction)
{
    ComponentWish *wish = &world->wish.component[action->component];

    wish->other_class ^= action->before == NEW_CLASS;
    wish->second_volume ^= action->before == OTHER_LAYOUT;
    wish->gib -= action->before == SMALLER ? direction : 0;
}

bool replace_volumes(World *world, Action *action)
{
    static const char *const changes[] = {[NEW_CLASS] = "class", [SMALLER] = "size", [OTHER_LAYOUT] = "layout"};
    Wish *wish = &world->wish;

    action->before = (int)dice_between(&world->dice, NEW_CLASS, action->component == TIFLASH ? SMALLER : OTHER_LAYOUT);
    if (action->component == TIDB && action->before == SMALLER)
        return false;
    if (!wish->replaces)
        wish->spares = (int)dice_between(&world->dice, 0, 3);
    user_replaces_volumes(wish);
    change_volumes(world, action, 1);
    action->target = text_format("%s: %s", action->target, changes[action->before]);
    return true;
}

void take_volumes_back(World *world, Action *action)
{
    change_volumes(world, action, -1);
}

bool change_class_for_a_time(World *world, Action *action)
{
    return action_hold(action, &world->wish.component[action->component].passing_classes);
}

bool change_attributes(World *world, Action *action)
{
    return ++world->wish.component[action->component].attributes_revision;
}

bool ask_for_too_much(World *world, Action *action)
{
    return world->wish.expands && action_hold(action, &world->wish.component[action->component].huge_sizes);
}

void ask_for_a_little_more(World *world, Action *action)
{
    world->wish.component[action->component].gib += 10;
}

bool ask_for_too_little(World *world, Action *action)
{
    if (why_not_converged(world))
        return false;
    user_replaces_volumes(&world->wish);
    return action_hold(action, &world->wish.component[action->component].tiny_sizes);
}

static void close_for(World *world, Millis length)
{
    world->wish.closed_at = world->now;
    world->wish.rested_as_it_closed = false;
    world->wish.opens_at = (world->now + length) / MINUTE * MINUTE;
}

/* Often a rollout is asked for in the same breath. */
bool close_window(World *world, Action *action)
{
    if (world->wish.opens_at > world->now)
        return false;
    close_for(world, action->duration);
    world->wish.rested_as_it_closed = world->now > SIM_START + MINUTE && !why_not_converged(world);
    world->wish.component[action->component].restart += dice_one_in(&world->dice, 3);
    world->wish.version += world->wish.version < NEWEST_VERSION && dice_one_in(&world->dice, 3);
    return true;
}

bool set_canary_period(World *world, Action *action)
{
    if (world->wish.canary_period)
        return false;
    world->wish.canary_period = dice_between(&world->dice, 1, 3) * MINUTE;
    world->wish.canary_period_since = world->now;
    return ++world->wish.component[action->component].restart;
}

/* A wave has a third of the stores at most. */
bool roll_in_waves(World *world, Action *action)
{
    ComponentWish *wish = &world->wish.component[action->component];

    world->wish.wave = (int)dice_between(&world->dice, 2, 3);
    world->wish.largest_wave = MOST(world->wish.largest_wave, world->wish.wave);
    wish->replicas = (int)dice_between(&world->dice, 6, 7);
    /* So that there may be fewer zones than copies. */
    if (action->runner && dice_one_in(&world->dice, 2))
        world->wish.zone_of_new_stores = action->runner->machine;
    return ++wish->restart;
}

bool cut_rollout(World *world, Action *action)
{
    return ++world->wish.component[action->component].restart;
}

/* Called first to close the window, and again when everything must have come to a stand. */
void judge_cut_rollout(World *world, Action *action)
{
    if (!action->before++) {
        close_for(world, 12 * MINUTE);
        action->ends_at = world->now + 10 * MINUTE;
    } else if (world_truth(world).evictions) {
        world_fail(world, "window-leaves-no-eviction", "a store is still kept from leading");
    } else if (why_not_converged(world) &&
               !text_contains(status_conditions(world), time_format(world->wish.opens_at))) {
        world_fail(world, "window-shown", "status does not say when the rollout goes on: %s", status_conditions(world));
    }
}

bool roll_out_to_a_bad_canary(World *world, Action *action)
{
    if (world->wish.component[action->component].replicas < 3)
        return false;
    world->wish.canary_period = 6 * MINUTE;
    world->wish.canary_period_since =
        world->now - HOUR; /* it comes with the edit, so no cache can have one without the other */
    world->first_pods[action->component] = (FirstPod){0};
    return ++world->wish.component[action->component].restart;
}

/* The canary crashes once. Long after its period, the user gives up on it. */
void follow_bad_canary(World *world, Action *action)
{
    FirstPod *first = &world->first_pods[action->component];
    const Runner *runner = world->slots[action->component][first->ordinal].runner;

    if (!first->failed && first->revision && runner_serves(runner) && world->now - first->stopped_at < 5 * MINUTE) {
        model_kill(world->model, runner->process);
        first->failed = true;
        action->ends_at = world->now + 10 * MINUTE;
        return;
    }
    if (first->failed && !text_contains(status_conditions(world), "CanaryFailed"))
        world_fail(world, "canary-judged", "its crash is not in status: %s", status_conditions(world));
    world->wish.canary_period = 0;
}

bool switch_tls_without_leave(World *world, Action *action)
{
    (void)action;
    if (!world->may_use_tls || !world_truth(world).bootstrapped ||
        (!world->wish.allows_outage && why_not_converged(world)))
        return false;
    world->wish.tls = !world->wish.tls;
    return true;
}

bool switch_tls(World *world, Action *action)
{
    if (!switch_tls_without_leave(world, action))
        return false;
    world->wish.allows_outage = true;
    if (dice_one_in(&world->dice, 2))
        user_make_secrets(world);
    return true;
}

void supply_certificates(World *world, Action *action)
{
    (void)action;
    user_make_secrets(world);
}

void take_tls_back(World *world, Action *action)
{
    world->wish.tls = !world->wish.tls;
    supply_certificates(world, action);
}
