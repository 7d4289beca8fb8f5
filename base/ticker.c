#include "base/ticker.h"

static void *run(void *argument)
{
    const Ticker *ticker = argument;

    while (!latch_wait(ticker->stop, ticker->pause))
        ticker->tick(ticker->context);
    return NULL;
}

void ticker_start(Ticker *ticker, const char *name, Millis pause, void (*tick)(void *context), void *context)
{
    *ticker = (Ticker){latch_new(), .pause = pause, .tick = tick, .context = context};
    ticker->thread = thread_spawn(name, run, ticker);
}

void ticker_stop(Ticker *ticker)
{
    if (!ticker->stop)
        return;
    latch_set(ticker->stop);
    pthread_join(ticker->thread, NULL);
    latch_free(ticker->stop);
    *ticker = (Ticker){0};
}
