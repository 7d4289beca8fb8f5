/* Reconciles nothing yet: it lets `tidegate serve` link, so that the webhook can run. */
#include "reconcile/reconciler.h"

Reconciler *reconciler_start(const ReconcilerOptions *options)
{
    (void)options;
    return NULL;
}

Cache *reconciler_cache(Reconciler *reconciler, const Kind *kind)
{
    (void)reconciler, (void)kind;
    return NULL;
}

bool reconciler_ready(Reconciler *reconciler)
{
    (void)reconciler;
    return true;
}

void reconciler_stop(Reconciler *reconciler)
{
    (void)reconciler;
}
