/*
 * The one write of TiDB Operator's that is changed. Whenever TiDB Operator scales during a rollout it raises the
 * StatefulSet's partition above the Pods that it has upgraded, and one of those that is lost then returns on the old
 * binary.
 */
#pragma once

#include "webhook/review.h"
#include "webhook/webhook.h"

/* For TiDB Operator's UPDATE of a StatefulSet: the patch that keeps the old partition, or NULL. Leaves a log line and
 * an Event.
 */
cJSON *keep_partition(const WebhookOptions *options, const Review *review);
