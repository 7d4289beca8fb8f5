/* Adding steps to a plan. */
#include "reconcile/plan/planner.h"

Step *add_step(Plan *plan, StepKind kind, const char *reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *message = text_vformat(format, arguments);
    va_end(arguments);
    return PUSH(plan->steps, (Step){.kind = kind, .reason = reason, .message = message});
}

Step *tell_pd(ComponentPlan *w, PdCommand command, const char *reason, const char *message)
{
    return PUSH(w->plan->steps,
                (Step){STEP_TELL_PD, reason, message, .name = w->s->database.pd_pod, .command = command});
}

Step *create_child(ComponentPlan *w, const Kind *kind, const char *name, cJSON *body)
{
    return PUSH(w->plan->steps,
                (Step){STEP_CREATE, "Creating", text_format("creating the %s %s", kind->name, name), .target = kind,
                       .name = name, .body = as_child(w->s->cluster, kind, name, body)});
}

/* Without a reason it is routine. */
Step *patch_object(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *patch, const char *reason,
                   const char *message)
{
    tree_set(tree_branch(patch, "metadata"), "resourceVersion", STR(meta->resource_version));
    return PUSH(w->plan->steps, (Step){STEP_PATCH, text_or(reason, "Updating"),
                                       message ? message : text_format("updating the %s %s", kind->name, meta->name),
                                       .routine = !reason, .target = kind, .name = meta->name, .body = patch});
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
    return PUSH(w->plan->steps, (Step){STEP_DELETE, reason, message, .target = kind, .name = meta->name,
                                       .deletion = {.uid = meta->uid}});
}

/* The decision rests on the Pod's state, so it lapses if that changes. */
Step *stop_pod(ComponentPlan *w, const Member *member, const char *reason, const char *message)
{
    Step *step = delete_object(w, &pod_kind, &member->pod->meta, reason, message);

    step->deletion.resource_version = member->pod->meta.resource_version;
    PUSH(w->stopping, member->name);
    w->disturbed |= member->up;
    return step;
}
