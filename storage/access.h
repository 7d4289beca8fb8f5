/*
 * Whose credentials the webhook and the controller use for a Backup's or a Restore's location: its Secret's, else
 * tidegate's own. Those go only to Amazon or to the endpoint in tidegate's environment; elsewhere a call is unsigned.
 */
#pragma once

#include "kube/api.h"
#include "storage/identity.h"

typedef struct StorageOptions {
    Texts hosts;        /* that a location may name: see S3Access */
    Identity *identity; /* may be NULL */
} StorageOptions;

/* The API path of the location's Secret. `namespace` is the object's own: no other's Secrets are read. */
bool storage_secret_path(const S3Location *location, const char *namespace, const char **path, Error *err);

/* Never blocks. `secret` is the reply from that path, or NULL if the location has no secretName. */
bool storage_access(const StorageOptions *options, const S3Location *location, const char *namespace,
                    const ApiReply *secret, S3Access *out, Error *err);
