#include "api/backup/backup.h"
#include "api/backup/restore.h"
#include "kube/job.h"
#include "tests/sim/backups/backups.h"
#include "tidb/tso.h"

/* What began within this time of a change may not have seen it. */
#define UNSEEN (LONGEST_CACHE_LAG + 3 * MINUTE)

static const char *prefix_of(const Object *task)
{
    return tree_text(TREE_AT(task->tree, "spec", "s3", "prefix"));
}

static Archive *archive_at(const Estate *self, const char *prefix)
{
    EACH (archive, self->bucket)
        if (text_equal((*archive)->prefix, prefix))
            return *archive;
    return NULL;
}

static bool has_successor(const Estate *self, const Archive *old)
{
    EACH (archive, self->bucket)
        if ((*archive)->restorable && (*archive)->cluster_id == old->cluster_id && (*archive)->taken_at > old->taken_at)
            return true;
    return false;
}

static void judge_erasure(Estate *self, const Archive *archive)
{
    World *world = &self->world;
    bool asked = false, expired = false;

    EACH (backup, self->deleted_by_user)
        asked |= *backup == archive->backup;
    EACH (backup, self->expired)
        expired |= *backup == archive->backup;
    if (!asked && !expired)
        world_fail(world, "backup-kept", "%s was erased, and nobody had deleted that Backup", archive->prefix);
    if (!asked && archive->restorable && !has_successor(self, archive))
        world_fail(world, "backup-kept", "%s was the last whole backup of cluster %d", archive->prefix,
                   archive->cluster_id);
}

/* The cleaner leaves a place that has a file from before its --since. */
static void clean(Estate *self, const TaskRun *run)
{
    const char *flag = text_after(strstr(json_source(run->job->json), "--since="), "--since=");
    Millis since = 0;

    time_parse(text_slice(flag, strcspn(flag, "\"")), &since);
    EACH (archive, self->bucket) {
        if (!text_contains(json_source(run->job->json), (*archive)->prefix) || (*archive)->taken_at < since)
            continue;
        judge_erasure(self, *archive);
        tally_add(self->world.tally, TALLY_WORK, "backups-erased", !(*archive)->erased);
        (*archive)->erased = true;
    }
}

static void begin_br(Estate *self, TaskRun *run)
{
    World *world = &self->world;

    run->archive = archive_at(self, prefix_of(run->task));
    if (run->task->kind == &restore_kind) {
        self->half_since = self->half_since ? self->half_since : world->now;
        return;
    }
    if (self->half_since && world->now > self->half_since + UNSEEN)
        world_fail(world, "whole-data-only", "%s backs up a cluster that is half restored", run->job->name);
    run->archive = run->archive ? run->archive : *PUSH(self->bucket, NEW(Archive));
    *run->archive = (Archive){run->task, prefix_of(run->task), self->half_since ? -1 : self->cluster_id, world->now};
}

static void report(World *world, TaskRun *run, const char *phase, cJSON *state)
{
    tree_set(run->pod->tree, "status",
             OBJ({"phase", STR(phase)}, {"containerStatuses", ARR(OBJ({"name", STR("main")}, {"state", state}))}));
    store_commit(world, run->pod);
}

static void start(Estate *self, TaskRun *run)
{
    World *world = &self->world;
    cJSON *pod = tree_copy(TREE_AT(run->job->tree, "spec", "template"));

    tree_merge(pod, OBJ({"metadata",
                         OBJ({"name", STRF("%s-%s", run->job->name, run->job->uid)},
                             {"labels", OBJ({LABEL_JOB_NAME, STR(run->job->name)})},
                             {"ownerReferences", ARR(OBJ({"uid", STR(run->job->uid)}, {"controller", BOOL(true)}))})}));
    run->pod = store_create(world, &pod_kind, pod);
    report(world, run, "Running", OBJ({"running", OBJ({"startedAt", STR(time_format(world->now))})}));
    TRACE(world, "job       %s starts", run->job->name);
    if (run->task)
        begin_br(self, run);
    else
        clean(self, run);
}

static void finish(Estate *self, TaskRun *run)
{
    static const char *const failures[] = {"error=disk full\nexit=1\n", "stalled=14400\nexit=1\n",
                                           "stopped=1\nexit=1\n"};
    World *world = &self->world;
    bool restores = run->task && run->task->kind == &restore_kind;
    bool fails =
        (!self->healed && dice_one_in(&world->dice, restores ? 2 : 6)) ||
        (run->task && (!run->archive || run->archive->erased)) ||
        (run->task && !restores && run->archive->cluster_id > 0 && run->archive->cluster_id != self->cluster_id);
    const char *message = fails ? failures[dice_index(&world->dice, COUNT(failures))]
                                : text_format("commitTs=%ju\nsize=1\nexit=0\n",
                                              (uintmax_t)tso_at(run->archive ? run->archive->taken_at : world->now));

    TRACE(world, "job       %s %s", run->job->name, fails ? "fails" : "succeeds");
    if (!fails && restores)
        self->half_since = 0;
    else if (!fails && run->task)
        run->archive->restorable = run->archive->cluster_id > 0;
    report(world, run, fails ? "Failed" : "Succeeded",
           OBJ({"terminated", OBJ({"exitCode", INT(fails)}, {"message", STR(message)})}));
    tree_set(run->job->tree, "status",
             OBJ({"conditions", ARR(OBJ({"type", STR(fails ? "Failed" : "Complete")}, {"status", STR("True")}))}));
    store_commit(world, run->job);
}

static void notice(Estate *self, Object *job)
{
    EACH (run, self->runs)
        if (run->job == job)
            return;
    PUSH(self->runs, (TaskRun){job, .task = job->owner});
}

void estate_run_jobs(Estate *self)
{
    World *world = &self->world;

    EACH (object, world->objects)
        if ((*object)->kind == &job_kind && !cJSON_IsTrue(TREE_AT((*object)->tree, "spec", "suspend")))
            notice(self, *object);
    EACH (run, self->runs) {
        run->over |= run->job->gone || run->job->deleting;
        /* br waits for a new cluster's servers. */
        if (run->over || run->due > world->now || (run->task && !run->pod && world->now < self->serves_at))
            continue;
        run->over = run->pod != NULL;
        run->due = world_soon(world, MINUTE, 6 * MINUTE);
        (run->over ? finish : start)(self, run);
    }
}
