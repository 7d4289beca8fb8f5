#include "backup/job.h"
#include "backup/planners.h"

bool stop_writers(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    bool stopped = true;

    EACH (object, view->job_pods) {
        const Pod *pod = *object;

        if (!pod_has_ended(pod) && text_equal(pairs_get(pod->meta.labels, LABEL_COMPONENT), "backup"))
            stopped &= remove_job(plan, pairs_get(pod->meta.labels, LABEL_JOB_NAME));
    }
    return stopped;
}
