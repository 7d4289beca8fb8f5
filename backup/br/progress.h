/* How far br has come, from the log of its Pod. */
#pragma once

#include "backup/job/job.h"

/* Keeps status.progresses. It may leave a question. */
void show_progress(TaskPlan *plan, const JobReport *report);
