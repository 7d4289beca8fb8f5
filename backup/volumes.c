#include "backup/volumes.h"

#include "base/encode.h"
#include "rules/backup_file.h"
#include "tidb/storage_access.h"

const char *backupmeta_name(const TaskView *view)
{
    return s3_name(&view->task->storage.s3, BACKUPMETA_FILE);
}

static bool unreadable(FetchedMeta *out, const char *why)
{
    out->file = (BackupFile){BACKUP_UNREADABLE, .problem = text_copy(why)};
    return true;
}

bool fetch_backupmeta(TaskPlan *plan, FetchedMeta *out)
{
    const TaskView *view = plan->view;
    const S3Location *location = &view->task->storage.s3;
    const ApiReply *secret = NULL;
    const char *path, *why;
    S3Access access;
    HttpCall call = {0};
    Error err;

    *out = (FetchedMeta){0};
    if (!text_empty(location->secret_name)) {
        if (!storage_secret_path(location, view->meta->namespace, &path, &err))
            return unreadable(out, err.message);
        if (!(secret = look_up_path(plan, path)))
            return false;
    }
    if (!storage_access(&view->settings->storage, location, view->meta->namespace, secret, &access, &err) ||
        !s3_get(&access, BACKUPMETA_FILE, &call, &err))
        return unreadable(out, err.message);
    call.timeout = view->settings->backupmeta_timeout;
    call.reply_limit = BACKUPMETA_SIZE_LIMIT;
    const HttpCall *answer = ask(plan, call);
    if (!answer)
        return false;
    S3Outcome outcome = s3_outcome(answer, &why);
    if (outcome != S3_OK && outcome != S3_ABSENT)
        return unreadable(out, why);
    out->absent = outcome == S3_ABSENT;
    out->file = out->absent ? (BackupFile){BACKUP_UNUSABLE, .problem = why}
                            : backupmeta_read(answer->reply, answer->reply_size);
    if (out->file.state == BACKUP_READ)
        json_check(answer->reply, answer->reply_size, &out->text, NULL);
    return true;
}

const char *backupmeta_refusal(const TaskView *view, const BackupFile *file)
{
    Findings findings = judge_backup_file(file, &view->task->storage.s3);

    return findings.count ? text_format("%s [%s]", findings.items[0].message, findings.items[0].rule->id) : NULL;
}

bool look_up_all(TaskPlan *plan, const Kind *kind, const char *namespace, const char *selector, Objects *out)
{
    const char *path = kind_path(kind, namespace, NULL);
    const ApiReply *reply =
        look_up_path(plan, selector ? text_format("%s?labelSelector=%s", path, url_escape(selector)) : path);

    if (reply && reply->outcome != API_OK)
        task_waits(plan, "ReadFailed", "cannot list %s: %s", kind->plural, reply->problem);
    if (!reply || reply->outcome != API_OK)
        return false;
    *out = (Objects){0};
    JSON_EACH (item, json_get(reply->body, "items"))
        PUSH(*out, kind_decode(kind, item.value));
    return true;
}

const Pod *job_pod(const TaskView *view, const char *job)
{
    const Pod *newest = NULL;

    EACH (object, view->job_pods) {
        const Pod *pod = *object;

        if (text_equal(pairs_get(pod->meta.labels, LABEL_JOB_NAME), job) &&
            text_equal(pairs_get(pod->meta.annotations, ANNOTATION_RUN), view->meta->uid) &&
            (!newest || pod->meta.created_at > newest->meta.created_at))
            newest = pod;
    }
    return newest;
}

void stop_running_jobs(TaskPlan *plan)
{
    EACH (object, plan->view->jobs) {
        const BatchJob *job = *object;
        const Pod *pod = job_pod(plan->view, job->meta.name);
        bool ended = pod ? pod_has_ended(pod)
                         : condition_true(job->conditions, "Complete") || condition_true(job->conditions, "Failed");

        if (job_is_own(plan->view, job) && !ended)
            remove_job(plan, job->meta.name);
    }
}
