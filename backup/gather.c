#include "backup/gather.h"

#include "api/backup/drill.h"
#include "api/tls_switch.h"
#include "kube/syntax.h"

static Objects labelled_for(const TaskView *view, Cache *cache)
{
    const char *label = job_label(view->kind), *name = view->meta->name;
    Objects all = cache_instance(cache, view->meta->namespace, job_instance(view->meta)), found = {0};

    EACH (object, all)
        if (label && text_equal(pairs_get(((const Meta *)*object)->labels, label), label_value(name)))
            PUSH(found, *object);
    return found;
}

static bool needs_surroundings(const TaskView *view)
{
    return !view->status || !task_ended(view->status) || view->meta->deleted_at ||
           (view->backup &&
            !text_empty(view->backup->spec.log_truncate_until)); /* a log that has stopped can still be truncated */
}

static bool has_scratch(Cache *const *caches, const Meta *schedule)
{
    const char *namespace = schedule->namespace, *name = drill_name(schedule);

    return cache_get(caches[WATCHED_CLUSTERS], namespace, name) ||
           cache_get(caches[WATCHED_RESTORES], namespace, name) ||
           cache_instance(caches[WATCHED_CLAIMS], namespace, name).count > 0;
}

TaskView view_from_caches(const PassContext *context, const Kind *kind, const char *namespace, const char *name)
{
    Cache *const *caches = context->caches;
    WatchedId own = kind == &backup_kind    ? WATCHED_BACKUPS
                    : kind == &restore_kind ? WATCHED_RESTORES
                                            : WATCHED_SCHEDULES;
    const void *object = cache_get(caches[own], namespace, name);

    if (!object)
        return (TaskView){0};
    TaskView view = view_of(kind, object, &context->settings, context->outside->now(context->outside));
    if (!text_empty(view.task->br.cluster))
        view.cluster = as_it_runs(
            cache_get(caches[WATCHED_CLUSTERS], task_namespace(view.task, view.meta), view.task->br.cluster));
    view.jobs = labelled_for(&view, caches[WATCHED_JOBS]);
    view.job_pods = labelled_for(&view, caches[WATCHED_JOB_PODS]);
    if (!needs_surroundings(&view))
        return view;
    /* A fleet has many Backups, and only starting and cleaning can clash with those of other namespaces. */
    const char *scope = view.status && (!task_started(view.status) || view.meta->deleted_at) ? NULL : namespace;
    view.backups = cache_all(caches[WATCHED_BACKUPS], scope);
    view.restores = cache_all(caches[WATCHED_RESTORES], NULL);
    view.schedules = cache_all(caches[WATCHED_SCHEDULES], scope);
    view.scratch_seen = view.schedule && has_scratch(caches, view.meta);
    if (view.cluster && !view.schedule) {
        const char *home = view.cluster->meta.namespace, *instance = cluster_instance(view.cluster);

        view.sets = cache_instance(caches[WATCHED_SETS], home, instance);
        view.pods = cache_instance(caches[WATCHED_PODS], home, instance);
        view.claims = cache_instance(caches[WATCHED_CLAIMS], home, instance);
    }
    return view;
}

/* An object or a whole kind that is not there is an answer too. */
static bool answered(ApiReply reply, ApiReply *failure)
{
    if (reply.outcome != API_OK && reply.outcome != API_NOT_FOUND)
        *failure = reply;
    return failure->outcome == API_OK;
}

static ApiReply read_cluster(Outside *outside, TaskView *view)
{
    const char *namespace = task_namespace(view->task, view->meta), *name = text_or(view->task->br.cluster, "");

    /* No cluster can have such a name, and the API server would refuse the question for ever. */
    if (!is_dns_label(namespace) || !is_dns_subdomain(name))
        return (ApiReply){.outcome = API_NOT_FOUND};
    ApiReply reply = api_get(outside, &cluster_kind, namespace, name);
    if (reply.outcome == API_OK)
        view->cluster = as_it_runs(kind_decode(&cluster_kind, reply.body));
    return reply;
}

static ApiReply read_siblings(Outside *outside, const Kind *kind, const char *namespace, Objects *siblings)
{
    Objects fresh = {0};
    ApiReply reply = api_list(outside, kind, namespace, NULL, &fresh);

    EACH (sibling, *siblings)
        if (!text_equal(((const Meta *)*sibling)->namespace, namespace))
            PUSH(fresh, *sibling);
    *siblings = fresh;
    return reply;
}

/* False, with the `failure`, at the first read that fails. */
static bool read_others(Outside *outside, TaskView *view, bool siblings, ApiReply *failure)
{
    const char *namespace = view->meta->namespace, *label = job_label(view->kind);
    const char *selector = label ? text_format("%s=%s", label, label_value(view->meta->name)) : NULL;

    if (!answered(read_cluster(outside, view), failure))
        return false;
    /* The Jobs first: the Pods of one that has ended are then seen ended too. */
    if (selector && !(answered(api_list(outside, &job_kind, namespace, selector, &view->jobs), failure) &&
                      answered(api_list(outside, &pod_kind, namespace, selector, &view->job_pods), failure)))
        return false;
    if (siblings && needs_surroundings(view) &&
        !(answered(read_siblings(outside, &backup_kind, namespace, &view->backups), failure) &&
          answered(read_siblings(outside, &restore_kind, namespace, &view->restores), failure)))
        return false;
    return !view->schedule || !pairs_get(view->meta->annotations, ANNOTATION_DRILL) ||
           answered(read_siblings(outside, &schedule_kind, namespace, &view->schedules), failure);
}

ApiReply view_refresh(Outside *outside, TaskView *view, bool siblings)
{
    ApiReply own = api_get(outside, view->kind, view->meta->namespace, view->meta->name), failure = own;

    if (own.outcome != API_OK)
        return own;
    TaskView alone = view_of(view->kind, kind_decode(view->kind, own.body), view->settings, outside->now(outside));

    alone.backups = view->backups;
    alone.restores = view->restores;
    alone.schedules = view->schedules;
    alone.sets = view->sets;
    alone.pods = view->pods;
    alone.claims = view->claims;
    alone.scratch_seen = view->scratch_seen;
    TaskView fresh = alone;
    if (!read_others(outside, &fresh, siblings, &failure)) {
        if (!alone.scratch_seen && !texts_have(alone.finalizers, DRILL_FINALIZER))
            return failure;
        fresh = alone;
        fresh.cluster = view->cluster;
        fresh.unread = failure.problem;
    }
    /* An answer from before a Job ended says nothing of what that Job has left. */
    if (text_equal(fresh.meta->resource_version, view->meta->resource_version) &&
        same_versions(fresh.jobs, view->jobs) && same_versions(fresh.job_pods, view->job_pods))
        fresh.answers = view->answers;
    *view = fresh;
    return own;
}
