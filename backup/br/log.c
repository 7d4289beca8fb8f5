/*
 * A log backup. Its task lives in PD and TiKV; a short Job starts, pauses, resumes or stops it, and another truncates
 * what it has written. status.logSubCommandStatuses has the latest run of each, and `phase` tells Paused from Running.
 */
#include <inttypes.h>

#include "api/backup/sources.h"
#include "backup/admit.h"
#include "backup/br/run.h"
#include "backup/job/br.h"
#include "backup/modes.h"
#include "tidb/log_task.h"

#define COMMANDS "logSubCommandStatuses"
#define TASK_NOT_FOUND "TaskNotFound"

typedef enum Command { START, PAUSE, RESUME, STOP, TRUNCATE } Command;

static const char *const verbs[] = {
    [START] = "start", [PAUSE] = "pause", [RESUME] = "resume", [STOP] = "stop", [TRUNCATE] = "truncate"};

typedef struct CommandStatus {
    const char *phase, *until;
    Millis started_at, ended_at;
    Conditions conditions;
} CommandStatus;

static const Field command_fields[] = {
    FIELD("phase", TEXT, CommandStatus, phase),
    FIELD("logTruncatingUntil", TEXT, CommandStatus, until),
    FIELD("timeStarted", TIME, CommandStatus, started_at),
    FIELD("timeCompleted", TIME, CommandStatus, ended_at),
    ITEMS("conditions", LIST, condition_fields, CommandStatus, conditions),
    END_FIELDS,
};

static const char *command_name(Command command)
{
    return text_format("log-%s", verbs[command]);
}

static const char *command_job(const TaskView *view, Command command)
{
    return job_name(view, "backup", text_format("-%s", command_name(command)));
}

static CommandStatus command_status(const TaskView *view, Command command)
{
    Json stored = JSON_AT(view->stored_status, COMMANDS, command_name(command));
    CommandStatus status = {0};

    if (json_present(stored))
        decode(stored, command_fields, &status, NULL);
    return status;
}

static bool under_way(const TaskView *view, Command command)
{
    const char *phase = command_status(view, command).phase;

    return text_equal(phase, "Scheduled") || text_equal(phase, "Prepare") || text_equal(phase, "Running");
}

static cJSON *set_command(TaskPlan *plan, Command command, const char *phase, const char *reason, const char *message)
{
    cJSON *all = tree_branch(plan->status, COMMANDS);
    const char *name = command_name(command);
    bool begins = text_equal(phase, "Scheduled");

    if (begins || !under_way(plan->view, command))
        tree_set(all, name, NULL);
    cJSON *entry = tree_branch(all, name);
    tree_set(entry, "command", STR(name));
    tree_set(entry, "phase", STR(phase));
    put_condition(entry, (Condition){phase, "True", reason, .message = text_shorten(message, TASK_MESSAGE_LIMIT)},
                  plan->view->now);
    if (!text_equal(phase, "Running"))
        tree_set(entry, begins ? "timeStarted" : "timeCompleted", STR(time_format(plan->view->now)));
    return entry;
}

static JobOrder command_order(const TaskView *view, Command command)
{
    const BackupSpec *spec = &view->backup->spec;
    JobOrder order = {command_job(view, command), .offline = command == TRUNCATE,
                      .decode = command == START ? "start-version" : NULL};

    order.arguments =
        br_arguments(text_format("log %s", verbs[command]), BR_LOG, view->task, order.offline ? NULL : view->cluster);
    if (command == TRUNCATE) {
        add_tso(&order.arguments, "until", spec->log_truncate_until);
        PUSH(order.arguments, "--yes");
    } else {
        PUSH(order.arguments, text_format("--task-name=%s", view->meta->name));
    }
    if (command == START) {
        add_tso(&order.arguments, "start-ts", spec->commit_ts);
        EACH (pattern, view->task->table_filter)
            PUSH(order.arguments, text_format("--filter=%s", *pattern));
    }
    add_options(&order.arguments, view->task);
    return order;
}

/* A command that failed leaves the task as it was, so it is tried again and the Backup does not fail. */
static bool backs_off(TaskPlan *plan, Command command)
{
    const TaskView *view = plan->view;
    CommandStatus last = command_status(view, command);
    const Condition *failure = condition_find(last.conditions, "Failed");
    Millis due_at = last.ended_at + first_retry_delay(&view->backup->spec);

    if (!text_equal(last.phase, "Failed") || view->now >= due_at)
        return false;
    task_blocked(plan, "CommandFailed", "%s failed, and is tried again at %s: %s", command_name(command),
                 time_format(due_at), failure ? text_or(failure->message, "") : "");
    come_back_at(plan, due_at);
    return true;
}

/* Takes the command one step further. The caller records what its success means. */
static JobReport run_command(TaskPlan *plan, Command command)
{
    const TaskView *view = plan->view;
    JobOrder order = command_order(view, command);
    const BatchJob *job = job_named(view, order.name);
    bool begun = under_way(view, command);

    if (!begun && backs_off(plan, command))
        return (JobReport){.state = JOB_ABSENT};
    if (!begun && command != START && job && !job_is_held(job)) {
        remove_job(plan, order.name); /* of its last run */
        return (JobReport){.state = JOB_ABSENT};
    }

    /* A TidbCluster that was created again on its old volumes has the task too, and must be able to stop it. */
    bool outlives = order.offline || (command != START && cluster_exists(view));
    JobReport report = (outlives ? run_job : run_on_cluster)(plan, &order, begun);
    if (report.state == JOB_MADE)
        set_command(plan, command, "Scheduled", "Scheduled", text_format("the Job %s runs it", order.name));
    if (report.state == JOB_RUNNING)
        set_command(plan, command, "Running", "Running", "br is running");
    if (report.state == JOB_SUCCEEDED && command == START && !note_results(plan, report, order.decode))
        return (JobReport){.state = JOB_RUNNING};
    if (report.state == JOB_SUCCEEDED)
        set_command(plan, command, "Complete", "Complete", "br has done it");
    if (job_went_wrong(&report))
        set_command(plan, command, "Failed", report.reason, report.message);
    return report;
}

static bool is_paused(const TaskView *view)
{
    return text_equal(view->status->phase, "Paused");
}

/* TiDB Operator leaves Paused true after a resume, so it is cleared first, for its time to be this pause's. */
static void set_paused(TaskPlan *plan, const char *reason, const char *message)
{
    put_condition(plan->status, (Condition){"Paused", .status = "False"}, plan->view->now);
    set_condition(plan, "Paused", true, reason, "%s", message);
}

static void set_resumed(TaskPlan *plan)
{
    set_condition(plan, "Paused", false, "Resumed", "the task runs again");
    set_status(plan, "phase", STR("Running"));
}

static void steer(TaskPlan *plan, Command command)
{
    JobReport report = run_command(plan, command);

    if (command == START && report.state == JOB_MADE)
        begin_task(plan, text_format("the Job %s starts it", command_job(plan->view, START)));
    /* After any other mishap the task may exist, and PD is asked. */
    if (command == START && (report.state == JOB_FAILED || report.state == JOB_STUCK))
        end_task(plan, "Failed", report.reason, "%s", report.message);
    if (command == STOP && report.state == JOB_FAILED && text_contains(report.message, "no such task"))
        end_task(plan, "Stopped", "Stopped", "the task had already ended");
    if (report.state != JOB_SUCCEEDED)
        return;
    if (command == START)
        set_running(plan, "TiKV is writing the log");
    if (command == PAUSE)
        set_paused(plan, "Paused", "the task is paused. TiKV keeps what it needs to go on for 24 hours");
    if (command == RESUME)
        set_resumed(plan);
    if (command == STOP)
        end_task(plan, "Stopped", "Stopped", "the task is stopped");
}

typedef enum Knowledge { ASKING, UNKNOWN, KNOWN } Knowledge;

static Knowledge ask_pd(TaskPlan *plan, LogTaskState *state)
{
    const HttpCall *answers[LOG_KEY_COUNT];

    for (LogKey key = 0; key < LOG_KEY_COUNT; key++) {
        HttpCall call = log_task_query(task_pd_origin(plan->view->cluster), plan->view->meta->name, key);

        answers[key] = sign_for_cluster(plan, &call) ? ask(plan, call) : NULL;
    }
    if (plan->questions.count > 0)
        return ASKING;
    for (LogKey key = 0; key < LOG_KEY_COUNT; key++)
        if (!answers[key] || !log_task_read(state, key, answers[key]))
            return UNKNOWN;
    return KNOWN;
}

/* Each write brings another pass, so the checkpoint is written at most once in a period. */
static void note_checkpoint(TaskPlan *plan, Tso checkpoint)
{
    const TaskView *view = plan->view;
    Millis synced_at = 0;

    time_parse(text_or(json_text(json_get(view->stored_status, "timeSynced")), ""), &synced_at);
    if (checkpoint <= tso_of(view->backup->log_checkpoint_ts) ||
        view->now - synced_at < MOST(view->settings->resync_period, SECOND))
        return;
    set_status(plan, "logCheckpointTs", STRF("%" PRIu64, checkpoint));
    set_status(plan, "timeSynced", STR(time_format(view->now)));
}

/* Brings status in line with what PD says. Returns whether it was so already. */
static bool agrees_with(TaskPlan *plan, const LogTaskState *state, LogWish wish)
{
    const TaskView *view = plan->view;
    bool ran = task_reached(view->status, "Running") || is_paused(view);
    const Condition *mishap = condition_find(command_status(view, START).conditions, "Failed");

    note_checkpoint(plan, state->checkpoint);
    if (!state->exists && wish == LOG_STOP)
        end_task(plan, "Stopped", "Stopped", "the task is stopped");
    else if (!state->exists && !ran && mishap)
        end_task(plan, "Failed", mishap->reason, "%s", text_or(mishap->message, ""));
    else if (!state->exists)
        end_task(plan, "Failed", TASK_NOT_FOUND,
                 "PD no longer has the task, which was not stopped through this Backup");
    else if (!ran)
        set_running(plan, "TiKV is writing the log");
    else if (state->paused && !is_paused(view))
        set_paused(plan, "PausedElsewhere",
                   "the task was paused by hand, or by TiKV after an error: see `br log status`");
    else if (!state->paused && is_paused(view))
        set_resumed(plan);
    else
        return true;
    return false;
}

/* TiKV pauses a task that it cannot write, and would do so again at once. */
static bool stays_paused(TaskPlan *plan)
{
    const Condition *paused = condition_find(plan->view->status->conditions, "Paused");

    if (!paused || !text_equal(paused->reason, "PausedElsewhere"))
        return false;
    Millis due_at = paused->changed_at + first_retry_delay(&plan->view->backup->spec);
    if (plan->view->now >= due_at)
        return false;
    task_blocked(plan, paused->reason, "%s. It is resumed at %s", text_or(paused->message, ""), time_format(due_at));
    return true;
}

/* A TidbCluster that is created again on its old volumes still has the task, so it is given time. */
static void outlive_cluster(TaskPlan *plan, LogWish wish)
{
    const TaskView *view = plan->view;
    const char *message = text_format("the TidbCluster %s was deleted", text_or(view->task->br.cluster, ""));

    if (wish == LOG_STOP)
        end_task(plan, "Stopped", "ClusterDeleted", "%s", message);
    else if (waited_for(view) >= view->settings->job_start_timeout)
        end_task(plan, "Failed", "ClusterDeleted", "%s. The log up to its checkpoint can still be restored", message);
    else
        task_blocked(plan, "ClusterAbsent", "%s", message);
}

static void keep_task(TaskPlan *plan, LogWish wish)
{
    const TaskView *view = plan->view;
    LogTaskState state = {0};

    for (Command command = START; command <= STOP; command++) {
        if (under_way(view, command)) {
            steer(plan, command);
            return;
        }
    }
    if (!cluster_exists(view)) {
        outlive_cluster(plan, wish);
        return;
    }
    Knowledge knowledge = ask_pd(plan, &state);
    if (knowledge == ASKING || (knowledge == KNOWN && !agrees_with(plan, &state, wish)))
        return;
    if (wish == LOG_STOP)
        steer(plan, STOP);
    else if (wish == LOG_PAUSE && !is_paused(view))
        steer(plan, PAUSE);
    else if (wish == LOG_RUN && is_paused(view) && !stays_paused(plan))
        steer(plan, RESUME);
    else if (knowledge == UNKNOWN)
        task_waits(plan, "CheckpointUnknown",
                   "PD does not say how the task stands, so its checkpoint may be out of date");
}

static void truncate_log(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const Backup *backup = view->backup;
    Tso wanted = tso_of(backup->spec.log_truncate_until);
    bool begun = under_way(view, TRUNCATE);

    if (!begun && wanted <= MOST(tso_of(backup->log_truncated_until), tso_of(view->status->commit_ts)))
        return;
    if (!begun && tso_time(wanted) > view->now) {
        task_blocked(plan, "TruncationInFuture", "spec.logTruncateUntil is %s, so nothing is truncated before then",
                     time_format(tso_time(wanted)));
        return;
    }
    /* A Job that has not been let run has deleted nothing yet. */
    const BatchJob *job = job_named(view, command_job(view, TRUNCATE));
    bool may_hold = !begun || (job && job_is_held(job));
    const char *refusal = may_hold ? truncation_refusal(view) : NULL;
    if (refusal) {
        task_blocked(plan, "TruncationRefused", "%s", refusal);
        return;
    }
    if (may_hold && restore_reading(view->restores, backup)) {
        task_waits(plan, "RestoreReading", "truncating waits for a Restore that reads this log");
        return;
    }
    JobReport report = run_command(plan, TRUNCATE);
    if (report.state == JOB_MADE)
        tree_set(TREE_AT(plan->status, COMMANDS, command_name(TRUNCATE)), "logTruncatingUntil",
                 STRF("%" PRIu64, wanted));
    if (report.state == JOB_SUCCEEDED) {
        const char *until = text_or(command_status(view, TRUNCATE).until, "0");

        set_status(plan, "logSuccessTruncateUntil", STR(until));
        notify(plan, false, "Truncated", "the log before %s is deleted", time_format(tso_time(tso_of(until))));
    }
}

void plan_log_backup(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    LogWish wish = backup_log_wish(&view->backup->spec);

    if (!task_started(view->status)) {
        bool made = job_named(view, command_job(view, START)) != NULL;

        if (wish == LOG_STOP && !made)
            end_task(plan, "Stopped", "Stopped", "it was stopped before it had started");
        else if (made || cluster_serves(plan))
            steer(plan, START);
        return;
    }
    if (!task_ended(view->status))
        keep_task(plan, wish);
    if (!text_empty(view->backup->path) && !under_way(view, START) && !task_failed(view->status))
        truncate_log(plan);
}

/* Time alone is not enough: the deletion may have been waiting for tidegate itself. */
static bool cannot_be_stopped(const TaskView *view)
{
    Millis timeout = view->settings->job_start_timeout;
    bool tried = text_equal(command_status(view, STOP).phase, "Failed") ||
                 (under_way(view, STOP) && view->now - command_status(view, STOP).started_at >= timeout);

    return view->now - view->meta->deleted_at >= timeout && tried;
}

bool log_task_may_exist(const TaskView *view)
{
    const TaskStatus *status = view->status;
    const Condition *failed = condition_find(status->conditions, "Failed");

    if (!task_ended(status))
        return task_started(status);
    return failed && !text_equal(failed->reason, TASK_NOT_FOUND) && task_reached(status, "Running") &&
           !task_reached(status, "Stopped") && cluster_exists(view);
}

bool stop_log_backup(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (!log_task_may_exist(view))
        return true;
    if (cannot_be_stopped(view)) {
        notify(plan, true, "TaskLeftRunning", "the log task could not be stopped. Run `br log stop --task-name=%s`",
               view->meta->name);
        return true;
    }
    /* No other command is waited for: PD will say what came of it. */
    for (Command command = START; command < STOP; command++) {
        JobState state = under_way(view, command) ? peek_job(view, command_job(view, command)).state : JOB_ABSENT;

        if ((state == JOB_STARTING || state == JOB_RUNNING) && !remove_job(plan, command_job(view, command)))
            return false;
    }
    keep_task(plan, LOG_STOP);
    return false;
}
