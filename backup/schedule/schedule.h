/* For the two planners of a BackupSchedule: its runs, and its retention. */
#pragma once

#include "backup/plan/builder.h"

typedef LIST(const Backup *) Backups;

/* Those that carry the schedule's label, the latest tick first. Its log backup is not among them. */
Backups scheduled_backups(const TaskView *view, const Schedule *schedule);
const Backup *scheduled_log_backup(const TaskView *view); /* NULL if there is none */

/* The tick in its name, or else when it was created. */
Millis backup_tick(const Backup *backup);
const char *tick_stamp(Millis tick); /* 2025-03-01t12-00-00, in UTC */

void plan_retention(TaskPlan *plan);
void plan_schedule(TaskPlan *plan);
