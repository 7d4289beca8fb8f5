#include "webhook/server/large_reviews.h"

#include "base/thread.h"

void turn_init(Turn *turn)
{
    *turn = (Turn){.mutex = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&turn->line);
}

bool turn_take(Turn *turn, Contender *contender)
{
    LOCKED(&turn->mutex);

    if (!turn->holder)
        turn->holder = contender;
    if (turn->holder == contender || turn->closed)
        return true;
    MHD_suspend_connection(contender->connection);
    STAILQ_INSERT_TAIL(&turn->line, contender, link);
    return false;
}

void turn_pass_on(Turn *turn, const Contender *contender)
{
    LOCKED(&turn->mutex);

    if (turn->holder != contender)
        return;
    turn->holder = STAILQ_FIRST(&turn->line);
    if (!turn->holder)
        return;
    STAILQ_REMOVE_HEAD(&turn->line, link);
    MHD_resume_connection(turn->holder->connection);
}

bool turn_close(Turn *turn)
{
    LOCKED(&turn->mutex);

    turn->closed = true;
    return STAILQ_EMPTY(&turn->line);
}
