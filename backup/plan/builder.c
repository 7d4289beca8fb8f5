#include "backup/plan/builder.h"

#include "api/children.h"
#include "api/pod/layout.h"
#include "base/encode.h"
#include "tidb/pd.h"
#include "tidb/secret_replies.h"
#include "tidb/servers.h"

#define FORMATTED(format)                                                                       \
    __extension__({                                                                             \
        va_list arguments_;                                                                     \
        va_start(arguments_, format);                                                           \
        const char *text_ = text_shorten(text_vformat(format, arguments_), TASK_MESSAGE_LIMIT); \
        va_end(arguments_);                                                                     \
        text_;                                                                                  \
    })

TaskPlan *task_plan_new(const TaskView *view)
{
    TaskPlan *plan = NEW(TaskPlan);

    plan->view = view;
    plan->status =
        json_type(view->stored_status) == JSON_OBJECT ? tree_from(view->stored_status) : cJSON_CreateObject();
    plan->annotations = cJSON_CreateObject();
    plan->finalizers = view->finalizers;
    UNSHARE(plan->finalizers);
    return plan;
}

static const HttpCall *same_question(Questions questions, const HttpCall *call)
{
    EACH (other, questions)
        if (text_equal((*other)->url, call->url) && text_equal((*other)->body, call->body) &&
            text_equal(text_or((*other)->method, "GET"), text_or(call->method, "GET")))
            return *other;
    return NULL;
}

const HttpCall *ask(TaskPlan *plan, HttpCall call)
{
    const HttpCall *answer = same_question(plan->view->answers, &call);

    if (!answer && !same_question(plan->questions, &call))
        **PUSH(plan->questions, NEW(HttpCall)) = call;
    return answer;
}

const ApiReply *look_up_path(TaskPlan *plan, const char *path)
{
    const HttpCall *answer = ask(plan, (HttpCall){.url = path, .reply_limit = 64 * MIB});

    if (!answer)
        return NULL;
    ApiReply *reply = NEW(ApiReply);
    *reply = api_reply(answer);
    return reply;
}

const ApiReply *look_up(TaskPlan *plan, const Kind *kind, const char *namespace, const char *name)
{
    return look_up_path(plan, kind_path(kind, namespace, name));
}

const ApiReply *look_up_namespace(TaskPlan *plan)
{
    return look_up_path(plan, text_format("/api/v1/namespaces/%s", plan->view->meta->namespace));
}

static bool read_failed(TaskPlan *plan, const ApiReply *reply, const char *what)
{
    (reply->outcome == API_FORBIDDEN ? task_blocked : task_waits)(plan, "ReadFailed", "cannot %s: %s", what,
                                                                  reply->problem);
    return false;
}

bool look_up_object(TaskPlan *plan, const Kind *kind, const char *name, const void **out)
{
    const ApiReply *reply = look_up(plan, kind, plan->view->meta->namespace, name);

    *out = reply && reply->outcome == API_OK ? kind_decode(kind, reply->body) : NULL;
    return reply && (*out || reply->outcome == API_NOT_FOUND ||
                     read_failed(plan, reply, text_format("read the %s %s", kind->name, name)));
}

bool look_up_all(TaskPlan *plan, const Kind *kind, const char *namespace, const char *selector, Objects *out)
{
    const char *path = kind_path(kind, namespace, NULL);
    const ApiReply *reply =
        look_up_path(plan, selector ? text_format("%s?labelSelector=%s", path, url_escape(selector)) : path);

    *out = (Objects){0};
    if (!reply)
        return false;
    if (reply->outcome != API_OK)
        return read_failed(plan, reply, text_format("list %s", kind->plural));
    JSON_EACH (item, json_get(reply->body, "items"))
        PUSH(*out, kind_decode(kind, item.value));
    return true;
}

const char *task_pd_origin(const TidbCluster *cluster)
{
    Texts joined = joined_pd_addresses(cluster);

    if (uses_joined_pd(cluster) && joined.count > 0)
        return server_origin(cluster, PD, joined.items[0]);
    return text_format("%s://%s-pd.%s:%d", cluster_scheme(cluster), cluster->meta.name, cluster->meta.namespace,
                       PD_CLIENT_PORT);
}

bool sign_for_cluster(TaskPlan *plan, HttpCall *call)
{
    const TidbCluster *cluster = plan->view->cluster;
    Texts joined = joined_pd_addresses(cluster);

    call->timeout = plan->view->settings->database_timeout;
    if (uses_joined_pd(cluster) && joined.count > 0)
        guard_joined_call(call, joined.items[0]);
    if (!cluster->spec.tls)
        return true;

    const ApiReply *reply = look_up(plan, &secret_kind, cluster->meta.namespace, client_secret_name(cluster));
    if (!reply)
        return false;
    const char *problem = client_certificate_from(*reply, client_secret_name(cluster), &call->tls);
    if (problem)
        task_blocked(plan, "NoClientCertificate", "tidegate cannot call PD: %s", problem);
    return !problem;
}

static Step *add_step(TaskPlan *plan, const char *doing, Step step)
{
    step.message = text_format("%s the %s %s", doing, step.target->name, text_or(step.name, ""));
    return PUSH(plan->steps, step);
}

Step *task_creates(TaskPlan *plan, const Kind *kind, cJSON *object)
{
    const char *namespace = text_or(tree_text(TREE_AT(object, "metadata", "namespace")), plan->view->meta->namespace);

    tree_set(object, "apiVersion", STR(kind->api_version));
    tree_set(object, "kind", STR(kind->name));
    return add_step(plan, "creating",
                    (Step){STEP_CREATE, .target = kind, .namespace = namespace,
                           .name = tree_text(TREE_AT(object, "metadata", "name")), .body = object});
}

Step *task_changes(TaskPlan *plan, const Kind *kind, const Meta *meta, cJSON *patch)
{
    tree_set(tree_branch(patch, "metadata"), "resourceVersion", STR(meta->resource_version));
    return add_step(plan, "changing",
                    (Step){STEP_PATCH, .routine = true, .target = kind, .namespace = meta->namespace,
                           .name = meta->name, .body = patch});
}

/* A Job's default is to leave its Pods running. */
Step *task_deletes(TaskPlan *plan, const Kind *kind, const Meta *meta)
{
    return add_step(plan, "deleting",
                    (Step){STEP_DELETE, .target = kind, .namespace = meta->namespace, .name = meta->name,
                           .deletion = {.uid = meta->uid, .propagation = kind == &job_kind ? "Background" : NULL}});
}

cJSON *owner_without_block(const Kind *kind, const Meta *owner)
{
    cJSON *owners = owner_references(kind, owner);

    tree_set(owners->child, "blockOwnerDeletion", NULL);
    return owners;
}

void explain_step(Step *step, const char *reason, const char *format, ...)
{
    step->reason = reason;
    step->message = FORMATTED(format);
}

void set_status(TaskPlan *plan, const char *field, cJSON *value)
{
    tree_set(plan->status, field, value);
}

bool put_condition(cJSON *holder, Condition condition, Millis now)
{
    cJSON *list = TREE_AT(holder, "conditions"), *entry = NULL;

    if (!cJSON_IsArray(list))
        tree_set(holder, "conditions", list = cJSON_CreateArray());
    for (cJSON *item = list->child; item; item = item->next)
        if (text_equal(tree_text(TREE_AT(item, "type")), condition.type))
            entry = item;
    if (!entry)
        tree_append(list, entry = OBJ({"type", STR(condition.type)}));

    bool changed = !text_equal(tree_text(TREE_AT(entry, "status")), condition.status);
    tree_set(entry, "status", STR(condition.status));
    tree_set(entry, "reason", STR(condition.reason));
    tree_set(entry, "message", STR(text_or(condition.message, NULL)));
    if (changed)
        tree_set(entry, "lastTransitionTime", STR(time_format(now)));
    return changed;
}

void drop_condition(cJSON *holder, const char *type)
{
    cJSON *list = TREE_AT(holder, "conditions");

    for (cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next) {
        if (text_equal(tree_text(TREE_AT(item, "type")), type)) {
            cJSON_DetachItemViaPointer(list, item);
            return;
        }
    }
}

void set_condition(TaskPlan *plan, const char *type, bool holds, const char *reason, const char *format, ...)
{
    const char *message = FORMATTED(format);

    if (!put_condition(plan->status, (Condition){type, holds ? "True" : "False", reason, .message = message},
                       plan->view->now))
        return;
    set_status(plan, "phase", STR(type));
    notify(plan, holds && (text_ends_with(type, "Failed") || text_equal(type, "Invalid")), text_or(reason, type), "%s",
           message);
}

void begin_task(TaskPlan *plan, const char *message)
{
    const TaskView *view = plan->view;

    set_condition(plan, "Scheduled", true, "Scheduled", "%s", message);
    if (!view->status->started_at)
        set_status(plan, "timeStarted", STR(time_format(view->now)));
    if (view->backup && view->cluster)
        tree_set(plan->annotations, ANNOTATION_CLUSTER_ID, STR(view->cluster->status.cluster_id));
    if (view->backup && text_empty(view->backup->path))
        set_status(plan, "backupPath", STR(place_url(place_of(&view->task->storage, view->meta->namespace))));
}

void end_task(TaskPlan *plan, const char *type, const char *reason, const char *format, ...)
{
    const TaskView *view = plan->view;
    Millis started_at = view->status->started_at;

    set_condition(plan, type, true, reason, "%s", FORMATTED(format));
    set_status(plan, "timeCompleted", STR(time_format(view->now)));
    if (started_at)
        set_status(plan, "timeTaken", STR(duration_format(MOST(view->now - started_at, 0) / SECOND * SECOND)));
}

/* In TiDB Operator's style: 71 kB, 1.2 GB. */
void set_backup_size(TaskPlan *plan, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    size_t unit = 0;

    for (; size >= 1000 && unit + 1 < COUNT(units); unit++)
        size /= 1000;
    set_status(plan, "backupSize", UINT(bytes));
    set_status(plan, "backupSizeReadable", STRF("%.*f %s", unit > 0 && size < 9.95, size, units[unit]));
}

void set_finalizer(TaskPlan *plan, const char *finalizer, bool present)
{
    if (present && !texts_have(plan->finalizers, finalizer))
        PUSH(plan->finalizers, finalizer);
    for (size_t i = plan->finalizers.count; !present && i-- > 0;)
        if (text_equal(plan->finalizers.items[i], finalizer))
            REMOVE(plan->finalizers, &plan->finalizers.items[i]);
}

void notify(TaskPlan *plan, bool warning, const char *reason, const char *format, ...)
{
    PUSH(plan->notices, (Notice){warning, reason, FORMATTED(format)});
}

void task_waits(TaskPlan *plan, const char *reason, const char *format, ...)
{
    if (!plan->wait.reason)
        plan->wait = (Notice){false, reason, FORMATTED(format)};
}

void task_blocked(TaskPlan *plan, const char *reason, const char *format, ...)
{
    if (!plan->wait.reason)
        plan->wait = (Notice){true, reason, FORMATTED(format)};
}

Millis waited_for(const TaskView *view)
{
    const Condition *waiting = view->status ? condition_find(view->status->conditions, CONDITION_WAITING) : NULL;

    return waiting && waiting->changed_at ? MOST(view->now - waiting->changed_at, 0) : 0;
}

void come_back_at(TaskPlan *plan, Millis instant)
{
    if (!plan->again_at || instant < plan->again_at)
        plan->again_at = instant;
}

cJSON *task_patch(const TaskPlan *plan)
{
    const TaskView *view = plan->view;
    cJSON *status = tree_diff(task_plan_new(view)->status, plan->status);
    cJSON *finalizers = tree_from_texts(plan->finalizers), *annotations = cJSON_CreateObject();

    if (tree_equal(finalizers, tree_from_texts(view->finalizers)))
        finalizers = NULL;
    for (const cJSON *change = plan->annotations->child; change; change = change->next)
        if (!text_equal(tree_text(change), pairs_get(view->meta->annotations, change->string)))
            tree_set(annotations, change->string, tree_copy(change));
    annotations = tree_unless_empty(annotations);
    if (!status && !finalizers && !annotations)
        return NULL;
    return OBJ({"metadata", OBJ({"resourceVersion", STR(view->meta->resource_version)}, {"finalizers", finalizers},
                                {"annotations", annotations})},
               {"status", status});
}
