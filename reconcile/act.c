#include "reconcile/act.h"

#include "reconcile/observe/secrets.h"
#include "reconcile/render/render.h"
#include "tidb/servers.h"

Outcome outcome_of_reply(ApiReply reply)
{
    static const StepResult verdicts[] = {
        [API_OK] = ACT_DONE,         [API_NOT_FOUND] = ACT_STALE, [API_EXISTS] = ACT_STALE,
        [API_CONFLICT] = ACT_STALE,  [API_EXPIRED] = ACT_STALE,   [API_FORBIDDEN] = ACT_REFUSED,
        [API_INVALID] = ACT_REFUSED, [API_UNKNOWN] = ACT_FAILED,
    };

    return (Outcome){verdicts[reply.outcome], reply.problem};
}

bool step_is_write(const Step *step)
{
    return step->kind >= STEP_CREATE;
}

bool step_calls_database(const Step *step)
{
    return step->kind >= STEP_TELL_PD;
}

/* A child whose labels were edited drops out of the caches. With its labels back, the next pass repairs the rest. */
static Outcome create(Outside *outside, const TidbCluster *cluster, const Step *step)
{
    const char *namespace = cluster->meta.namespace;
    ApiReply reply = api_create(outside, step->target, namespace, step->body);

    if (reply.outcome != API_EXISTS ||
        (reply = api_get(outside, step->target, namespace, step->name)).outcome != API_OK)
        return outcome_of_reply(reply);
    const Meta *live = kind_decode(step->target, reply.body);
    const Owner *owner = meta_controller(live);
    cJSON *labels = tree_copy(TREE_AT(step->body, "metadata", "labels"));
    if (tree_covers(tree_from_pairs(live->labels), labels))
        return (Outcome){.verdict = ACT_STALE};
    if (!owner || !text_equal(owner->uid, cluster->meta.uid))
        return (Outcome){ACT_REFUSED, "one of that name exists and is not this cluster's. Rename or delete it"};
    reply = api_patch(outside, step->target, namespace, step->name,
                      OBJ({"metadata", OBJ({"resourceVersion", STR(live->resource_version)}, {"labels", labels})}));
    return reply.outcome == API_OK ? (Outcome){.verdict = ACT_STALE} : outcome_of_reply(reply);
}

/* Starts from the live object, so that other people's metadata and the fixed fields stay as they are. */
static Outcome replace(Outside *outside, const char *namespace, const Step *step)
{
    ApiReply reply = api_get(outside, step->target, namespace, step->name);

    if (reply.outcome != API_OK)
        return outcome_of_reply(reply);
    cJSON *object = tree_from(reply.body);
    for (const cJSON *part = step->body->child; part; part = part->next) {
        if (text_equal(part->string, "metadata"))
            tree_merge(tree_branch(object, part->string), part);
        else
            for (const cJSON *member = part->child; member; member = member->next)
                tree_set(tree_branch(object, part->string), member->string,
                         cJSON_IsNull(member) ? NULL : tree_copy(member));
    }
    return outcome_of_reply(api_replace(outside, step->target, namespace, step->name, object));
}

bool changed_nothing(ApiReply reply, const char *version_before)
{
    return reply.outcome == API_OK && version_before &&
           json_is(JSON_AT(reply.body, "metadata", "resourceVersion"), version_before);
}

static Outcome patch(Outside *outside, const char *namespace, const Step *step)
{
    ApiReply reply = api_patch(outside, step->target, namespace, step->name, step->body);

    if (!step->routine && changed_nothing(reply, tree_text(TREE_AT(step->body, "metadata", "resourceVersion"))))
        return (Outcome){ACT_REFUSED,
                         "the API server took the change and kept the old value. Does a mutating webhook set it?"};
    return outcome_of_reply(reply);
}

Outcome act_on_kubernetes(Outside *outside, const TidbCluster *cluster, const Step *step)
{
    const char *namespace = cluster->meta.namespace;

    if (step->kind == STEP_CREATE && step->target == &secret_kind)
        return outcome_of_reply(create_password_secret(outside, namespace, step->body));
    if (step->kind == STEP_CREATE)
        return create(outside, cluster, step);
    if (step->kind == STEP_REPLACE)
        return replace(outside, namespace, step);
    if (step->kind == STEP_PATCH)
        return patch(outside, namespace, step);
    ApiReply reply = api_delete(outside, step->target, namespace, step->name, step->deletion);
    return reply.outcome == API_NOT_FOUND ? (Outcome){.verdict = ACT_DONE} : outcome_of_reply(reply);
}

HttpCall database_call(const Snapshot *snapshot, const Step *step)
{
    bool to_tidb = step->kind == STEP_PAUSE_DDL || step->kind == STEP_RESUME_DDL;
    ComponentId id = step->kind == STEP_TELL_PD ? PD : to_tidb ? TIDB : TICDC;
    const char *origin = server_origin(snapshot->cluster, id, step->name);
    HttpCall call = id == PD                          ? pd_command(origin, &step->command)
                    : to_tidb                         ? tidb_ddl_command(origin, step->kind == STEP_PAUSE_DDL)
                    : step->kind == STEP_RESIGN_OWNER ? ticdc_resign_command(origin)
                                                      : ticdc_drain_command(origin, step->capture);

    call.timeout = to_tidb ? snapshot->settings->ddl_timeout : snapshot->settings->database_timeout;
    guard_joined_call(&call, step->name);
    return call;
}

Outcome database_outcome(const Step *step, const HttpCall *call)
{
    if (step->kind == STEP_TELL_PD ? pd_command_done(&step->command, call)
                                   : http_ok(call) || (step->capture && ticdc_too_old(call)))
        return (Outcome){.verdict = ACT_DONE};
    return (Outcome){ACT_FAILED, call->status ? pd_problem(call) : text_or(broken_reply(call), "no reply")};
}

Outcome store_ledger(Outside *outside, const Snapshot *snapshot, const char *text)
{
    const ConfigMap *stored = snapshot->inventory.ledger;
    const Meta *meta = &snapshot->cluster->meta;
    cJSON *body = render_ledger(snapshot->cluster, text);

    if (!stored)
        return outcome_of_reply(api_create(outside, &config_map_kind, meta->namespace, body));
    cJSON *metadata = TREE_AT(body, "metadata");
    tree_set(metadata, "resourceVersion", STR(stored->meta.resource_version));
    tree_set(metadata, "annotations", tree_unless_empty(tree_from_pairs(stored->meta.annotations)));
    tree_set(metadata, "labels", tree_merge(tree_from_pairs(stored->meta.labels), TREE_AT(metadata, "labels")));
    return outcome_of_reply(api_replace(outside, &config_map_kind, meta->namespace, stored->meta.name, body));
}
