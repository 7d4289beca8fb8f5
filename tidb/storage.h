/* Reading one file of a backup from S3. Whoever wrote the location is not trusted. */
#pragma once

#include "base/http.h"
#include "tidb/place.h"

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
