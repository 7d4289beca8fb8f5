/* The answer of one safety check. The checks have no switch: levels and overrides affect admission only. */
#pragma once

#include "reconcile/steps/component_plan.h"

typedef struct Obstacle {
    const char *text;   /* a clause. NULL when the way is clear */
    bool blocks;        /* it needs a person */
    bool certain;       /* PD's silence is not to blame, so the restart lock is given up and leaders can return */
    const char *reason; /* in status, if not that of the purpose */
} Obstacle;

typedef Obstacle SafetyCheck(const ComponentPlan *w, const Member *member);

static inline Obstacle waiting(const char *text)
{
    return (Obstacle){.text = text};
}

static inline Obstacle blocking(const char *text)
{
    return (Obstacle){text, .blocks = true, .certain = true};
}
