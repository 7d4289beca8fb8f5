/*
 * Judges stored objects by the rules that need no edit: what was written before tidegate came, while it was down, or
 * by a writer that is never refused. It reads the caches, and writes nothing but one Event for each new finding.
 */
#pragma once

#include "webhook/webhook.h"

#define AUDIT_DEFAULT_PERIOD (10 * MINUTE)

/* Nothing is owned: all must outlive the Audit. */
typedef struct AuditOptions {
    const WebhookOptions *webhook; /* for its policy, facts and Events */
    Cache *stored[SUBJECT_COUNT];  /* NULL for a kind that is not audited */
    Millis period;                 /* after which an unchanged object is judged again, since the facts may change */
} AuditOptions;

typedef struct Audit Audit;

Audit *audit_new(const AuditOptions *options);

/* Judges what is new, has changed or is due. `now` is of a steady clock. */
void audit_pass(Audit *audit, Millis now);

/* From now on a thread makes the passes. */
void audit_start(Audit *audit);

void audit_free(Audit *audit); /* takes NULL */
