#include "tests/support/mock.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <string.h>

#include "base/encode.h"
#include "certs/x509.h"

struct Mock {
    struct MHD_Daemon *daemon;
    const char *url;
    KeyPair authority, serving;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    Arena arena;
    LIST(MockRequest) requests;
    LIST(MockReply) replies;
    int connections;
    bool stopping;
};

typedef struct Exchange {
    Mock *mock;
    MockRequest request;
    Buf body;
    bool begun;
    MockReply reply;
    size_t reply_size;
} Exchange;

static void *on_target(void *context, const char *target, struct MHD_Connection *connection)
{
    static _Thread_local int number; /* each connection has a thread of its own */
    Mock *mock = context;
    LOCKED(&mock->lock);
    ARENA_USE(&mock->arena);
    Exchange *exchange = NEW(Exchange);

    (void)connection;
    number = number ? number : ++mock->connections;
    *exchange = (Exchange){.mock = mock, .request = {.target = text_copy(target), .connection = number}};
    return exchange;
}

static enum MHD_Result on_header(void *context, enum MHD_ValueKind kind, const char *key, const char *value)
{
    (void)kind;
    PUSH(*(Pairs *)context, (Pair){text_copy(key), text_copy(value)});
    return MHD_YES;
}

static ssize_t send_piece(void *context, uint64_t offset, char *out, size_t room)
{
    Exchange *exchange = context;
    Mock *mock = exchange->mock;
    size_t size = LEAST(exchange->reply_size - offset, room);

    if (size > 0) {
        size = exchange->reply.chunk_size ? LEAST(size, exchange->reply.chunk_size) : size;
        memcpy(out, exchange->reply.body + offset, size);
        return (ssize_t)size;
    }
    LOCKED(&mock->lock);
    while (exchange->reply.ending == MOCK_STAY_OPEN && !mock->stopping)
        pthread_cond_wait(&mock->changed, &mock->lock);
    return exchange->reply.ending == MOCK_COMPLETE ? MHD_CONTENT_READER_END_OF_STREAM
                                                   : MHD_CONTENT_READER_END_WITH_ERROR;
}

static enum MHD_Result answer(struct MHD_Connection *connection, Exchange *exchange)
{
    const MockReply *reply = &exchange->reply;
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 16 * KIB, send_piece, exchange, NULL);

    exchange->reply_size = strlen(reply->body);
    if (reply->header.key)
        MHD_add_response_header(response, reply->header.key, reply->header.value);
    enum MHD_Result queued = MHD_queue_response(connection, reply->status ? (unsigned)reply->status : 200, response);
    MHD_destroy_response(response);
    return queued;
}

/* Returns false if the server stops first. */
static bool await_reply(Mock *mock, Exchange *exchange)
{
    size_t index = mock->requests.count;

    PUSH(mock->requests, exchange->request);
    while (!mock->stopping && (index >= mock->replies.count || mock->replies.items[index].silent))
        pthread_cond_wait(&mock->changed, &mock->lock);
    if (!mock->stopping)
        exchange->reply = mock->replies.items[index];
    return !mock->stopping;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **state)
{
    Mock *mock = context;
    Exchange *exchange = *state;
    MockRequest *request = &exchange->request;

    (void)path, (void)version;
    { /* libmicrohttpd takes a lock of its own to answer, and holds it in send_piece(). */
        LOCKED(&mock->lock);
        ARENA_USE(&mock->arena);

        if (!exchange->begun || *upload_size > 0) {
            buf_add_bytes(&exchange->body, upload, *upload_size);
            exchange->begun = true;
            *upload_size = 0;
            return MHD_YES;
        }
        request->method = text_copy(method);
        request->body = buf_text(&exchange->body);
        MHD_get_connection_values(connection, MHD_HEADER_KIND, on_header, &request->headers);
        if (mock->authority.key) {
            void *session = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;

            request->has_certificate = gnutls_certificate_get_peers(session, &(unsigned){0}) != NULL;
        }
        if (!await_reply(mock, exchange))
            return MHD_NO;
    }
    return answer(connection, exchange);
}

static void stop(void *context)
{
    Mock *mock = context;

    {
        LOCKED(&mock->lock);
        mock->stopping = true;
        pthread_cond_broadcast(&mock->changed);
    }
    MHD_stop_daemon(mock->daemon);
    arena_free(&mock->arena);
    pthread_cond_destroy(&mock->changed);
    pthread_mutex_destroy(&mock->lock);
}

static Mock *start(KeyPair authority, KeyPair serving)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_OptionItem tls[] = {
        {serving.key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)serving.key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)serving.certificate},
        {MHD_OPTION_HTTPS_MEM_TRUST, 0, (void *)authority.certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | (serving.key ? MHD_USE_TLS : 0);
    Mock *mock = NEW(Mock);

    mock->authority = authority;
    mock->serving = serving;
    pthread_mutex_init(&mock->lock, NULL);
    pthread_cond_init(&mock->changed, NULL);
    mock->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, mock, MHD_OPTION_SOCK_ADDR, &loopback,
                                    MHD_OPTION_URI_LOG_CALLBACK, on_target, mock, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                                    512 * KIB, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    assert_non_null(mock->daemon);
    mock->url = text_format("%s://127.0.0.1:%d", serving.key ? "https" : "http",
                            MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    arena_defer(stop, mock);
    return mock;
}

Mock *mock_start(void)
{
    return start((KeyPair){0}, (KeyPair){0});
}

Mock *mock_start_tls(void)
{
    Validity validity = {clock_wall() - HOUR, clock_wall() + DAY};
    KeyPair authority = x509_make_authority(validity);

    return start(authority, x509_make_serving(authority, text_split("127.0.0.1,mock.test", ','), validity));
}

const char *mock_url(const Mock *mock, const char *path)
{
    return text_format("%s%s", mock->url, path);
}

const char *mock_ca(const Mock *mock)
{
    return mock->authority.certificate;
}

KeyPair mock_pair(const Mock *mock)
{
    return mock->serving;
}

static void close_client(void *client)
{
    client_close(client);
}

Client *mock_client(const Mock *mock, const char *user)
{
    const char *ca = text_or(mock->authority.certificate, "");
    const char *path =
        scratch_file("kubeconfig",
                     "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                     "users: [{name: u, user: {%s}}]\n"
                     "clusters: [{name: k, cluster: {server: '%s', certificate-authority-data: '%s'}}]\n",
                     user, mock->url, base64_encode(ca, strlen(ca)));
    Error err;
    Client *client = client_open(&(ClientOptions){.kubeconfig = path, .context = "c"}, &err);

    if (!client)
        fail_msg("%s", err.message);
    arena_defer(close_client, client);
    return client;
}

void mock_add_reply(Mock *mock, MockReply reply)
{
    LOCKED(&mock->lock);
    ARENA_USE(&mock->arena);

    reply.body = text_copy(text_or(reply.body, ""));
    reply.header = (Pair){text_copy(reply.header.key), text_copy(reply.header.value)};
    PUSH(mock->replies, reply);
    pthread_cond_broadcast(&mock->changed);
}

size_t mock_count(Mock *mock)
{
    LOCKED(&mock->lock);
    return mock->requests.count;
}

MockRequest mock_request(Mock *mock, size_t index)
{
    assert_soon(mock_count(mock) > index);
    LOCKED(&mock->lock);
    return mock->requests.items[index];
}
