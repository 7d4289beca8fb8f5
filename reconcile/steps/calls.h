/* The commands that a plan can send to a database server: one row each. */
#pragma once

#include "reconcile/steps/plan.h"

typedef struct ServerCall {
    ComponentId component;
    HttpCall (*build)(const char *origin, const Step *step);
    bool (*read)(const Step *step, const HttpCall *call,
                 History *history); /* whether it worked; notes what it learns */
    bool slow;                      /* it gets --ddl-timeout */
    bool irreversible;              /* it must follow from the caches and from the live objects */
} ServerCall;

extern const ServerCall pd_call, turn_call, pause_ddl_call, resume_ddl_call, resign_owner_call, drain_capture_call;
extern const ServerCall config_calls[TIDB + 1], label_calls[COMPONENT_COUNT];

const char *labels_digest(Pairs labels); /* for MemberHistory.labels */

HttpCall server_call(const Snapshot *snapshot, const Step *step);
StepOutcome server_outcome(const Step *step, const HttpCall *call, History *history);
