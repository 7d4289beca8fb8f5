/* What the webhook's own caches would hold, listed once for all the manifests of a run. */
#pragma once

#include "cli/input/index.h"
#include "webhook/webhook.h"

typedef struct Surroundings {
    Outside *outside;
    Arena *arena; /* which holds the caches, and must outlive every arena that reads them */
    Index *caches;
} Surroundings;

Surroundings surroundings_of(Outside *outside); /* in the current arena */

/* Sets the caches that the rules about that object read. One that may not be listed stays NULL, and they do without. */
bool add_surroundings(const Surroundings *around, const Kind *kind, const char *namespace, const char *name,
                      WebhookOptions *options, Error *err);
