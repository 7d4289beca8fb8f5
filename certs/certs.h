/* The pair that the webhook serves with, right now. Any thread may use it. certs/keeper.h keeps it current. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* PEM text. The certificate may be followed by its chain. */
typedef struct KeyPair {
    const char *certificate, *key;
} KeyPair;

typedef struct Certs Certs;

Certs *certs_new(void);
void certs_free(Certs *certs); /* takes NULL */

/* 0 until a pair is loaded, and greater after each change. One atomic load, so ask on every handshake. */
uint64_t certs_generation(Certs *certs);

/* Copies the pair into the current arena and returns its generation. With none yet, 0, and `out` is left alone. */
uint64_t certs_current(Certs *certs, KeyPair *out);

/* Copies a pair in. One that is unreadable or mismatched is refused, and the last good one stays. */
bool certs_set(Certs *certs, KeyPair pair, Error *err);
