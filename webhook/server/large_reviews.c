#include "webhook/server/large_reviews.h"

#include "base/thread.h"

void large_reviews_init(LargeReviewQueue *queue)
{
    *queue = (LargeReviewQueue){.mutex = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&queue->line);
}

bool large_review_begin(LargeReviewQueue *queue, Waiter *waiter)
{
    LOCKED(&queue->mutex);

    if (!queue->holder)
        queue->holder = waiter;
    if (queue->holder == waiter || queue->closed)
        return true;
    MHD_suspend_connection(waiter->connection);
    STAILQ_INSERT_TAIL(&queue->line, waiter, link);
    return false;
}

void large_review_end(LargeReviewQueue *queue, const Waiter *waiter)
{
    LOCKED(&queue->mutex);

    if (queue->holder != waiter)
        return;
    queue->holder = STAILQ_FIRST(&queue->line);
    if (!queue->holder)
        return;
    STAILQ_REMOVE_HEAD(&queue->line, link);
    MHD_resume_connection(queue->holder->connection);
}

bool large_reviews_close(LargeReviewQueue *queue)
{
    LOCKED(&queue->mutex);

    queue->closed = true;
    return STAILQ_EMPTY(&queue->line);
}
