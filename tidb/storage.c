#include "tidb/storage.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#include "base/encode.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { NAME_LIMIT = 255, KEY_LIMIT = 1024 };

/* The bucket, then each part of the key. `bucket` may hold a path, and stock cleans the whole as a file's path. */
static Texts path_parts(const S3Location *location, const char *file)
{
    char *rest = text_format("%s/%s/%s", text_or(location->bucket, ""), text_or(location->prefix, ""), file);
    Texts parts = {0};

    for (const char *part; (part = strsep(&rest, "/"));) {
        if (text_equal(part, ".."))
            parts.count -= parts.count > 0;
        else if (*part && !text_equal(part, "."))
            PUSH(parts, part);
    }
    return parts;
}

const char *s3_name(const S3Location *location, const char *file)
{
    return text_shorten(text_format("s3://%s", texts_join(path_parts(location, file), "/")), NAME_LIMIT);
}

/* Such a word cannot change the meaning of a host name or a header that it is put in. */
static bool plain_word(const char *text)
{
    size_t size = strspn(text, ALPHANUMERIC "._-");

    return size > 0 && size <= NAME_LIMIT && !text[size];
}

static const char *region_of(const S3Location *location)
{
    return text_or(location->region, "us-east-1");
}

typedef struct Endpoint {
    const char *scheme, *host, *port, *path;
    bool default_port;
} Endpoint;

static const char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;

    curl_url_get(url, part, &text, flags);
    const char *copy = text_copy(text);
    curl_free(text);
    return copy;
}

static void release_url(CURLU **url)
{
    curl_url_cleanup(*url);
}

static bool parse_endpoint(const S3Location *location, Endpoint *out, Error *err)
{
    const char *region = region_of(location);
    const char *aws = text_format("https://s3.%s.amazonaws.com%s", region, text_after(region, "cn-") ? ".cn" : "");
    scoped(release_url) CURLU *url = curl_url();

    if (curl_url_set(url, CURLUPART_URL, text_or(location->endpoint, aws), 0) != CURLUE_OK)
        return failed(err, "the endpoint is not a URL that starts with http:// or https://");
    *out = (Endpoint){
        .scheme = url_part(url, CURLUPART_SCHEME, 0),
        .host = url_part(url, CURLUPART_HOST, 0),
        .port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT),
        .path = url_part(url, CURLUPART_PATH, 0),
        .default_port = !url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT),
    };
    if (!out->host || (!text_equal(out->scheme, "http") && !text_equal(out->scheme, "https")))
        return failed(err, "the endpoint is not a URL that starts with http:// or https://");
    if (url_part(url, CURLUPART_USER, 0) || url_part(url, CURLUPART_QUERY, 0) || url_part(url, CURLUPART_FRAGMENT, 0))
        return failed(err, "the endpoint has a user name, a query or a fragment");
    return true;
}

static bool bucket_in_host(const S3Location *location, const char *host)
{
    bool address = *host == '[' || !host[strspn(host, "0123456789.")];

    if (address)
        return false;
    return text_equal(location->provider, "alibaba") || text_equal(location->provider, "netease") ||
           !bool_or(location->path_style, true);
}

static bool host_matches(const char *pattern, const char *host)
{
    size_t size = strlen(host), suffix = strlen(pattern) - 1;

    if (text_after(pattern, "*."))
        return size > suffix && strcasecmp(host + size - suffix, pattern + 1) == 0;
    return strcasecmp(host, pattern) == 0;
}

static bool host_allowed(Texts patterns, const Endpoint *endpoint)
{
    const char *with_port = text_format("%s:%s", endpoint->host, endpoint->port);

    EACH (pattern, patterns)
        if (host_matches(*pattern, endpoint->host) || host_matches(*pattern, with_port))
            return true;
    return patterns.count == 0;
}

bool s3_prepare_get(const S3Location *location, const char *file, Texts allowed_hosts, HttpCall *call, Error *err)
{
    Texts parts = path_parts(location, file);
    Endpoint endpoint;
    Buf url = {0};

    if (text_empty(location->bucket) || parts.count < 2 || !plain_word(parts.items[0]))
        return failed(err, "it names no valid bucket");
    if (strlen(texts_join(parts, "/")) > KEY_LIMIT)
        return failed(err, "its bucket and prefix are longer than %d bytes", KEY_LIMIT);
    if (!plain_word(region_of(location)))
        return failed(err, "its region is not a valid name");
    if (!parse_endpoint(location, &endpoint, err))
        return false;
    if (bucket_in_host(location, endpoint.host)) {
        endpoint.host = text_format("%s.%s", parts.items[0], endpoint.host);
        REMOVE(parts, parts.items);
    }
    if (!host_allowed(allowed_hosts, &endpoint))
        return failed(err, "%s is not on tidegate's allow-list of object storage", endpoint.host);

    buf_format(&url, "%s://%s", endpoint.scheme, endpoint.host);
    if (!endpoint.default_port)
        buf_format(&url, ":%s", endpoint.port);
    buf_format(&url, "%s%s", endpoint.path, text_ends_with(endpoint.path, "/") ? "" : "/");
    EACH (part, parts)
        buf_format(&url, "%s%s", part == parts.items ? "" : "/", url_escape(*part));
    call->url = url.data;
    call->refuse_address = storage_refuse_address;
    /* AWS requires this header, and libcurl does not add it. */
    PUSH(call->headers, text_format("x-amz-content-sha256: %s", sha256_hex("", 0)));
    return true;
}

static bool read_key(const Secret *secret, const char *name, const char **out, Error *err)
{
    Buf key = {0};

    if (!base64_decode(text_or(pairs_get(secret->data, name), ""), &key) || key.size == 0)
        return failed(err, "the Secret has no %s", name);
    if (key.size > KEY_LIMIT)
        return failed(err, "the Secret's %s is longer than %d bytes", name, KEY_LIMIT);
    for (size_t i = 0; i < key.size; i++)
        if ((unsigned char)key.data[i] < ' ')
            return failed(err, "the Secret's %s holds a line break or another control character", name);
    *out = key.data;
    return true;
}

bool s3_sign(const S3Location *location, const Secret *secret, HttpCall *call, Error *err)
{
    call->sigv4.provider = text_format("aws:amz:%s:s3", region_of(location));
    return read_key(secret, "access_key", &call->sigv4.access_key, err) &&
           read_key(secret, "secret_key", &call->sigv4.secret_key, err);
}

static const struct {
    int status;
    S3Outcome outcome;
    const char *code, *meaning;
} known_errors[] = {
    {404, S3_ABSENT, "NoSuchKey", "the bucket has no such file"},
    {404, S3_ABSENT, "NoSuchBucket", "there is no such bucket"},
    {403, S3_UNREADABLE, "InvalidAccessKeyId", "the storage does not know the Secret's access_key"},
    {403, S3_UNREADABLE, "SignatureDoesNotMatch", "the storage rejects the Secret's secret_key"},
    {403, S3_UNREADABLE, "AccessDenied", "the storage denies access"},
};

S3Outcome s3_outcome(const HttpCall *call, const char **why)
{
    if (call->status == 200)
        return S3_FOUND;
    for (size_t i = 0; i < COUNT(known_errors); i++) {
        if (call->status == known_errors[i].status &&
            text_contains(call->reply, text_format("<Code>%s</Code>", known_errors[i].code))) {
            *why = known_errors[i].meaning;
            return known_errors[i].outcome;
        }
    }
    /* libcurl would quote the name that the certificate has. */
    if (call->status == 0 && text_contains(call->error.message, "subject name"))
        *why = "the storage's certificate is for another host";
    else if (call->status == 0)
        *why = text_copy(call->error.message);
    else if (call->status / 100 == 3)
        *why = "the storage answered with a redirect, which tidegate does not follow";
    else
        *why = text_format("the storage answered with status %d", call->status);
    return S3_UNREADABLE;
}
