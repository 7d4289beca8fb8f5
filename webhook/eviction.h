/* The route pods/eviction. Where tidegate reconciles, each try leaves a request on the Pod. It never blocks. */
#pragma once

#include "webhook/review.h"
#include "webhook/webhook.h"

typedef struct Eviction Eviction;

/* Fills in `change`, and marks the review if the Eviction asks for a dry run. NULL unless a cluster's Pod is evicted.
 */
Eviction *eviction_begin(const WebhookOptions *options, Review *review, Change *change, Millis timeout);

/* The call to make before asking again, or NULL once the change can be judged. */
HttpCall *eviction_advance(Eviction *eviction);
