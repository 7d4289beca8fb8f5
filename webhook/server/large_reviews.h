/*
 * Judging a review can take many times its size in memory, so the large ones take turns, in the order in which they
 * came. One that waits is suspended, which leaves its thread to the others.
 */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef struct Waiter {
    struct MHD_Connection *connection;
    STAILQ_ENTRY(Waiter) link;
} Waiter;

typedef struct LargeReviewQueue {
    pthread_mutex_t mutex; /* held across a suspend and a resume, which must come in that order */
    const Waiter *holder;
    STAILQ_HEAD(, Waiter) line;
    bool closed;
} LargeReviewQueue;

void large_reviews_init(LargeReviewQueue *queue);

/* Only from a handler. On false the connection is suspended, and has the turn when the handler is called again. */
bool large_review_begin(LargeReviewQueue *queue, Waiter *waiter);

/* Does nothing unless it has the turn. */
void large_review_end(LargeReviewQueue *queue, const Waiter *waiter);

/* From now on nobody is made to wait. Returns whether those who were have all been resumed. */
bool large_reviews_close(LargeReviewQueue *queue);
