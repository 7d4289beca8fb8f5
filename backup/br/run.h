/* What the planners that run br against a serving cluster have in common. */
#pragma once

#include "backup/job/job.h"
#include "tidb/tso.h"

/* Whether the cluster can serve br. Otherwise the plan waits; a Backup that has waited too long fails. */
bool cluster_serves(TaskPlan *plan);

bool cluster_exists(const TaskView *view); /* and is not being deleted */

/* The cluster that it started on is gone, going, or replaced by another of its name. */
bool cluster_lost(const TaskView *view);

/* How a Job that has begun stands, with nothing added to the plan. */
JobReport peek_job(const TaskView *view, const char *name);

/* run_job(), which also stops the Job when its cluster is lost, and then reports JOB_GONE. */
JobReport run_on_cluster(TaskPlan *plan, const JobOrder *order, bool begun);

/* Sets commitTs and a Backup's size from a Job that succeeded. False while `field` is read again from backupmeta. */
bool note_results(TaskPlan *plan, JobReport report, const char *field);

/* br ends well even if it has dropped TiFlash copies. This leaves an Event, and gives a sentence to append, or "". */
const char *warn_of_dropped_copies(TaskPlan *plan, JobReport report);

/* Sets Running, which also is the phase again after a retry, and for a Backup TiDB Operator's Prepare before it. */
void set_running(TaskPlan *plan, const char *message);

/* A time of the spec as the TSO that br gets. 0 if it is empty or cannot be read. */
Tso tso_of(const char *text);
void add_tso(Texts *arguments, const char *flag, const char *text);

/* Of a Backup's backoffRetryPolicy. */
Millis first_retry_delay(const BackupSpec *spec);
