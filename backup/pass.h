/*
 * One pass over one Backup, Restore or BackupSchedule: observe, plan, act. Like a cluster's pass it blocks on the API
 * server only, and hands every other call to its driver.
 */
#pragma once

#include "reconcile/pass.h"

typedef enum TaskCacheId {
    CACHED_BACKUPS,
    CACHED_RESTORES,
    CACHED_SCHEDULES,
    CACHED_JOBS,
    CACHED_JOB_PODS,
    CACHED_CLUSTERS, /* from here on they are the reconciler's */
    CACHED_SETS,
    CACHED_PODS,
    CACHED_CLAIMS,
    TASK_CACHE_COUNT,
} TaskCacheId;

extern const Watched task_watched[TASK_CACHE_COUNT];

typedef struct TaskContext {
    Outside *outside;
    Cache *caches[TASK_CACHE_COUNT];
    Settings settings;
    bool (*may_write)(void *owner); /* asked before each write */
    void (*record)(void *owner, const Event *event);
    void *owner;
    const Ownership *ownership; /* may be NULL */
} TaskContext;

/* Kept between passes over one object, only so that a wait leaves one Event. Zero is empty. */
typedef struct TaskMemory {
    char wait[17]; /* a digest */
    Millis active_at;
} TaskMemory;

typedef struct TaskPass TaskPass;

TaskPass *task_pass_begin(const TaskContext *context, const Kind *kind, const char *namespace, const char *name,
                          TaskMemory *memory);

/* These two work as pass_advance() and pass_end() do. */
HttpBatch *task_pass_advance(TaskPass *pass);
PassResult task_pass_end(TaskPass *pass);
