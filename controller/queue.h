/* Which object is worked on next. One worker holds an object at a time, and what happens meanwhile is one more pass. */
#pragma once

#include "base/clock.h"

typedef struct PassResult {
    bool gone;          /* the object no longer exists */
    bool failed;        /* a call failed: come back after a back-off */
    Millis again_after; /* otherwise, come back after this long, or sooner on any change in the caches */
} PassResult;

typedef struct Queue Queue;

/* Whoever took it may use `memory` and `pass`. */
typedef struct QueueItem {
    char *namespace, *name;
    void *memory; /* NULL at first, and after each opening */
    void *pass;   /* under way, while its calls are out */
    Millis began_at;
    Queue *queue;
} QueueItem;

/*
 * Failed passes are tried again after `first_retry`, doubling up to `longest_retry`.
 * `forget` frees the memory and the pass of an item, either of which may be NULL.
 */
Queue *queue_new(Millis first_retry, Millis longest_retry, void (*forget)(QueueItem *item));

/* Once no worker is left and no calls are out. Ends the passes that were under way. */
void queue_free(Queue *queue);

void queue_add(Queue *queue, const char *namespace, const char *name);

/* Like queue_add(), but only for an object that the queue knows. NULL for either part matches any. */
void queue_touch(Queue *queue, const char *namespace, const char *name);

/* While it is closed no new pass begins. It starts closed, and each opening makes every object due. */
void queue_set_open(Queue *queue, bool open);

/*
 * A pass that is put down keeps its memory, and at the start every object is due at once. So only this many begin
 * until one of them ends, or has taken half a second: a silent server must not hold up the rest. 0 sets no limit.
 */
void queue_set_pace(Queue *queue, int passes);

/* Blocks. NULL after queue_stop(). */
QueueItem *queue_take(Queue *queue);

/* The item's calls have ended: any worker may go on with it. */
void queue_resume(QueueItem *item);
void queue_finish(QueueItem *item, PassResult result);

void queue_stop(Queue *queue);
