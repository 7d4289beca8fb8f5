/*
 * The leader's Outside. A step may read before it writes, and a write may wait for Retry-After or for a new token,
 * all of which can outlast the Lease. So each attempt at a write to the API server asks again.
 */
#pragma once

#include "kube/client/client.h"

typedef struct Fenced {
    Outside outside; /* first, so that its address is the Fenced's */
    Client *client;
    bool (*may_write)(void *owner);
    void *owner;
} Fenced;

Fenced client_fenced(Client *client, bool (*may_write)(void *owner), void *owner);
