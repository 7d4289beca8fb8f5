/* A Backup's finalizer, and what becomes of its data when it is deleted. */
#pragma once

#include "backup/plan/builder.h"

/* The reason of the conditions Clean and CleanFailed, and of the Event, when data stays against the cleanPolicy. */
#define REASON_DATA_KEPT "DataKept"

/* For one that is not being deleted: it has the finalizer exactly while its deletion would have work to do. */
void plan_finalizer(TaskPlan *plan);

/* Every way through this ends with the finalizer gone, and every wait on the way has a limit. */
void plan_cleaning(TaskPlan *plan);
