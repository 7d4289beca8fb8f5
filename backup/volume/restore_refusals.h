/* Why a volume-snapshot Restore must not go on. Each is pure, needs the view's cluster, and gives NULL if it may. */
#pragma once

#include "backup/volume/restored_volumes.h"
#include "backup/volume/volumes.h"

/* Before it begins. `claims` are all of the cluster's namespace. */
const char *target_refusal(const TaskView *view, Objects claims);
const char *backup_refusal(const TaskView *view, FetchedMeta *meta, RestoredVolumes *volumes);

/* The parts of those two that are judged again once br has made the volumes. */
const char *claim_in_the_way(const TaskView *view, Objects claims);

/* Mends in memory what an allowance let through. What is still wrong after that, no allowance can lift. */
const char *match_volumes(const TaskView *view, FetchedMeta *meta, RestoredVolumes *volumes);
