/* What a pass over a cluster is to do. */
#pragma once

#include "controller/step.h"
#include "reconcile/observe/snapshot.h"

typedef enum Phase { PHASE_NORMAL, PHASE_UPGRADE, PHASE_SCALE, PHASE_SUSPEND } Phase;

typedef struct Progress {
    Phase phase;
    int wanted;            /* the spec's count, with extras and a spare */
    bool current;          /* every Pod is on the spec's template */
    bool settled;          /* and nothing else in the spec is left to do */
    bool template_pending; /* its StatefulSet does not have the spec's template yet */
} Progress;

/* Every step follows from the snapshot and the ledger alone, so one that is skipped is simply planned again. */
typedef struct Plan {
    Ledger ledger; /* to be stored before any step is taken; its format is 0 when nothing may be stored */
    LIST(Step) steps;
    Progress progress[COMPONENT_COUNT];
    unsigned needs_template;       /* the components whose Pods it stops only if their template's references exist */
    bool wants_scan;               /* of PD's regions, for a wave */
    bool leaves;                   /* its last step ends our ownership, so no status may follow it */
    const char *failover_advice;   /* which extras run, and how to take them back */
    Texts pending_restarts, drift; /* a sentence for each component, and for each key */
    bool drift_unknown;            /* a server has yet to be asked */
} Plan;
