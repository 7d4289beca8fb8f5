/* What a StatefulSet's partition and the canary annotations do to a Pod that is lost. */
#pragma once

#include "api/canary.h"
#include "rules/checks.h"

/* The lowest ordinal that Kubernetes itself restarts for a new template. */
int64_t set_reach(const StatefulSet *set);

/* Reports the Pod in `after` if, once gone, it would return on the image that it was upgraded from. */
Check pod_set_back;
