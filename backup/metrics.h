/* When each cluster was last backed up, and what has failed. Any thread may call these. */
#pragma once

#include "kube/cache.h"

/* Sets the gauges from all Backups, Restores and schedules, and drops those that no longer have one. */
void backup_metrics_publish(Cache *backups, Cache *restores, Cache *schedules, Cache *clusters);

/* Only the holder of the Lease shows them. */
void backup_metrics_withdraw(void);

/* Counts a change of a Backup or Restore, if it is a failure. */
void backup_metrics_count(const Kind *kind, const void *before, const void *after);
