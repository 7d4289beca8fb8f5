/* Where a backup lives, and reading one file of it from S3. Whoever wrote the location is not trusted. */
#pragma once

#include "base/http.h"
#include "kube/objects.h"

typedef struct S3Location {
    bool present;
    const char *provider, *region, *endpoint, *bucket, *prefix, *secret_name;
    MaybeBool path_style;
} S3Location;

/* The first one present counts, in this order. */
typedef struct Storage {
    S3Location s3;
    bool gcs, azblob, local;
} Storage;

extern const Field storage_fields[]; /* to EMBED in a spec */

/* The member of the spec that counts: "s3", "gcs", "azblob" or "local". NULL when there is none. */
const char *storage_member(const Storage *storage);

/* s3://bucket/prefix/file, for messages. */
const char *s3_name(const S3Location *location, const char *file);

/*
 * Makes `call` a GET of a file directly under the prefix, as yet unsigned. `allowed_hosts` holds host, host:port or
 * *.domain, and allows any when it is empty.
 */
bool s3_prepare_get(const S3Location *location, const char *file, Texts allowed_hosts, HttpCall *call, Error *err);

/* Signs a prepared call with the Secret's access_key and secret_key. */
bool s3_sign(const S3Location *location, const Secret *secret, HttpCall *call, Error *err);

typedef enum S3Outcome { S3_FOUND, S3_ABSENT, S3_UNREADABLE } S3Outcome;

/* Interprets a call that has ended. Unless the file was found, `why` says so in our own words, never the reply's. */
S3Outcome s3_outcome(const HttpCall *call, const char **why);

/* Why a requester may not send us to this address, or NULL. Clouds hand out credentials at such addresses. */
const char *storage_refuse_address(const struct sockaddr *address);
