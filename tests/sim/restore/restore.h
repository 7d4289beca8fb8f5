/* The seeds of `sim --restores`: a new cluster and its Restore, applied together, under crashes and faults. */
#pragma once

#include "backup/pass.h"
#include "tests/sim/operator.h"

#define SIM_RESTORE "back"

/* A Job, as the Job controller and br know it. */
typedef struct JobRun {
    Object *job, *pod;
    bool running, over;
    bool rolled_back; /* the data step has cleared PD's mark, and waits for TiFlash */
    Millis due, gives_up_at;
} JobRun;

typedef struct Rehearsal {
    World world;
    Operator operator_;
    bool of_volumes, federated;
    Object *cluster, *restore;
    const cJSON *backupmeta;
    bool file_read;   /* by a Job, or tidegate can */
    int denied_reads; /* of Jobs that check it, which run where tidegate cannot read the bucket */

    /* The controller of Restores, in the same process as the operator. */
    PassContext context;
    Memory *memory;
    Pass *pass;
    Millis due;
    int64_t cached_version;

    LIST(JobRun) jobs;
    bool br_fails;      /* the next time that it ends */
    int tiflash_copies; /* that the backup's tables have */
    bool copies_dropped;
    bool data_back; /* the last br of the restore has ended well */

    /* Kept by the invariants. */
    bool success_shown, claim_lost;
} Rehearsal;

void run_restore(uint64_t seed, Tally *tally, bool tracing);

/* restore_tasks.c */
void tasks_begin(Rehearsal *self);
void tasks_end(Rehearsal *self);
void tasks_run(Rehearsal *self);

/* restore_jobs.c */
void jobs_control(Rehearsal *self);
Millis jobs_next_due(const Rehearsal *self);

/* restore_invariants.c */
bool restore_judge_write(World *world, const Write *write);
void restore_watch(Rehearsal *self);
const char *condition_status(const cJSON *object, const char *type); /* NULL when it has none */

static inline bool shows(const cJSON *object, const char *type)
{
    return text_equal(condition_status(object, type), "True");
}

static inline bool shows_failure(const cJSON *restore)
{
    return shows(restore, "Failed") || shows(restore, "Invalid");
}
