/*
 * The turn to stop a member of a database that several TidbClusters share. It is a key in PD's etcd, one for each
 * component, reached through etcd's JSON gateway on PD's client port. It does no I/O.
 */
#pragma once

#include "api/component.h"
#include "base/http/http.h"

typedef struct Turn {
    const char *holder; /* the domain of its Pods; NULL while the turn is free */
    Millis until;       /* by the holder's clock */
    uint64_t revision;  /* of the key; 0 if there is none */
} Turn;

typedef struct Turns {
    bool answered;
    bool no_gateway;
    Turn of[COMPONENT_COUNT];
} Turns;

HttpCall turns_query(const char *origin);
Turns turns_read(const HttpCall *call);

/* It takes effect only if the key is still at `turn.revision`. With no holder it frees the turn. */
HttpCall turn_command(const char *origin, ComponentId id, Turn turn);
