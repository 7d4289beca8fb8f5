/* The one gate. Whatever stops a member, takes its leaders or removes it from the database needs a Permit from here. */
#pragma once

#include "reconcile/safety/obstacle.h"

typedef enum Disruption {
    FOR_RESTART,       /* in a rollout, for a drain of its node, or as an annotation asks */
    FOR_WAVE,          /* a store restarts beside the one that holds the lock */
    FOR_HANDOVER,      /* its leaders go, and it runs on */
    FOR_REPAIR,        /* it is outdated and does not serve */
    FOR_REJOIN,        /* after pd-recover */
    FOR_SCALE_IN,      /* it leaves the database */
    FOR_REPLACEMENT,   /* the same, to come back on new volumes */
    FOR_WIPE,          /* it has left, and loses its claims and its Pod */
    FOR_DEPARTURE,     /* a PD was told to leave, and the others have been silent since */
    FOR_UNBOUND_CLAIM, /* its Pod has never started */
    FOR_SUSPEND,       /* this and the next are of a whole component, and take no member */
    FOR_REMOVAL,
    FOR_OUTAGE,  /* every component stops, to change TLS */
    FOR_RESTORE, /* the stores leave recovery mode */
    DISRUPTION_COUNT,
} Disruption;

typedef struct Permit Permit;
typedef LIST(const Permit *) Permits;

/* The first check that fails. It changes nothing. */
Obstacle disruption_obstacle(const ComponentPlan *w, const Member *member, Disruption why);

/*
 * Takes the restart lock where `why` needs it. Returns NULL if a check fails, and then adds the wait to the plan:
 * `intent` is the first half of its sentence.
 */
const Permit *request_disruption(ComponentPlan *w, const Member *member, Disruption why, const char *intent);

ComponentPlan *permitted_plan(const Permit *permit);
const Member *permitted_member(const Permit *permit); /* NULL if it is for the whole component */
