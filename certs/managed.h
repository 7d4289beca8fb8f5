/* The certificate that tidegate makes itself: reads the Secret and the webhook configurations, and acts on the plan. */
#pragma once

#include "certs/rotation.h"
#include "kube/api.h"

enum { CONFIGURATION_KINDS = 2 };
extern const Kind configuration_kinds[CONFIGURATION_KINDS]; /* validating and mutating */

typedef struct ManagedOptions {
    const char *namespace, *secret, *service;
    const char *configuration; /* the name of both */
    RotationPeriods periods;
} ManagedOptions;

/* One replica. The caller sets the first three members and zeroes the rest. */
typedef struct Managed {
    Outside *outside;
    Certs *certs;
    ManagedOptions options;
    char *served_authority;
    char *seen;     /* a digest of the Secret and the bundles */
    Millis seen_at; /* on the steady clock */
} Managed;

/* Takes one step. `wait` is how long to leave it unless one of the objects changes. */
bool managed_step(Managed *managed, Millis *wait, Error *err);

void managed_clear(Managed *managed);
