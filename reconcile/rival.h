/* Noticing that another operator keeps writing a cluster's StatefulSets, as when two selectors both match it. */
#pragma once

#include "api/ownership.h"
#include "reconcile/observe/snapshot.h"

/* Zero has seen nothing. */
typedef struct Rivalry {
    int writes;         /* of the other's */
    int64_t generation; /* the sum over the sets that it last wrote, or 0 while they are all as we wrote them */
    Millis written_at;
} Rivalry;

/* Takes one more look. Returns whether to leave the cluster alone. */
bool stands_back(Rivalry *rivalry, Objects sets, UpstreamPresence upstream, Millis now);
