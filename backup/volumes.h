/* What the planners of volume-snapshot backups and restores share. */
#pragma once

#include "backup/job.h"
#include "tidb/backupmeta.h"

typedef struct FetchedMeta {
    BackupFile file;
    bool absent; /* the server says that there is no such file */
    Json text;   /* unless `file` says that it was not read */
} FetchedMeta;

const char *backupmeta_name(const TaskView *view); /* its URL, for a message */

/* The backupmeta at the task's location. False until the questions for it have been answered. */
bool fetch_backupmeta(TaskPlan *plan, FetchedMeta *out);

/* Why the webhook's rules refuse this file, whatever the target, or NULL. */
const char *backupmeta_refusal(const TaskView *view, const BackupFile *file);

/* Decoded from a live list. False until that has come, and also, with a wait, if it failed. */
bool look_up_all(TaskPlan *plan, const Kind *kind, const char *namespace, const char *selector, Objects *out);

/* The Job's newest Pod, or NULL. */
const Pod *job_pod(const TaskView *view, const char *job);

/* For a task that has ended. A Job that has ended too is kept for its log. */
void stop_running_jobs(TaskPlan *plan);
