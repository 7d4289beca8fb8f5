/* Every outside call and the clock, behind one interface, which the simulation replaces. */
#pragma once

#include "base/http/http.h"

typedef struct Outside {
    Millis (*now)(struct Outside *outside);

    /* Calls the API server, and blocks. `call->url` is a path with its query. */
    void (*call_api)(struct Outside *outside, HttpCall *call);

    /* Starts calls to database servers or object storage, and never blocks. */
    void (*start)(struct Outside *outside, HttpBatch *batch);
} Outside;
