/*
 * TiKV must not collect garbage while a point-in-time restore replays the log. br turns that off in the running
 * stores, but one that restarts has only its file. So the cluster's planner writes it there for as long.
 */
#pragma once

#include "api/backup/restore.h"

#define GC_SETTING "gc.ratio-threshold"

/* Whether one of these Restores is to a point in time, has started, and has not ended. */
bool log_is_replayed(Objects restores);

/* TiKV's config file with the collection turned off. One that cannot take the setting stays as it is. */
const char *config_without_gc(const char *config);
bool config_stops_gc(const char *config);
