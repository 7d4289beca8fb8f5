/* Kubernetes quantities, such as 1.5Gi or 500m. They are compared by value, never by text. */
#pragma once

#include "base/json/json.h"

/* Zero is "absent", and compares as 0. */
typedef struct Quantity {
    const char *text; /* as it was written */
    int64_t whole;    /* capped at 2^63-1, as Kubernetes does */
    int32_t nanos;    /* same sign as `whole`, rounded away from zero */
} Quantity;

bool quantity_parse(const char *text, Quantity *out);
int quantity_compare(Quantity a, Quantity b);

/* A FieldReader: a Quantity from a string or a number. */
const char *quantity_read(Json value, void *out);
