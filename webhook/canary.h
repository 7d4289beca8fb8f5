/* A Pod that is lost outside a canary comes back on the release that it ran. api/canary.h says how. */
#pragma once

#include "webhook/review.h"
#include "webhook/webhook.h"

/* The patch for a Pod that is being created, or NULL. */
cJSON *keep_held_image(const WebhookOptions *options, const Review *review);
