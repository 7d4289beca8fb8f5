/* The planners that plan.c chooses from. */
#pragma once

#include "backup/plan/builder.h"

/*
 * One for each kind and mode. It is called for an object that is admitted or has started, also after its end, and
 * never for one that is Invalid or being deleted.
 */
typedef void TaskPlanner(TaskPlan *plan);

TaskPlanner plan_snapshot_backup, plan_log_backup, plan_data_restore;
TaskPlanner plan_volume_backup, plan_volume_restore;

/* For a Backup that is being deleted: ends all that writes to its place. True once nothing does, or can be stopped. */
bool stop_writers(TaskPlan *plan);
bool stop_snapshot_backup(TaskPlan *plan);
bool stop_log_backup(TaskPlan *plan);

/* A task outlives a Backup that failed while its cluster was away, or that TiDB Operator failed for one command. */
bool log_task_may_exist(const TaskView *view);
