/* Bad replies, written straight to a caller's socket. They are plain HTTP, whatever the port speaks. */
#pragma once

typedef enum Spoiling {
    UNSPOILED,
    SPOIL_SILENCE,    /* nothing, until the caller gives up */
    SPOIL_GARBAGE,    /* status 200, and bytes that are no text */
    SPOIL_HALF_REPLY, /* the length of `body`, and half of it */
    SPOIL_GIGABYTE,   /* status 200, no length, and a list that goes on */
} Spoiling;

/* Returns when all is sent, or the caller has hung up. The socket is then to be closed. */
void spoil_reply(int socket, Spoiling how, const char *body);
