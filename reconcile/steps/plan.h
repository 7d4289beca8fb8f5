/* What a pass over a cluster is to do. */
#pragma once

#include "base/json/tree.h"
#include "kube/api.h"
#include "reconcile/observe/snapshot.h"

typedef enum StepKind {
    STEP_WAIT,    /* it should pass by itself */
    STEP_BLOCKED, /* it needs a person; the message gives the way out */
    STEP_NOTE,    /* a decision that changes only the ledger */
    STEP_CREATE,
    STEP_REPLACE, /* a PUT of the live object, with the body's metadata merged in and its other members replaced */
    STEP_PATCH,
    STEP_DELETE,
    STEP_TELL_PD,
    STEP_PAUSE_DDL,
    STEP_RESUME_DDL,
    STEP_RESIGN_OWNER,
    STEP_DRAIN_CAPTURE,
} StepKind;

typedef struct Step {
    StepKind kind;
    const char *reason, *message; /* status and Events show these */
    bool routine;                 /* bookkeeping: safe on a stale view, and not worth an Event */
    bool chained;                 /* taken only if the step before it succeeded */

    const Kind *target;
    const char *name; /* of the object, or of the Pod that is told */
    cJSON *body;
    DeleteOptions deletion;
    PdCommand command;
    const char *capture;
} Step;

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
    bool leaves;                 /* its last step ends our ownership, so no status may follow it */
    const char *failover_advice; /* which extras run, and how to take them back */
} Plan;
