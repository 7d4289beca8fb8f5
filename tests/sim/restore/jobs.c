/* The Job controller, the Pods of Jobs, and what br does to the model in them. */
#include "backup/volume/restored_volumes.h"
#include "kube/job.h"
#include "tests/model/backups.h"
#include "tests/sim/restore/restore.h"
#include "tests/support/volume_backup.h"

#define BR_PATIENCE (10 * MINUTE)
enum { OLD_CLUSTER_ID = 77 };

static bool has_argument(const JobRun *run, const char *argument)
{
    return text_contains(tree_print(TREE_AT(run->job->tree, "spec")), text_format("\"%s\"", argument));
}

static const char *make_volumes(Rehearsal *self, ModelCluster *cluster, const char **ids)
{
    World *world = &self->world;
    const char *problem = model_mark_recovering(world->model, cluster, 1);
    const cJSON *meta = made_up_restoremeta(self->backupmeta);

    if (problem)
        return problem;
    for (const cJSON *store = TREE_AT(meta, "tikv", "stores")->child; store; store = store->next) {
        Disk snapshot = {.has_data = true,
                         .cluster_id = OLD_CLUSTER_ID,
                         .id = (uint64_t)tree_int(TREE_AT(store, "store_id")),
                         .highest = version_parse(user_version(&world->wish))};

        PUSH(world->cloud_volumes,
             (CloudVolume){tree_text(TREE_AT(TREE_AT(store, "volumes")->child, "restore_volume_id")),
                           model_disk_copy(world->model, &snapshot)});
    }
    return volume_ids_write(tree_json(meta), ids, NULL) ? NULL : "no volume IDs";
}

static const char *roll_back(Rehearsal *self, JobRun *run, ModelCluster *cluster)
{
    World *world = &self->world;

    if (!run->rolled_back) {
        const char *problem =
            model_recover_data(world->model, cluster, "s3://b/p", 1, world->wish.component[TIKV].replicas);

        if (problem)
            return problem;
        run->rolled_back = true;
        run->gives_up_at = world->now + BR_PATIENCE;
    }
    return model_reset_tiflash(cluster, self->tiflash_copies);
}

/* Returns br's error, or NULL. */
static const char *run_br(Rehearsal *self, JobRun *run, const char **ids)
{
    World *world = &self->world;
    ModelCluster *cluster = model_cluster_at(world->model, 0);
    ClusterTruth truth = world_truth(world);
    const char *problem;

    if (!cluster)
        return "there is no PD";
    if (has_argument(run, "--prepare"))
        return make_volumes(self, cluster, ids);
    if (self->of_volumes)
        problem = roll_back(self, run, cluster);
    else
        problem = truth.leader && truth.bootstrapped && !truth.regions_without_quorum ? NULL : "no store serves";
    self->data_back = !problem;
    return problem;
}

static cJSON *ended(const char *name, int code, const char *message)
{
    return OBJ({"name", STR(name)},
               {"state", OBJ({"terminated", OBJ({"exitCode", INT(code)}, {"message", STR(message)})})});
}

static void report_pod(World *world, JobRun *run, const char *phase, cJSON *br, cJSON *reader)
{
    bool br_goes_first = TREE_AT(run->pod->tree, "spec", "initContainers") != NULL;

    tree_set(run->pod->tree, "status",
             OBJ({"phase", STR(phase)}, {"initContainerStatuses", br_goes_first ? ARR(br) : NULL},
                 {"containerStatuses", ARR(br_goes_first ? reader : br)}));
    store_commit(world, run->pod);
}

static void end_job(World *world, JobRun *run, const char *condition)
{
    run->over = true;
    if (run->job->gone)
        return;
    tree_set(run->job->tree, "status",
             OBJ({"conditions", ARR(OBJ({"type", STR(condition)}, {"status", STR("True")}))}));
    store_commit(world, run->job);
}

static void create_pod(World *world, JobRun *run)
{
    cJSON *pod = tree_copy(TREE_AT(run->job->tree, "spec", "template")), *meta = TREE_AT(pod, "metadata");

    tree_set(meta, "name", STRF("%s-%s", run->job->name, run->job->uid));
    tree_set(TREE_AT(meta, "labels"), LABEL_JOB_NAME, STR(run->job->name));
    tree_set(meta, "ownerReferences",
             ARR(OBJ({"kind", STR("Job")}, {"name", STR(run->job->name)}, {"uid", STR(run->job->uid)},
                     {"controller", BOOL(true)})));
    run->pod = store_create(world, &pod_kind, pod);
}

static void end_br(World *world, JobRun *run, const char *problem, const char *ids)
{
    TRACE(world, "br        %s ends: %s", run->job->name, text_or(problem, "success"));
    report_pod(world, run, problem ? "Failed" : "Succeeded",
               ended("restore", problem != NULL,
                     problem ? text_format("error=%s\nexit=1\n", problem) : "commitTs=1\nexit=0\n"),
               problem ? NULL : ended("volumes", 0, ids));
    end_job(world, run, problem ? "Failed" : "Complete");
}

/* A snapshot's restore looks at the system tables and counts TiFlash's stores once, as it starts. */
static void start_br(Rehearsal *self, JobRun *run)
{
    const ModelCluster *cluster = model_cluster_at(self->world.model, 0);

    if (self->of_volumes || !cluster)
        return;
    const char *problem = model_read_system_tables(self->world.model, cluster);
    self->copies_dropped = model_tiflash_stores(cluster) < self->tiflash_copies;
    if (problem)
        end_br(&self->world, run, problem, NULL);
}

/* br tries again for a while before it gives up. */
static void finish_br(Rehearsal *self, JobRun *run)
{
    const char *ids = NULL, *problem = self->br_fails ? "a fault was injected" : run_br(self, run, &ids);

    if (!problem || self->br_fails || self->world.now >= run->gives_up_at)
        end_br(&self->world, run, problem, ids);
}

static bool only_reads(const Object *job)
{
    return text_equal(tree_text(TREE_AT(job->tree, "metadata", "labels", LABEL_COMPONENT)), "check");
}

static void finish_check(Rehearsal *self, JobRun *run)
{
    World *world = &self->world;
    bool denied = self->denied_reads-- > 0;

    TRACE(world, "check     %s ends: %s", run->job->name, denied ? "denied" : "success");
    tally_add(world->tally, TALLY_WORK, "backupmeta-jobs", 1);
    report_pod(world, run, denied ? "Failed" : "Succeeded",
               ended("check", denied ? 2 : 0, denied ? "the storage denies access" : outline_message(self->backupmeta)),
               NULL);
    end_job(world, run, denied ? "Failed" : "Complete");
    self->file_read |= !denied;
}

static void control_job(Rehearsal *self, JobRun *run)
{
    World *world = &self->world;

    run->due = world_soon(world, SECOND, run->pod ? MINUTE : 5 * SECOND);
    if (run->job->gone || (run->pod && run->pod->gone)) {
        end_job(world, run, "Failed");
    } else if (!run->pod) {
        create_pod(world, run);
    } else if (!run->running) {
        run->running = true;
        run->gives_up_at = world->now + BR_PATIENCE;
        report_pod(world, run, "Running",
                   OBJ({"name", STR("restore")},
                       {"state", OBJ({"running", OBJ({"startedAt", STR(time_format(world->now))})})}),
                   NULL);
        start_br(self, run);
    } else if (only_reads(run->job)) {
        finish_check(self, run);
    } else {
        finish_br(self, run);
    }
}

static void notice_job(Rehearsal *self, Object *job)
{
    EACH (run, self->jobs) {
        if (run->job == job)
            return;
        if (text_equal(run->job->name, job->name) && !only_reads(job))
            world_fail(&self->world, "br-runs-once", "the Job %s was started a second time", job->name);
    }
    if (self->of_volumes && !self->file_read && !only_reads(job))
        world_fail(&self->world, "judged-first", "the Job %s was started before backupmeta was read", job->name);
    PUSH(self->jobs, (JobRun){job, .due = self->world.now});
}

void jobs_control(Rehearsal *self)
{
    EACH (object, self->world.objects)
        if ((*object)->kind == &job_kind && !cJSON_IsTrue(TREE_AT((*object)->tree, "spec", "suspend")))
            notice_job(self, *object);
    EACH (run, self->jobs)
        if (!run->over && run->due <= self->world.now)
            control_job(self, run);
}

Millis jobs_next_due(const Rehearsal *self)
{
    Millis due = NEVER;

    EACH (run, self->jobs)
        if (!run->over)
            due = LEAST(due, run->due);
    return due;
}
