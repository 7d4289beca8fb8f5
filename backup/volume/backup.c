/* A volume-snapshot backup: hold GC and scheduling, list the disks in use, let br snapshot them, and check its file. */
#include <inttypes.h>

#include "backup/br/run.h"
#include "backup/job/br.h"
#include "backup/modes.h"
#include "backup/volume/clustermeta.h"
#include "backup/volume/restored_volumes.h"
#include "backup/volume/volumes.h"

/* Its conditions, in order. In a federation only one member has the hold. */
#define HOLD_STARTED "Prepare"
#define HOLD_READY "VolumeBackupInitialized"
#define BR_STARTED "Running"
#define SNAPSHOTS_CUT "VolumeBackupSnapshotsCreated"
#define HOLD_RELEASED "VolumeBackupInitializeComplete"
#define VERIFIED "VolumeBackupComplete"

#define HOLD_FAILED "VolumeBackupInitializeFailed"
#define BACKUP_FAILED "VolumeBackupFailed"

#define CLUSTERMETA_DIRECTORY "/etc/clustermeta"
enum { DEFAULT_HOLD_SECONDS = 600 };

static bool reached(const TaskView *view, const char *condition)
{
    return task_reached(view->status, condition);
}

static bool phase_is(const TaskView *view, const char *phase)
{
    return text_equal(view->backup->spec.volume_phase, phase);
}

static bool federated(const TaskView *view)
{
    return !phase_is(view, "");
}

static bool has_hold(const TaskView *view)
{
    return reached(view, HOLD_STARTED) || reached(view, HOLD_READY);
}

/* A federation looks for the condition of the step. */
static void fail(TaskPlan *plan, const char *step, const char *reason, const char *message)
{
    put_condition(plan->status, (Condition){step, "True", reason, .message = text_shorten(message, TASK_MESSAGE_LIMIT)},
                  plan->view->now);
    end_task(plan, "Failed", reason, "%s", message);
}

/* No wait of a backup lasts for ever, or it would stop its schedule. */
static void wait_or_fail(TaskPlan *plan, const char *reason, const char *cause)
{
    Millis limit = plan->view->settings->job_start_timeout;

    if (waited_for(plan->view) < limit)
        task_waits(plan, reason, "%s", cause);
    else
        fail(plan, BACKUP_FAILED, reason, text_format("after %s, %s", duration_format(limit), cause));
}

static int64_t hold_seconds(const TaskView *view)
{
    int64_t asked = int_or(view->backup->spec.hold_seconds, 0);

    return asked > 0 ? asked : DEFAULT_HOLD_SECONDS;
}

/* The Pod is ready once br has said that the hold is in force. */
static void adjust_hold(const TaskView *view, cJSON *job)
{
    cJSON *command = ARR(STR("/bin/sh"), STR("-c"), STR("test -e " BR_GC_PAUSED " && test -e " BR_SCHEDULERS_PAUSED));

    tree_set(TREE_AT(job, "spec"), "activeDeadlineSeconds", INT(hold_seconds(view)));
    tree_set(job_container(job), "readinessProbe",
             OBJ({"exec", OBJ({"command", command})}, {"periodSeconds", INT(2)}, {"timeoutSeconds", INT(10)}));
}

static JobOrder hold_order(const TaskView *view)
{
    JobOrder order = {job_name(view, "backup", "-init"),
                      .arguments = text_split("operator pause-gc-and-schedulers", ' '), .adjust = adjust_hold};

    if (view->cluster)
        add_connection(&order.arguments, view->cluster);
    return order;
}

static const char *clustermeta_name(const TaskView *view)
{
    return job_name(view, "backup", "-" CLUSTERMETA_FILE);
}

static void mount_clustermeta(const TaskView *view, cJSON *job)
{
    tree_append(TREE_AT(job_pod_spec(job), "volumes"),
                OBJ({"name", STR(CLUSTERMETA_FILE)}, {"configMap", OBJ({"name", STR(clustermeta_name(view))})}));
    tree_append(
        TREE_AT(job_container(job), "volumeMounts"),
        OBJ({"name", STR(CLUSTERMETA_FILE)}, {"mountPath", STR(CLUSTERMETA_DIRECTORY)}, {"readOnly", BOOL(true)}));
}

static JobOrder snapshot_order(const TaskView *view)
{
    JobOrder order = {job_name(view, "backup", ""), .adjust = mount_clustermeta};

    order.arguments = br_arguments("backup full --type=aws-ebs --volume-file=" CLUSTERMETA_DIRECTORY
                                   "/" CLUSTERMETA_FILE " --operator-paused-gc-and-scheduler=true",
                                   BR_BACKUP, view->task, view->cluster);
    add_options(&order.arguments, view->task);
    return order;
}

/* From live reads of the claims and PVs. NULL while the plan asks, waits or fails. */
static const char *describe_disks(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const char *text = NULL, *problem = NULL;
    UsedDisks disks;
    Error err;

    if (!view->cluster || !disks_in_use(view->cluster, view->pods, view->claims, &disks, &err)) {
        wait_or_fail(plan, "ClusterNotReady",
                     view->cluster ? text_format("the stores are not at rest: %s", err.message)
                                   : "there is no such TidbCluster");
        return NULL;
    }
    DiskObjects *objects = NEW_ARRAY(DiskObjects, disks.count);
    for (size_t i = 0; i < disks.count; i++) {
        const Claim *cached = disks.items[i].claim;
        const ApiReply *claim = look_up(plan, &claim_kind, cached->meta.namespace, cached->meta.name);
        const ApiReply *volume = look_up(plan, &volume_kind, NULL, cached->volume);

        if (!claim || !volume)
            continue;
        objects[i] = (DiskObjects){claim->body, volume->body};
        if (volume->outcome != API_OK || !json_is(JSON_AT(claim->body, "metadata", "uid"), cached->meta.uid))
            problem = text_format("cannot read the claim %s and its PV: %s", cached->meta.name,
                                  text_or(claim->problem, text_or(volume->problem, "it has just been replaced")));
    }
    if (plan->questions.count > 0)
        return NULL;
    if (problem)
        wait_or_fail(plan, "ReadFailed", problem);
    else if (!render_clustermeta(view->cluster, disks, objects, &text, &err))
        end_task(plan, task_started(view->status) ? "Failed" : "Invalid", "VolumesUnsuitable", "%s", err.message);
    else
        return text;
    return NULL;
}

static void await_cut(TaskPlan *plan)
{
    task_waits(plan, "CuttingSnapshots", "br has not cut every snapshot yet");
}

/* Once br runs, a read has the whole timeout, however long the backup has waited for something else. */
static void await_reading(TaskPlan *plan, Notice wait)
{
    const Condition *shown = condition_find(plan->view->status->conditions, CONDITION_WAITING);
    const char *reason = shown ? shown->reason : NULL;

    if (!reached(plan->view, BR_STARTED) || text_equal(reason, REASON_READING) ||
        text_equal(reason, REASON_UNREADABLE) || text_equal(reason, "StepFailed")) {
        wait_or_fail(plan, wait.reason, wait.message);
    } else if (!plan->wait.reason) {
        put_condition(plan->status, (Condition){CONDITION_WAITING, .status = "False"}, plan->view->now);
        task_waits(plan, wait.reason, "%s", wait.message);
    }
}

/* False while the plan asks, waits or fails. */
static bool read_backup(TaskPlan *plan, Reading reading, FetchedMeta *meta)
{
    Notice wait;

    if (fetch_backupmeta(plan, reading, meta, &wait))
        return true;
    /* That Job waits for br, which may take as long as it needs. */
    if (reading == READ_CUT && text_equal(wait.reason, REASON_READING))
        await_cut(plan);
    else if (wait.reason)
        await_reading(plan, wait);
    return false;
}

static void record_hold(TaskPlan *plan, const JobOrder *hold)
{
    begin_task(plan, "it begins by holding GC and scheduling");
    set_condition(plan, HOLD_STARTED, true, "Holding", "the Job %s pauses GC and scheduling", hold->name);
}

/* Only a hold that is still there can tell whether it lasted until the snapshots were cut. */
static void resume_without_status(TaskPlan *plan)
{
    JobOrder hold = hold_order(plan->view);

    if (job_named(plan->view, hold.name))
        record_hold(plan, &hold);
    else
        end_task(plan, "Invalid", "StatusLost",
                 "it has started before and its status is gone, so whether its snapshots fit together is unknown. It "
                 "does not run again");
}

/* All that could stop the backup is looked at before the cluster is held. */
static void begin(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    JobOrder hold = hold_order(view);
    FetchedMeta earlier;

    if (!meta_place_readable(meta_place(view->task))) {
        end_task(plan, "Invalid", "NotSupported", "a volume-snapshot backup " NEEDS_READABLE_PLACE);
        return;
    }
    if (!cluster_serves(plan) || !describe_disks(plan) || !read_backup(plan, READ_PLACE, &earlier))
        return;
    if (!earlier.absent) {
        end_task(plan, "Invalid", "DestinationInUse", "%s exists already. Give each backup its own prefix",
                 backupmeta_name(view));
    } else if (phase_is(view, "execute") && !job_named(view, hold.name)) {
        begin_task(plan,
                   "it starts at the phase execute, so another member of its federation must hold GC and scheduling");
    } else {
        JobReport report = run_job(plan, &hold, false);

        if (job_went_wrong(&report))
            fail(plan, HOLD_FAILED, report.reason, report.message);
        if (report.state == JOB_MADE)
            record_hold(plan, &hold);
    }
}

/* Returns whether the backup may go on. Snapshots that were cut without the hold do not fit together. */
static bool keep_hold(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    JobOrder hold = hold_order(view);

    if (!has_hold(view) || reached(view, HOLD_RELEASED))
        return true;
    JobReport report = run_job(plan, &hold, true);
    const Pod *pod = job_pod(view, hold.name);
    if (report.state == JOB_RUNNING && reached(view, HOLD_READY))
        return true;
    if (reached(view, HOLD_READY) || report.state >= JOB_SUCCEEDED)
        fail(plan, HOLD_FAILED, "HoldEnded",
             text_format(
                 "the hold on GC and scheduling ended before the snapshots were cut: %s. It lasts at most %" PRId64
                 " s (spec.volumeBackupInitJobMaxActiveSeconds)",
                 text_or(report.message, "its Pod was stopped"), hold_seconds(view)));
    else if (report.state == JOB_RUNNING && pod && pod_ready(pod))
        set_condition(plan, HOLD_READY, true, "Held", "GC and scheduling are paused");
    else
        task_waits(plan, "Holding", "br has not paused GC and scheduling yet");
    return false;
}

static void start_snapshots(TaskPlan *plan, const JobOrder *order)
{
    const TaskView *view = plan->view;
    const ApiReply *stored = look_up(plan, &config_map_kind, view->meta->namespace, clustermeta_name(view));
    const char *text;

    if (!stored)
        return;
    if (stored->outcome == API_NOT_FOUND) {
        const Condition *waiting = condition_find(view->status->conditions, CONDITION_WAITING);

        if (waiting && text_equal(waiting->reason, "StepFailed") &&
            waited_for(view) >= view->settings->job_start_timeout)
            wait_or_fail(plan, "JobDidNotStart", text_or(waiting->message, ""));
        else if ((text = describe_disks(plan)))
            task_creates(plan, &config_map_kind,
                         OBJ({"metadata", OBJ({"name", STR(clustermeta_name(view))},
                                              {"ownerReferences", owner_references(view->kind, view->meta)})},
                             {"immutable", BOOL(true)}, {"data", OBJ({CLUSTERMETA_FILE, STR(text)})}));
        return;
    }
    const Owner *owner = meta_controller(kind_decode(&config_map_kind, stored->body));
    if (!owner || !text_equal(owner->uid, view->meta->uid)) {
        wait_or_fail(
            plan, "JobCannotStart",
            text_or(stored->problem, text_format("the ConfigMap %s is not this Backup's", clustermeta_name(view))));
        return;
    }
    JobReport report = run_job(plan, order, false);
    if (job_went_wrong(&report))
        fail(plan, BACKUP_FAILED, report.reason, report.message);
    else if (report.state == JOB_MADE)
        set_condition(plan, BR_STARTED, true, "Running", "the Job %s takes the snapshots", order->name);
}

/* It must pass what a Restore of it will meet. */
static void verify(TaskPlan *plan, const FetchedMeta *meta, const JobReport *report)
{
    const BackupMeta *backup = &meta->file.meta;
    const char *refusal =
        meta->mended.count > 0 ? refusal_text(meta->mended) : backupmeta_refusal(plan->view, &meta->file);
    RestoredVolumes volumes;
    uint64_t size;
    Error err;

    if (refusal || !restored_volumes(meta->text, backup, backup->cluster, &volumes, &err)) {
        fail(plan, BACKUP_FAILED, "NotRestorable",
             text_format("br ended well, but the backup could not be restored: %s", refusal ? refusal : err.message));
        return;
    }
    set_status(plan, "commitTs", STRF("%" PRIu64, backup->resolved_ts));
    if (text_to_uint(pairs_get(report->results, "size"), INT64_MAX, &size))
        set_backup_size(plan, size);
    set_condition(plan, VERIFIED, true, "Verified",
                  "%s lists %zu snapshots of %zu stores, and passes the checks of a Restore",
                  backupmeta_name(plan->view), volumes.count, backup->stores.count);
}

/* br writes its file once every snapshot is cut, long before they finish. That ends the hold and proves no more. */
static void take_snapshots(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    JobOrder order = snapshot_order(view);
    FetchedMeta meta;

    if (!reached(view, BR_STARTED)) {
        start_snapshots(plan, &order);
        return;
    }
    JobReport report = run_job(plan, &order, true);
    bool done = report.state == JOB_SUCCEEDED;
    if (job_went_wrong(&report))
        fail(plan, BACKUP_FAILED, report.reason, report.message);
    if (!(done || (report.state == JOB_RUNNING && !reached(view, SNAPSHOTS_CUT))) ||
        !read_backup(plan, done ? READ_FILE : READ_CUT, &meta))
        return;
    if (!meta.absent && !reached(view, SNAPSHOTS_CUT))
        set_condition(plan, SNAPSHOTS_CUT, true, "SnapshotsCreated",
                      "every snapshot is cut, and they are being stored");
    else if (done)
        verify(plan, &meta, &report);
    else
        await_cut(plan);
}

/* The release is on record before the Job goes, so that its end is not taken for a failure. True once it is gone. */
static bool release_hold(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (!has_hold(view))
        return true;
    if (reached(view, HOLD_RELEASED))
        return remove_job(plan, hold_order(view).name);
    if (reached(view, SNAPSHOTS_CUT) &&
        (!federated(view) || view->backup->spec.resume_gc || phase_is(view, "teardown")))
        set_condition(plan, HOLD_RELEASED, true, "Released", "GC and scheduling may go on");
    return false;
}

static void await_phase(TaskPlan *plan, const char *phase)
{
    task_waits(plan, "AwaitingFederation", "it goes on when spec.federalVolumeBackupPhase is %s", phase);
}

void plan_volume_backup(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (task_ended(view->status)) {
        stop_running_jobs(plan);
    } else if (phase_is(view, "teardown") && !reached(view, VERIFIED)) {
        fail(plan, BACKUP_FAILED, "TornDown",
             "spec.federalVolumeBackupPhase became teardown before the snapshots were complete");
    } else if (!task_started(view->status)) {
        (pairs_get(view->meta->annotations, ANNOTATION_RUN) ? resume_without_status : begin)(plan);
    } else if (keep_hold(plan)) {
        bool released = release_hold(plan);

        if (phase_is(view, "initialize"))
            await_phase(plan, "execute");
        else if (!reached(view, VERIFIED))
            take_snapshots(plan);
        else if (federated(view) && !phase_is(view, "teardown"))
            await_phase(plan, "teardown");
        else if (released)
            end_task(plan, "Complete", "Complete", "the snapshots are stored, and %s is checked",
                     backupmeta_name(view));
    }
}
