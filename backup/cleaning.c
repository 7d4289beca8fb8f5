#include "backup/cleaning.h"
#include "api/backup/cleaning.h"
#include "api/backup/meta_place.h"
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

/* Why the data of a Backup that has run is to stay, or NULL. */
static const char *reason_to_keep(const TaskView *view)
{
    const Backup *backup = view->backup, *other = other_tenant(view);

    /* Admission can be lifted. */
    if (is_protected(&backup->meta))
        return "it has the annotation " ANNOTATION_PROTECTION;
    if (found_place_taken(backup))
        return "it failed because the place was taken, so the files there are another backup's";
    return other ? text_format("%s has the same place, or one inside it", name_for(view, "Backup", &other->meta))
                 : NULL;
}

/* Why no Job can erase it, or NULL. */
static const char *hindrance(const TaskView *view)
{
    const Backup *backup = view->backup;
    const char *obstacle = cleaning_obstacle(&backup->spec, false), *url = place_url(place_of_backup(backup));
    const char *rest = text_after(backup->path, url);

    if (obstacle)
        return obstacle;
    if (backup->faults.count > 0)
        return text_format("its %s %s", backup->faults.items[0].path, backup->faults.items[0].problem);
    if (!rest || (*rest && !text_equal(rest, "/")))
        return text_format("its spec now names another place, %s", url);
    if (backup_mode(&backup->spec) == BACKUP_LOG && view->cluster && log_task_may_exist(view))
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
    BucketLocation bucket = meta_place(&backup->spec.task).bucket;
    Place place = place_of_backup(backup);
    Texts arguments = text_split("backup clean", ' ');

    add_lifetime(&arguments, backup);
    if (!bucket.present)
        PUSH(arguments, text_format("--volume=%s", place.bucket));
    add_bucket_flags(&arguments, &bucket);
    if (!text_empty(bucket.region))
        PUSH(arguments, text_format("--region=%s", bucket.region));
    PUSH(arguments, "--");
    PUSH(arguments, bucket.present ? place_url(place) : place.folder);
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

static const char *stage_of(const Backup *backup)
{
    const Condition *clean = condition_find(backup->status.conditions, CLEAN);

    return clean ? clean->reason : NULL;
}

static void report_failure(TaskPlan *plan, const char *reason, const char *message)
{
    plan->wait = (Notice){0};
    put_condition(plan->status, (Condition){CLEAN, "False", reason, .message = message}, plan->view->now);
    put_condition(plan->status, (Condition){CONDITION_CLEAN_FAILED, "True", reason, .message = message},
                  plan->view->now);
    set_status(plan, "phase", STR(CONDITION_CLEAN_FAILED));
    if (task_patch(plan))
        notify(plan, true, reason, "%s", message);
}

/* The outcome gets a write of its own, since the API server stores nothing of the one that takes the last finalizer. */
static void keep_data(TaskPlan *plan, const char *why)
{
    const Backup *backup = plan->view->backup;

    report_failure(plan, REASON_DATA_KEPT,
                   text_format("%s %s is kept: %s", stage_of(backup) ? "what is left in" : "the data in",
                               text_shorten(path_of(backup), TASK_MESSAGE_LIMIT / 4),
                               text_shorten(why, TASK_MESSAGE_LIMIT / 2)));
}

static void stay(TaskPlan *plan, const char *why)
{
    report_failure(
        plan, REASON_NOT_ERASED,
        text_format(
            "the data in %s is not erased: %s. The Backup stays until it is. To let it go without, set its cleanPolicy to Retain",
            text_shorten(path_of(plan->view->backup), TASK_MESSAGE_LIMIT / 4),
            text_shorten(why, TASK_MESSAGE_LIMIT / 2)));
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

/* A Backup that stayed would hold either up for good. It may also leave a question. */
static const char *home_is_ending(TaskPlan *plan)
{
    const Condition *waiting = condition_find(plan->view->status->conditions, CONDITION_WAITING);
    const ApiReply *namespace = look_up_namespace(plan);
    const ApiReply *kind =
        look_up_path(plan, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/backups.pingcap.com");

    if (kind && kind->outcome != API_OK && kind->outcome != API_NOT_FOUND)
        task_waits(plan, "OwnerUnknown", "cleaning waits to see its CRD: %s", kind->problem);
    if (kind && json_present(JSON_AT(kind->body, "metadata", "deletionTimestamp")))
        return "its CRD is being deleted";
    if ((namespace && json_present(JSON_AT(namespace->body, "metadata", "deletionTimestamp"))) ||
        (waiting && text_contains(waiting->message, "because it is being terminated")))
        return "its namespace is being deleted, so no Job can run there";
    return NULL;
}

/* Why it was not this very Backup that somebody deleted, or NULL. It may also leave a question. */
static const char *taken_along(TaskPlan *plan)
{
    const Meta *meta = plan->view->meta;

    EACH (owner, meta->owners) {
        if (!text_equal(owner->kind, schedule_kind.name))
            return text_format("it may have gone with its owner, the %s %s", text_or(owner->kind, "object"),
                               text_or(owner->name, ""));
        const void *found;
        bool known = look_up_object(plan, &schedule_kind, text_or(owner->name, "-"), &found);
        const Meta *schedule = found;

        if (known && (!schedule || !text_equal(schedule->uid, owner->uid) || schedule->deleted_at))
            return text_format("its schedule %s was deleted", text_or(owner->name, ""));
    }
    return NULL;
}

static void wait_for_reader(TaskPlan *plan, const Restore *reader)
{
    const TaskView *view = plan->view;
    const char *name = name_for(view, "Restore", &reader->meta);

    if (stage_of(view->backup) || waited_for(view) >= view->settings->clean_timeout)
        stay(plan, text_format("%s still needs it", name));
    else
        task_waits(plan, "RestoreReading", "cleaning waits for %s, which reads this backup", name);
}

/* The wait for a read that fails has the same end as any other, so that an alert fires. */
static void wait_for_answers(TaskPlan *plan)
{
    const TaskView *view = plan->view;

    if (plan->wait.reason &&
        (text_equal(stage_of(view->backup), REASON_NOT_ERASED) || waited_for(view) >= view->settings->clean_timeout))
        stay(plan, plan->wait.message);
}

static void run_clean_job(TaskPlan *plan, bool begun)
{
    const TaskView *view = plan->view;
    JobOrder order = {clean_job(view), COMPONENT,         clean_arguments(view->backup), .backoff_limit = RETRIES,
                      .offline = true, .own_image = true, .adjust = adjust_clean_job};
    const BatchJob *job = job_named(view, order.name);
    JobReport report = run_job(plan, &order, begun);
    Millis deadline = job ? job->meta.created_at + view->settings->clean_timeout : 0;
    const char *message = text_format("deleting the data in %s", path_of(view->backup));

    if (report.state == JOB_SUCCEEDED) {
        if (condition_find(view->status->conditions, CONDITION_CLEAN_FAILED))
            put_condition(plan->status, (Condition){CONDITION_CLEAN_FAILED, "False", .reason = "Cleaned"}, view->now);
        set_condition(plan, CLEAN, true, "Cleaned", "the data in %s is deleted", path_of(view->backup));
    } else if (job_went_wrong(&report)) {
        stay(plan, report.message);
    } else if (report.state == JOB_ABSENT && plan->wait.warning) {
        stay(plan, text_format("the Job %s cannot start: %s", order.name, plan->wait.message));
    } else if (report.state == JOB_MADE) {
        put_condition(plan->status, (Condition){CLEAN, "False", REASON_CLEANING, .message = message}, view->now);
        set_status(plan, "phase", STR(CLEAN));
        notify(plan, false, REASON_CLEANING, "%s", message);
    } else if (job && view->now >= deadline) {
        stay(plan, text_format("the Job %s did not end within %s", order.name,
                               duration_format(view->settings->clean_timeout)));
    } else if (job) {
        come_back_at(plan, deadline);
    }
}

/* It stays a while for its log, which is also the pause between tries. */
static bool last_try_is_gone(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const BatchJob *job = job_named(view, clean_job(view));

    if (job && job_is_held(job))
        return true;
    if (job && view->now < job->meta.created_at + view->settings->job_start_timeout) {
        come_back_at(plan, job->meta.created_at + view->settings->job_start_timeout);
        return false;
    }
    return remove_job(plan, clean_job(view)) && !job;
}

static void clean(TaskPlan *plan, bool begun)
{
    const TaskView *view = plan->view;
    const char *reason = reason_to_keep(view);
    const Restore *reader = begun ? NULL : restore_reading(view->restores, view->backup);

    reason = reason ? reason : home_is_ending(plan);
    reason = reason || begun ? reason : taken_along(plan);
    if (reason)
        keep_data(plan, reason);
    else if (plan->questions.count > 0 || plan->wait.reason)
        wait_for_answers(plan);
    else if (hindrance(view))
        stay(plan, hindrance(view));
    else if (reader)
        wait_for_reader(plan, reader);
    else if (!remove_stale_job(plan) && (begun || !stage_of(view->backup) || last_try_is_gone(plan)))
        run_clean_job(plan, begun);
}

void plan_cleaning(TaskPlan *plan)
{
    const Backup *backup = plan->view->backup;
    const char *stage = stage_of(backup);
    bool decided = condition_true(backup->status.conditions, CLEAN) || text_equal(stage, REASON_DATA_KEPT);
    bool begun = text_equal(stage, REASON_CLEANING), wanted = backup_wants_cleaning(backup);

    if ((!decided && !stage && !stop_writers(plan)) || !texts_have(backup->finalizers, BACKUP_FINALIZER))
        return;
    /* What stopping recorded, such as a log task's end, must be stored before it is judged. */
    if (task_patch(plan) || plan->steps.count > 0)
        return;
    if (decided) {
        let_go(plan);
    } else if (!wanted && stage) {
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
