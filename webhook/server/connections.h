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

enum { LISTED_CONNECTION_LIMIT = 2048 };
#define UNFINISHED_BODIES_BUDGET (48 * MIB)

typedef struct Connection {
    TAILQ_ENTRY(Connection) link;
    int socket; /* must stay open until connections_leave() */
    size_t held;
    enum { CONNECTION_OUT_OF_LINE, CONNECTION_IN_LINE, CONNECTION_DISMISSED } state;
} Connection;

typedef struct ConnectionList {
    pthread_mutex_t mutex; /* guards every Connection too */
    TAILQ_HEAD(, Connection) line;
    size_t count, held; /* of those in line */
} ConnectionList;

void connections_init(ConnectionList *connections);

/* Puts it at the back of the line, holding nothing. */
void connections_join(ConnectionList *connections, Connection *peer);

/* Its unfinished body now takes this much. False if it has been hung up on. */
bool connections_hold(ConnectionList *connections, Connection *peer, size_t bytes);

/* Its review is being judged, or its connection has closed. */
void connections_leave(ConnectionList *connections, Connection *peer);
