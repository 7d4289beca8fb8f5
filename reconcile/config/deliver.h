/* Bringing values to one running server, and reading them back. */
#pragma once

#include "reconcile/steps/component_plan.h"

#define REASON_APPLYING_CONFIG "ApplyingConfig"

/* Whether the server has been read since the key was decided, and needs nothing more. */
bool has_arrived(ComponentId id, const LiveConfig *live, const OnlineKey *key);

const char *refusal_of(const LiveConfig *live, const OnlineKey *key); /* NULL unless the server has refused it */

/* Adds the next call, or reports a refusal. True once every key has arrived. */
bool deliver(ComponentPlan *w, const char *pod, const LiveConfig *live, OnlineKeys keys);

bool same_setting(ComponentId id, const char *key, const char *a, const char *b);
const char *key_names(OnlineKeys keys);
