#include <inttypes.h>

#include "backup/job/job.h"
#include "backup/job/pull_secrets.h"
#include "backup/job/secret_arguments.h"
#include "base/encode.h"
#include "kube/events.h"

/* On a Job until it is let run: a digest of its arguments. It also tells our suspension from a user's. */
#define ANNOTATION_HELD_JOB "tidegate.io/held"

#define UPSTREAM_ACCOUNT "tidb-backup-manager"
#define ANNOTATION_OPENSHIFT_USERS "openshift.io/sa.scc.uid-range"

enum { KILLED_BY_SIGNAL = 128 };

bool job_is_own(const TaskView *view, const BatchJob *job)
{
    const Owner *owner = meta_controller(&job->meta);

    return text_equal(owner ? owner->uid : pairs_get(job->meta.annotations, ANNOTATION_RUN), view->meta->uid);
}

bool job_is_held(const BatchJob *job)
{
    return job->suspended && pairs_get(job->meta.annotations, ANNOTATION_HELD_JOB);
}

static const BatchJob *any_job_named(const TaskView *view, const char *name)
{
    EACH (job, view->jobs)
        if (text_equal(((const Meta *)*job)->name, name))
            return *job;
    return NULL;
}

const BatchJob *job_named(const TaskView *view, const char *name)
{
    const BatchJob *job = any_job_named(view, name);

    return job && job_is_own(view, job) ? job : NULL;
}

/* A mesh's sidecar may keep the Pod running after it. */
static const ContainerStatus *main_container(const Pod *pod)
{
    static const ContainerStatus unknown;
    const ContainerStatus *named = pod_container(pod, pod->meta.component);

    return named ? named : pod->containers.count == 1 ? pod->containers.items : &unknown;
}

bool pod_has_ended(const Pod *pod)
{
    return text_equal(pod->phase, "Succeeded") || text_equal(pod->phase, "Failed") || main_container(pod)->terminated;
}

static bool pod_succeeded(const Pod *pod)
{
    const ContainerStatus *container = main_container(pod);

    return container->terminated ? container->exit_code == 0 : text_equal(pod->phase, "Succeeded");
}

/* Its node has not confirmed its end, long after it was deleted. */
static bool pod_lost(const TaskView *view, const Pod *pod)
{
    return pod->meta.deleted_at && view->now - pod->meta.deleted_at >= view->settings->job_start_timeout;
}

static int oldest_first(const void *a, const void *b)
{
    const Meta *one = *(const void *const *)a, *other = *(const void *const *)b;

    return one->created_at == other->created_at  ? strcmp(one->name, other->name)
           : one->created_at < other->created_at ? -1
                                                 : 1;
}

/* Pods can outlive their Job. TiDB Operator's do not say whose they are, but those of an earlier owner are older. */
static Objects pods_of(const TaskView *view, const char *name, const BatchJob *job)
{
    Objects pods = {0};

    EACH (object, view->job_pods) {
        const Meta *pod = *object;
        const Owner *owner = meta_controller(pod);
        const char *run = pairs_get(pod->annotations, ANNOTATION_RUN);
        bool ours = run ? text_equal(run, view->meta->uid) : pod->created_at >= view->meta->created_at;

        if (job && owner ? text_equal(owner->uid, job->meta.uid)
                         : ours && text_equal(pairs_get(pod->labels, LABEL_JOB_NAME), name))
            PUSH(pods, pod);
    }
    SORT(pods, oldest_first);
    return pods;
}

static const Pod *live_pod(const TaskView *view, Objects pods)
{
    EACH (pod, pods)
        if (!pod_has_ended(*pod) && !pod_lost(view, *pod))
            return *pod;
    return NULL;
}

bool remove_job(TaskPlan *plan, const char *name)
{
    const BatchJob *job = job_named(plan->view, name);
    const Pod *pod = live_pod(plan->view, pods_of(plan->view, name, NULL));

    if (job && !job->meta.deleted_at)
        task_deletes(plan, &job_kind, &job->meta);
    if (!job && pod && !pod->meta.deleted_at)
        task_deletes(plan, &pod_kind, &pod->meta);
    if (pod)
        task_waits(plan, "JobStopping", "the Pod %s is being stopped", pod->meta.name);
    return !pod && (!job || job->meta.deleted_at);
}

static Pairs read_report(const char *message)
{
    Texts lines = text_split(message, '\n');
    Pairs results = {0};

    EACH (line, lines) {
        const char *equals = strchr(*line, '=');

        if (equals)
            pairs_set(&results, text_slice(*line, (size_t)(equals - *line)), equals + 1);
    }
    return results;
}

/* The script hides secrets, but the end of a log may stand in for its report. */
static const char *without_token(const TaskView *view, const char *text)
{
    const char *token = text_or(view->task->storage.azblob.sas_token, NULL);

    return token && (text_contains(text, token) || text_contains(text, url_escape(token)))
               ? "see its log, which is not quoted here because it holds the SAS token"
               : text;
}

static const char *without_last_newlines(const char *text)
{
    size_t length = strlen(text_or(text, ""));

    while (length > 0 && text[length - 1] == '\n')
        length--;
    return text_slice(text_or(text, ""), length);
}

static JobReport report_of(const TaskView *view, const Pod *pod)
{
    const ContainerStatus *container = main_container(pod);
    const Condition *disruption = condition_find(pod->conditions, "DisruptionTarget");
    JobReport report = {.state = JOB_SUCCEEDED, .results = read_report(container->exit_message)};
    const char *name = pod->meta.name;

    report.reported = pairs_get(report.results, "exit") != NULL;
    if (pod_succeeded(pod))
        return report;
    if (pairs_get(report.results, "stalled"))
        return (JobReport){
            JOB_FAILED, "BrStalled",
            .message = text_format(
                "br made no progress for %.20ss in the Pod %s, and was stopped. For very large tables, raise --backup-stall-timeout",
                pairs_get(report.results, "stalled"), name)};
    report.state = JOB_DIED;
    report.reason = "PodDied";
    if (disruption || !text_empty(pod->reason))
        report.message = text_format("the Pod %s was stopped: %s", name,
                                     disruption ? text_or(disruption->message, text_or(disruption->reason, "evicted"))
                                                : text_or(pod->message, pod->reason));
    else if (text_equal(container->exit_reason, "OOMKilled"))
        report.message = text_format("the Pod %s ran out of memory. Raise spec.resources", name);
    else if (!container->terminated || pairs_get(report.results, "stopped") ||
             (container->exit_code > KILLED_BY_SIGNAL && !text_equal(container->exit_reason, "StartError")))
        report.message = text_format("the Pod %s was stopped before br had finished", name);
    else {
        const char *error =
            report.reported ? pairs_get(report.results, "error") : without_last_newlines(container->exit_message);

        report.state = JOB_FAILED;
        report.reason = "BrFailed";
        report.message = text_format("the Pod %s exited with code %" PRId64 ": %s", name, container->exit_code,
                                     without_token(view, text_or(error, "it gave no reason")));
    }
    return report;
}

/* Only the Job's Events tell why a Pod is not created, and only the Pod's why a volume is not mounted. */
static const char *last_warning(TaskPlan *plan, const Meta *about)
{
    if (plan->view->now - about->created_at < plan->view->settings->database_timeout)
        return NULL;
    const ApiReply *reply = look_up_path(plan, events_path(about, "type=Warning"));

    return reply ? latest_event_message(reply->body) : NULL;
}

static const char *pod_obstacle(TaskPlan *plan, const Pod *pod)
{
    const ContainerStatus *container = main_container(pod);
    const Condition *scheduled = condition_find(pod->conditions, "PodScheduled");

    if (scheduled && text_equal(scheduled->status, "False"))
        return text_or(scheduled->message, "no node takes it");
    if (!text_empty(container->waiting_message))
        return text_format("%s: %s", text_or(container->waiting_reason, "Waiting"), container->waiting_message);
    return last_warning(plan, &pod->meta);
}

static JobReport starting(TaskPlan *plan, const BatchJob *job, const Pod *pod)
{
    const TaskView *view = plan->view;
    const char *obstacle = pod ? pod_obstacle(plan, pod) : last_warning(plan, &job->meta);
    const char *what = pod ? text_format("the Pod %s has not started", pod->meta.name)
                           : text_format("the Job %s has no Pod", job->meta.name);

    /* Its owner may have waited since before this Job was made. */
    if (LEAST(waited_for(view), view->now - (job ? job->meta.created_at : 0)) >= view->settings->job_start_timeout) {
        task_deletes(plan, job ? &job_kind : &pod_kind, job ? &job->meta : &pod->meta);
        return (JobReport){JOB_STUCK, "JobDidNotStart",
                           .message =
                               text_format("%s after %s: %s", what, duration_format(view->settings->job_start_timeout),
                                           text_or(obstacle, "Kubernetes gives no cause"))};
    }
    if (obstacle)
        task_blocked(plan, "JobCannotStart", "%s: %s", what, obstacle);
    else
        task_waits(plan, "JobStarting", "%s yet", what);
    return (JobReport){.state = JOB_STARTING};
}

static JobReport follow(TaskPlan *plan, const char *name, const BatchJob *job)
{
    const TaskView *view = plan->view;
    Objects pods = pods_of(view, name, job);
    const Pod *live = live_pod(view, pods), *last = pods.count > 0 ? pods.items[pods.count - 1] : NULL;

    EACH (pod, pods)
        if (pod_succeeded(*pod))
            return report_of(view, *pod);
    if (job && condition_true(job->conditions, "Complete"))
        return (JobReport){.state = JOB_SUCCEEDED};
    if (live && live->meta.deleted_at) {
        task_waits(plan, "JobStopping", "the Pod %s is being stopped", live->meta.name);
        return (JobReport){.state = JOB_STARTING};
    }
    if (live)
        return main_container(live)->running_since ? (JobReport){JOB_RUNNING, .pod = live} : starting(plan, job, live);
    if (!job || job->meta.deleted_at)
        return (JobReport){JOB_GONE, "JobDeleted",
                           .message = text_format("the Job %s was deleted before its end", name)};
    if (last && !pod_has_ended(last)) {
        task_deletes(plan, &job_kind, &job->meta);
        return (JobReport){JOB_DIED, "PodDied",
                           .message = text_format("the node of the Pod %s is lost", last->meta.name)};
    }

    bool failed = condition_true(job->conditions, "Failed");
    if (last && (failed || ((int64_t)pods.count > job->backoff_limit && !job->suspended)))
        return report_of(view, last);
    if (failed)
        return (JobReport){JOB_DIED, "PodDied",
                           .message =
                               text_format("the Pod of the Job %s is gone: %s", name,
                                           text_or(condition_find(job->conditions, "Failed")->message, "it failed"))};
    if (!last && !job->suspended)
        return starting(plan, job, NULL);
    if (job->suspended)
        task_blocked(plan, "JobSuspended", "somebody has suspended the Job %s. Resume or delete it", name);
    else
        task_waits(plan, "JobRetrying", "the Job may try again, after %s", report_of(view, last).message);
    return (JobReport){.state = JOB_STARTING};
}

/* Whether it is known not to exist. What tidegate may not read is left for the Pod to find. */
static bool missing(TaskPlan *plan, const Kind *kind, const char *name)
{
    const ApiReply *reply = look_up(plan, kind, plan->view->meta->namespace, name);

    return reply && reply->outcome == API_NOT_FOUND;
}

/* Without keys in the spec, the account is what the cloud knows the Job by. */
static bool needs_identity(const TaskView *view)
{
    const Storage *storage = &view->task->storage;

    return !text_equal(storage_member(storage), "local") && text_empty(storage->azblob.sas_token) &&
           job_secrets(view, &(JobOrder){.offline = true}).count == 0;
}

/* Why the Job cannot be made yet, or NULL. The Job needs no rights, so TiDB Operator's account is used only if it is
 * there. */
static const char *prepare(TaskPlan *plan, const JobOrder *order, const char **account)
{
    const TaskView *view = plan->view;
    const char *named = view->task->pod.service_account, *namespace = view->meta->namespace;
    Texts secrets = job_secrets(view, order);

    if (any_job_named(view, order->name))
        return text_format("a Job %s exists that is not this %s's. Delete it", order->name, view->kind->name);
    *account = text_or(named, UPSTREAM_ACCOUNT);
    if (missing(plan, &service_account_kind, *account)) {
        if (!text_empty(named) || needs_identity(view))
            return text_format(
                "the ServiceAccount %s does not exist in the namespace %s. Create it, or name another in "
                "spec.serviceAccount",
                *account, namespace);
        *account = NULL;
    }
    EACH (secret, secrets)
        if (missing(plan, &secret_kind, *secret))
            return text_format("the Secret %s does not exist in the namespace %s. Create it", *secret, namespace);
    return NULL;
}

static const char *order_digest(const JobOrder *order)
{
    return digest(tree_print(tree_from_texts(order->arguments)));
}

const char *job_target(const TaskView *view)
{
    return text_format("%s/%s", task_namespace(view->task, view->meta), text_or(view->task->br.cluster, ""));
}

/* OpenShift refuses root. It gives all Pods of a namespace one user, who thus owns the backup's files. */
static void leave_user_to_openshift(TaskPlan *plan, cJSON *container)
{
    if (!TREE_AT(container, "securityContext", "runAsUser"))
        return;
    const ApiReply *namespace = look_up_namespace(plan);

    if (namespace && json_present(JSON_AT(namespace->body, "metadata", "annotations", ANNOTATION_OPENSHIFT_USERS)))
        tree_set(container, "securityContext", own_security_context(plan->view->task->pod.security_context, false));
}

static JobReport create_held(TaskPlan *plan, const JobOrder *order)
{
    const TaskView *view = plan->view;
    const Condition *waiting = condition_find(view->status->conditions, CONDITION_WAITING);
    const char *account = NULL, *obstacle = prepare(plan, order, &account);
    bool refused = waiting && text_equal(waiting->reason, "StepFailed");

    /* A Restore may have waited long for its cluster, and nothing depends on its giving up. */
    if ((obstacle || refused) && view->backup && waited_for(view) >= view->settings->job_start_timeout)
        return (JobReport){JOB_STUCK, "JobDidNotStart",
                           .message = text_format("it could not start within %s: %s",
                                                  duration_format(view->settings->job_start_timeout),
                                                  obstacle ? obstacle : text_or(waiting->message, ""))};
    if (obstacle) {
        task_blocked(plan, "JobCannotStart", "%s", obstacle);
        return (JobReport){.state = JOB_ABSENT};
    }
    cJSON *job = render_job(view, order, account);
    if (order->own_image) {
        name_pull_secrets(plan, job_pod_spec(job), order->name);
        leave_user_to_openshift(plan, job_container(job));
    }
    /* The Secret of an earlier Job of this name may be on its way out. */
    const char *secret =
        text_format("%s-%.8s", order->name, digest(text_format("%s %" PRId64, view->meta->uid, view->now)));
    if (withhold_secret_arguments(job, secret))
        tree_set(tree_branch(TREE_AT(job, "metadata"), "annotations"), ANNOTATION_ARGUMENTS, STR(secret));
    tree_set(tree_branch(TREE_AT(job, "metadata"), "annotations"), ANNOTATION_TARGET, STR(job_target(view)));
    tree_set(TREE_AT(job, "spec"), "suspend", BOOL(true));
    tree_set(tree_branch(TREE_AT(job, "metadata"), "annotations"), ANNOTATION_HELD_JOB, STR(order_digest(order)));
    task_creates(plan, &job_kind, job);
    return (JobReport){.state = JOB_ABSENT};
}

/* The Job owns it, so it is made between the Job's creation and its start. False while that must wait. */
static bool supply_secret_arguments(TaskPlan *plan, const JobOrder *order, const BatchJob *job)
{
    const char *name = pairs_get(job->meta.annotations, ANNOTATION_ARGUMENTS);
    const ApiReply *reply = name ? look_up(plan, &secret_kind, job->meta.namespace, name) : NULL;

    if (reply && reply->outcome != API_OK)
        create_owned_secret(plan, &job_kind, &job->meta, name,
                            OBJ({"stringData", withhold_secret_arguments(render_job(plan->view, order, NULL), name)}));
    return !name || reply;
}

JobReport run_job(TaskPlan *plan, const JobOrder *order, bool begun)
{
    const BatchJob *job = job_named(plan->view, order->name);

    /* The spec may be edited until the start is recorded, and status must describe the Job that runs. */
    if (!begun && job && job_is_held(job) &&
        !text_equal(pairs_get(job->meta.annotations, ANNOTATION_HELD_JOB), order_digest(order))) {
        remove_job(plan, order->name);
        return (JobReport){.state = JOB_ABSENT};
    }
    if (!begun)
        return job ? (JobReport){.state = JOB_MADE} : create_held(plan, order);
    if (!job || !job_is_held(job) || job->meta.deleted_at)
        return follow(plan, order->name, job);
    if (!supply_secret_arguments(plan, order, job) ||
        (order->own_image && !lend_pull_secrets(plan, &job_kind, &job->meta)))
        return (JobReport){.state = JOB_STARTING};
    explain_step(task_changes(plan, &job_kind, &job->meta,
                              OBJ({"metadata", OBJ({"annotations", OBJ({ANNOTATION_HELD_JOB, cJSON_CreateNull()})})},
                                  {"spec", OBJ({"suspend", BOOL(false)})})),
                 "JobStarted", "starting the Job %s", order->name);
    return (JobReport){.state = JOB_STARTING};
}
