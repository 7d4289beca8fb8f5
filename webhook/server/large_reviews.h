/*
 * Judging a review can take many times its size in memory, so the large ones take turns, in the order in which they
 * came. One that waits is suspended, which leaves its thread to the others.
 */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef struct Contender {
    struct MHD_Connection *connection;
    STAILQ_ENTRY(Contender) link;
} Contender;

typedef struct Turn {
    pthread_mutex_t mutex; /* held across a suspend and a resume, which must come in that order */
    const Contender *holder;
    STAILQ_HEAD(, Contender) line;
    bool closed;
} Turn;

void turn_init(Turn *turn);

/* Only from a handler. On false the connection is suspended, and has the turn when the handler is called again. */
bool turn_take(Turn *turn, Contender *contender);

/* Does nothing unless it has the turn. */
void turn_pass_on(Turn *turn, const Contender *contender);

/* From now on nobody is made to wait. Returns whether those who were have all been resumed. */
bool turn_close(Turn *turn);
