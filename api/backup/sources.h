/* Where br really reads and writes, which is not always what one member of a spec says. */
#pragma once

#include "api/backup/backup.h"
#include "api/backup/restore.h"

/* Whether br.options override the spec's location. */
bool options_move_storage(const Task *task);

/* Of the snapshot under a point-in-time restore. br has one S3 endpoint, and it is the log's. */
Place restore_base_place(const Restore *restore, const char *namespace);

/*
 * Whether it may read that place, or one inside it. A server has many spellings, so it is not compared: this is for
 * putting off a deletion, where a false match loses nothing.
 */
bool restore_may_read(const Restore *restore, Place place);

/* One that has not ended, and may read that Backup's place. NULL if there is none. */
const Restore *restore_reading(Objects restores, const Backup *backup);
