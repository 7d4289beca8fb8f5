#include "reconcile/rival.h"

#include "reconcile/children/takeover.h"
#include "reconcile/safety/sets.h"

/* The first is what an adoption finds, and the second may be the other's last as the cluster changes hands. */
enum { WRITES_OF_A_RIVAL = 3 };
#define QUIET_PERIOD (10 * MINUTE)

bool stands_back(Rivalry *rivalry, Objects sets, UpstreamPresence upstream, Millis now)
{
    int64_t generation = 0;
    bool contested = rivalry->writes >= WRITES_OF_A_RIVAL;

    EACH (object, sets) {
        const StatefulSet *set = *object;

        if (pairs_get(set->meta.annotations, ANNOTATION_UPSTREAM_GENERATION) && !set_is_as_written(set))
            generation += set->meta.generation;
    }
    /* An operator that has its way stops writing, so its silence counts only once its lock is gone too. */
    if (now - rivalry->written_at >= QUIET_PERIOD && !(contested && upstream == UPSTREAM_LIVE))
        rivalry->writes = 0;
    if (generation > rivalry->generation) {
        rivalry->writes++;
        rivalry->written_at = now;
    }
    rivalry->generation = generation;
    return rivalry->writes >= WRITES_OF_A_RIVAL;
}
