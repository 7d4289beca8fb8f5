#include "storage/s3.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <regex.h>
#include <string.h>
#include <strings.h>

#include "base/encode.h"
#include "base/http/refused_addresses.h"
#include "base/http/url.h"
#include "storage/xml.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { NAME_LIMIT = 255, KEY_LIMIT = 1024 };

/* The bucket, then each part of the key. `bucket` may hold a path, and TiDB Operator cleans the whole as a file's path.
 */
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

static const char *amazon_url(const char *service, const char *region)
{
    return text_format("https://%s.%s.amazonaws.com%s", service, region, text_after(region, "cn-") ? ".cn" : "");
}

/* Amazon's customers run hosts under amazonaws.com too, and a region with a dot could name one. */
const char *amazon_endpoint(const char *service, const char *region)
{
    regex_t shape;

    if (regcomp(&shape, "^[a-z]{2,4}(-[a-z]+){1,3}-[0-9]{1,2}$", REG_EXTENDED | REG_NOSUB) != 0)
        return NULL;
    bool amazons = regexec(&shape, text_or(region, ""), 0, NULL, 0) == 0;
    regfree(&shape);
    return amazons ? amazon_url(service, region) : NULL;
}

static bool parse_endpoint(const char *text, Endpoint *out, Error *err)
{
    scoped(url_free) CURLU *url = curl_url();

    if (curl_url_set(url, CURLUPART_URL, text_or(text, ""), 0) != CURLUE_OK)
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

bool s3_same_endpoint(const char *a, const char *b)
{
    Endpoint one, other;

    return parse_endpoint(a, &one, NULL) && parse_endpoint(b, &other, NULL) && text_equal(one.scheme, other.scheme) &&
           strcasecmp(one.host, other.host) == 0 && text_equal(one.port, other.port) &&
           text_equal(one.path, other.path);
}

bool s3_at_amazon(const S3Location *location)
{
    const char *regional = amazon_endpoint("s3", region_of(location));

    return regional && (text_empty(location->endpoint) || s3_same_endpoint(location->endpoint, regional) ||
                        s3_same_endpoint(location->endpoint, "https://s3.amazonaws.com"));
}

bool s3_wants_virtual_hosts(const S3Location *location)
{
    return text_equal(location->provider, "alibaba") || text_equal(location->provider, "netease") ||
           !bool_or(location->path_style, true);
}

static bool bucket_in_host(const S3Location *location, const char *host)
{
    bool address = *host == '[' || !host[strspn(host, "0123456789.")];

    return !address && s3_wants_virtual_hosts(location);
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

/* The start of every key under the prefix. The slash keeps bk-1 apart from bk-10. */
static const char *folder_of(const S3Location *location)
{
    Texts parts = path_parts(location, "");

    return parts.count > 1 ? text_format("%s/", texts_join((Texts){parts.items + 1, parts.count - 1, 0}, "/")) : "";
}

static void add_path(Buf *url, const char *key)
{
    char *rest = text_copy(key);

    for (const char *part; (part = strsep(&rest, "/"));)
        buf_format(url, "%s%s", url_escape(part), rest ? "/" : "");
}

/* The bucket's URL, with a slash at the end. */
static bool bucket_url(const S3Access *access, Buf *url, Error *err)
{
    const S3Location *location = &access->location;
    Texts parts = path_parts(location, "");
    Endpoint endpoint;

    if (text_empty(location->bucket) || parts.count == 0 || !plain_word(parts.items[0]))
        return failed(err, "it names no valid bucket");
    if (strlen(texts_join(parts, "/")) > KEY_LIMIT)
        return failed(err, "its bucket and prefix are longer than %d bytes", KEY_LIMIT);
    if (!plain_word(region_of(location)))
        return failed(err, "its region is not a valid name");
    if (!parse_endpoint(text_or(location->endpoint, amazon_url("s3", region_of(location))), &endpoint, err))
        return false;
    bool in_host = bucket_in_host(location, endpoint.host);
    if (in_host)
        endpoint.host = text_format("%s.%s", parts.items[0], endpoint.host);
    if (!host_allowed(access->allowed_hosts, &endpoint))
        return failed(err, "%s is not on tidegate's allow-list of object storage", endpoint.host);

    buf_format(url, "%s://%s", endpoint.scheme, endpoint.host);
    if (!endpoint.default_port)
        buf_format(url, ":%s", endpoint.port);
    buf_format(url, "%s%s", endpoint.path, text_ends_with(endpoint.path, "/") ? "" : "/");
    if (!in_host)
        buf_format(url, "%s/", parts.items[0]);
    return true;
}

/*
 * Addresses a file, or the bucket when `file` is NULL, and signs the call with its body. libcurl signs the query as it
 * is written, so its parameters must be sorted, escaped in upper case, and each followed by "=".
 */
static bool prepare(const S3Access *access, const char *file, const char *query, HttpCall *call, Error *err)
{
    const char *body = text_or(call->body, "");
    Buf url = {0};

    if (!bucket_url(access, &url, err))
        return false;
    if (file)
        add_path(&url, text_format("%s%s", folder_of(&access->location), file));
    if (query)
        buf_format(&url, "?%s", query);
    call->url = url.data;
    call->refuse_address = address_refusal;
    /* AWS requires this header, and libcurl does not add it. */
    PUSH(call->headers, text_format("x-amz-content-sha256: %s", sha256_hex(body, strlen(body))));
    if (text_empty(access->keys.access_key))
        return true;
    if (!text_empty(access->keys.token))
        PUSH(call->headers, text_format("x-amz-security-token: %s", access->keys.token));
    call->sigv4.provider = text_format("aws:amz:%s:s3", region_of(&access->location));
    call->sigv4.access_key = access->keys.access_key;
    call->sigv4.secret_key = access->keys.secret_key;
    return true;
}

bool s3_get(const S3Access *access, const char *file, HttpCall *call, Error *err)
{
    return prepare(access, file, NULL, call, err);
}

/* A deletion needs the checksum, and so does a PUT into a bucket that locks its objects. */
static void set_body(HttpCall *call, const char *method, const char *content_type, const char *body)
{
    unsigned char sum[EVP_MAX_MD_SIZE] = {0};
    unsigned size = 0;

    call->method = method;
    call->content_type = content_type;
    call->body = body;
    if (EVP_Digest(body, strlen(body), sum, &size, EVP_md5(), NULL))
        PUSH(call->headers, text_format("Content-MD5: %s", base64_encode(sum, size)));
}

bool s3_put(const S3Access *access, const char *file, const char *text, HttpCall *call, Error *err)
{
    const Pair settings[] = {
        {"If-None-Match", "*"},
        {"x-amz-acl", access->location.acl},
        {"x-amz-server-side-encryption", access->location.sse},
        {"x-amz-storage-class", access->location.storage_class},
    };

    set_body(call, "PUT", "application/octet-stream", text);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (!text_empty(settings[i].value))
            PUSH(call->headers, text_format("%s: %s", settings[i].key, settings[i].value));
    return prepare(access, file, NULL, call, err);
}

bool s3_list(const S3Access *access, const char *next, int most, HttpCall *call, Error *err)
{
    const char *query = text_format("%sencoding-type=url&list-type=2&max-keys=%d&prefix=%s",
                                    next ? text_format("continuation-token=%s&", url_escape(next)) : "",
                                    LEAST(most, S3_PAGE_LIMIT), url_escape(folder_of(&access->location)));

    return prepare(access, NULL, query, call, err);
}

/* As in a form, a plus is a space. NULL if the key holds a NUL. */
static const char *unescape_key(const char *escaped)
{
    char *text = text_copy(escaped);
    int size = 0;

    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    char *bytes = curl_easy_unescape(NULL, text, 0, &size);
    const char *key = bytes && strlen(bytes) == (size_t)size ? text_copy(bytes) : NULL;
    curl_free(bytes);
    return key;
}

bool s3_page(const S3Access *access, const HttpCall *call, S3Page *out, Error *err)
{
    const char *folder = folder_of(&access->location), *why = NULL;
    S3Page page = {0};

    if (s3_outcome(call, &why) != S3_OK)
        return failed(err, "%s", why);
    if (!text_contains(call->reply, "</ListBucketResult>"))
        return failed(err, "the storage's answer is not a listing");
    bool escaped = text_equal(xml_text(call->reply, "EncodingType"), "url");
    for (const char *at = call->reply, *entry; (entry = xml_next(&at, "Contents"));) {
        const char *key = text_or(xml_text(entry, "Key"), "");
        const char *file = text_after(text_or(escaped ? unescape_key(key) : key, ""), folder);
        Millis written;

        if (!file || page.files.count == S3_PAGE_LIMIT)
            return failed(err, "the storage listed more than it was asked for");
        if (!time_parse(text_or(xml_text(entry, "LastModified"), ""), &written))
            return failed(err, "the storage listed a file without its time");
        PUSH(page.files, file);
        PUSH(page.written, written);
    }
    if (text_equal(xml_text(call->reply, "IsTruncated"), "true")) {
        page.next = xml_text(call->reply, "NextContinuationToken");
        if (text_empty(page.next))
            return failed(err, "the storage cut a listing short, and did not say where it goes on");
    }
    *out = page;
    return true;
}

/* A server or a proxy that resolved such a key would reach outside the prefix. */
static bool climbs(const char *file)
{
    return text_contains(text_format("/%s/", file), "/../");
}

bool s3_delete(const S3Access *access, const char *file, HttpCall *call, Error *err)
{
    if (climbs(file))
        return failed(err, "a key has \"..\" as a part of its path");
    /* With no key at all, the call would delete the bucket. */
    if (text_empty(file) && text_empty(folder_of(&access->location)))
        return failed(err, "a key is empty");
    call->method = "DELETE";
    return prepare(access, file, NULL, call, err);
}

/* XML cannot carry control characters, nor what is not UTF-8. */
bool s3_fits_in_batch(const char *file)
{
    const char *end = file + strlen(file);

    for (size_t size; file < end && (unsigned char)*file >= ' ' && (size = utf8_length(file, end)) > 0;)
        file += size;
    return file == end;
}

bool s3_delete_batch(const S3Access *access, Texts files, HttpCall *call, Error *err)
{
    const char *folder = xml_escape(folder_of(&access->location));
    Buf body = {0};

    buf_add(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>");
    EACH (file, files) {
        if (climbs(*file))
            return failed(err, "a key has \"..\" as a part of its path");
        buf_format(&body, "<Object><Key>%s%s</Key></Object>", folder, xml_escape(*file));
    }
    buf_add(&body, "</Delete>");
    set_body(call, "POST", "application/xml", body.data);
    return prepare(access, NULL, "delete=", call, err);
}

/* The status is 200 even when every key was refused. */
bool s3_batch_deleted(const HttpCall *call)
{
    return http_ok(call) && text_contains(call->reply, "<DeleteResult") && !text_contains(call->reply, "<Error>");
}

static const struct {
    int status;
    S3Outcome outcome;
    const char *code, *meaning;
} known_errors[] = {
    {404, S3_ABSENT, "NoSuchKey", "the bucket has no such file"},
    {404, S3_ABSENT, "NoSuchBucket", "there is no such bucket"},
    {412, S3_TAKEN, "PreconditionFailed", "the file exists already"},
    {409, S3_TAKEN, "ConditionalRequestConflict", "someone else is writing the file"},
    {403, S3_FAILED, "InvalidAccessKeyId", "the storage does not know the access_key"},
    {403, S3_FAILED, "SignatureDoesNotMatch", "the storage rejects the secret_key"},
    {403, S3_FAILED, "AccessDenied", "the storage denies access"},
    {403, S3_FAILED, "RequestTimeTooSkewed", "the storage's clock is too far from this machine's"},
    {400, S3_FAILED, "ExpiredToken", "the session token has expired"},
    {400, S3_FAILED, "InvalidToken", "the storage rejects the session token"},
    {403, S3_FAILED, "InvalidTokenId", "the storage rejects the session token"},
    {400, S3_FAILED, "AuthorizationHeaderMalformed", "the bucket is in another region"},
    {301, S3_FAILED, "PermanentRedirect", "the bucket is in another region, and tidegate follows no redirect"},
};

S3Outcome s3_outcome(const HttpCall *call, const char **why)
{
    if (http_ok(call))
        return S3_OK;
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
    return S3_FAILED;
}
