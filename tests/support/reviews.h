/* Making AdmissionReviews and the objects in them, and reading the answers. All is in the namespace "db". */
#pragma once

#include "api/cluster.h"
#include "tests/support/test.h"
#include "webhook/admission.h"

/* The object after a JSON merge patch, which is written as for json_literal(). */
Json merged(Json object, const char *format, ...) PRINTF_LIKE(2, 3);

/* "orders" at rest on v8.5.2, with 3 PD, 5 TiKV and 2 TiDB. The stores' IDs are 1, 4, 7, 10 and 13. */
Json idle_cluster(void);

/* The same, with two of its five stores upgraded to v8.5.3. */
Json upgrading_cluster(void);

/* One of its StatefulSets, at rest at revision "r1". */
Json idle_set(const char *component, int replicas, const char *version);

/* A volume-snapshot Restore into "basic", from s3://backups/<prefix>, with the Secret "s3". */
Json volume_restore(const char *endpoint, const char *prefix);

typedef struct Write {
    Json before, after; /* the resource follows from their kind. No `before` is a creation */
    const char *user;   /* "alice" */
    bool dry_run;
} Write;

const char *review_of(Write write);

typedef struct Outcome {
    bool allowed;
    const char *refusal, *warnings; /* a line each, or "" */
    Json response, patch;
} Outcome;

Outcome outcome_of(const char *answer);

/* Answers a review without a server. It must need no call. `options` may be NULL. */
Outcome submit(const WebhookOptions *options, Route route, const char *review);
Outcome validated(const WebhookOptions *options, Json before, Json after);

/* A filled cache that is freed with the current arena. */
Cache *cache_holding(const Kind *kind, const Json *objects, size_t count);
#define CACHE(kind, ...) cache_holding(kind, (Json[]){__VA_ARGS__}, sizeof((Json[]){__VA_ARGS__}) / sizeof(Json))

#define assert_admitted(outcome) assert_string_equal((outcome).refusal, "")
#define assert_refused(outcome, part) assert_contains((outcome).refusal, part)
