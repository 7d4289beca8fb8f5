/* Adding steps to a plan. */
#pragma once

#include "reconcile/steps/calls.h"
#include "reconcile/steps/component_plan.h"

/* Each result is valid until the next step is added. */

#define wait_for(w, reason, ...) add_step((w)->plan, STEP_WAIT, reason, __VA_ARGS__)
#define blocked(w, reason, ...) add_step((w)->plan, STEP_BLOCKED, reason, __VA_ARGS__)
#define note(w, reason, ...) add_step((w)->plan, STEP_NOTE, reason, __VA_ARGS__)

Step *add_step(Plan *plan, StepKind kind, const char *reason, const char *format, ...) PRINTF_LIKE(4, 5);
Step *call_server(ComponentPlan *w, const ServerCall *call, const char *pod, const char *reason, const char *message);
Step *tell_pd(ComponentPlan *w, PdCommand command, const char *reason, const char *message);
Step *create_child(ComponentPlan *w, const Kind *kind, const char *name, cJSON *body);

/* From here on, a step holds only if the object is still the one that was seen. */
Step *patch_object(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *patch, const char *reason,
                   const char *message);
Step *annotate(ComponentPlan *w, const Kind *kind, const Meta *meta, Pair annotation, const char *reason,
               const char *message);
Step *delete_object(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *reason, const char *message);
bool is_ours(const ComponentPlan *w, const Meta *meta);
void remove_child(ComponentPlan *w, const Kind *kind, const Meta *meta, const char *why); /* if it exists and is ours */
Step *replace_child(ComponentPlan *w, const Kind *kind, const Meta *meta, cJSON *body);
