/* Reading a volume backup's backupmeta: with tidegate's own access, or else in a Job that has the task's. */
#pragma once

#include "api/backup/meta_place.h"
#include "backup/job/job.h"
#include "backup/volume/outline.h"

/* A Job reads once, so each moment at which the answer may be another has a Job of its own. */
typedef enum Reading {
    READ_PLACE, /* before a backup, which needs to find no file */
    READ_CUT,   /* while br takes snapshots. The Job waits for the file to appear */
    READ_FILE,  /* once the file is final */
} Reading;

#define REASON_READING "ReadingBackupmeta"
#define REASON_UNREADABLE "BackupmetaUnreadable"

const char *backupmeta_name(const TaskView *view); /* its URL, for a message */

/*
 * False while there is no answer. Then either the plan has questions, or `wait` says what for, and is a warning if a
 * try has failed. Tries go on for as long as it is called, and showing the wait is left to the caller.
 */
bool fetch_backupmeta(TaskPlan *plan, Reading reading, FetchedMeta *out, Notice *wait);

/* Why the webhook's rules refuse this file, whatever the target, or NULL. */
const char *backupmeta_refusal(const TaskView *view, const BackupFile *file);
const char *refusal_text(Findings findings); /* of the first, or NULL */
