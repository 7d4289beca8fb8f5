/* Taking one step. Every step is safe to repeat, since a reply can be lost. */
#pragma once

#include "reconcile/steps/plan.h"

typedef enum StepResult {
    ACT_DONE,
    ACT_STALE,   /* the object has changed: read again and plan again */
    ACT_FAILED,  /* it may work the next time */
    ACT_REFUSED, /* it will not, until somebody changes something */
} StepResult;

typedef struct Outcome {
    StepResult verdict;
    const char *problem;
} Outcome;

Outcome outcome_of_reply(ApiReply reply);

/* The write was pruned or undone on its way. Repeating it at once would make a loop. */
bool changed_nothing(ApiReply reply, const char *version_before);

bool step_is_write(const Step *step);
bool step_calls_database(const Step *step);

Outcome act_on_kubernetes(Outside *outside, const TidbCluster *cluster, const Step *step);

HttpCall database_call(const Snapshot *snapshot, const Step *step);
Outcome database_outcome(const Step *step, const HttpCall *call);

/* Holds only if the ledger is still the one in the snapshot. */
Outcome store_ledger(Outside *outside, const Snapshot *snapshot, const char *text);
