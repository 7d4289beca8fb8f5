/*
 * When a StatefulSet gains a claim template, its controller tries to add that volume to each Pod that exists. The API
 * server refuses, and the controller then makes no Pod with a higher ordinal: no spare, and none that was lost.
 */
#pragma once

#include "webhook/review.h"
#include "webhook/webhook.h"

/* A patch that leaves the Pod the volumes that it has, so that the update is taken. NULL if it is not ours. */
cJSON *keep_volumes(const WebhookOptions *options, const Review *review);
