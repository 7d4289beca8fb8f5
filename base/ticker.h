/* A thread that does one thing again and again, with a pause before each time. */
#pragma once

#include "base/thread.h"

/* Zero is one that has not started. It must not move once it has. */
typedef struct Ticker {
    Latch *stop; /* a tick that blocks may end early by it */
    pthread_t thread;
    Millis pause;
    void (*tick)(void *context);
    void *context;
} Ticker;

void ticker_start(Ticker *ticker, const char *name, Millis pause, void (*tick)(void *context), void *context);

/* Waits for a tick that is under way. Takes one that has not started. */
void ticker_stop(Ticker *ticker);
