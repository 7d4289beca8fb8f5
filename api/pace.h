/* The three annotations that say when a cluster's rollouts may run, and how fast. */
#pragma once

#include "api/window.h"
#include "kube/objects.h"

#define ANNOTATION_WINDOW "tidegate.io/maintenance-window"
#define ANNOTATION_CANARY_PERIOD "tidegate.io/canary-period"
#define ANNOTATION_MAX_UNAVAILABLE "tidegate.io/tikv-max-unavailable"

#define LONGEST_CANARY_PERIOD (30 * DAY)
enum { WAVE_LIMIT = 100 };

/* Zero is the default. A window or a period that cannot be read holds the rollout: its author meant to hold it. */
typedef struct Pace {
    Window window;
    Millis canary_period;
    int stores_at_once; /* 0 counts as 1 */
    bool window_unreadable, period_unreadable;
    Pairs problems; /* by annotation: a clause that follows its value */
} Pace;

Pace pace_of(const Meta *cluster);
