/* One review from body to answer, in the current arena and apart from any connection. It never blocks. */
#pragma once

#include "webhook/webhook.h"
#include "webhook/writers.h"

typedef enum Route { ROUTE_VALIDATE, ROUTE_MUTATE, ROUTE_COUNT } Route;

extern const char *const route_paths[ROUTE_COUNT];

typedef struct Admission Admission;

typedef struct AdmissionRequest {
    const WebhookOptions *options;
    const Writers *writers;
    Route route;
    const char *body; /* borrowed until the answer */
    size_t size;
    Millis lookup_timeout;
    bool from_stranger; /* it is judged from the caches alone, and causes no call and no Event */
} AdmissionRequest;

Admission *admission_begin(const AdmissionRequest *request, Error *err); /* NULL when the body is not a review */

/* A call that the driver must make before it asks again, from any thread; or NULL once the answer can be given. */
HttpCall *admission_advance(Admission *admission);

/* Judges, and leaves the log lines, metrics and Events. Returns the body of the reply. */
const char *admission_answer(Admission *admission);
