/* Whether a Backup or Restore may start. */
#pragma once

#include "backup/plan/plan.h"

/* For an object that has not started. If it may not, the plan waits, or marks it Invalid. */
bool task_admitted(TaskPlan *plan);

/* What the rules refuse in the object's own spec, or NULL. It may be a schedule. */
const char *spec_refusal(const TaskView *view);

/* The mark that shows a copy of an object that may have run, or NULL. */
const char *mark_of_copy(const Meta *meta);

bool has_released_job(const TaskView *view);

/* Why its namespace may not act on its cluster, or NULL. */
const char *leave_refusal(const TaskView *view);
bool held_without_leave(TaskPlan *plan); /* and then the plan says so */

const char *truncation_refusal(const TaskView *view); /* of a log's logTruncateUntil, or NULL */
