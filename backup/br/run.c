#include "backup/br/run.h"

#include <inttypes.h>

#include "api/backup/br_options.h"
#include "api/backup/recovery.h"
#include "api/backup/unfinished.h"
#include "backup/admit.h"
#include "backup/br/readiness.h"
#include "backup/job/br.h"

#define WAITING_FOR_RESTORE "WaitingForRestore"

/* One that waits for a person may wait for ever. */
static bool writes_or_is_about_to(const TaskStatus *status)
{
    const Condition *waiting = condition_find(status->conditions, CONDITION_WAITING);

    return !task_ended(status) && (task_started(status) || !waiting || text_after(waiting->reason, "WaitingFor") ||
                                   text_equal(waiting->reason, "ClusterAbsent"));
}

/* A backup of half a database would count as good, and push a whole one out. A log backup makes br refuse a restore. */
static const Restore *restore_under_way(const TaskView *view)
{
    Objects restores = restores_naming(view->restores, &view->cluster->meta);

    EACH (restore, restores)
        if (writes_or_is_about_to(&((const Restore *)*restore)->status))
            return *restore;
    return NULL;
}

bool cluster_exists(const TaskView *view)
{
    return view->cluster && !view->cluster->meta.deleted_at;
}

static Notice cluster_obstacle(const TaskView *view)
{
    const char *name =
        text_format("%s/%s", task_namespace(view->task, view->meta), text_or(view->task->br.cluster, ""));
    const Restore *restore;
    const char *problem;

    if (!cluster_exists(view))
        return (Notice){true, "ClusterAbsent", text_format("the TidbCluster %s does not exist", name)};
    if ((problem = leave_refusal(view)))
        return (Notice){true, "NamespaceNotAllowed", problem};
    if ((problem = tikv_shortfall(view)))
        return (Notice){false, "WaitingForTiKV", text_format("waiting for TiKV of %s: %s", name, problem)};
    if (view->backup && (restore = restore_under_way(view)))
        return (Notice){false, WAITING_FOR_RESTORE,
                        text_format("waiting for the end of the Restore %s into %s", restore->meta.name, name)};
    if (view->backup && (problem = abandoned_restore(&view->cluster->meta, view->restores)))
        return (Notice){true, WAITING_FOR_RESTORE, problem};
    if ((problem = tidb_shortfall(view)))
        return (Notice){false, "WaitingForTiDB", text_format("waiting for TiDB of %s: %s", name, problem)};
    if (view->restore && (problem = tiflash_shortfall(view)))
        return (Notice){false, "WaitingForTiFlash", text_format("waiting for TiFlash of %s: %s", name, problem)};
    return (Notice){0};
}

bool cluster_serves(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    Notice obstacle = cluster_obstacle(view);

    if (!obstacle.reason)
        return true;
    /* A restore may take hours, and no later run would take the place of a log backup that gave up. */
    bool gives_up = view->backup && !(backup_mode(&view->backup->spec) == BACKUP_LOG &&
                                      text_equal(obstacle.reason, WAITING_FOR_RESTORE));
    if (gives_up && waited_for(view) >= view->settings->job_start_timeout)
        end_task(plan, "Failed", obstacle.reason, "it could not start within %s: %s",
                 duration_format(view->settings->job_start_timeout), obstacle.message);
    else
        (obstacle.warning ? task_blocked : task_waits)(plan, obstacle.reason, "%s", obstacle.message);
    return false;
}

/* The margin is for the API server's clock, which is not ours. */
bool cluster_lost(const TaskView *view)
{
    Millis started_at = view->status->started_at;

    return !cluster_exists(view) || (started_at && view->cluster->meta.created_at > started_at + 10 * SECOND);
}

JobReport peek_job(const TaskView *view, const char *name)
{
    return run_job(task_plan_new(view), &(JobOrder){.name = name}, true);
}

JobReport run_on_cluster(TaskPlan *plan, const JobOrder *order, bool begun)
{
    const TaskView *view = plan->view;

    if (!begun || !cluster_lost(view))
        return run_job(plan, order, begun);
    JobReport report = peek_job(view, order->name);
    if (report.state == JOB_SUCCEEDED || report.state == JOB_FAILED)
        return report;
    if (!remove_job(plan, order->name))
        return (JobReport){.state = JOB_STARTING};
    return (JobReport){JOB_GONE, "ClusterDeleted",
                       .message = text_format("the TidbCluster %s was deleted", text_or(view->task->br.cluster, ""))};
}

/* It only reads, so it may run twice, and needs no record. */
static JobReport decode_again(TaskPlan *plan, const char *field)
{
    const TaskView *view = plan->view;
    JobOrder order = {job_name(view, "backup", "-decode"), .decode = field, .offline = true};
    Texts overrides = storage_options(view->task->br.options);

    order.arguments = text_split(text_format("validate decode --field=%s " BR_KEEP_CREDENTIALS, field), ' ');
    add_storage(&order.arguments, &view->task->storage);
    EACH (option, overrides)
        PUSH(order.arguments, *option);
    return run_job(plan, &order, job_named(view, order.name) != NULL);
}

bool note_results(TaskPlan *plan, JobReport report, const char *field)
{
    const TaskView *view = plan->view;
    uint64_t number;

    if (!report.reported && view->backup && text_empty(view->status->commit_ts) && !view->meta->deleted_at) {
        report = decode_again(plan, field);
        if (report.state < JOB_SUCCEEDED)
            return false;
    }
    if (text_to_uint(pairs_get(report.results, "commitTs"), UINT64_MAX, &number) && number > 0)
        set_status(plan, "commitTs", STRF("%" PRIu64, number));
    if (view->backup && backup_mode(&view->backup->spec) == BACKUP_SNAPSHOT &&
        text_to_uint(pairs_get(report.results, "size"), INT64_MAX, &number))
        set_backup_size(plan, number);
    return true;
}

const char *warn_of_dropped_copies(TaskPlan *plan, JobReport report)
{
    uint64_t tables;

    if (!text_to_uint(pairs_get(report.results, "tiflashDropped"), INT64_MAX, &tables))
        return "";
    const char *warning = text_format("br has dropped the TiFlash copies of %" PRIu64 " of the tables, which its log "
                                      "names. Add TiFlash stores, and ask for the copies again with ALTER TABLE",
                                      tables);
    notify(plan, true, "TiFlashCopiesDropped", "%s", warning);
    return text_format(". %s", warning);
}

void set_running(TaskPlan *plan, const char *message)
{
    if (plan->view->backup && !condition_true(plan->view->status->conditions, "Prepare"))
        put_condition(plan->status, (Condition){"Prepare", "True", .reason = "Prepare"}, plan->view->now);
    if (!condition_true(plan->view->status->conditions, "Running"))
        set_condition(plan, "Running", true, "Running", "%s", message);
    set_status(plan, "phase", STR("Running"));
}

Tso tso_of(const char *text)
{
    Tso tso = 0;

    return tso_parse(text_or(text, ""), &tso) ? tso : 0;
}

void add_tso(Texts *arguments, const char *flag, const char *text)
{
    if (tso_of(text))
        PUSH(*arguments, text_format("--%s=%" PRIu64, flag, tso_of(text)));
}

Millis first_retry_delay(const BackupSpec *spec)
{
    Millis delay;

    return duration_parse(text_or(spec->retry.first_delay, ""), &delay) ? MOST(delay, 0) : 5 * MINUTE;
}
