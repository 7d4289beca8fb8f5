/* What br needs of a cluster's servers before it starts. Each says what is missing, or gives NULL. */
#pragma once

#include "backup/plan/view.h"

const char *tikv_shortfall(const TaskView *view);
const char *tidb_shortfall(const TaskView *view);
const char *tiflash_shortfall(const TaskView *view); /* for a Restore */
