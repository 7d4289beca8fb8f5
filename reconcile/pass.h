/*
 * One pass over one cluster: observe, plan, act. It blocks on the API server only. Whenever it needs a database
 * server it hands the calls to its driver, so that no worker waits on a silent PD.
 */
#pragma once

#include "api/ownership.h"
#include "controller/settings.h"
#include "kube/cache.h"
#include "kube/events.h"

typedef enum WatchedId {
    WATCHED_CLUSTERS,
    WATCHED_SETS,
    WATCHED_PODS,
    WATCHED_CLAIMS,
    WATCHED_SERVICES,
    WATCHED_CONFIG_MAPS,
    WATCHED_VOLUMES,
    WATCHED_BUDGETS,
    WATCHED_NODES,
    WATCHED_STORAGE_CLASSES,
    WATCHED_RESTORES,
    WATCHED_COUNT,
} WatchedId;

typedef struct Watched {
    const Kind *kind;
    const char *label_selector; /* NULL, or key=value terms joined by commas */
} Watched;

extern const Watched watched[WATCHED_COUNT];

typedef struct PassContext {
    Outside *outside;
    Cache *caches[WATCHED_COUNT];
    Settings settings;
    bool (*may_write)(void *owner);                  /* asked before each write */
    void (*record)(void *owner, const Event *event); /* one for each step taken, and each new wait */
    void *owner;
    const Ownership *ownership; /* may be NULL */
} PassContext;

/* What earlier passes over one cluster saw. It is lost with the process, and nothing depends on it for safety. */
typedef struct Memory Memory;

Memory *memory_new(void);
void memory_free(Memory *memory);

typedef struct Pass Pass;

typedef struct PassResult {
    bool gone;          /* the cluster no longer exists */
    bool failed;        /* a call failed: come back after a back-off */
    Millis again_after; /* otherwise, come back after this long, or sooner on any change in the caches */
} PassResult;

Pass *pass_begin(const PassContext *context, const char *namespace, const char *name, Memory *memory);

/*
 * Runs as far as it can. Returns NULL at the end. Otherwise the driver sets the batch's `done` and `owner`,
 * starts it, and calls this again, from any thread, once it is done.
 */
HttpBatch *pass_advance(Pass *pass);

/* Frees the pass, finished or not. */
PassResult pass_end(Pass *pass);
