/* What the webhook would ask PD about a scale-in, asked from a laptop through the API server's Service proxy. */
#pragma once

#include "kube/outside.h"
#include "rules/rules.h"

/* Sets Facts.placement where a rule needs it. */
void add_live_placement(Outside *outside, Change *change);
