/*
 * The seeds of `sim --backups`: a schedule with retention, its bucket, and a user who deletes things and loses her
 * cluster. No database server runs in them: a cluster is an ID and whether its data is whole.
 */
#pragma once

#include "backup/pass.h"
#include "tests/sim/world.h"

#define SIM_SCHEDULE "often"

/* What one Backup has put into the bucket. */
typedef struct Archive {
    Object *backup;
    const char *prefix;
    int cluster_id;
    Millis taken_at;
    bool restorable; /* br ended well, on a cluster whose data was whole */
    bool erased;
} Archive;

typedef struct TaskRun {
    Object *job, *pod, *task;
    Archive *archive; /* that it writes or reads */
    Millis due;
    bool over;
} TaskRun;

typedef struct TaskMemory {
    const Object *object;
    Memory *memory;
} TaskMemory;

typedef struct Estate {
    World world;
    PassContext context;
    LIST(TaskMemory) memories;

    Object *cluster;
    int cluster_id;
    Millis serves_at;
    Millis half_since; /* when a restore began to write to it. 0 while its data is whole */
    LIST(Archive *) bucket;
    LIST(TaskRun) runs;
    bool healed; /* no Job fails any more */

    LIST(const Object *) deleted_by_user, expired; /* Backups */
} Estate;

void run_backups(uint64_t seed, Tally *tally, bool tracing);

/* jobs.c: the Job controller, what br and the cleaner do to the bucket, and the invariants on that. */
void estate_run_jobs(Estate *self);
