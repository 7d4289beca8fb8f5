/*
 * What one replica should do next about the certificate: a pure function of what it sees.
 * The order that fails no review is: publish both CAs, wait, serve the new pair, wait, drop the old CA.
 */
#pragma once

#include "certs/stored.h"

/* A certificate is valid from this long before it is made, for API servers whose clocks run behind. */
#define CERTIFICATE_BACKDATE HOUR

enum { RETIRED_LIMIT = 8 };

typedef struct RotationPeriods {
    Millis lifetime;    /* of a new CA and certificate; renewal starts when a third is left */
    Millis propagation; /* for every API server to see a new caBundle */
    Millis overlap;     /* how long an old CA stays published once no replica should need it */
} RotationPeriods;

typedef struct RotationView {
    Stored stored;
    LIST(Texts) bundles; /* the CAs that each registered hook trusts, as x509_split() gives them */
    Issued served;       /* by this replica */
    const char *name;    /* that API servers verify */
    Millis now;
    Millis unchanged_for; /* how long this replica has seen this very Secret and these bundles */
    RotationPeriods periods;
} RotationView;

typedef enum RotationAction {
    ROTATION_WAIT,
    ROTATION_STORE,   /* write `stored` to the Secret */
    ROTATION_PUBLISH, /* make `bundle` every hook's caBundle */
    ROTATION_SERVE,   /* serve the Secret's current pair */
} RotationAction;

typedef struct RotationStep {
    RotationAction action;
    const char *reason;
    Millis wait;
    Stored stored;
    bool issue_current, issue_next; /* parts of `stored` that rotation_issue() must fill */
    Texts bundle;
} RotationStep;

RotationStep rotation_plan(const RotationView *view);

/* What a ROTATION_STORE writes. This is the part that is not pure: it makes keys. */
Stored rotation_issue(const RotationView *view, const RotationStep *step);
