/* One seed of a restore: what is applied, what goes wrong, and where it must end. */
#include <inttypes.h>
#include <stdio.h>

#include "api/backup/restore.h"
#include "kube/job.h"
#include "tests/sim/happening.h"
#include "tests/sim/restore/restore.h"
#include "tests/support/volume_backup.h"

#define TIME_TO_END (4 * HOUR)
#define AFTERMATH (6 * MINUTE)

/*
 * Every fourth seed crashes after each of its writes, up to a number that no restore needs. That must end
 * some time, since a call to a server and its record are two. The others crash once, each a write later than the last.
 */
enum { CRASH_POINTS = 150, MOST_CRASHES = 2 * CRASH_POINTS };

/* What somebody does to the restore. False if it does not apply yet. */
typedef struct Mishap {
    const char *name;
    bool (*strike)(Rehearsal *self);
    bool may_end_it;
} Mishap;

static bool fail_br(Rehearsal *self)
{
    return self->br_fails = true;
}

static bool lose_job_pod(Rehearsal *self)
{
    JobRun *run = self->jobs.count ? &self->jobs.items[self->jobs.count - 1] : NULL;

    if (run && run->pod && !run->pod->gone)
        store_delete(&self->world, run->pod, NULL, true);
    return run && run->pod;
}

static bool delete_restore(Rehearsal *self)
{
    store_delete(&self->world, self->restore, NULL, false);
    return true;
}

static bool erase_status(Rehearsal *self)
{
    tree_set(self->restore->tree, "status", NULL);
    store_commit(&self->world, self->restore);
    return true;
}

static bool lose_claim(Rehearsal *self)
{
    Object *claim = storage_data_claim(&self->world, TIKV, 1);

    if (!claim || !self->of_volumes || self->success_shown)
        return false;
    store_delete(&self->world, claim, NULL, false);
    return self->claim_lost = true;
}

static bool leave_claim(Rehearsal *self)
{
    if (storage_data_claim(&self->world, TIKV, 2) || !self->of_volumes)
        return false;
    store_create(&self->world, &claim_kind,
                 OBJ({"metadata", OBJ({"name", STRF("tikv-%s-2", sim_set_name(TIKV))})},
                     {"spec", OBJ({"resources", OBJ({"requests", OBJ({"storage", STR("10Gi")})})})}));
    return true;
}

static bool clear_recovery_mode(Rehearsal *self)
{
    if (!self->of_volumes || !shows(self->restore->tree, "Scheduled"))
        return false;
    tree_set(TREE_AT(self->cluster->tree, "spec"), "recoveryMode", NULL);
    store_commit_spec(&self->world, self->cluster);
    return true;
}

static bool crash_store(Rehearsal *self)
{
    const Runner *runner = self->world.slots[TIKV][0].runner;

    if (runner && runner->process)
        model_kill(self->world.model, runner->process);
    return runner && runner->process;
}

static bool delete_ledger(Rehearsal *self)
{
    Object *ledger = store_find(&self->world, &config_map_kind, SIM_LEDGER);

    if (ledger)
        store_delete(&self->world, ledger, NULL, false);
    return ledger != NULL;
}

static const Mishap mishaps[] = {
    {"br-fails", fail_br, true},
    {"job-pod-lost", lose_job_pod, true},
    {"restore-deleted", delete_restore, true},
    {"restore-status-erased", erase_status, true},
    {"restored-claim-deleted", lose_claim, true},
    {"leftover-claim", leave_claim, true},
    {"recovery-mode-cleared", clear_recovery_mode, false},
    {"store-crash", crash_store, false},
    {"ledger-deleted", delete_ledger, false},
};

/* Those faults of the other seeds that no restore may fail from. */
static const char *const weathers[] = {"election",  "cold-election", "stale-cache", "slow-controllers",
                                       "conflicts", "lost-replies",  "api-outage",  "status-erased"};

typedef struct Course {
    bool always_crashes, may_fail;
    const Mishap *mishap; /* NULL once it has struck */
    long mishap_after;    /* so many writes */
    Action weather;
    Millis weather_at;
    ComponentId late; /* its image takes long to pull */
    Millis pulled_at;
} Course;

/* br depends on TiFlash, which few of the other seeds have. */
static void add_tiflash(World *world)
{
    world->wish.component[TIFLASH] =
        (ComponentWish){.used = true, .gib = 10, .replicas = (int)dice_between(&world->dice, 1, 2)};
    user_apply(world);
}

static void pull_slowly(World *world, Course *course)
{
    EACH (runner, world->runners) {
        if ((*runner)->component != course->late || (*runner)->process || (*runner)->restarts)
            continue;
        if (!course->pulled_at)
            course->pulled_at = world_soon(world, SECOND, 4 * MINUTE);
        (*runner)->due = MOST((*runner)->due, course->pulled_at);
    }
}

static void apply(Rehearsal *self)
{
    World *world = &self->world;
    int leftovers = self->of_volumes && dice_one_in(&world->dice, 3) ? 3 : 0;
    const char *allowance = text_format("restore-leftover-volumes until %s", time_format(world->now + MINUTE));

    if (dice_one_in(&world->dice, 3))
        add_tiflash(world);
    self->tiflash_copies = world->wish.component[TIFLASH].replicas;
    self->cluster = store_find(world, &cluster_kind, SIM_CLUSTER);
    self->backupmeta = made_up_backupmeta(TREE_AT(self->cluster->tree, "spec"), leftovers);
    self->file_read = dice_one_in(&world->dice, 2);
    self->denied_reads = (int)dice_between(&world->dice, 0, 2);
    world->stored_file = self->file_read ? tree_print(self->backupmeta) : NULL;
    tree_set(TREE_AT(self->cluster->tree, "spec"), "recoveryMode", self->of_volumes ? BOOL(true) : NULL);
    store_commit_spec(world, self->cluster);
    store_create(world, &service_account_kind, OBJ({"metadata", OBJ({"name", STR("tidb-backup-manager")})}));
    self->restore = store_create(
        world, &restore_kind,
        OBJ({"metadata", OBJ({"name", STR(SIM_RESTORE)},
                             {"annotations", leftovers ? OBJ({"tidegate.io/allow", STR(allowance)}) : NULL})},
            {"spec",
             OBJ({"restoreMode", self->of_volumes ? STR("volume-snapshot") : NULL},
                 {"federalVolumeRestorePhase", self->federated ? STR("restore-volume") : NULL},
                 {"tolerateSingleTiKVOutage", self->of_volumes && dice_one_in(&world->dice, 3) ? BOOL(true) : NULL},
                 {"br", OBJ({"cluster", STR(SIM_CLUSTER)})},
                 {"s3", OBJ({"endpoint", STR(SIM_STORAGE)}, {"bucket", STR("bucket")}, {"prefix", STR("p")})})}));
    TRACE(world, "user      applies %s", self->restore->json.at);
}

static void federate(Rehearsal *self)
{
    cJSON *spec = TREE_AT(self->restore->tree, "spec");
    const char *phase = shows(self->restore->tree, "DataComplete")   ? "restore-finish"
                        : shows(self->restore->tree, "TikvComplete") ? "restore-data"
                                                                     : NULL;

    if (!phase || self->restore->gone || text_equal(phase, tree_text(TREE_AT(spec, "federalVolumeRestorePhase"))))
        return;
    tree_set(spec, "federalVolumeRestorePhase", STR(phase));
    store_commit(&self->world, self->restore);
}

static void change_weather(World *world, Course *course)
{
    const char *name = weathers[dice_index(&world->dice, COUNT(weathers))];
    const Happening *what = faults;

    if (course->weather.held)
        --*course->weather.held;
    while (!text_equal(what->name, name))
        what++;
    course->weather = (Action){.what = what, .duration = dice_between(&world->dice, what->shortest, what->longest)};
    course->weather_at = world->now + MOST(course->weather.duration, 20 * SECOND);
    if (dice_one_in(&world->dice, 3) || world->now > SIM_START + 12 * MINUTE || !what->begin(world, &course->weather))
        return;
    tally_add(world->tally, TALLY_FAULTS, name, 1);
    TRACE(world, "FAULT     %s", name);
}

static void step(Rehearsal *self, Course *course)
{
    World *world = &self->world;
    Millis due = LEAST(LEAST(world_next_due(world), jobs_next_due(self)), LEAST(self->due, course->weather_at));

    world_advance(world, LEAST(due, operator_next_due(&self->operator_)));
    pull_slowly(world, course);
    jobs_control(self);
    if (self->federated)
        federate(self);
    if (course->weather_at <= world->now)
        change_weather(world, course);
    if (course->mishap && world->writes >= course->mishap_after && course->mishap->strike(self)) {
        tally_add(world->tally, TALLY_FAULTS, course->mishap->name, 1);
        TRACE(world, "FAULT     %s", course->mishap->name);
        course->may_fail = course->mishap->may_end_it;
        course->mishap = NULL;
    }
    if (course->always_crashes)
        world->weather.writes_to_live = !self->success_shown && world->writes < MOST_CRASHES;
    if (operator_next_due(&self->operator_) <= world->now)
        operator_run(&self->operator_);
    if (self->due <= world->now)
        tasks_run(self);
    restore_watch(self);
}

/* What is still missing of a true end, or NULL. */
static const char *why_not_over(const Rehearsal *self, const Course *course)
{
    const cJSON *restore = self->restore->tree, *cluster = self->cluster->tree;

    if (!self->restore->gone && !shows_failure(restore) && !shows(restore, "Complete"))
        return "it has not ended";
    if (object_annotation(self->cluster, PINGCAP "tikv-volumes-ready"))
        return "the cluster's annotation still says that the volumes are ready";
    if (self->restore->gone)
        return NULL;
    if (shows_failure(restore) && !course->may_fail)
        return "it failed, and nothing gave it cause";
    if (shows_failure(restore))
        return text_equal(condition_status(cluster, "Restored"), "False") ? NULL
                                                                          : "the cluster does not show the failure";
    if (!shows(cluster, "Restored"))
        return "the cluster does not show the success";
    return self->claim_lost ? NULL : why_not_converged(&self->world);
}

static bool is_over(const Rehearsal *self, const Course *course)
{
    ARENA_SCOPE();

    return !why_not_over(self, course);
}

static void play(Rehearsal *self, Course *course)
{
    World *world = &self->world;

    while (!world->broken && world->now < SIM_START + TIME_TO_END && !is_over(self, course))
        step(self, course);
    if (!is_over(self, course))
        world_fail(world, "restore-ends", "%s: %s", why_not_over(self, course),
                   tree_print(TREE_AT(self->restore->tree, "status")));
    /* What is withdrawn must stay so. */
    for (Millis until = world->now + AFTERMATH; !world->broken && world->now < until;)
        step(self, course);
}

void run_restore(uint64_t seed, Tally *tally, bool tracing)
{
    Rehearsal self = {.world = {.tally = tally, .tracing = tracing, .judge_first = restore_judge_write}};
    World *world = &self.world;
    Course course = {.always_crashes = seed % 4 == 0, .weather_at = NEVER};
    ARENA_USE(&world->arena);

    watch_for_a_loop(true);
    world_begin(world, seed);
    world->wish.expands = true; /* the class of the volumes that were backed up */
    user_apply(world);
    self.of_volumes = !dice_one_in(&world->dice, 4);
    self.federated = self.of_volumes && dice_one_in(&world->dice, 3);
    world->weather.writes_to_live = 1 + (int)((seed - seed / 4) % CRASH_POINTS);
    if (dice_one_in(&world->dice, 2))
        course.weather_at = world->now;
    if (dice_one_in(&world->dice, 2))
        course.mishap = &mishaps[dice_index(&world->dice, COUNT(mishaps))];
    course.mishap_after = dice_between(&world->dice, 10, 100);
    course.late = dice_one_in(&world->dice, 2) ? TIDB : TIFLASH;
    apply(&self);
    operator_begin(&self.operator_, world);
    tasks_begin(&self);
    play(&self, &course);

    if (world->broken && tracing)
        world_describe(world);
    if (world->broken) {
        printf("restore %" PRIu64 ": %s: %s\n", seed, world->broken, world->evidence);
        tally_add(tally, TALLY_FAILURES, world->broken, 1);
    }
    tally_add(tally, TALLY_WORK,
              text_format("%s-restores-%s", self.of_volumes ? "volume" : "snapshot",
                          self.restore->gone                      ? "deleted"
                          : shows(self.restore->tree, "Complete") ? "complete"
                                                                  : "failed"),
              1);
    tally_add(tally, TALLY_WORK, "writes", world->writes);
    watch_for_a_loop(false);
    tasks_end(&self);
    operator_end(&self.operator_);
    world_end(world);
}
