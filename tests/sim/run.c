#include "tests/sim/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/happening.h"
#include "tests/sim/operator.h"

#define TIME_TO_CONVERGE HOUR
#define HEALING_PERIOD (2 * MINUTE)
#define QUIET_PERIOD (2 * MINUTE)

enum { QUIET_PASSES = 3, STEP_LIMIT = 100000, DRAWS = 8, REPORTS_PER_JOB = 20 };
enum { FAMILIES_FOR_A_JOINED_ONE = 24, SEEDS_FOR_A_TRIAL = 16 };

typedef struct Run {
    World world, joined;
    Operator operator_, joined_operator;
    LIST(Action) actions; /* those that have yet to end */
    long steps;
} Run;

static void apply_all(World *world)
{
    user_apply(world);
    if (world->neighbour)
        user_apply(world->neighbour);
}

static void advance_all(Run *run, Millis now)
{
    World *world = &run->world, *joined = world->neighbour;

    world_advance(world, now);
    if (!joined)
        return;
    world_advance(joined, now);
    if (joined->broken)
        world_fail(world, joined->broken, "in the joined cluster, %s", joined->evidence);
}

static void end_action(Run *run, Action *listed)
{
    Action action = *listed;

    REMOVE(run->actions, listed);
    if (action.held || action.what->end)
        TRACE(action.world, "ENDS      %s %s", action.what->name, action.target);
    if (action.held)
        --*action.held;
    if (action.what->end)
        action.what->end(action.world, &action);
    if (action.ends_at > action.world->now)
        PUSH(run->actions, action);
    apply_all(&run->world);
}

static long writes_of(const Run *run)
{
    return run->world.writes + run->joined.writes;
}

/* Goes to the next due event, or to `limit` if that comes first. Returns true when a pass has just ended well. */
static bool step(Run *run, Millis limit)
{
    World *world = &run->world;
    Millis due = LEAST(world_next_due(world), operator_next_due(&run->operator_));
    Action *ending = NULL;

    if (++run->steps == STEP_LIMIT)
        world_fail(world, "no-busy-loop", "%ld passes and %ld writes, and no end", run->operator_.passes,
                   world->writes);
    if (world->neighbour)
        due = LEAST(due, LEAST(world_next_due(&run->joined), operator_next_due(&run->joined_operator)));
    due = LEAST(due, limit);
    EACH (action, run->actions) {
        if (action->ends_at <= due) {
            due = action->ends_at;
            ending = action;
        }
    }
    advance_all(run, due);
    if (ending) {
        end_action(run, ending);
        advance_all(run, due);
    }
    if (world->neighbour && operator_next_due(&run->joined_operator) <= world->now)
        operator_run(&run->joined_operator);
    return !world->broken && operator_next_due(&run->operator_) <= world->now && operator_run(&run->operator_);
}

static void pass_time(Run *run, Millis until)
{
    while (!run->world.broken && run->world.now < until)
        step(run, until);
}

static bool suits_joined_clusters(const Happening *what)
{
    const char *const *name = joined_happenings;

    while (*name && !text_equal(*name, what->name))
        name++;
    return *name != NULL;
}

static int weight_of(const World *world, const Happening *what)
{
    if (world->neighbour && !suits_joined_clusters(what))
        return 0;
    EACH_USED (id, world)
        if (!what->components || what->components >> id & 1)
            return what->weight;
    return 0;
}

static const Happening *draw(World *world, const Happening *table)
{
    int total = 0;

    for (const Happening *row = table; row->name; row++)
        total += weight_of(world, row);
    for (int64_t left = dice_between(&world->dice, 0, total - 1); left >= weight_of(world, table); table++)
        left -= weight_of(world, table);
    return table;
}

static Action aim(World *world, const Happening *what)
{
    /* TiKV is where most can go wrong. The last three are in few seeds, and make up for it there. */
    static const int odds[COMPONENT_COUNT] = {
        [PD] = 2, [TIKV] = 3, [TIDB] = 1, [TIFLASH] = 6, [TICDC] = 6, [TIPROXY] = 3};
    ComponentId lots[32];
    size_t count = 0;
    Action action = {.what = what,
                     .duration = dice_between(&world->dice, what->shortest, what->longest),
                     .target = "",
                     .world = world};
    int pods = 0;

    action.ends_at = world->now + action.duration;
    if (!what->components)
        return action;
    EACH_USED (id, world)
        for (int i = 0; i < odds[id]; i++)
            lots[count++] = id;
    do
        action.component = lots[dice_index(&world->dice, count)];
    while (!(what->components >> action.component & 1));
    action.target = components[action.component].name;
    EACH (runner, world->runners)
        if ((*runner)->component == action.component && !(*runner)->pod->gone && dice_one_in(&world->dice, ++pods))
            action.runner = *runner;
    return action;
}

static void begin_one(Run *run, const Happening *table)
{
    World *world = run->world.neighbour && dice_one_in(&run->world.dice, 2) ? &run->joined : &run->world;
    TallyGroup group = table == faults ? TALLY_FAULTS : TALLY_EDITS;

    for (int attempt = 0; attempt < DRAWS; attempt++) {
        Action action = aim(world, draw(world, table));

        if (!action.what->begin(world, &action))
            continue;
        tally_add(world->tally, group, action.what->name, 1);
        TRACE(world, "%s %s %s", group == TALLY_EDITS ? "EDIT     " : "FAULT    ", action.what->name, action.target);
        if (action.what->longest)
            PUSH(run->actions, action);
        apply_all(world);
        advance_all(run, world->now);
        return;
    }
}

static void disturb(Run *run)
{
    static const Millis longest_gaps[] = {2 * SECOND, 15 * SECOND, 15 * SECOND, MINUTE, MINUTE, 3 * MINUTE};
    World *world = &run->world;
    int64_t count = dice_between(&world->dice, 2, 7);

    for (int i = 0; i < count && !world->broken; i++) {
        /* The first is mostly an edit, so that the faults after it find the operator at work. */
        begin_one(run, dice_between(&world->dice, 1, 100) <= (i ? 35 : 85) ? edits : faults);
        pass_time(run, world_soon(world, 0, longest_gaps[dice_index(&world->dice, COUNT(longest_gaps))]));
    }
    while (run->actions.count && !world->broken)
        step(run, NEVER);
    world->weather.writes_to_live = run->joined.weather.writes_to_live = 0;
}

static const char *why_not_all_converged(const World *world)
{
    const char *fault = why_not_converged(world);

    return fault || !world->neighbour ? fault : why_not_converged(world->neighbour);
}

static bool has_converged(const World *world)
{
    ARENA_SCOPE();

    return !why_not_all_converged(world);
}

/* With `to_rest` the user helps, and the operator must also have stopped writing. */
static void converge(Run *run, bool to_rest)
{
    World *world = &run->world;
    Millis deadline = world->now + TIME_TO_CONVERGE, heal_at = to_rest ? world->now : NEVER, busy_at = world->now;
    long writes = writes_of(run), quiet_passes = 0;

    while (!world->broken && world->now < deadline) {
        if (heal_at <= world->now) {
            user_heal(world);
            if (world->neighbour)
                user_heal(world->neighbour);
            heal_at = world->now + HEALING_PERIOD;
        }
        if (!step(run, LEAST(deadline, heal_at)))
            continue;
        if (writes != writes_of(run) || !has_converged(world)) {
            writes = writes_of(run);
            busy_at = world->now;
            quiet_passes = 0;
        } else if (!to_rest || (++quiet_passes >= QUIET_PASSES && world->now - busy_at >= QUIET_PERIOD)) {
            return;
        }
    }

    const char *fault = why_not_all_converged(world);
    if (fault)
        world_fail(world, "converges", "%s%s", to_rest ? "" : "with no fault: ", fault);
    else
        world_fail(world, "goes-quiet", "the cluster is as wanted, but passes still write or fail");
}

static void count_work(Run *run, Tally *tally)
{
    tally_add(tally, TALLY_WORK, "passes", run->operator_.passes);
    tally_add(tally, TALLY_WORK, "writes", run->world.writes);
    run->operator_.passes = run->world.writes = 0;
}

static void finish_seed(Run *run, uint64_t seed)
{
    World *world = &run->world;

    watch_for_a_loop(true);
    world->dice = (Dice){dice_next(&world->dice) ^ dice_next(&(Dice){seed})};
    disturb(run);
    if (!world->broken) {
        TRACE(world, "HEALING   the faults have stopped");
        converge(run, true);
    }
    if (!world->broken && !world->neighbour && dice_one_in(&world->dice, SEEDS_FOR_A_TRIAL)) {
        begin_one(run, trials);
        converge(run, false);
    }
    if (world->broken && world->tracing && world->neighbour)
        world_describe(world->neighbour);
    if (world->broken && world->tracing)
        world_describe(world);
    if (world->broken && tally_total(world->tally, TALLY_FAILURES) < REPORTS_PER_JOB)
        printf("seed %" PRIu64 ": %s: %s\n", seed, world->broken, world->evidence);
    if (world->broken)
        tally_add(world->tally, TALLY_FAILURES, world->broken, 1);
    tally_add(world->tally, TALLY_WORK, "seeds", 1);
    tally_add(world->tally, TALLY_WORK, "simulated-minutes", (long)((world->now - SIM_START) / MINUTE));
    count_work(run, world->tally);
}

static void finish_seed_in_a_fork(Run *run, uint64_t seed)
{
    int status = 0;
    pid_t child = fork();

    if (child == 0) {
        finish_seed(run, seed);
        _exit(0);
    }
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return;
    printf("seed %" PRIu64 ": no-crash: it ended with status %#x\n", seed, (unsigned)status);
    tally_add(run->world.tally, TALLY_FAILURES, "no-crash", 1);
}

void run_family(uint64_t first, uint64_t last, Tally *tally, bool tracing)
{
    Run run = {.world = {.tally = tally, .tracing = tracing, .may_use_tls = true}};
    World *world = &run.world;
    ARENA_USE(&world->arena);

    watch_for_a_loop(true);
    world_begin(world, first / FAMILY_SIZE);
    operator_begin(&run.operator_, world);
    if (first / FAMILY_SIZE % FAMILIES_FOR_A_JOINED_ONE == 1) {
        converge(&run, false);
        world_join(&run.joined, world);
        operator_begin(&run.joined_operator, &run.joined);
        converge(&run, false);
    } else if (dice_one_in(&world->dice, 5))
        pass_time(&run, world_soon(world, 0, 2 * MINUTE));
    else
        converge(&run, false);
    count_work(&run, tally);
    watch_for_a_loop(false);
    for (uint64_t seed = first; seed < last; seed++)
        finish_seed_in_a_fork(&run, seed);
    /* The last runs here, where a debugger sees it and leaks are found. */
    finish_seed(&run, last);
    watch_for_a_loop(false);
    operator_end(&run.operator_);
    if (world->neighbour) {
        operator_end(&run.joined_operator);
        world_end(&run.joined);
    }
    world_end(world);
}
