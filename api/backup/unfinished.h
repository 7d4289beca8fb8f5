/* The record, on a cluster, that a Restore has begun to write to it and has not completed. */
#pragma once

#include "kube/objects.h"

/* Entries "<namespace>/<name>/<uid>", joined by commas. A Restore takes its own away when it completes. */
#define ANNOTATION_UNFINISHED_RESTORE "tidegate.io/unfinished-restore"

/* The UIDs of the latest Restores that completed, since `kubectl replace` erases all that a Restore knows of itself. */
#define ANNOTATION_FINISHED_RESTORES "tidegate.io/finished-restores"

bool is_noted_finished(const Meta *cluster, const Meta *restore);
const char *finished_note(const Meta *cluster, const Meta *restore);

bool is_noted_unfinished(const Meta *cluster, const Meta *restore);

/* The annotation with that Restore's entry, or without it. NULL when none is left. */
const char *unfinished_note(const Meta *cluster, const Meta *restore, bool unfinished);

/* Of a noted Restore that has ended or gone: what that means, and the way out. NULL if there is none. */
const char *abandoned_restore(const Meta *cluster, Objects restores);
