#include <inttypes.h>
#include <stdio.h>

#include "api/backup/unfinished.h"
#include "api/children.h"
#include "backup/schedule/schedule.h"
#include "kube/job.h"
#include "tests/sim/backups/backups.h"
#include "tests/sim/operator.h"

#define TROUBLED_TIME (3 * HOUR)
#define TIME_TO_HEAL (90 * MINUTE)
#define STORAGE(prefix) \
    "'s3': {'provider': 'minio', 'endpoint': '" SIM_STORAGE "', 'bucket': 'kept', 'prefix': '" prefix "'}"

PRINTF_LIKE(3, 4) static Object *create(World *world, const Kind *kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = text_copy(text_vformat(format, arguments));
    va_end(arguments);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return store_create(world, kind, tree_from((Json){text, strlen(text)}));
}

static void create_cluster(Estate *self)
{
    World *world = &self->world;

    store_remove(world, store_find(world, &cluster_kind, SIM_CLUSTER));
    self->cluster =
        create(world, &cluster_kind,
               "{'metadata': {'name': '" SIM_CLUSTER "'}, 'spec': {'version': 'v8.5.1', 'pd': {'replicas': 1},"
               " 'tikv': {'replicas': 1}}, 'status': {'clusterID': '%d', 'tikv': {'stores': {'1': {'state': 'Up'}}}}}",
               ++self->cluster_id);
    self->serves_at = world_soon(world, 3 * MINUTE, 5 * MINUTE);
    self->half_since = 0;
}

static void create_schedule(Estate *self)
{
    static const char *const limits[] = {"'maxBackups': 1", "'maxBackups': 2", "'maxReservedTime': '25m'"};
    World *world = &self->world;

    if (!store_find(world, &schedule_kind, SIM_SCHEDULE))
        create(world, &schedule_kind,
               "{'metadata': {'name': '" SIM_SCHEDULE "'}, 'spec': {'schedule': '*/10 * * * *', %s, 'backupTemplate':"
               " {'cleanPolicy': 'Delete', 'br': {'cluster': '" SIM_CLUSTER "'}, " STORAGE("all") "}}}",
               limits[dice_index(&world->dice, COUNT(limits))]);
}

static Object *any_of(World *world, const Kind *kind)
{
    Object *picked = NULL;
    int count = 0;

    EACH (object, world->objects)
        if ((*object)->kind == kind && !(*object)->deleting && dice_one_in(&world->dice, ++count))
            picked = *object;
    return picked;
}

/* ---- What the user does ---- */

static void replace_schedule(Estate *self)
{
    static const char *const ways[] = {"Background", "Foreground", "Orphan"};
    Object *schedule = any_of(&self->world, &schedule_kind);

    if (schedule)
        store_delete(&self->world, schedule, ways[dice_index(&self->world.dice, COUNT(ways))], false);
    create_schedule(self);
}

static void delete_backup(Estate *self)
{
    Object *backup = any_of(&self->world, &backup_kind);

    if (!backup)
        return;
    PUSH(self->deleted_by_user, backup);
    store_delete(&self->world, backup, NULL, false);
}

/* br's Jobs end with their cluster. */
static void lose_cluster(Estate *self)
{
    EACH (run, self->runs)
        if (run->task && run->task->kind == &restore_kind && !run->task->gone)
            store_delete(&self->world, run->task, NULL, false);
    store_collect_garbage(&self->world);
    create_cluster(self);
}

static void restore_in_place(Estate *self)
{
    const Archive *newest = NULL;

    EACH (archive, self->bucket)
        newest = (*archive)->restorable && !(*archive)->erased ? *archive : newest;
    if (newest)
        create(&self->world, &restore_kind,
               "{'metadata': {'name': 'back-%ld'}, 'spec': {'br': {'cluster': '" SIM_CLUSTER "'}, " STORAGE("%s") "}}",
               (long)self->world.last_version, newest->prefix);
}

static void restore_anew(Estate *self)
{
    lose_cluster(self);
    restore_in_place(self);
}

static void delete_restore(Estate *self)
{
    Object *restore = any_of(&self->world, &restore_kind);

    if (restore)
        store_delete(&self->world, restore, NULL, false);
}

static void repair_by_hand(Estate *self)
{
    while (any_of(&self->world, &restore_kind))
        delete_restore(self);
    store_collect_garbage(&self->world);
    self->half_since = 0;
    store_annotate(&self->world, self->cluster, ANNOTATION_UNFINISHED_RESTORE, NULL);
}

static void doom_operator(Estate *self)
{
    self->world.weather.writes_to_live = (int)dice_between(&self->world.dice, 1, 12);
}

static void stall_watch(Estate *self)
{
    self->world.weather.stale_until = world_soon(&self->world, SECOND, LONGEST_CACHE_LAG);
}

static void change_network(Estate *self)
{
    self->world.weather.lost_replies = dice_one_in(&self->world.dice, 2);
    self->world.weather.conflicts = dice_one_in(&self->world.dice, 2);
}

static const struct {
    const char *name;
    void (*happen)(Estate *self);
} happenings[] = {
    {"schedule-replaced", replace_schedule},
    {"backup-deleted", delete_backup},
    {"cluster-lost", lose_cluster},
    {"restore-anew", restore_anew},
    {"restore-in-place", restore_in_place},
    {"restore-deleted", delete_restore},
    {"repaired-by-hand", repair_by_hand},
    {"operator-dies", doom_operator},
    {"stale-cache", stall_watch},
    {"bad-network", change_network},
};

/* ---- The controller ---- */

static bool may_write(void *owner)
{
    return !((Estate *)owner)->world.weather.operator_dead;
}

static void record(void *owner, const Event *event)
{
    TRACE(&((Estate *)owner)->world, "event     %s: %s", event->reason, event->note);
}

static bool note_expiry(World *world, const Write *write)
{
    if (write->kind == &backup_kind && !write->after && !write->before->deleting)
        PUSH(((Estate *)world)->expired, write->before);
    return true;
}

static void forget(Estate *self)
{
    EACH (kept, self->memories)
        memory_free(kept->memory);
    self->memories.count = 0;
}

static Memory *memory_of(Estate *self, const Object *object)
{
    EACH (kept, self->memories)
        if (kept->object == object)
            return kept->memory;
    return PUSH(self->memories, (TaskMemory){object, memory_new(&task_controller)})->memory;
}

static void pass_over(Estate *self, const Object *object)
{
    Memory *memory = memory_of(self, object);
    ARENA_SCOPE();
    Pass *pass = pass_begin(&self->context, object->kind, SIM_NAMESPACE, object->name, memory);

    for (HttpBatch *batch; (batch = pass_advance(pass));)
        outside_run(&self->world, batch);
    pass_end(pass);
}

static void step(Estate *self)
{
    World *world = &self->world;
    bool restarts = world->weather.operator_dead;

    world->now = world_soon(world, SECOND, 50 * SECOND);
    store_collect_garbage(world);
    estate_run_jobs(self);
    if (restarts)
        forget(self);
    world->weather.operator_dead = false;
    refill_task_caches(world, &self->context, restarts);
    for (size_t i = 0; i < world->objects.count && !world->weather.operator_dead; i++) {
        const Object *object = world->objects.items[i];

        if (object->kind == &backup_kind || object->kind == &restore_kind || object->kind == &schedule_kind)
            pass_over(self, object);
    }
}

static void run_for(Estate *self, Millis duration)
{
    for (Millis until = self->world.now + duration; !self->world.broken && self->world.now < until;)
        step(self);
}

/* ---- A seed ---- */

static void make_trouble(Estate *self)
{
    World *world = &self->world;

    while (!world->broken && world->now < SIM_START + TROUBLED_TIME) {
        size_t pick = dice_index(&world->dice, COUNT(happenings));

        run_for(self, dice_between(&world->dice, SECOND, dice_one_in(&world->dice, 4) ? 40 * MINUTE : 4 * MINUTE));
        TRACE(world, "user      %s", happenings[pick].name);
        tally_add(world->tally, TALLY_FAULTS, happenings[pick].name, 1);
        happenings[pick].happen(self);
        create_schedule(self);
    }
}

static void heal(Estate *self)
{
    World *world = &self->world;
    int fresh = 0;

    self->healed = true;
    world->weather = (Weather){0};
    repair_by_hand(self);
    run_for(self, TIME_TO_HEAL / 3);
    repair_by_hand(self);
    create_schedule(self);
    Millis since = world->now;
    run_for(self, TIME_TO_HEAL);
    EACH (archive, self->bucket)
        fresh += (*archive)->taken_at > since && (*archive)->restorable && !(*archive)->erased;
    if (fresh == 0 || fresh > 5)
        world_fail(world, "schedule-goes-on", "%d of the backups since the trouble ended are in the bucket", fresh);
}

static void delete_namespace(Estate *self)
{
    World *world = &self->world;
    const Kind *const kinds[] = {&backup_kind, &schedule_kind, &job_kind};

    TRACE(world, "user      deletes the namespace");
    world->namespace_ending = true;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        for (Object *object; (object = any_of(world, kinds[i]));)
            store_delete(world, object, NULL, false);
        run_for(self, MINUTE);
    }
    run_for(self, 10 * MINUTE);
    EACH (object, world->objects)
        if ((*object)->kind == &backup_kind)
            world_fail(world, "namespace-ends", "the Backup %s holds it up", (*object)->name);
}

void run_backups(uint64_t seed, Tally *tally, bool tracing)
{
    Estate self = {.world = {.tally = tally, .tracing = tracing, .judge_first = note_expiry}};
    World *world = &self.world;
    ARENA_USE(&world->arena);

    watch_for_a_loop(true);
    world_begin(world, seed);
    self.context = (PassContext){.outside = &world->outside,
                                 .settings = DEFAULT_SETTINGS,
                                 .may_write = may_write,
                                 .record = record,
                                 .owner = &self};
    self.context.settings.own_image = "tidegate";
    EACH_WATCHED (id, task_controller.watches)
        self.context.caches[id] = cache_new(watched[id].kind);
    create(world, &service_account_kind, "{'metadata': {'name': 'tidb-backup-manager'}}");
    create_cluster(&self);
    create(world, &pod_kind,
           "{'metadata': {'name': '" SIM_CLUSTER
           "-tikv-0', 'labels': %s}, 'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}",
           tree_print(tree_from_pairs(selector_labels(kind_decode(&cluster_kind, self.cluster->json), TIKV))));
    create_schedule(&self);
    world->weather.operator_dead = true; /* until it first starts */
    make_trouble(&self);
    heal(&self);
    delete_namespace(&self);

    if (world->broken) {
        printf("backup %" PRIu64 ": %s: %s\n", seed, world->broken, world->evidence);
        tally_add(tally, TALLY_FAILURES, world->broken, 1);
    }
    tally_add(tally, TALLY_WORK, "backups-taken", (long)self.bucket.count);
    watch_for_a_loop(false);
    forget(&self);
    EACH_WATCHED (id, task_controller.watches)
        cache_free(self.context.caches[id]);
    world_end(world);
}
