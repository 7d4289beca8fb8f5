/* AdmissionReview v1, in and out. */
#pragma once

#include "base/json/landmarks.h"
#include "base/json/tree.h"
#include "rules/rules.h"

#define REVIEW_SIZE_LIMIT (7 * MIB)

typedef struct Review {
    const char *uid, *operation, *user, *propagation;
    const char *group, *resource, *subresource, *namespace, *name;
    bool dry_run;
    Json object, old_object; /* these two borrow the body, and have not been looked into */
    Landmarks landmarks;
} Review;

/* `known` is as for json_check_and_mark(). */
bool review_decode(const char *body, size_t size, Json known, Review *out, Error *err);

/* The answer to /validate. `kind` and `name` are of the object judged, for kubectl to print. */
const char *review_answer(const Review *review, const Verdict *verdict, const char *kind, const char *name);

/* Admits, with an RFC 6902 patch unless that is NULL. */
const char *review_admit(const Review *review, const cJSON *patch);
