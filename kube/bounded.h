/* An Outside for the verbs of kube/api.h, whose calls all end by one deadline, or as soon as a latch is set. */
#pragma once

#include "kube/outside.h"

typedef struct Bounded {
    Outside outside; /* first, so that its address is the Bounded's; it has only call_api */
    Outside *inner;
    Millis deadline;
    const Latch *cancel;
} Bounded;

/* The deadline is `timeout` from now. `cancel` may be NULL. */
Bounded bounded(Outside *inner, Millis timeout, const Latch *cancel);
