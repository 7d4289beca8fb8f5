/* What tidegate can clean, as far as a spec alone tells. Admission warns with it, and the finalizer obeys it. */
#pragma once

#include "api/backup/backup.h"

/*
 * Why this backup's data would be kept whatever its cleanPolicy says, as a clause; or NULL. A schedule's template
 * `gets_folder`: each of its Backups has a folder of its own below the prefix.
 */
const char *cleaning_obstacle(const BackupSpec *spec, bool gets_folder);
