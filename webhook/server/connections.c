#include "webhook/server/connections.h"

#include <sys/socket.h>

#include "base/metrics.h"
#include "base/thread.h"

static Metric dismissed = {
    .name = "tidegate_admission_dropped_connections_total",
    .help = "Slow or idle connections that were closed to make room, by what was short.",
    .type = METRIC_COUNTER,
    .labels = {"cause"},
};

void crowd_init(Crowd *crowd)
{
    *crowd = (Crowd){.mutex = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&crowd->line);
}

static void step_out(Crowd *crowd, Guest *guest)
{
    if (guest->state != GUEST_IN_LINE)
        return;
    TAILQ_REMOVE(&crowd->line, guest, link);
    crowd->count--;
    crowd->held -= guest->held;
    guest->held = 0;
    guest->state = GUEST_OUT_OF_LINE;
}

/* The connection may be another thread's, which finds it ended and frees it. */
static void dismiss(Crowd *crowd, Guest *guest, const char *cause)
{
    ARENA_SCOPE();

    step_out(crowd, guest);
    guest->state = GUEST_DISMISSED;
    shutdown(guest->socket, SHUT_RDWR);
    metric_add(&dismissed, LABELS(cause), 1);
}

void crowd_join(Crowd *crowd, Guest *guest)
{
    LOCKED(&crowd->mutex);

    if (guest->state == GUEST_DISMISSED)
        return;
    step_out(crowd, guest);
    if (crowd->count == CROWD_LIMIT)
        dismiss(crowd, TAILQ_FIRST(&crowd->line), "connections");
    TAILQ_INSERT_TAIL(&crowd->line, guest, link);
    crowd->count++;
    guest->state = GUEST_IN_LINE;
}

bool crowd_hold(Crowd *crowd, Guest *guest, size_t bytes)
{
    LOCKED(&crowd->mutex);

    if (guest->state != GUEST_IN_LINE)
        return false;
    crowd->held += bytes - guest->held;
    guest->held = bytes;
    for (Guest *first = TAILQ_FIRST(&crowd->line), *next; crowd->held > UNFINISHED_BODIES_BUDGET; first = next) {
        next = TAILQ_NEXT(first, link);
        if (first->held > 0)
            dismiss(crowd, first, "memory");
    }
    return guest->state == GUEST_IN_LINE;
}

void crowd_leave(Crowd *crowd, Guest *guest)
{
    LOCKED(&crowd->mutex);

    step_out(crowd, guest);
}
