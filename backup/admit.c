/* What keeps a Backup or Restore from starting. Admission can be absent or bypassed, so its rules run again. */
#include "backup/admit.h"

#include "api/backup/unfinished.h"
#include "api/tenancy.h"
#include "backup/job/job.h"
#include "rules/backup/tasks.h"

#define REASON_REFUSED "Refused"

/* Velero drops the status of what it brings back, and adds this. */
#define LABEL_VELERO_RESTORE "velero.io/restore-name"

/* Two that were created together would refuse each other, so only one that has started or is older counts. */
static Objects ahead_of(const TaskView *view, const Kind *kind, Objects objects)
{
    const Meta *own = view->meta;
    Objects ahead = {0};

    EACH (object, objects) {
        TaskView other = view_of(kind, *object, view->settings, view->now);
        bool older = other.meta->created_at == own->created_at
                         ? strcmp(text_or(other.meta->uid, ""), text_or(own->uid, "")) < 0
                         : other.meta->created_at < own->created_at;

        if (kind != view->kind || older || task_started(other.status))
            PUSH(ahead, *object);
    }
    return ahead;
}

static const char *refusals_among(Findings findings)
{
    Texts refusals = {0};

    EACH (finding, findings)
        if (finding->level == LEVEL_DENY)
            PUSH(refusals, finding_text(finding));
    return refusals.count > 0 ? texts_join(refusals, " ") : NULL;
}

static Change creation_of(const TaskView *view)
{
    return (Change){
        .subject = view->backup    ? ON_BACKUP
                   : view->restore ? ON_RESTORE
                                   : ON_SCHEDULE,
        .after.meta = view->meta,
        .facts = {.now = view->now, .reconciled = true},
    };
}

const char *spec_refusal(const TaskView *view)
{
    Change change = creation_of(view);

    return refusals_among(judge_stored(&change));
}

static const char *clash_with_others(const TaskView *view)
{
    Change change = creation_of(view);

    change.facts.cluster = view->cluster;
    change.facts.cluster_absent = !view->cluster;
    change.facts.sets = view->sets;
    change.facts.pods = ready_objects(view->pods);
    change.facts.backups = ahead_of(view, &backup_kind, view->backups);
    change.facts.restores = ahead_of(view, &restore_kind, view->restores);
    return refusals_among(judge(&change).findings);
}

const char *truncation_refusal(const TaskView *view)
{
    Change change = creation_of(view);
    Findings about_it = {0};

    change.facts.backups = view->backups;
    Findings findings = judge(&change).findings;
    EACH (finding, findings)
        if (text_equal(finding->rule->id, RULE_TRUNCATION))
            PUSH(about_it, *finding);
    return refusals_among(about_it);
}

/* The other object may be about to end, go or be edited. The time counts from the clash, not from an earlier wait. */
static void wait_out_clash(TaskPlan *plan, const char *clash)
{
    const TaskView *view = plan->view;
    const Condition *waiting = condition_find(view->status->conditions, CONDITION_WAITING);
    bool known = waiting && text_equal(waiting->reason, REASON_REFUSED);

    if (known && waited_for(view) >= view->settings->job_start_timeout) {
        end_task(plan, "Invalid", REASON_REFUSED, "%s", clash);
        return;
    }
    if (!known)
        put_condition(plan->status, (Condition){CONDITION_WAITING, .status = "False"}, view->now);
    task_blocked(plan, REASON_REFUSED, "%s", clash);
}

/* What a schedule has just made only inherits the label. */
const char *mark_of_copy(const Meta *meta)
{
    const char *ran_as = pairs_get(meta->annotations, ANNOTATION_RUN);

    if (ran_as && !text_equal(ran_as, meta->uid))
        return "the annotation " ANNOTATION_RUN;
    if (pairs_get(meta->labels, LABEL_VELERO_RESTORE) && !meta_controller(meta))
        return "the label " LABEL_VELERO_RESTORE;
    return NULL;
}

/* One that was made for another cluster shows nothing about this one. */
bool has_released_job(const TaskView *view)
{
    EACH (job, view->jobs) {
        const char *target = pairs_get(((const Meta *)*job)->annotations, ANNOTATION_TARGET);

        if (job_is_own(view, *job) && !job_is_held(*job) && !job_only_reads(*job) &&
            (!target || text_equal(target, job_target(view))))
            return true;
    }
    return false;
}

bool task_admitted(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const char *kind = view->kind->name, *found;

    /* Its status was erased, or TiDB Operator stopped between making the Job and saying so. The Job knows the truth. */
    if (view->task->br.present && has_released_job(view))
        return true;
    if ((found = mark_of_copy(view->meta)))
        end_task(plan, "Invalid", "CopyOfEarlierRun",
                 "%s shows a copy of a %s that may have run, so it does not run again. To run it, create it anew "
                 "without that mark",
                 found, kind);
    else if (pairs_get(view->meta->annotations, ANNOTATION_RUN) ||
             (view->restore && view->cluster &&
              (is_noted_finished(&view->cluster->meta, view->meta) ||
               is_noted_unfinished(&view->cluster->meta, view->meta))))
        end_task(plan, "Invalid", "StatusLost",
                 "it has started before, and its status and its Job are gone, so how it ended is unknown. It does not "
                 "run again; to run it, create it anew");
    else if (!view->task->br.present)
        end_task(plan, "Invalid", "NotSupported",
                 "without spec.br this %s means %s, which tidegate does not run. Create it anew with spec.br", kind,
                 view->backup ? "Dumpling" : "Lightning");
    else if ((found = spec_refusal(view)))
        end_task(plan, "Invalid", "InvalidSpec", "%s", found);
    else if (view->backup ? backup_mode(&view->backup->spec) == BACKUP_MODE_UNKNOWN
                          : restore_mode(view->restore) == RESTORE_MODE_UNKNOWN)
        end_task(plan, "Invalid", "InvalidSpec", "tidegate does not know its mode");
    else if ((found = clash_with_others(view)))
        wait_out_clash(plan, found);
    else
        return true;
    return false;
}

const char *leave_refusal(const TaskView *view)
{
    return view->cluster ? missing_leave(&view->cluster->meta, ANNOTATION_BACKUP_NAMESPACES, view->meta->namespace)
                         : NULL;
}

/* Its writer can forge its status, but not a Job. What such a Job has begun is seen to its end, or stopped. */
bool held_without_leave(TaskPlan *plan)
{
    const TaskView *view = plan->view;
    const char *refusal = leave_refusal(view);
    bool runs_on = view->backup && backup_mode(&view->backup->spec) == BACKUP_LOG &&
                   backup_log_wish(&view->backup->spec) != LOG_STOP;

    if (!refusal || (!runs_on && has_released_job(view)))
        return false;
    if (!view->status || !task_ended(view->status))
        task_blocked(plan, "NamespaceNotAllowed", "%s", refusal);
    return true;
}
