/* A restore of a snapshot, or to a point in time, and the pruning of what a failed one has left. */
#include <inttypes.h>

#include "api/backup/accounts.h"
#include "api/backup/replay.h"
#include "api/backup/unfinished.h"
#include "api/children.h"
#include "api/pod/layout.h"
#include "backup/br/progress.h"
#include "backup/br/run.h"
#include "backup/job/br.h"
#include "backup/modes.h"

static bool to_point(const TaskView *view)
{
    return restore_mode(view->restore) == RESTORE_POINT;
}

/* `br abort` finds the restore by the very arguments that began it. */
static Texts restore_arguments(const TaskView *view, const char *verb)
{
    const Restore *restore = view->restore;
    const char *type = to_point(view) ? "point" : text_or(view->task->type, "full");
    Texts arguments = br_arguments(text_format("%s %s", verb, type), BR_RESTORE, view->task, view->cluster);

    if (to_point(view)) {
        add_tso(&arguments, "restored-ts", restore->restored_ts);
        if (storage_member(&restore->full_backup))
            PUSH(arguments, text_format("--full-backup-storage=%s", storage_url(&restore->full_backup)));
        else
            add_tso(&arguments, "start-ts", restore->log_start_ts);
    }
    add_options(&arguments, view->task);
    return arguments;
}

/* Whether every TiKV would keep its garbage if it restarted now. */
static bool stores_keep_garbage(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    EACH (object, view->pods) {
        const Pod *pod = *object;

        EACH (volume, pod->spec.volumes) {
            if (!text_equal(pod->meta.component, components[TIKV].name) || !text_equal(volume->name, "config") ||
                text_empty(volume->config_map))
                continue;
            const ApiReply *map = look_up(plan, &config_map_kind, pod->meta.namespace, volume->config_map);

            if (map && !config_stops_gc(json_text(JSON_AT(map->body, "data", CONFIG_KEY))))
                task_waits(
                    plan, "WaitingForConfig",
                    "waiting for " GC_SETTING " = -1.0 in the ConfigMap %s, so that a TiKV that restarts keeps "
                    "the restored data. tidegate writes it, unless the cluster is paused or the ConfigMap is yours",
                    volume->config_map);
        }
    }
    return !plan->wait.reason && plan->questions.count == 0;
}

/* The cluster's planner writes TiKV's config once the Restore has started, which Prepare says. */
static bool prepared(TaskPlan *plan)
{
    if (!cluster_serves(plan))
        return false;
    if (!to_point(plan->view))
        return true;
    set_condition(plan, "Prepare", true, "Prepare", "TiKV's config is to keep garbage collection off until the end");
    return task_started(plan->view->status) && stores_keep_garbage(plan);
}

static void prune(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    Conditions conditions = view->status->conditions;
    bool begun = condition_true(conditions, "PruneScheduled") || condition_true(conditions, "PruneRunning");
    bool failed_here = condition_true(conditions, "Failed") && condition_true(conditions, "Scheduled") &&
                       pairs_get(view->meta->annotations, ANNOTATION_RUN);

    if (!(begun || (failed_here && text_equal(view->restore->prune, "afterFailed"))) ||
        condition_true(conditions, "PruneComplete") || condition_true(conditions, "PruneFailed"))
        return;
    if (!begun && cluster_lost(view)) {
        set_condition(plan, "PruneFailed", true, "ClusterDeleted", "its TidbCluster is gone");
        return;
    }
    JobOrder order = {job_name(view, "restore", "-prune"), .arguments = restore_arguments(view, "abort restore")};
    JobReport report = run_on_cluster(plan, &order, begun);

    if (report.state == JOB_MADE)
        set_condition(plan, "PruneScheduled", true, "PruneScheduled", "the Job %s drops br's checkpoints", order.name);
    if (report.state == JOB_RUNNING)
        set_condition(plan, "PruneRunning", true, "PruneRunning", "br is running");
    if (report.state == JOB_SUCCEEDED && pairs_get(report.results, "usage"))
        set_condition(plan, "PruneFailed", true, "NotSupported",
                      "this br has no `abort` command, which came with v8.5.5");
    else if (report.state == JOB_SUCCEEDED)
        set_condition(plan, "PruneComplete", true, "PruneComplete", "br has aborted the restore");
    if (job_went_wrong(&report))
        set_condition(plan, "PruneFailed", true, report.reason, "%s", report.message);
}

/* A plan's steps stop at the first that fails and come before its status, so this goes ahead of both. */
static void note_on_cluster(TaskPlan *plan, JobState state)
{
    const TaskView *view = plan->view;
    bool wrote_nothing = state == JOB_STUCK && !task_reached(view->status, "Running");
    bool unfinished = state != JOB_SUCCEEDED && !wrote_nothing;

    /* A br that is still under way writes to whichever cluster has the name now. */
    if (!view->cluster || (cluster_lost(view) && state != JOB_RUNNING) ||
        is_noted_unfinished(&view->cluster->meta, view->meta) == unfinished)
        return;
    const Meta *cluster = &view->cluster->meta;
    const char *note = unfinished_note(cluster, view->meta, unfinished);
    cJSON *notes =
        OBJ({ANNOTATION_UNFINISHED_RESTORE, note ? STR(note) : cJSON_CreateNull()},
            {ANNOTATION_FINISHED_RESTORES, state == JOB_SUCCEEDED ? STR(finished_note(cluster, view->meta)) : NULL});
    task_changes(plan, &cluster_kind, cluster, OBJ({"metadata", OBJ({"annotations", notes})}));
}

void plan_data_restore(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const Restore *restore = view->restore;

    if (task_ended(view->status)) {
        prune(plan);
        return;
    }
    JobOrder order = {job_name(view, "restore", ""), .arguments = restore_arguments(view, "restore"),
                      .decode = to_point(view) ? NULL : "end-version",
                      .backoff_limit = MOST(restore->backoff_limit, 0)};
    bool begun = task_reached(view->status, "Scheduled") || task_reached(view->status, "Running");

    if (!begun && !job_named(view, order.name) && !prepared(plan))
        return;

    if (begun)
        note_on_cluster(plan, peek_job(view, order.name).state);
    JobReport report = run_on_cluster(plan, &order, begun);
    show_progress(plan, &report);
    if (report.state == JOB_MADE)
        begin_task(plan, text_format("the Job %s runs it", order.name));
    if (report.state == JOB_RUNNING || report.state == JOB_SUCCEEDED)
        set_running(plan, "br is running");
    if (report.state == JOB_SUCCEEDED) {
        note_results(plan, report, order.decode);
        if (to_point(view) && tso_of(restore->restored_ts))
            set_status(plan, "commitTs", STRF("%" PRIu64, tso_of(restore->restored_ts)));
        end_task(plan, "Complete", "Complete", "br has restored the data%s%s",
                 accounts_fate(restore, view->cluster) == ACCOUNTS_KEPT
                     ? ""
                     : ". If the backup has accounts, root now has the password that it had there",
                 warn_of_dropped_copies(plan, report));
    }
    if (job_went_wrong(&report))
        end_task(plan, "Failed", report.reason, "%s", report.message);
}
