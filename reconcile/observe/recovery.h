/* Whether a cluster is being restored from volumes, and by which Restore. */
#pragma once

#include "api/backup/restore.h"
#include "reconcile/observe/snapshot.h"

const Restore *running_restore(const Snapshot *s);

/* It outlasts spec.recoveryMode, if that is cleared by hand while the data is not usable. */
bool in_recovery(const Snapshot *s);
const char *restore_title(const Restore *restore);

/* Of any mode. br sets config values of its own meanwhile, and afterwards puts back what it found. */
bool restore_runs(const Snapshot *s);
