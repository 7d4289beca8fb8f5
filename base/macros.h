/* The few language helpers used everywhere. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Calls release(&variable) when the variable goes out of scope, so that any line may return. */
#define scoped(release) __attribute__((cleanup(release)))

#define JOIN_NAMES_(a, b) a##b
#define JOIN_NAMES(a, b) JOIN_NAMES_(a, b)
#define UNIQUE(prefix) JOIN_NAMES(prefix, __LINE__)

/* Holds the mutex to the end of the block. */
#define LOCKED(mutex) scoped(mutex_leave) __attribute__((unused)) pthread_mutex_t *UNIQUE(held) = mutex_enter(mutex)

static inline pthread_mutex_t *mutex_enter(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void mutex_leave(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
