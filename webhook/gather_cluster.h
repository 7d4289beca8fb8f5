/* What the caches hold about a cluster's volumes. No I/O. */
#pragma once

#include "rules/rules.h"
#include "webhook/webhook.h"

/* Sets Facts.claims and Facts.classes. A NULL `instance` searches the whole namespace, which is slower. */
void gather_volumes(const WebhookOptions *options, const char *namespace, const char *instance, const char *cluster,
                    Facts *facts);
