/* The trials of docs/limits.md. limits_full_test.c runs each in a child with capped memory and CPU. */
#pragma once

#include "base/http/http.h"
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
    size_t past;           /* the count that is past the limit, where that is not one more */
    bool command_line;     /* only that reads it, outside the container, so it gets twice the memory */
} Trial;

/* Each ends with a row that has no name. */
extern const Trial input_trials[], work_trials[], call_trials[], reply_trials[], wait_trials[];

int listen_on_loopback(int *port);
int connect_to_loopback(int port);
const char *kubeconfig_for(const char *server); /* a file, whose namespace is "db" */
void set_owners_latch(HttpBatch *batch);

/* For a limit that gives a warning. The first must precede all threads. */
void watch_the_log(void);
bool nothing_is_logged(Error *err);

/* A credential plugin prints that many bytes, and ends after that long. */
bool plugin_answers(size_t size, size_t seconds, Error *err);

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
