/* From a review to the Change that the rules judge, with the facts that the caches hold. No I/O. */
#pragma once

#include "webhook/review.h"
#include "webhook/webhook.h"

/* False for a request that no rule is about. */
bool gather_change(const WebhookOptions *options, const Review *review, Change *out);

/* Completes a Change that has only its subject and `after`, a stored object. */
void gather_stored(const WebhookOptions *options, Change *change);
