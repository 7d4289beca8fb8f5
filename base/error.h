/* A function that can fail returns false and leaves a sentence for the user. It stays silent; its caller logs once. */
#pragma once

#include "base/macros.h"

typedef struct Error {
    char message[512];
} Error;

/* `err` may be NULL, and the arguments may include its own message. */
void error_set(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "<context>: " in front of the message. */
void error_wrap(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#define failed(err, ...) (error_set(err, __VA_ARGS__), false)
#define failed_in(err, ...) (error_wrap(err, __VA_ARGS__), false)
