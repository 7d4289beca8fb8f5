#include "tests/sandbox/harness/bucket.h"

#include "base/encode.h"
#include "storage/xml.h"

Texts minio_keys(const char *bucket, const char *prefix)
{
    Run listing = shell(NULL, MINIO_CURL "'" MINIO_ENDPOINT "/%s?list-type=2&prefix=%s'", bucket, url_escape(prefix));
    Texts keys = {0};

    assert_contains(listing.out, "</ListBucketResult>");
    for (const char *at = listing.out, *key; (key = xml_next(&at, "Key"));)
        PUSH(keys, key);
    return keys;
}
