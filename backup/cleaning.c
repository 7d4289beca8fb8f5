#include "backup/cleaning.h"
#include "api/backup/cleaning.h"
#include "api/backup/sources.h"
#include "api/protection.h"
#include "backup/job/job.h"
#include "backup/modes.h"
#include "storage/erase.h"

#define CLEAN "Clean"
#define COMPONENT "clean"
#define REASON_CLEANING "Cleaning"

/* S3 refuses a caller whose clock is further off than this. */
#define CLOCK_SKEW (15 * MINUTE)

enum { RETRIES = 2 };

void plan_finalizer(TaskPlan *plan)
{
    const BackupSpec *spec = &plan->view->backup->spec;

    set_finalizer(plan, BACKUP_FINALIZER, backup_may_clean(spec) || backup_mode(spec) == BACKUP_LOG);
}

static Place place_of_backup(const Backup *backup)
{
    return place_of(&backup->spec.task.storage, backup->meta.namespace);
}

/* ---- Whose data it is ---- */

static bool never_ran(const Backup *backup)
{
    return text_empty(backup->path) || !task_started(&backup->status);
}

/* As a copy that Velero brought back has. Only for one that never_ran() by its status. */
static bool lost_its_status(const Backup *backup)
{
    return pairs_get(backup->meta.annotations, ANNOTATION_RUN) || task_complete(&backup->status);
}

/* In br's words, of a place that has a backupmeta or a backup.lock. */
static bool found_place_taken(const Backup *backup)
{
    const Condition *failure = condition_find(backup->status.conditions, "Failed");

    return failure && (text_contains(failure->message, "file exists in") ||
                       text_contains(failure->message, "backup files in the path already"));
}

static const Backup *other_tenant(const TaskView *view)
{
    Place place = place_of_backup(view->backup);

    EACH (object, view->backups) {
        const Backup *other = *object;
        bool wrote_nothing =
            found_place_taken(other) || (task_failed(&other->status) && never_ran(other) && !lost_its_status(other));

        if (!text_equal(other->meta.uid, view->meta->uid) && !wrote_nothing &&
            place_holds(place, place_of_backup(other)))
            return other;
    }
    return NULL;
}

/* Another namespace's names are not this one's to see. */
static const char *name_for(const TaskView *view, const char *kind, const Meta *other)
{
    return text_equal(other->namespace, view->meta->namespace) ? text_format("the %s %s", kind, other->name)
                                                               : text_format("a %s in another namespace", kind);
}

/* Why the data of a Backup that has run must stay, or NULL. */
static const char *reason_to_keep(const TaskView *view)
{
    const Backup *backup = view->backup, *other = other_tenant(view);
    const char *obstacle = cleaning_obstacle(&backup->spec, false), *url = place_url(place_of_backup(backup));
    const char *rest = text_after(backup->path, url);

    if (obstacle)
        return obstacle;
    /* Admission can be lifted. */
    if (is_protected(&backup->meta))
        return "it has the annotation " ANNOTATION_PROTECTION;
    if (backup->faults.count > 0)
        return text_format("its %s %s", backup->faults.items[0].path, backup->faults.items[0].problem);
    if (!rest || (*rest && !text_equal(rest, "/")))
        return text_format("its spec now names another place, %s", url);
    if (found_place_taken(backup))
        return "it failed because the place was taken, so the files there are another backup's";
    if (other)
        return text_format("%s has the same place, or one inside it", name_for(view, "Backup", &other->meta));
    if (backup_mode(&backup->spec) == BACKUP_LOG && view->cluster && !task_ended(&backup->status))
        return "its log task could not be stopped, and may still write there";
    return text_empty(view->settings->own_image) ? "tidegate does not know its own image, which --own-image names"
                                                 : NULL;
}

/* ---- The Job ---- */

/*
 * When its files were written: the Job deletes nothing if one is from another time. br completes only in a place that
 * was free, so a Complete backup can afford a margin.
 */
static void add_lifetime(Texts *arguments, const Backup *backup)
{
    const TaskStatus *status = &backup->status;
    const Condition *failure = condition_find(status->conditions, "Failed");
    Millis margin = task_complete(status) ? CLOCK_SKEW : 0, created_at = backup->meta.created_at;
    Millis began = status->started_at ? LEAST(status->started_at, created_at) : created_at;
    Millis ended = MOST(status->completed_at, failure ? failure->changed_at : 0);

    PUSH(*arguments, text_format("--since=%s", time_format(began - margin)));
    /* A log is truncated after its end, too. Times in status are cut to the second. */
    if (ended && backup_mode(&backup->spec) != BACKUP_LOG)
        PUSH(*arguments, text_format("--until=%s", time_format(ended + SECOND + margin)));
}

static Texts clean_arguments(const Backup *backup)
{
    const S3Location *s3 = &backup->spec.task.storage.s3;
    Place place = place_of_backup(backup);
    Texts arguments = text_split("backup clean", ' ');

    add_lifetime(&arguments, backup);
    if (!s3->present)
        PUSH(arguments, text_format("--volume=%s", place.bucket));
    add_s3_flags(&arguments, s3);
    PUSH(arguments, "--");
    PUSH(arguments, s3->present ? place_url(place) : place.folder);
    return arguments;
}

static void adjust_clean_job(const TaskView *view, cJSON *job)
{
    cJSON *refusal = OBJ({"operator", STR("In")}, {"values", ARR(INT(ERASE_EXIT_REFUSED))});

    use_own_image(view, job);
    tree_set(TREE_AT(job, "spec"), "podFailurePolicy",
             OBJ({"rules", ARR(OBJ({"action", STR("FailJob")}, {"onExitCodes", refusal}))}));
}

/* ---- The steps ---- */

static const char *clean_job(const TaskView *view)
{
    return job_name(view, COMPONENT, "");
}

static const char *path_of(const Backup *backup)
{
    return text_or(backup->path, place_url(place_of_backup(backup)));
}

/* The outcome gets a write of its own, since the API server stores nothing of the one that takes the last finalizer. */
static void keep_data(TaskPlan *plan, const char *why)
{
    const Backup *backup = plan->view->backup;
    const Condition *clean = condition_find(backup->status.conditions, CLEAN);
    bool begun = clean && text_equal(clean->reason, REASON_CLEANING);
    const char *message =
        text_shorten(text_format("%s %s is kept: %s", begun ? "what is left in" : "the data in", path_of(backup), why),
                     TASK_MESSAGE_LIMIT);

    plan->wait = (Notice){0};
    put_condition(plan->status, (Condition){CLEAN, "False", REASON_DATA_KEPT, .message = message}, plan->view->now);
    put_condition(plan->status, (Condition){"CleanFailed", "True", REASON_DATA_KEPT, .message = message},
                  plan->view->now);
    set_status(plan, "phase", STR("CleanFailed"));
    notify(plan, true, REASON_DATA_KEPT, "%s", message);
}

static bool let_go(TaskPlan *plan)
{
    if (!remove_job(plan, clean_job(plan->view)))
        return false;
    set_finalizer(plan, BACKUP_FINALIZER, false);
    return true;
}

/* The Job has no owner, so one of an earlier Backup of this name may be left. */
static bool remove_stale_job(TaskPlan *plan)
{
    EACH (object, plan->view->jobs) {
        const BatchJob *job = *object;

        if (text_equal(job->meta.name, clean_job(plan->view)) && !job_is_own(plan->view, job) &&
            !job->meta.deleted_at) {
            task_deletes(plan, &job_kind, &job->meta);
            return true;
        }
    }
    return false;
}

static bool namespace_is_ending(const TaskView *view)
{
    const Condition *waiting = condition_find(view->status->conditions, CONDITION_WAITING);

    return waiting && text_contains(waiting->message, "because it is being terminated");
}

/* Why it was not this very Backup that somebody deleted, or NULL. It may also leave a question. */
static const char *taken_along(TaskPlan *plan)
{
    const Meta *meta = plan->view->meta;

    EACH (owner, meta->owners) {
        if (!text_equal(owner->kind, schedule_kind.name))
            return text_format("it may have gone with its owner, the %s %s", text_or(owner->kind, "object"),
                               text_or(owner->name, ""));
        const ApiReply *reply = look_up(plan, &schedule_kind, meta->namespace, text_or(owner->name, "-"));
        const Meta *schedule = reply ? kind_decode(&schedule_kind, reply->body) : NULL;

        if (reply && reply->outcome == API_UNKNOWN)
            task_waits(plan, "OwnerUnknown", "cleaning waits to see its schedule: %s", reply->problem);
        else if (reply && (!text_equal(schedule->uid, owner->uid) || schedule->deleted_at))
            return text_format("its schedule %s was deleted", text_or(owner->name, ""));
    }
    const ApiReply *kind =
        look_up_path(plan, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/backups.pingcap.com");
    if (kind && kind->outcome == API_UNKNOWN)
        task_waits(plan, "OwnerUnknown", "cleaning waits to see its CRD: %s", kind->problem);
    return kind && json_present(JSON_AT(kind->body, "metadata", "deletionTimestamp")) ? "its CRD is being deleted"
                                                                                      : NULL;
}

static void wait_for_reader(TaskPlan *plan, const Restore *reader)
{
    const TaskView *view = plan->view;
    const char *name = name_for(view, "Restore", &reader->meta);

    if (waited_for(view) >= view->settings->clean_timeout)
        keep_data(plan,
                  text_format("%s still needs it after %s", name, duration_format(view->settings->clean_timeout)));
    else
        task_waits(plan, "RestoreReading", "cleaning waits for %s, which reads this backup", name);
}

/* A wait ends with a sentence on how to end it, for which it is now too late. */
static const char *without_advice(const char *message)
{
    const char *stop = strstr(message, ". ");

    return stop ? text_slice(message, (size_t)(stop - message)) : message;
}

static void run_clean_job(TaskPlan *plan, bool begun)
{
    const TaskView *view = plan->view;
    JobOrder order = {clean_job(view),          COMPONENT,       clean_arguments(view->backup),
                      .backoff_limit = RETRIES, .offline = true, .adjust = adjust_clean_job};
    const BatchJob *job = job_named(view, order.name);
    JobReport report = run_job(plan, &order, begun);
    Millis deadline = job ? job->meta.created_at + view->settings->clean_timeout : 0;
    const char *message = text_format("deleting the data in %s", path_of(view->backup));

    if (report.state == JOB_SUCCEEDED) {
        set_condition(plan, CLEAN, true, "Cleaned", "the data in %s is deleted", path_of(view->backup));
    } else if (job_went_wrong(&report)) {
        keep_data(plan, report.message);
    } else if (report.state == JOB_ABSENT && plan->wait.warning) {
        /* A Secret or an account that is gone was most likely deleted along with the Backup. */
        keep_data(plan, text_format("the Job %s cannot start: %s", order.name, without_advice(plan->wait.message)));
    } else if (report.state == JOB_MADE) {
        put_condition(plan->status, (Condition){CLEAN, "False", REASON_CLEANING, .message = message}, view->now);
        set_status(plan, "phase", STR(CLEAN));
        notify(plan, false, REASON_CLEANING, "%s", message);
    } else if (job && view->now >= deadline) {
        keep_data(plan, text_format("the Job %s did not end within %s", order.name,
                                    duration_format(view->settings->clean_timeout)));
    } else if (job) {
        come_back_at(plan, deadline);
    }
}

static void clean(TaskPlan *plan, bool begun)
{
    const TaskView *view = plan->view;
    const char *reason = reason_to_keep(view);
    const Restore *reader = begun ? NULL : restore_reading(view->restores, view->backup);

    reason = reason || begun ? reason : taken_along(plan);
    if (reason)
        keep_data(plan, reason);
    else if (plan->questions.count > 0 || plan->wait.reason)
        return;
    else if (namespace_is_ending(view))
        keep_data(plan, "its namespace is being deleted, so no Job can run there");
    else if (reader)
        wait_for_reader(plan, reader);
    else if (!remove_stale_job(plan))
        run_clean_job(plan, begun);
}

void plan_cleaning(TaskPlan *plan)
{
    const Backup *backup = plan->view->backup;
    const Condition *cleaned = condition_find(backup->status.conditions, CLEAN);
    const char *stage = cleaned ? cleaned->reason : NULL;
    bool decided = condition_true(backup->status.conditions, CLEAN) || text_equal(stage, REASON_DATA_KEPT);
    bool begun = text_equal(stage, REASON_CLEANING), wanted = backup_wants_cleaning(backup);

    if ((!decided && !begun && !stop_writers(plan)) || !texts_have(backup->finalizers, BACKUP_FINALIZER))
        return;
    /* What stopping recorded, such as a log task's end, must be stored before it is judged. */
    if (task_patch(plan) || plan->steps.count > 0)
        return;
    if (decided) {
        let_go(plan);
    } else if (!wanted && begun) {
        keep_data(plan, "its cleanPolicy was changed while it was being cleaned");
    } else if (!wanted) {
        if (let_go(plan) && !never_ran(backup))
            notify(plan, false, "DataRetained", "the data in %s is kept, as its cleanPolicy says", path_of(backup));
    } else if (!never_ran(backup)) {
        clean(plan, begun);
    } else if (lost_its_status(backup)) {
        keep_data(plan, "its status does not show that it wrote there");
    } else {
        set_condition(plan, CLEAN, true, "NothingWritten", "it never ran, so there is nothing to delete");
    }
}
