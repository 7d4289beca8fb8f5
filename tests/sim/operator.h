/* The product, as one process would run it: its caches, their lagging watches, and its passes. */
#pragma once

#include "reconcile/pass.h"
#include "tests/sim/world.h"

typedef struct Delivery {
    Millis at;
    const char *name;
    Json object; /* absent when it has gone, or no longer matches the watch */
} Delivery;

typedef struct Feed {
    LIST(Delivery) deliveries;
    size_t next;
} Feed;

typedef struct Operator {
    World *world;
    PassContext context;
    Feed feeds[WATCHED_COUNT];
    Memory *memory; /* NULL while the process is down */
    Pass *pass;     /* one that waits for a database server */
    Millis due, queue_delay, back_off;
    bool changed; /* a cache, since the last pass began */
    long passes;
} Operator;

void operator_begin(Operator *self, World *world);
void operator_end(Operator *self);
Millis operator_next_due(const Operator *self);

/* Returns true when a pass has just ended without a failure. */
bool operator_run(Operator *self);

/* The caches of the controller of Backups and Restores. Unless it has just started, each may stay as it is. */
void refill_task_caches(World *world, const PassContext *context, bool fresh_start);
