/*
 * Calls to S3. Each function prepares a signed HttpCall or interprets one that has ended, so the caller may block or
 * use a pool, and sets the timeout. Whoever wrote the location is not trusted.
 */
#pragma once

#include "api/backup/place.h"
#include "base/http/http.h"

enum { S3_PAGE_LIMIT = 1000 }; /* keys in one listing, and in one deletion */

/* Zero leaves a call unsigned. */
typedef struct S3Keys {
    const char *access_key, *secret_key, *token;
} S3Keys;

/* A location and the means to use it. storage/access.h makes one for a Backup or a Restore. */
typedef struct S3Access {
    S3Location location;
    S3Keys keys;
    Texts allowed_hosts; /* host, host:port or *.domain. Empty allows any */
} S3Access;

/* s3://bucket/prefix/file, for messages. */
const char *s3_name(const S3Location *location, const char *file);

/* `file` lies under the prefix. A PUT gets S3_TAKEN instead of replacing a file. */
bool s3_get(const S3Access *access, const char *file, HttpCall *call, Error *err);
bool s3_put(const S3Access *access, const char *file, const char *text, HttpCall *call, Error *err);

/* Lists what lies under "<prefix>/", at any depth. `next` is NULL, or that of the page before. */
bool s3_list(const S3Access *access, const char *next, int most, HttpCall *call, Error *err);

typedef struct S3Page {
    Texts files;          /* what follows "<prefix>/" in each key */
    LIST(Millis) written; /* of each */
    const char *next;     /* NULL on the last page */
} S3Page;

/* Fails unless the reply is a whole listing whose keys all lie under the prefix. */
bool s3_page(const S3Access *access, const HttpCall *call, S3Page *out, Error *err);

/* Deleting takes files as s3_page() gives them, byte for byte. Not every server can delete several in one call. */
bool s3_delete(const S3Access *access, const char *file, HttpCall *call, Error *err);
bool s3_fits_in_batch(const char *file);
bool s3_delete_batch(const S3Access *access, Texts files, HttpCall *call, Error *err);
bool s3_batch_deleted(const HttpCall *call); /* every one of them */

typedef enum S3Outcome { S3_OK, S3_ABSENT, S3_TAKEN, S3_FAILED } S3Outcome;

/* Interprets a call that has ended. Unless it is S3_OK, `why` says so in our own words, never the reply's. */
S3Outcome s3_outcome(const HttpCall *call, const char **why);

/* Whether the location's calls go to Amazon's own S3, over TLS. */
bool s3_at_amazon(const S3Location *location);

/* Whether its provider or forcePathStyle puts the bucket in the host's name. */
bool s3_wants_virtual_hosts(const S3Location *location);

/* Whether two URLs are one endpoint. */
bool s3_same_endpoint(const char *a, const char *b);

/* https://<service>.<region>.amazonaws.com, or NULL unless the region is shaped like one of Amazon's. */
const char *amazon_endpoint(const char *service, const char *region);
