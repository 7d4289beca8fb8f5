#include "base/http/transfer.h"

#include <ctype.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "base/http/url.h"

#define HEADERS_LIMIT (128 * KIB)
#define LONGEST_CONNECT (10 * SECOND)
enum { KEEPALIVE_IDLE_SECONDS = 30, KEEPALIVE_INTERVAL_SECONDS = 5 };

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

CURLM *transfer_new_multi(long idle_connections)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_curl);
    CURLM *multi = curl_multi_init();
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, idle_connections);
    return multi;
}

static size_t reply_limit(const HttpCall *call)
{
    return call->reply_limit ? call->reply_limit : HTTP_DEFAULT_REPLY_LIMIT;
}

static Millis timeout(const HttpCall *call)
{
    return call->timeout ? MOST(call->timeout, 1) : HTTP_DEFAULT_TIMEOUT;
}

static int status_of(const Transfer *t)
{
    long status = 0;

    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static bool take_from_budget(atomic_size_t *budget, size_t size)
{
    size_t left = atomic_load(budget);

    while (left >= size)
        if (atomic_compare_exchange_weak(budget, &left, left - size))
            return true;
    return false;
}

static bool keep(Transfer *t, const char *bytes, size_t size)
{
    size_t limit = reply_limit(t->call);

    if (size > limit - t->size) {
        t->call->too_large = true;
        return failed(&t->call->error, "the reply is larger than the limit of %zu bytes", limit);
    }
    if (t->budget && !take_from_budget(t->budget, size))
        return failed(&t->call->error, "the replies under way have used up the memory set aside for them");
    if (t->size + size >= t->capacity) {
        t->capacity = LEAST((t->size + size) * 2, limit) + 1;
        t->reply = heap_resize(t->reply, t->capacity);
    }
    memcpy(t->reply + t->size, bytes, size);
    t->size += size;
    t->reply[t->size] = '\0';
    return true;
}

static void cut_reply(Transfer *t, size_t size)
{
    if (t->budget)
        atomic_fetch_add(t->budget, t->size - size);
    t->size = size;
    if (t->reply)
        t->reply[size] = '\0';
}

static void drop_reply(void *transfer)
{
    Transfer *t = transfer;

    cut_reply(t, 0);
    free(t->reply);
    t->reply = NULL;
    t->capacity = 0;
}

/* Takes part of one line, up to and with its newline. */
static bool filter_line(Transfer *t, const char *part, size_t size, bool ends)
{
    const char *prefix = t->call->keep_lines;
    size_t seen = t->size - t->line_start, prefix_size = strlen(prefix);

    if (!t->skipping && seen < prefix_size && memcmp(part, prefix + seen, LEAST(size, prefix_size - seen)) != 0) {
        t->skipping = true;
        cut_reply(t, t->line_start);
    }
    if (!t->skipping && !keep(t, part, size))
        return false;
    if (ends) {
        t->skipping = false;
        t->line_start = t->size;
    }
    return true;
}

static bool stream_line(Transfer *t, const char *part, size_t size, bool ends)
{
    if (!keep(t, part, size - ends))
        return false;
    if (!ends)
        return true;
    t->enough = !t->call->on_line(t->call->context, t->reply, t->size);
    drop_reply(t);
    return !t->enough;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *transfer)
{
    Transfer *t = transfer;

    (void)one;
    if ((!t->call->on_line && !t->call->keep_lines) || status_of(t) / 100 != 2)
        return keep(t, bytes, size) ? size : 0;
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)), *next = newline ? newline + 1 : end;

        if (!(t->call->on_line ? stream_line : filter_line)(t, at, (size_t)(next - at), newline != NULL))
            return 0;
        at = next;
    }
    return size;
}

static size_t on_header(char *bytes, size_t one, size_t size, void *transfer)
{
    Transfer *t = transfer;

    (void)bytes, (void)one;
    t->header_size += size;
    if (t->header_size <= HEADERS_LIMIT)
        return size;
    error_set(&t->call->error, "the reply's headers are larger than the limit of %zu bytes", HEADERS_LIMIT);
    return 0;
}

static curl_socket_t open_socket(void *transfer, curlsocktype purpose, struct curl_sockaddr *address)
{
    Transfer *t = transfer;

    (void)purpose;
    if (t->call->refuse_address && !t->refusal)
        t->refusal = t->call->refuse_address(&address->addr);
    if (t->refusal) {
        error_set(&t->call->error, "%s", t->refusal);
        return CURL_SOCKET_BAD;
    }
    /* A credential plugin must not inherit our connections. */
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

Transfer *transfer_new(HttpCall *call, atomic_size_t *budget)
{
    Transfer *t = NEW(Transfer);

    t->call = call;
    t->budget = budget;
    arena_defer(drop_reply, t);
    call->status = 0;
    call->reply = "";
    call->reply_size = 0;
    call->too_large = false;
    call->retry_after = 0;
    call->header_value[0] = '\0';
    call->error.message[0] = '\0';
    return t;
}

static bool fits_in_header(const char *text)
{
    for (const char *at = text_or(text, ""); *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\t')
            return false;
    return true;
}

/* The errors quote nothing, since a header or a URL may hold a secret. */
static bool check_request(HttpCall *call)
{
    const char *url = text_or(call->url, ""), *method = text_or(call->method, "GET");
    bool plain = fits_in_header(call->content_type) && fits_in_header(call->sigv4.provider) &&
                 fits_in_header(call->sigv4.access_key);

    EACH (header, call->headers)
        plain &= fits_in_header(*header);
    if (!plain)
        return failed(&call->error, "a request header holds a line break or another control character");
    if (method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return failed(&call->error, "the request's method is not a word in capitals");
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return failed(&call->error, "the URL must start with http:// or https://");
    if (call->refuse_address && !text_empty(call->proxy))
        return failed(&call->error, "the address cannot be checked through a proxy");
    return true;
}

static void add_header(Transfer *t, const char *header)
{
    t->headers = curl_slist_append(t->headers, header);
}

/* curl checks the certificate against the URL's host. So the name goes in the URL, and the real host beside it. */
static bool set_url_with_server_name(Transfer *t)
{
    scoped(url_free) CURLU *url = curl_url();
    const char *name = t->call->tls.server_name;

    if (curl_url_set(url, CURLUPART_URL, t->call->url, CURLU_PATH_AS_IS) != CURLUE_OK)
        return failed(&t->call->error, "the URL is malformed");
    const char *address =
        text_format("%s:%s", url_part(url, CURLUPART_HOST, 0), url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT));
    if (curl_url_set(url, CURLUPART_HOST, strchr(name, ':') ? text_format("[%s]", name) : name, 0) != CURLUE_OK)
        return failed(&t->call->error, "the TLS server name is not a host name");
    t->connect_to = curl_slist_append(NULL, text_format("::%s", address));
    add_header(t, text_format("Host: %s", address));
    curl_easy_setopt(t->curl, CURLOPT_CONNECT_TO, t->connect_to);
    curl_easy_setopt(t->curl, CURLOPT_URL, url_part(url, CURLUPART_URL, 0));
    return true;
}

static void set_pem(CURL *curl, CURLoption option, const char *pem)
{
    if (!text_empty(pem))
        curl_easy_setopt(curl, option, (&(struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

/* A watch is idle nearly always, and would keep 34 KiB of buffers meanwhile. */
static CURLcode release_idle_buffers(CURL *curl, void *context, void *unused)
{
    (void)curl, (void)unused;
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return CURLE_OK;
}

static void set_tls(CURL *curl, const HttpTls *tls)
{
    curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, release_idle_buffers);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, tls->insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, tls->insecure ? 0L : 2L);
    if (!text_empty(tls->ca)) {
        /* Otherwise the system's CAs would be trusted as well. */
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    set_pem(curl, CURLOPT_CAINFO_BLOB, tls->ca);
    set_pem(curl, CURLOPT_SSLCERT_BLOB, tls->certificate);
    set_pem(curl, CURLOPT_SSLKEY_BLOB, tls->key);
    /* With none given, OpenSSL would ask the terminal for the password of an encrypted key. */
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");
}

static void set_connection(Transfer *t)
{
    const HttpCall *call = t->call;
    CURL *curl = t->curl;

    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    /* On HTTP/1.1 a call that times out closes its connection, so a dead one is never used twice. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PROXY, text_or(call->proxy, ""));
    curl_easy_setopt(curl, CURLOPT_NOPROXY, text_or(call->no_proxy, ""));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A call that ends leaves a hanging DNS lookup to finish on its own thread, instead of waiting for it. */
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
    /* A Pod that comes back has its old name and a new address. */
    curl_easy_setopt(curl, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout(call));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)LEAST(call->connect_timeout > 0 ? call->connect_timeout : LONGEST_CONNECT, timeout(call)));
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_INTERVAL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, t);
    /* An address is checked when its socket is opened, which a reused connection would skip. */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, call->refuse_address && !call->may_share ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, call->refuse_address && !call->may_share ? 1L : 0L);
}

static void set_request(Transfer *t)
{
    const HttpCall *call = t->call;
    const char *method = text_or(call->method, "GET");
    CURL *curl = t->curl;

    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tidegate/" TIDEGATE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    /* Many of these are under way at once, and each brings little at a time. */
    if (call->on_line || t->budget)
        curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(2 * KIB));
    /* Every watch and worker would keep a buffer of 64 KiB, and one TLS record holds no more than this. */
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)(16 * KIB));
    curl_easy_setopt(curl, CURLOPT_NOBODY, text_equal(method, "HEAD") ? 1L : 0L);
    if (call->body || text_equal(method, "POST") || text_equal(method, "PUT")) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text_or(call->body, ""));
        add_header(t, call->body ? text_format("Content-Type: %s", text_or(call->content_type, "application/json"))
                                 : "Content-Type:");
        /* libcurl before 8.3 would sign this header, which it does not send. */
        if (!call->sigv4.provider)
            add_header(t, "Expect:");
    }
    EACH (header, call->headers)
        add_header(t, *header);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, t->headers);
    if (call->sigv4.provider) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, call->sigv4.provider);
        curl_easy_setopt(curl, CURLOPT_USERNAME, call->sigv4.access_key);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, call->sigv4.secret_key);
    }
}

bool transfer_begin(Transfer *t, CURL *curl)
{
    ARENA_SCOPE();

    t->curl = curl;
    if (!check_request(t->call))
        return false;
    if (text_empty(t->call->tls.server_name))
        curl_easy_setopt(curl, CURLOPT_URL, t->call->url);
    else if (!set_url_with_server_name(t))
        return false;
    set_connection(t);
    set_tls(curl, &t->call->tls);
    set_request(t);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, t->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, t);
    return true;
}

/* curl's own detail is used only where it cannot quote the reply. Equal causes give equal texts, with no timings. */
static void explain(Transfer *t, CURLcode result)
{
    ARENA_SCOPE();
    Error *err = &t->call->error;
    long system_error = 0;
    long tunnel = 0;
    char words[128];

    curl_easy_getinfo(t->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300) {
        error_set(err, "the proxy answered %ld", tunnel);
        return;
    }
    switch (result) {
    case CURLE_OPERATION_TIMEDOUT:
        if (text_after(t->detail, "Resolving"))
            error_set(err, "timed out looking up the host's name");
        else if (!text_after(t->detail, "Operation"))
            error_set(err, "timed out connecting");
        else
            error_set(err, "timed out after %s", duration_format(timeout(t->call)));
        break;
    case CURLE_COULDNT_CONNECT:
        curl_easy_getinfo(t->curl, CURLINFO_OS_ERRNO, &system_error);
        error_set(err, "cannot connect: %s",
                  system_error ? strerror_r((int)system_error, words, sizeof words) : "no address answered");
        break;
    case CURLE_PARTIAL_FILE:
        error_set(err, "the connection closed in the middle of the reply");
        break;
    case CURLE_OUT_OF_MEMORY: /* how curl reports this */
        error_set(err, "one of the reply's headers is larger than the limit of %d bytes", CURL_MAX_HTTP_HEADER);
        break;
    case CURLE_GOT_NOTHING:
        error_set(err, "the connection closed with no reply");
        break;
    case CURLE_OK:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        error_set(err, "the reply is not HTTP");
        break;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        error_set(err, "%s", text_or(t->detail, curl_easy_strerror(result)));
        break;
    default:
        error_set(err, "%s", text_after(t->detail, "OpenSSL") ? t->detail : curl_easy_strerror(result));
    }
}

static void deliver(Transfer *t)
{
    HttpCall *call = t->call;
    curl_off_t seconds = 0;
    struct curl_header *header;

    if (call->wanted_header &&
        curl_easy_header(t->curl, call->wanted_header, 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
        snprintf(call->header_value, sizeof call->header_value, "%s", header->value);
    call->status = status_of(t);
    curl_easy_getinfo(t->curl, CURLINFO_RETRY_AFTER, &seconds);
    call->retry_after = LEAST(MOST(seconds, 0), DAY / SECOND) * SECOND;
    /* A stream's unfinished line is no event, and the start of a prefix is no match. */
    if (http_ok(call) && (call->on_line || (call->keep_lines && t->size - t->line_start < strlen(call->keep_lines))))
        cut_reply(t, t->line_start);
    if (t->reply)
        call->reply = t->reply = heap_resize(t->reply, t->size + 1);
    call->reply_size = t->size;
}

void transfer_end(Transfer *t, CURLcode result)
{
    if ((result == CURLE_OK || t->enough) && !t->call->error.message[0] && status_of(t) >= 200) {
        deliver(t);
    } else {
        if (!t->call->error.message[0])
            explain(t, result);
        drop_reply(t);
    }
    curl_slist_free_all(t->headers);
    curl_slist_free_all(t->connect_to);
    t->headers = t->connect_to = NULL;
}
