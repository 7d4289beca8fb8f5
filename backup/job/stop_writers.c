#include "backup/admit.h"
#include "backup/job/job.h"
#include "backup/modes.h"

static bool job_finished(const BatchJob *job)
{
    return condition_true(job->conditions, "Complete") || condition_true(job->conditions, "Failed");
}

static bool backs_up(const Meta *meta)
{
    return text_equal(meta->component, "backup");
}

static bool remove_jobs(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    Texts names = {0};
    bool removed = true;

    EACH (object, view->jobs)
        if (backs_up(*object) && job_is_own(view, *object) && !job_finished(*object))
            PUSH(names, ((const Meta *)*object)->name);
    EACH (object, view->job_pods) {
        const char *name = pairs_get(((const Meta *)*object)->labels, LABEL_JOB_NAME);

        if (backs_up(*object) && name && !pod_has_ended(*object) && !texts_have(names, name))
            PUSH(names, name);
    }
    EACH (name, names)
        removed &= remove_job(plan, *name);
    return removed;
}

bool stop_writers(TaskPlan *plan)
{
    BackupMode mode = backup_mode(&plan->view->backup->spec);

    if (leave_refusal(plan->view) && !has_released_job(plan->view))
        return remove_jobs(plan);
    return (mode != BACKUP_SNAPSHOT || stop_snapshot_backup(plan)) && (mode != BACKUP_LOG || stop_log_backup(plan)) &&
           remove_jobs(plan);
}
