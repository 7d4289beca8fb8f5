/* A backup's place as it is typed: an s3:// URL, a folder, or the backupmeta file itself. */
#pragma once

#include "cli/terminal/invocation.h"
#include "storage/backupmeta.h"
#include "storage/identity.h"

/* The options of a command that takes locations start with this. */
typedef struct LocationOptions {
    Invocation call;
    S3Location s3; /* all but the bucket and the prefix */
    bool virtual_hosts;
    Millis timeout;
} LocationOptions;

#define LOCATION_TIMEOUT MINUTE

// clang-format off
#define LOCATION_FLAGS \
    {.name = "endpoint", .type = FLAG_TEXT, .offset = offsetof(LocationOptions, s3.endpoint), .placeholder = "URL", \
     .help = "Of S3. Without it: $AWS_ENDPOINT_URL_S3, else $AWS_ENDPOINT_URL, else Amazon's."}, \
    {.name = "region", .type = FLAG_TEXT, .offset = offsetof(LocationOptions, s3.region), \
     .help = "Without it: $AWS_REGION, else $AWS_DEFAULT_REGION, else us-east-1."}, \
    {.name = "virtual-hosts", .type = FLAG_BOOL, .offset = offsetof(LocationOptions, virtual_hosts), \
     .help = "Put the bucket in the host's name, as forcePathStyle: false does."}, \
    {.name = "request-timeout", .type = FLAG_DURATION, .offset = offsetof(LocationOptions, timeout), \
     .least = 100, .most = DAY, .help = "For one call to the storage or the token service."}
// clang-format on

/* False unless the text is an s3:// URL. */
bool location_in_bucket(const LocationOptions *options, const char *text, S3Location *out);

/* One backupmeta. */
typedef struct Location {
    const char *name; /* its path or URL */
    bool in_folder;   /* a local folder was named, not the file */
    S3Access bucket;  /* counts if its location is present */
    Millis timeout;
} Location;

/* Gets the credentials too. */
bool location_open(const LocationOptions *options, const char *text, Location *out, Error *err);

/* `text` is set if there was any to read. */
BackupFile location_read(const Location *location, Buf *text, bool *absent);

/* Never replaces a file: that gives S3_TAKEN. */
S3Outcome location_create(const Location *location, const char *text, Error *err);
