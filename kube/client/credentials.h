/* Reading the credentials that an Access points to: from its files, or from its plugin. */
#pragma once

#include "base/thread.h"
#include "kube/client/kubeconfig.h"

typedef struct Credentials {
    const char *ca, *certificate, *key; /* PEM; each may be NULL */
    const char *authorization;          /* the whole header, or NULL */
    Millis expires_at;                  /* on the wall clock; 0 if the plugin gave none */
} Credentials;

/* Blocks while a plugin runs, unless `cancel` is set. The result lives in the current arena. No error holds a secret.
 */
bool credentials_read(const Access *access, const Latch *cancel, Credentials *out, Error *err);
