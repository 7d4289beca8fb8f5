#include "controller/step.h"

StepOutcome outcome_of_reply(ApiReply reply)
{
    static const StepResult results[] = {
        [API_OK] = ACT_DONE,         [API_NOT_FOUND] = ACT_STALE, [API_EXISTS] = ACT_STALE,
        [API_CONFLICT] = ACT_STALE,  [API_EXPIRED] = ACT_STALE,   [API_FORBIDDEN] = ACT_REFUSED,
        [API_INVALID] = ACT_REFUSED, [API_UNKNOWN] = ACT_FAILED,
    };

    return (StepOutcome){results[reply.outcome], reply.problem};
}

bool step_is_write(const Step *step)
{
    return step->kind >= STEP_CREATE;
}

/* A child whose labels were edited drops out of the caches. With its labels back, the next pass repairs the rest. */
static StepOutcome create(Outside *outside, const Step *step)
{
    ApiReply reply = api_create(outside, step->target, step->namespace, step->body);

    /* It was planned from a live read, so what is in the way is somebody else's, and must show. */
    if (!step->owner_uid && reply.outcome != API_OK)
        return (StepOutcome){ACT_FAILED, reply.problem};
    if (reply.outcome != API_EXISTS ||
        (reply = api_get(outside, step->target, step->namespace, step->name)).outcome != API_OK)
        return outcome_of_reply(reply);
    const Meta *live = kind_decode(step->target, reply.body);
    const Owner *owner = meta_controller(live);
    cJSON *labels = tree_copy(TREE_AT(step->body, "metadata", "labels"));
    if (tree_covers(tree_from_pairs(live->labels), labels))
        return (StepOutcome){.result = ACT_STALE};
    if (!owner || !text_equal(owner->uid, step->owner_uid))
        return (StepOutcome){ACT_REFUSED, "one of that name exists and is not this cluster's. Rename or delete it"};
    reply = api_patch(outside, step->target, step->namespace, step->name,
                      OBJ({"metadata", OBJ({"resourceVersion", STR(live->resource_version)}, {"labels", labels})}));
    return reply.outcome == API_OK ? (StepOutcome){.result = ACT_STALE} : outcome_of_reply(reply);
}

/* Starts from the live object, so that other people's metadata and the fixed fields stay as they are. */
static StepOutcome replace(Outside *outside, const Step *step)
{
    ApiReply reply = api_get(outside, step->target, step->namespace, step->name);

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
    return outcome_of_reply(api_replace(outside, step->target, step->namespace, step->name, object));
}

bool changed_nothing(ApiReply reply, const char *version_before)
{
    return reply.outcome == API_OK && version_before &&
           json_is(JSON_AT(reply.body, "metadata", "resourceVersion"), version_before);
}

static StepOutcome patch(Outside *outside, const Step *step)
{
    ApiReply reply = api_patch(outside, step->target, step->namespace, step->name, step->body);

    if (!step->routine && changed_nothing(reply, tree_text(TREE_AT(step->body, "metadata", "resourceVersion"))))
        return (StepOutcome){ACT_REFUSED,
                             "the API server took the change and kept the old value. Does a mutating webhook set it?"};
    return outcome_of_reply(reply);
}

StepOutcome take_step(Outside *outside, const Step *step)
{
    if (step->create)
        return outcome_of_reply(step->create(outside, step->namespace, step->body));
    if (step->kind == STEP_CREATE)
        return create(outside, step);
    if (step->kind == STEP_REPLACE)
        return replace(outside, step);
    if (step->kind == STEP_PATCH)
        return patch(outside, step);
    ApiReply reply = api_delete(outside, step->target, step->namespace, step->name, step->deletion);
    return reply.outcome == API_NOT_FOUND ? (StepOutcome){.result = ACT_DONE} : outcome_of_reply(reply);
}
