/*
 * What the certificate Secret holds. A CA signs one certificate and its key is thrown away, so there is only one kind
 * of rotation, and a stolen Secret cannot sign anything.
 *
 *     format                                   "1"
 *     ca.crt, tls.crt, tls.key                 what is served. Every later format keeps these three
 *     next-ca.crt, next-tls.crt, next-tls.key  during a rotation: published, and not served yet
 *     retired-ca.crt                           CAs that a replica may still serve under, oldest first
 */
#pragma once

#include "base/json/tree.h"
#include "certs/certs.h"

enum { STORED_FORMAT = 1 };

/* A serving pair and the CA that signed it. Zero is none. */
typedef struct Issued {
    const char *authority;
    KeyPair pair;
} Issued;

typedef struct Stored {
    uint64_t format; /* 0 when there is no Secret, or it does not say */
    Issued current, next;
    Texts retired;
} Stored;

/* From the Secret's data, still in base64. What cannot be decoded is left zero. */
Stored stored_decode(Pairs data);

/* The data of a Secret in STORED_FORMAT. In a merge patch, a key that must go is null. */
cJSON *stored_encode(const Stored *stored, bool as_patch);
