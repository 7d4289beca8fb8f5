/* The kinds that a change can be about. */
#pragma once

#include "kube/objects.h"

typedef enum Subject {
    ON_CLUSTER,
    ON_SET,
    ON_RESTORE,
    ON_EVICTION,
    ON_BACKUP,
    ON_SCHEDULE,
    ON_POD,
    ON_CLAIM,
    SUBJECT_COUNT
} Subject;

/* The one table of kinds: the webhook's routes, the audit, `check` and `preflight` all go by it. */
extern const Kind *const subject_kinds[SUBJECT_COUNT];

/* Over the custom resources that tidegate serves. */
#define EACH_SERVED(subject)                                      \
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) \
        if (subject_kinds[subject]->spec_offset)
