#include "backup/volume/volumes.h"

#include "base/encode.h"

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
