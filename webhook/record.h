/* What a verdict leaves behind, since GitOps tools hide warnings: log lines, metrics and Events. */
#pragma once

#include "kube/events.h"
#include "webhook/review.h"

/* A dry run leaves only the log lines. */
void record_verdict(Events *events, const Review *review, const Change *change, const Verdict *verdict);

/* "UPDATE of TidbCluster db/orders by alice" */
const char *request_phrase(const Review *review, const Kind *kind, const Meta *object);

const char *finding_level(const Finding *finding); /* deny, warn or lifted: the label of the metrics */

/* Names a fault of a stored object, so that the audit and the write that stored it leave one Event between them.
 */
const char *standing_identity(const Finding *finding);
