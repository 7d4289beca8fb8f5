#include "reconcile/steps/steps.h"

Step *add_step(Plan *plan, StepKind kind, const char *reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *message = text_vformat(format, arguments);
    va_end(arguments);
    return PUSH(plan->steps, (Step){.kind = kind, .reason = reason, .message = message});
}

Step *call_server(ComponentPlan *w, const ServerCall *call, const char *pod, const char *reason, const char *message)
{
    return PUSH(w->plan->steps, (Step){STEP_CALL, reason, message, .name = pod, .call = call});
}

Step *tell_pd(ComponentPlan *w, PdCommand command, const char *reason, const char *message)
{
    Step *step = call_server(w, &pd_call, w->s->database.pd_pod, reason, message);

    step->command = command;
    return step;
}

Step *create_child(ComponentPlan *w, const Kind *kind, const char *name, cJSON *body)
{
    return PUSH(w->plan->steps,
                (Step){STEP_CREATE, "Creating", text_format("creating the %s %s", kind->name, name), .target = kind,
                       .namespace = w->s->cluster->meta.namespace, .name = name, .owner_uid = w->s->cluster->meta.uid,
                       .body = as_child(&cluster_kind, &w->s->cluster->meta, kind, name, body)});
}

/* Without a reason it is routine. */
Step *patch_object(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *patch, const char *reason,
                   const char *message)
{
    tree_set(tree_branch(patch, "metadata"), "resourceVersion", STR(meta->resource_version));
    return PUSH(w->plan->steps, (Step){STEP_PATCH, text_or(reason, "Updating"),
                                       message ? message : text_format("updating the %s %s", kind->name, meta->name),
                                       .routine = !reason, .target = kind, .namespace = w->s->cluster->meta.namespace,
                                       .name = meta->name, .body = patch});
}

Step *annotate(ComponentPlan *w, const Kind *kind, const Meta *meta, Pair annotation, const char *reason,
               const char *message)
{
    cJSON *value = annotation.value ? STR(annotation.value) : cJSON_CreateNull();

    return patch_object(w, kind, meta, OBJ({"metadata", OBJ({"annotations", OBJ({annotation.key, value})})}), reason,
                        message);
}

Step *delete_object(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *reason, const char *message)
{
    return PUSH(w->plan->steps,
                (Step){STEP_DELETE, reason, message, .target = kind, .namespace = w->s->cluster->meta.namespace,
                       .name = meta->name, .deletion = {.uid = meta->uid}});
}

bool is_ours(const ComponentPlan *w, const Meta *meta)
{
    return is_child_of(&w->s->cluster->meta, meta);
}

void remove_child(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *why)
{
    if (is_ours(w, meta) && !meta->deleted_at)
        delete_object(w, kind, meta, "Deleting", text_format("deleting the %s %s: %s", kind->name, meta->name, why));
}

Step *replace_child(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *body)
{
    cJSON *metadata = tree_branch(body, "metadata");

    tree_set(metadata, "resourceVersion", STR(meta->resource_version));
    if (is_ours(w, meta))
        tree_set(metadata, "ownerReferences", NULL);
    return PUSH(w->plan->steps,
                (Step){STEP_REPLACE, "Updating", text_format("updating the %s %s", kind->name, meta->name),
                       .target = kind, .namespace = w->s->cluster->meta.namespace, .name = meta->name, .body = body});
}
