/* Asking PD about a scale-in: its client certificate first, where it has one. It makes no call itself, and so never
 * blocks. */
#pragma once

#include "rules/rules.h"
#include "webhook/webhook.h"

typedef struct PdLookup PdLookup;

/* NULL if no rule needs PD's answer. Otherwise the answer, or why there is none, arrives in `change`'s facts. */
PdLookup *pd_lookup_begin(const WebhookOptions *options, Change *change, Millis timeout);

/* The call to make before asking again, or NULL at the end. */
HttpCall *pd_lookup_advance(PdLookup *lookup);
