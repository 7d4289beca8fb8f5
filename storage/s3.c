#include "storage/s3.h"

#include <openssl/evp.h>
#include <regex.h>
#include <strings.h>

#include "base/encode.h"
#include "base/http/refused_addresses.h"
#include "storage/cloud.h"
#include "storage/xml.h"

static const char *region_of(const BucketLocation *location)
{
    return text_or(location->region, "us-east-1");
}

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

bool s3_same_endpoint(const char *a, const char *b)
{
    Endpoint one, other;

    return parse_endpoint(a, &one, NULL) && parse_endpoint(b, &other, NULL) && text_equal(one.scheme, other.scheme) &&
           strcasecmp(one.host, other.host) == 0 && text_equal(one.port, other.port) &&
           text_equal(one.path, other.path);
}

bool s3_at_amazon(const BucketLocation *location)
{
    const char *regional = amazon_endpoint("s3", region_of(location));

    return regional && (text_empty(location->endpoint) || s3_same_endpoint(location->endpoint, regional) ||
                        s3_same_endpoint(location->endpoint, "https://s3.amazonaws.com"));
}

bool s3_wants_virtual_hosts(const BucketLocation *location)
{
    return text_equal(location->provider, "alibaba") || text_equal(location->provider, "netease") ||
           !bool_or(location->path_style, true);
}

static bool bucket_in_host(const BucketLocation *location, const char *host)
{
    bool address = *host == '[' || !host[strspn(host, "0123456789.")];

    return !address && s3_wants_virtual_hosts(location);
}

/*
 * Addresses a key, or the bucket when that is "", and signs the call with its body. libcurl signs the query as it is
 * written, so its parameters must be sorted, escaped in upper case, and each followed by "=".
 */
static bool prepare(const Bucket *bucket, const char *key, const char *query, HttpCall *call, Error *err)
{
    const BucketLocation *location = &bucket->location;
    const char *body = text_or(call->body, ""), *url;
    Endpoint endpoint;

    if (!plain_word(region_of(location)))
        return failed(err, "its region is not a valid name");
    if (!parse_endpoint(text_or(location->endpoint, amazon_url("s3", region_of(location))), &endpoint, err))
        return false;
    bool in_host = bucket_in_host(location, endpoint.host);
    if (in_host)
        endpoint.host = text_format("%s.%s", bare_bucket(location), endpoint.host);
    if (!endpoint_url(bucket, &endpoint, &url, err))
        return false;
    call->url = text_format("%s%s%s%s", url, in_host ? "" : text_format("%s/", bare_bucket(location)),
                            escaped_path(key), query);
    call->wanted_header = S3_REGION_HEADER;
    /* AWS requires this header, and libcurl does not add it. */
    PUSH(call->headers, text_format("x-amz-content-sha256: %s", sha256_hex(body, strlen(body))));
    if (text_empty(bucket->keys.access_key))
        return true;
    if (!text_empty(bucket->keys.token))
        PUSH(call->headers, text_format("x-amz-security-token: %s", bucket->keys.token));
    call->sigv4.provider = text_format("aws:amz:%s:s3", region_of(location));
    call->sigv4.access_key = bucket->keys.access_key;
    call->sigv4.secret_key = bucket->keys.secret_key;
    return true;
}

static bool address(const Bucket *bucket, const char *key, HttpCall *call, Error *err)
{
    return prepare(bucket, key, "", call, err);
}

/* A deletion needs it, and so does a PUT into a bucket that locks its objects. */
static void add_checksum(HttpCall *call)
{
    unsigned char sum[EVP_MAX_MD_SIZE] = {0};
    unsigned size = 0;

    if (EVP_Digest(call->body, strlen(call->body), sum, &size, EVP_md5(), NULL))
        PUSH(call->headers, text_format("Content-MD5: %s", base64_encode(sum, size)));
}

static bool put(const Bucket *bucket, const char *key, HttpCall *call, Error *err)
{
    const Pair settings[] = {
        {"If-None-Match", "*"},
        {"x-amz-acl", bucket->location.acl},
        {"x-amz-server-side-encryption", bucket->location.sse},
        {"x-amz-storage-class", bucket->location.storage_class},
    };

    add_checksum(call);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (!text_empty(settings[i].value))
            PUSH(call->headers, text_format("%s: %s", settings[i].key, settings[i].value));
    return address(bucket, key, call, err);
}

static bool list(const Bucket *bucket, const char *next, int most, HttpCall *call, Error *err)
{
    const char *query = text_format("?%sencoding-type=url&list-type=2&max-keys=%d&prefix=%s",
                                    next ? text_format("continuation-token=%s&", url_escape(next)) : "", most,
                                    url_escape(folder_of(&bucket->location)));

    return prepare(bucket, "", query, call, err);
}

/* As in a form, a plus is a space. */
static const char *key_in_listing(const char *escaped)
{
    char *text = text_copy(escaped);

    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return unescaped_key(text);
}

static bool read_page(const HttpCall *call, BucketPage *page, Error *err)
{
    if (!text_contains(call->reply, "</ListBucketResult>"))
        return failed(err, "the storage's answer is not a listing");
    bool escaped = text_equal(xml_text(call->reply, "EncodingType"), "url");
    for (const char *at = call->reply, *entry; (entry = xml_next(&at, "Contents"));) {
        const char *key = text_or(xml_text(entry, "Key"), "");

        PUSH(page->files, escaped ? key_in_listing(key) : key);
        time_parse(text_or(xml_text(entry, "LastModified"), ""), PUSH(page->written, 0));
    }
    if (!text_equal(xml_text(call->reply, "IsTruncated"), "true"))
        return true;
    page->next = xml_text(call->reply, "NextContinuationToken");
    return !text_empty(page->next) || failed(err, "the storage cut a listing short, and did not say where it goes on");
}

/* XML cannot carry control characters, nor what is not UTF-8. */
bool s3_fits_in_batch(const char *file)
{
    const char *end = file + strlen(file);

    for (size_t size; file < end && (unsigned char)*file >= ' ' && (size = utf8_length(file, end)) > 0;)
        file += size;
    return file == end;
}

bool s3_delete_batch(const Bucket *bucket, Texts files, HttpCall *call, Error *err)
{
    const char *folder = xml_escape(folder_of(&bucket->location));
    Buf body = {0};

    buf_add(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>");
    EACH (file, files) {
        if (!bucket_delete(bucket, *file, &(HttpCall){0}, err))
            return false;
        buf_format(&body, "<Object><Key>%s%s</Key></Object>", folder, xml_escape(*file));
    }
    buf_add(&body, "</Delete>");
    call->method = "POST";
    call->content_type = "application/xml";
    call->body = body.data;
    call->refuse_address = address_refusal;
    add_checksum(call);
    return prepare(bucket, "", "?delete=", call, err);
}

static bool passes_for_one_key(const char *error)
{
    for (const KnownError *known = s3_api.errors; known->status; known++)
        if (known->passes && text_contains(error, known->mark))
            return true;
    return false;
}

/* A reply that was cut short may have lost its errors. */
static bool is_whole_result(const char *reply)
{
    const char *root = strstr(text_or(reply, ""), "<DeleteResult"), *end = root ? strchr(root, '>') : NULL;

    return end && (end[-1] == '/' || text_contains(end, "</DeleteResult>"));
}

/* The status is 200 even when every key was refused. */
bool s3_batch_rest(const Bucket *bucket, Texts files, const HttpCall *call, BatchRest *out)
{
    const char *folder = folder_of(&bucket->location);

    *out = (BatchRest){0};
    if (!http_ok(call) || !is_whole_result(call->reply))
        return false;
    for (const char *at = call->reply, *error; (error = xml_next(&at, "Error"));) {
        const char *file = text_after(text_or(xml_text(error, "Key"), ""), folder);
        Texts *list = passes_for_one_key(error) ? &out->for_later : &out->refused;

        if (!file || !texts_have(files, file) || list->count == files.count)
            return false;
        PUSH(*list, file);
    }
    return true;
}

static const KnownError errors[] = {
    {404, STORE_ABSENT, "<Code>NoSuchKey</Code>", .meaning = "the bucket has no such file"},
    {404, STORE_ABSENT, "<Code>NoSuchBucket</Code>", .meaning = "there is no such bucket"},
    {412, STORE_TAKEN, "<Code>PreconditionFailed</Code>", .meaning = "the file exists already"},
    {409, STORE_TAKEN, "<Code>ConditionalRequestConflict</Code>", .meaning = "someone else is writing the file"},
    {403, STORE_FAILED, "<Code>InvalidAccessKeyId</Code>", .meaning = "the storage does not know the access_key"},
    {403, STORE_FAILED, "<Code>SignatureDoesNotMatch</Code>", .meaning = "the storage rejects the secret_key"},
    {403, STORE_FAILED, "<Code>AccessDenied</Code>", .meaning = "the storage denies access"},
    {403, STORE_FAILED, "<Code>RequestTimeTooSkewed</Code>",
     .meaning = "the storage's clock is too far from this machine's"},
    {400, STORE_FAILED, "<Code>ExpiredToken</Code>", .meaning = "the session token has expired"},
    {400, STORE_FAILED, "<Code>InvalidToken</Code>", .meaning = "the storage rejects the session token"},
    {403, STORE_FAILED, "<Code>InvalidTokenId</Code>", .meaning = "the storage rejects the session token"},
    {400, STORE_FAILED, "<Code>AuthorizationHeaderMalformed</Code>", .meaning = "the bucket is in another region"},
    {301, STORE_FAILED, "<Code>PermanentRedirect</Code>",
     .meaning = "the bucket is in another region, and tidegate follows no redirect"},
    {503, STORE_FAILED, "<Code>SlowDown</Code>", "the storage asks for fewer calls (SlowDown)", .passes = true},
    {503, STORE_FAILED, "<Code>ServiceUnavailable</Code>", "the storage is unavailable (status 503)", .passes = true},
    {500, STORE_FAILED, "<Code>InternalError</Code>", "the storage had an internal error (status 500)", .passes = true},
    {400, STORE_FAILED, "<Code>RequestTimeout</Code>", "the storage gave up on a slow connection", .passes = true},
    {409, STORE_FAILED, "<Code>OperationAborted</Code>", "another operation on it is under way", .passes = true},
    {403, STORE_FAILED, "<Code>InvalidObjectState</Code>",
     .meaning = "it is in an archive class, and must be restored first"},
    {0},
};

const CloudApi s3_api = {"s3", address, put, list, read_page, errors};
