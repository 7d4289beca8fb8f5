/* What follows a plan if nothing fails and nobody edits: for people, never for acting. Pure. */
#pragma once

#include "reconcile/steps/plan.h"

typedef enum Move { MOVE_ADD, MOVE_RESTART, MOVE_HOLD, MOVE_REMOVE, MOVE_REPLACE, MOVE_WAIT, MOVE_OUTAGE } Move;

typedef struct ForecastStep {
    Move move;
    ComponentId id;
    const char *pod; /* NULL for a wait and for an outage */
    const char *message;
    bool held_back; /* it stays outdated, so later components wait */
} ForecastStep;

typedef struct Forecast {
    const Plan *plan; /* the steps to take now */
    LIST(ForecastStep) later;
} Forecast;

Forecast forecast_cluster(const Snapshot *snapshot);
