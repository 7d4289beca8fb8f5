/* Background threads, and the means to wake them when it is time to stop. */
#pragma once

#include "base/clock.h"

/* A thread with a small stack, which takes no signals. `name` shows in ps: 15 characters at most. */
pthread_t thread_spawn(const char *name, void *(*run)(void *), void *argument);

/* A flag that is set once, by any thread, and wakes all who wait on it. A NULL latch is never set. */
typedef struct Latch Latch;

Latch *latch_new(void);
void latch_free(Latch *latch);
void latch_set(Latch *latch);
bool latch_is_set(const Latch *latch);

/* Sleeps for `duration`, or until the latch is set. Returns whether it is. */
bool latch_wait(const Latch *latch, Millis duration);

/* Readable once it is set, for a caller's own poll(). -1 for NULL. */
int latch_descriptor(const Latch *latch);

/* `duration` and up to `percent` of it more, at random, so that replicas do not act in step. */
Millis jittered(Millis duration, int percent);
