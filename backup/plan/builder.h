/* What the planners write their plans with. */
#pragma once

#include "backup/plan/plan.h"
#include "controller/children.h"

/* True, with the cause, while something holds a Backup or Restore up. */
#define CONDITION_WAITING "Waiting"

enum { TASK_MESSAGE_LIMIT = 2000 };

/* A plan that changes nothing. */
TaskPlan *task_plan_new(const TaskView *view);

/* Questions. Each gives NULL until the view has its answer: the planner then just returns. They must only read. */

const HttpCall *ask(TaskPlan *plan, HttpCall call); /* known again by its method, URL and body */
const ApiReply *look_up(TaskPlan *plan, const Kind *kind, const char *namespace, const char *name);
const ApiReply *look_up_path(TaskPlan *plan, const char *path); /* such as a list, with its query */
const ApiReply *look_up_namespace(TaskPlan *plan);              /* the task's own */

/*
 * These decode the answer. They are false until it has come, and also, with a wait, if the read failed: so check a
 * deadline whatever they say. An object is sought in the task's namespace, and is NULL if it does not exist.
 */
bool look_up_object(TaskPlan *plan, const Kind *kind, const char *name, const void **out);
bool look_up_all(TaskPlan *plan, const Kind *kind, const char *namespace, const char *selector, Objects *out);

/* The scheme, host and port of the Service of the cluster's PD. */
const char *task_pd_origin(const TidbCluster *cluster);

/* Gives a call to one of the cluster's servers its timeout and client certificate. False while it cannot: a wait. */
bool sign_for_cluster(TaskPlan *plan, HttpCall *call);

/* Steps. Name one with explain_step(), or it leaves no Event. */

Step *task_creates(TaskPlan *plan, const Kind *kind, cJSON *object); /* in its own namespace, else the task's */
Step *task_changes(TaskPlan *plan, const Kind *kind, const Meta *meta, cJSON *patch); /* at that resourceVersion */
Step *task_deletes(TaskPlan *plan, const Kind *kind, const Meta *meta);               /* with that UID */
void explain_step(Step *step, const char *reason, const char *format, ...) PRINTF_LIKE(3, 4);

/* As owner_references(), for a writer with no right on the owner's finalizers, which blockOwnerDeletion takes. */
cJSON *owner_without_block(const Kind *kind, const Meta *owner);

/* The object itself. Set only such fields of status as TiDB Operator's schema keeps. */

void set_status(TaskPlan *plan, const char *field, cJSON *value);

/* A new type or truth also becomes the phase, and leaves an Event. */
void set_condition(TaskPlan *plan, const char *type, bool holds, const char *reason, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* The same on any object with `conditions`, with no phase and no Event. Returns whether its truth is new. */
bool put_condition(cJSON *holder, Condition condition, Millis now);
void drop_condition(cJSON *holder, const char *type);

/* Sets Scheduled, timeStarted and a Backup's backupPath. */
void begin_task(TaskPlan *plan, const char *message);

/* Sets a final condition, timeCompleted and timeTaken. */
void end_task(TaskPlan *plan, const char *type, const char *reason, const char *format, ...) PRINTF_LIKE(4, 5);

void set_backup_size(TaskPlan *plan, uint64_t bytes);
void set_finalizer(TaskPlan *plan, const char *finalizer, bool present);
void notify(TaskPlan *plan, bool warning, const char *reason, const char *format, ...) PRINTF_LIKE(4, 5);

/* Waits. The first of a plan is shown, as CONDITION_WAITING and in one Event. It is planned again soon. */

void task_waits(TaskPlan *plan, const char *reason, const char *format, ...) PRINTF_LIKE(3, 4);
void task_blocked(TaskPlan *plan, const char *reason, const char *format, ...) PRINTF_LIKE(3, 4); /* needs a person */
Millis waited_for(const TaskView *view); /* without a break, whatever the causes */
void come_back_at(TaskPlan *plan, Millis instant);
