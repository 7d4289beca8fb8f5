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

void connections_init(ConnectionList *connections)
{
    *connections = (ConnectionList){.mutex = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&connections->line);
}

static void step_out(ConnectionList *connections, Connection *peer)
{
    if (peer->state != CONNECTION_IN_LINE)
        return;
    TAILQ_REMOVE(&connections->line, peer, link);
    connections->count--;
    connections->held -= peer->held;
    peer->held = 0;
    peer->state = CONNECTION_OUT_OF_LINE;
}

/* The connection may be another thread's, which finds it ended and frees it. */
static void dismiss(ConnectionList *connections, Connection *peer, const char *cause)
{
    ARENA_SCOPE();

    step_out(connections, peer);
    peer->state = CONNECTION_DISMISSED;
    shutdown(peer->socket, SHUT_RDWR);
    metric_add(&dismissed, LABELS(cause), 1);
}

void connections_join(ConnectionList *connections, Connection *peer)
{
    LOCKED(&connections->mutex);

    if (peer->state == CONNECTION_DISMISSED)
        return;
    step_out(connections, peer);
    if (connections->count == LISTED_CONNECTION_LIMIT)
        dismiss(connections, TAILQ_FIRST(&connections->line), "connections");
    TAILQ_INSERT_TAIL(&connections->line, peer, link);
    connections->count++;
    peer->state = CONNECTION_IN_LINE;
}

bool connections_hold(ConnectionList *connections, Connection *peer, size_t bytes)
{
    LOCKED(&connections->mutex);

    if (peer->state != CONNECTION_IN_LINE)
        return false;
    connections->held += bytes - peer->held;
    peer->held = bytes;
    for (Connection *first = TAILQ_FIRST(&connections->line), *next; connections->held > UNFINISHED_BODIES_BUDGET;
         first = next) {
        next = TAILQ_NEXT(first, link);
        if (first->held > 0)
            dismiss(connections, first, "memory");
    }
    return peer->state == CONNECTION_IN_LINE;
}

void connections_leave(ConnectionList *connections, Connection *peer)
{
    LOCKED(&connections->mutex);

    step_out(connections, peer);
}
