/*
 * The webhook's connections, in the order in which they last began or ended a request. When there are too many, or
 * their unfinished bodies hold too much, those at the front are hung up on. So a caller that is slow, or has leaked
 * its connections, can neither keep the API server out nor use up the memory.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "base/macros.h"

enum { CROWD_LIMIT = 2048 };
#define UNFINISHED_BODIES_BUDGET (48 * MIB)

typedef struct Guest {
    TAILQ_ENTRY(Guest) link;
    int socket; /* must stay open until crowd_leave() */
    size_t held;
    enum { GUEST_OUT_OF_LINE, GUEST_IN_LINE, GUEST_DISMISSED } state;
} Guest;

typedef struct Crowd {
    pthread_mutex_t mutex; /* guards every Guest too */
    TAILQ_HEAD(, Guest) line;
    size_t count, held; /* of those in line */
} Crowd;

void crowd_init(Crowd *crowd);

/* Puts it at the back of the line, holding nothing. */
void crowd_join(Crowd *crowd, Guest *guest);

/* Its unfinished body now takes this much. False if it has been hung up on. */
bool crowd_hold(Crowd *crowd, Guest *guest, size_t bytes);

/* Its review is being judged, or its connection has closed. */
void crowd_leave(Crowd *crowd, Guest *guest);
