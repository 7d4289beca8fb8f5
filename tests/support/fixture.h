/* For tests of code that has threads, reads files or logs. */
#pragma once

#include "base/thread.h"
#include "tests/support/test.h"

/* Waits for a condition. The deadline only ends a test that has failed. */
#define assert_soon(condition)                                                              \
    for (Millis give_up_ = clock_steady() + 30 * SECOND; !(condition); latch_wait(NULL, 2)) \
        if (clock_steady() > give_up_)                                                      \
    fail_msg("never came true: %s", #condition)

/* Writes a file at once, and returns its path. A test's files share a folder, which goes with the current arena. */
const char *scratch_file(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);
const char *scratch_path(const char *name);

/* Keeps a copy of the log from here on, dropping any earlier one. The first call must precede all threads. */
void log_capture(void);
const char *log_captured(void);

size_t occurrences(const char *text, const char *part);
const char *repeated(const char *text, size_t times);
