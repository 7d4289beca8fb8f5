/* The trials of docs/limits.md. limits_full_test.c runs each in a child with capped memory and CPU. */
#pragma once

#include "base/error.h"
#include "tests/support/fixture.h"

/* False, with the complaint, if the input is not taken whole. */
typedef bool Reader(const char *text, Error *err);

typedef struct Trial {
    const char *name;
    Reader *read;
    /* What stands between two | is repeated, with # for its number and without its last comma. ' stands for ". */
    const char *shape;
    size_t count;          /* of repetitions, or else: */
    size_t size;           /* in bytes, which is exact where one byte is repeated */
    const char *complaint; /* about one more. NULL for a trial that is only a worst case */
    unsigned cpu_seconds;  /* where the usual cap is too little for the trial's own work */
} Trial;

/* Each ends with a row that has no name. */
extern const Trial work_trials[], call_trials[];

/* For a reader whose shape is "$", which makes its input itself. */
static inline size_t number_in(const char *text)
{
    uint64_t number = 0;

    assert_true(text_to_uint(text, SIZE_MAX, &number));
    return number;
}

/* For a limit that gives no error. */
static inline bool kept_whole(const char *output, const char *input, Error *err)
{
    return text_contains(output, input) || failed(err, "it is cut");
}
