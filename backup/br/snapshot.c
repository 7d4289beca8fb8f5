/* A snapshot backup. A Job that died without a word from br is tried again, by backoffRetryPolicy. */
#include <strings.h>

#include "api/backup/unfinished.h"
#include "backup/br/progress.h"
#include "backup/br/run.h"
#include "backup/job/br.h"
#include "backup/modes.h"

enum { DEFAULT_RETRIES = 2, RETRY_LIMIT = 20 };
#define DEFAULT_RETRY_TIMEOUT (30 * MINUTE)

/* What status.backoffRetryStatus says of the latest try. */
typedef struct Attempt {
    int64_t number; /* 0 is the first */
    Millis first_failed_at, failed_at, due_at, begun_at;
} Attempt;

static const Field attempt_fields[] = {
    FIELD("detectFailedAt", TIME, Attempt, failed_at),
    FIELD("expectedRetryAt", TIME, Attempt, due_at),
    FIELD("realRetryAt", TIME, Attempt, begun_at),
    END_FIELDS,
};

static Attempt latest_attempt(const TaskView *view)
{
    Attempt attempt = {0};

    JSON_EACH (entry, json_get(view->stored_status, "backoffRetryStatus")) {
        attempt = (Attempt){attempt.number + 1, .first_failed_at = attempt.first_failed_at};
        decode(entry.value, attempt_fields, &attempt, NULL);
        attempt.first_failed_at = attempt.number == 1 ? attempt.failed_at : attempt.first_failed_at;
    }
    return attempt;
}

/* Each try has a Job of its own, so that the log of each stays. TiDB Operator uses the first one's name again. */
static const char *attempt_job(const TaskView *view, const Attempt *attempt)
{
    const char *first = job_name(view, "backup", "");
    const char *own = job_name(view, "backup", text_format("-retry-%d", (int)attempt->number));
    const BatchJob *reused = job_named(view, first);
    bool by_upstream =
        attempt->begun_at && reused && reused->meta.created_at > attempt->failed_at && !job_named(view, own);

    return attempt->number == 0 || by_upstream ? first : own;
}

/* br reports progress only in its log, at the level info. Without that there is nothing but the clock to go by. */
static Millis stall_timeout(const TaskView *view)
{
    const char *level = text_or(view->task->br.log_level, "info");
    bool reports = strcasecmp(level, "info") == 0 || strcasecmp(level, "debug") == 0;

    EACH (option, view->task->br.options)
        reports &= !text_after(*option, "--log-") && !text_after(*option, "-L");
    return reports ? view->settings->stall_timeout : view->settings->scheduled_backup_timeout;
}

static JobOrder backup_order(const TaskView *view, const char *name)
{
    JobOrder order = {name, .decode = "end-version", .stall_timeout = stall_timeout(view)};

    order.arguments =
        br_arguments(text_format("backup %s", text_or(view->task->type, "full")), BR_BACKUP, view->task, view->cluster);
    add_tso(&order.arguments, "backupts", view->backup->spec.commit_ts);
    add_options(&order.arguments, view->task);
    return order;
}

static void retry_or_fail(TaskPlan *plan, const Attempt *attempt, JobReport report)
{
    const TaskView *view = plan->view;
    const BackupSpec *spec = &view->backup->spec;
    Millis timeout = DEFAULT_RETRY_TIMEOUT;

    duration_parse(text_or(spec->retry.timeout, ""), &timeout);
    if (report.state != JOB_DIED || attempt->number >= LEAST(int_or(spec->retry.times, DEFAULT_RETRIES), RETRY_LIMIT) ||
        (attempt->number > 0 && view->now - attempt->first_failed_at >= timeout)) {
        end_task(plan, "Failed", report.reason, "%s%s", report.message,
                 attempt->number > 0 ? text_format(" (try %d)", (int)attempt->number + 1) : "");
        return;
    }
    const char *due = time_format(view->now + LEAST(LEAST(first_retry_delay(spec), DAY) << attempt->number, DAY));
    if (!cJSON_IsArray(TREE_AT(plan->status, "backoffRetryStatus")))
        set_status(plan, "backoffRetryStatus", cJSON_CreateArray());
    tree_append(TREE_AT(plan->status, "backoffRetryStatus"),
                OBJ({"retryNum", INT(attempt->number + 1)}, {"detectFailedAt", STR(time_format(view->now))},
                    {"expectedRetryAt", STR(due)}, {"retryReason", STR(report.reason)},
                    {"originalReason", STR(text_shorten(report.message, TASK_MESSAGE_LIMIT))}));
    set_condition(plan, "RetryFailed", true, report.reason, "%s. It is tried again at %s", report.message, due);
    set_status(plan, "phase", STR("RetryFailed"));
}

static void begin_attempt(TaskPlan *plan, const Attempt *attempt, const char *job)
{
    if (attempt->number == 0) {
        begin_task(plan, text_format("the Job %s runs it", job));
        return;
    }
    cJSON *entry = cJSON_GetArrayItem(TREE_AT(plan->status, "backoffRetryStatus"), (int)attempt->number - 1);
    if (cJSON_IsObject(entry))
        tree_set(entry, "realRetryAt", STR(time_format(plan->view->now)));
}

static void complete(TaskPlan *plan, JobReport report)
{
    if (!note_results(plan, report, "end-version"))
        return;
    if (TREE_AT(plan->status, "commitTs"))
        end_task(plan, "Complete", "Complete", "br has written the backup");
    else
        end_task(plan, "Complete", "CommitTsUnknown", "br has written the backup, but its commitTs could not be read");
}

static bool is_being_restored(const TidbCluster *cluster)
{
    return cluster && !text_empty(pairs_get(cluster->meta.annotations, ANNOTATION_UNFINISHED_RESTORE));
}

/*
 * br reads whatever answers at the cluster's address when its Pod starts. If that may have been another database, or
 * half of one, the backup must not take the place of a sure one.
 */
static void doubt_cluster_id(TaskPlan *plan)
{
    const TidbCluster *cluster = plan->view->cluster;
    const char *noted = pairs_get(plan->view->meta->annotations, ANNOTATION_CLUSTER_ID);

    if (cluster && noted && !text_ends_with(noted, "?") &&
        (!text_equal(text_or(cluster->status.cluster_id, noted), noted) || is_being_restored(cluster)))
        tree_set(plan->annotations, ANNOTATION_CLUSTER_ID, STRF("%s?", noted));
}

void plan_snapshot_backup(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (task_ended(view->status))
        return;
    Attempt attempt = latest_attempt(view);
    JobOrder order = backup_order(view, attempt_job(view, &attempt));
    bool begun = attempt.number == 0 ? task_started(view->status) : attempt.begun_at != 0;

    if (!begun && view->now < attempt.due_at) {
        come_back_at(plan, attempt.due_at);
        return;
    }
    /* A Restore may begin while the Job is held. */
    const BatchJob *job = job_named(view, order.name);
    if (job ? job_is_held(job) && is_being_restored(view->cluster) && !cluster_serves(plan)
            : !begun && !cluster_serves(plan))
        return;

    JobReport report = run_on_cluster(plan, &order, begun);
    show_progress(plan, &report);
    if (report.state == JOB_STARTING || report.state == JOB_RUNNING || report.state == JOB_SUCCEEDED)
        doubt_cluster_id(plan);
    if (report.state == JOB_MADE)
        begin_attempt(plan, &attempt, order.name);
    if (report.state == JOB_RUNNING || report.state == JOB_SUCCEEDED)
        set_running(plan, "br is running");
    if (report.state == JOB_SUCCEEDED)
        complete(plan, report);
    if (job_went_wrong(&report))
        retry_or_fail(plan, &attempt, report);
}

/* It ends truthfully first, since OnFailure cleans only what has failed. */
bool stop_snapshot_backup(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (!task_started(view->status) || task_ended(view->status))
        return true;
    Attempt attempt = latest_attempt(view);
    const char *name = attempt_job(view, &attempt);
    JobReport report = peek_job(view, name);

    if (report.state == JOB_SUCCEEDED)
        complete(plan, report);
    else if (remove_job(plan, name))
        end_task(plan, "Failed", "Deleted", "it was deleted before its end");
    return false;
}
