/* The running controller of Backups, Restores and BackupSchedules. It works under the reconciler's Lease. */
#pragma once

#include "reconcile/reconciler.h"

typedef struct TaskController TaskController;

/* Before reconciler_start(): makes itself the follower in `options`. */
TaskController *task_controller_new(ReconcilerOptions *options);
void task_controller_start(TaskController *controller, const ReconcilerOptions *options, Reconciler *reconciler);

/* Its cache of one of the three kinds, else NULL. */
Cache *task_controller_cache(TaskController *controller, const Kind *kind);

/* The first goes before reconciler_stop() and the second after it. Both take NULL. */
void task_controller_stop(TaskController *controller);
void task_controller_free(TaskController *controller);
