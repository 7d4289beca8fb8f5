/* How the eviction hook and the planner speak to each other: by two annotations on the Pod. */
#pragma once

#include "api/component.h"

/* The hook's request: an RFC 3339 time, moved on at each try. A drain that stops trying lets it run out. */
#define ANNOTATION_DRAIN_UNTIL "tidegate.io/drain-requested-until"
#define DEFAULT_DRAIN_REQUEST_TERM (6 * MINUTE) /* OpenShift's drainer pauses for five */

/* The planner's answer. It holds the Pod's UID, so a copy in a Pod template grants nothing. */
#define ANNOTATION_DRAIN_GRANTED "tidegate.io/drain-granted"

/* The components that lose a quorum when two members stop. */
static inline bool drains_in_turn(ComponentId id)
{
    return id == PD || id == TIKV;
}

static inline bool drain_granted(const Meta *pod)
{
    const char *grant = pairs_get(pod->annotations, ANNOTATION_DRAIN_GRANTED);

    return grant && text_equal(grant, pod->uid);
}
