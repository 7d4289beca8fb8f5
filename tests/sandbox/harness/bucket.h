/* Looking into the sandbox's MinIO, with curl and not with the code under test. */
#pragma once

#include "tests/sandbox/harness/harness.h"

/* The start of a command line, for shell(). */
#define MINIO_CURL                                                                                                 \
    "curl -sS --fail --max-time 60 --aws-sigv4 aws:amz:us-east-1:s3 --user " MINIO_ACCESS_KEY ":" MINIO_SECRET_KEY \
    " -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "

/* The first thousand keys that start so, as the listing's XML spells them. */
Texts minio_keys(const char *bucket, const char *prefix);
