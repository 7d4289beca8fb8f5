/* The HTTPS server. Its handlers never block: a review that needs a call is suspended until the pool has made it. */
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/metrics.h"
#include "webhook/admission.h"
#include "webhook/review.h"
#include "webhook/server/bodies.h"
#include "webhook/server/connections.h"
#include "webhook/server/cpus.h"
#include "webhook/server/daemon.h"
#include "webhook/server/large_reviews.h"
#include "webhook/server/linger.h"
#include "webhook/server/tls.h"

/* Larger reviews share one budget and take turns, so that many cannot exhaust memory or starve the rest. */
#define USUAL_BODY (256 * KIB)
#define LARGE_BODIES_BUDGET (64 * MIB)

/* libmicrohttpd cannot answer in the middle of a body, so a refused one is read on, up to this much. */
#define DISCARD_LIMIT (64 * MIB)

/* A review of a cluster with some dozens of stores needs no second allocation. */
#define USUAL_ARENA (64 * KIB)

#define STOP_GRACE SECOND
/* libmicrohttpd stops accepting at its limit, so that one leaves room for the listed ones and for the reviews under
 * way. */
enum { CONNECTION_LIMIT = 2 * LISTED_CONNECTION_LIMIT, THREAD_LIMIT = 64, STOP_POLL_MILLIS = 5 };

static Metric rejected_metric = {
    .name = "tidegate_admission_rejected_requests_total",
    .help = "Requests that were not reviews, by HTTP status.",
    .type = METRIC_COUNTER,
    .labels = {"code"},
};

static Metric waiting_metric = {
    .name = "tidegate_admission_waiting_reviews",
    .help = "Reviews that are waiting for the API server or object storage.",
    .type = METRIC_GAUGE,
};

struct Webhook {
    WebhookOptions options;
    Writers writers;
    TlsSettings tls;
    struct MHD_Daemon *daemon;
    Linger *linger;
    ConnectionList connections;
    LargeReviewQueue large_reviews;
    int port;
    atomic_size_t large_bytes;
    atomic_int under_way;
    atomic_bool winding_down, stopping;

    pthread_mutex_t mutex; /* guards the two below, and is held across a resume */
    int suspended;
    bool closed; /* nothing may be suspended any more */
};

typedef struct Caller {
    TlsSettings tls; /* first, since tls.c takes the connection's context for it */
    Connection peer;
} Caller;

typedef struct Request {
    Webhook *webhook;
    Connection *peer;
    struct MHD_Connection *connection;
    Arena arena;
    Route route;
    bool from_stranger;
    char *body; /* on the heap, where it can grow in place */
    size_t size, capacity, received;
    size_t charged; /* of its arena, to the budget */
    bool large;
    Waiter waiter;
    Reply rejection; /* its status is 0 unless the request is turned away */
    bool unread;     /* it was turned away before its body */
    Admission *admission;
    HttpBatch batch;
} Request;

static size_t budget_share(size_t capacity)
{
    return capacity > USUAL_BODY ? capacity : 0;
}

static void drop_body(Request *request)
{
    if (request->large)
        atomic_fetch_sub(&request->webhook->large_bytes, budget_share(request->capacity) + request->charged);
    body_free(request->body, request->capacity);
    request->body = NULL;
    request->size = request->capacity = request->charged = 0;
}

static void reject(Request *request, unsigned status, const char *cause)
{
    drop_body(request);
    request->rejection = (Reply){status, PLAIN_TEXT, .body = text_format("%s\n", cause)};
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        request->rejection.allow = "POST";
    metric_add(&rejected_metric, LABELS(text_format("%u", status)), 1);
    log_info("rejected a request with status %u: %s", status, cause);
}

static void reject_as_too_large(Request *request)
{
    reject(request, MHD_HTTP_CONTENT_TOO_LARGE,
           text_format("the body is larger than the limit of %zu MiB", REVIEW_SIZE_LIMIT / MIB));
}

static bool take_from_budget(Webhook *webhook, size_t more)
{
    if (atomic_fetch_add(&webhook->large_bytes, more) + more <= LARGE_BODIES_BUDGET)
        return true;
    atomic_fetch_sub(&webhook->large_bytes, more);
    return false;
}

static bool grow_body(Request *request, size_t capacity)
{
    request->large = capacity > USUAL_BODY;
    if (request->large && !take_from_budget(request->webhook, capacity - budget_share(request->capacity)))
        return false;
    request->body = body_resize(request->body, capacity);
    request->capacity = capacity;
    return true;
}

/* The length that a client announces is only a hint: memory is taken as the bytes arrive. False is to hang up. */
static bool take_bytes(Request *request, const char *bytes, size_t size)
{
    ConnectionList *connections = &request->webhook->connections;

    request->received += size;
    if (!request->rejection.status && request->received > REVIEW_SIZE_LIMIT)
        reject_as_too_large(request);
    if (!request->rejection.status && request->received > request->capacity) {
        size_t capacity = LEAST(MOST(request->received, MOST(request->capacity * 2, SMALLEST_BODY)), REVIEW_SIZE_LIMIT);

        if (!connections_hold(connections, request->peer, capacity))
            return false;
        if (!grow_body(request, capacity))
            reject(request, MHD_HTTP_TOO_MANY_REQUESTS, "too many large reviews are under way");
    }
    if (request->rejection.status)
        return connections_hold(connections, request->peer, 0) && request->received <= DISCARD_LIMIT;
    memcpy(request->body + request->size, bytes, size);
    request->size += size;
    return true;
}

/* A hook whose manifest gives no path calls / until it has its secret. */
static void find_route(Request *request, const char *path)
{
    Registration *registration = request->webhook->options.registration;
    const char *rest = NULL;

    path = text_equal(path, "/") ? route_paths[ROUTE_VALIDATE] : path;
    while (request->route < ROUTE_COUNT &&
           !((rest = text_after(path, route_paths[request->route])) && (!*rest || *rest == '/')))
        request->route++;
    request->from_stranger = registration && !registration_knows(registration, text_after(rest, "/"));
}

static void check_head(Request *request, const char *path, const char *method)
{
    const char *length =
        MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t announced;

    find_route(request, path);
    if (request->route == ROUTE_COUNT)
        reject(request, MHD_HTTP_NOT_FOUND, "the paths are /validate and /mutate");
    else if (!text_equal(method, "POST"))
        reject(request, MHD_HTTP_METHOD_NOT_ALLOWED, "send an AdmissionReview with POST");
    else if (text_to_uint(length, UINT64_MAX, &announced) && announced > REVIEW_SIZE_LIMIT)
        reject_as_too_large(request);
    request->unread = request->rejection.status != 0;
}

/* The API server says how long it will wait, rounded up to a second. An answer after that is no answer. */
static Millis lookup_timeout(const Request *request)
{
    const char *text = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "timeout");
    Millis ours = request->webhook->options.lookup_timeout, theirs;

    if (!text || !duration_parse(text, &theirs) || theirs <= 0)
        return ours;
    return LEAST(ours, MOST(theirs - 3 * SECOND / 2, theirs / 4));
}

static void resume(HttpBatch *batch)
{
    Request *request = batch->owner;
    Webhook *webhook = request->webhook;
    LOCKED(&webhook->mutex);

    metric_set(&waiting_metric, NULL, --webhook->suspended);
    MHD_resume_connection(request->connection);
}

/* A silent server must not hold up the other large reviews, unless there is no room for this one beside them. */
static void stand_aside(Request *request)
{
    if (!take_from_budget(request->webhook, request->arena.size - request->charged))
        return;
    request->charged = request->arena.size;
    large_review_end(&request->webhook->large_reviews, &request->waiter);
}

/* False when the server is closing. Once it is true, the arena is the pool's until the handler is called again. */
static bool suspend_for(Request *request, HttpCall *call)
{
    Webhook *webhook = request->webhook;

    request->batch = (HttpBatch){.arena = &request->arena, .done = resume, .owner = request};
    PUSH(request->batch.calls, call);
    {
        LOCKED(&webhook->mutex);

        if (webhook->closed)
            return false;
        metric_set(&waiting_metric, NULL, ++webhook->suspended);
    }
    if (request->large)
        stand_aside(request);
    MHD_suspend_connection(request->connection);
    http_pool_submit(webhook->options.pool, &request->batch);
    return true;
}

static void release(Request *request)
{
    drop_body(request);
    arena_free(&request->arena);
    if (request->large)
        large_review_end(&request->webhook->large_reviews, &request->waiter);
}

/* The reply is copied. A caller that is slow to read it then holds neither the review's memory nor the turn. */
static enum MHD_Result finish(Request *request, Reply reply)
{
    enum MHD_Result queued = daemon_reply(request->connection, reply);

    release(request);
    return queued;
}

/* Runs when the body is complete, and again after each resume. */
static enum MHD_Result proceed(Request *request)
{
    Webhook *webhook = request->webhook;
    Error err;

    if (request->rejection.status)
        return finish(request, request->rejection);
    connections_leave(&webhook->connections, request->peer);
    if (request->large && !large_review_begin(&webhook->large_reviews, &request->waiter))
        return MHD_YES;
    if (!request->admission) {
        request->admission =
            admission_begin(&(AdmissionRequest){&webhook->options, &webhook->writers, request->route, request->body,
                                                request->size, lookup_timeout(request), request->from_stranger},
                            &err);
        if (!request->admission) {
            reject(request, MHD_HTTP_BAD_REQUEST, err.message);
            return finish(request, request->rejection);
        }
    }
    for (HttpCall *call; (call = admission_advance(request->admission));) {
        if (suspend_for(request, call))
            return MHD_YES;
        error_set(&call->error, "tidegate is shutting down");
    }
    return finish(request, (Reply){MHD_HTTP_OK, "application/json", admission_answer(request->admission),
                                   .close = atomic_load(&webhook->winding_down)});
}

/* Called once with the headers, then with each piece of the body, then with none. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *data, size_t *size, void **state)
{
    Webhook *webhook = context;
    bool first = !*state;

    (void)version;
    if (first)
        *state = heap_alloc(sizeof(Request));
    Request *request = *state;
    ARENA_USE(&request->arena);

    if (first) {
        Caller *caller = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

        request->arena.chunk_size = USUAL_ARENA;
        request->webhook = webhook;
        request->peer = &caller->peer;
        connections_join(&webhook->connections, request->peer);
        request->connection = request->waiter.connection = connection;
        atomic_fetch_add(&webhook->under_way, 1);
        check_head(request, path, method);
        return request->unread ? daemon_reply(connection, request->rejection) : MHD_YES;
    }
    if (*size == 0)
        return proceed(request);
    bool goes_on = take_bytes(request, data, *size);
    *size = 0;
    return goes_on ? MHD_YES : MHD_NO;
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode how)
{
    Webhook *webhook = context;
    Request *request = *state;

    (void)connection;
    if (!request)
        return;
    if (request->unread && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        linger_over(webhook->linger, request->peer->socket);
    connections_join(&webhook->connections, request->peer);
    release(request);
    free(request);
    *state = NULL;
    atomic_fetch_sub(&webhook->under_way, 1);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                          enum MHD_ConnectionNotificationCode event)
{
    Webhook *webhook = context;
    Caller *caller = *socket_context;

    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        caller = heap_alloc(sizeof *caller);
        caller->tls = webhook->tls;
        caller->peer.socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        tls_on_connection(&caller->tls, connection, socket_context, event);
        connections_join(&webhook->connections, &caller->peer);
    } else if (caller) {
        connections_leave(&webhook->connections, &caller->peer);
        free(caller);
    }
}

static enum MHD_Result accepts(void *webhook, const struct sockaddr *address, socklen_t size)
{
    (void)address, (void)size;
    return atomic_load(&((Webhook *)webhook)->stopping) ? MHD_NO : MHD_YES;
}

static WebhookOptions with_defaults(WebhookOptions options)
{
    options.listen = text_or(options.listen, WEBHOOK_DEFAULT_LISTEN);
    options.threads = options.threads > 0 ? options.threads : usable_cpus();
    options.threads = LEAST(options.threads, THREAD_LIMIT);
    options.lookup_timeout = options.lookup_timeout > 0 ? options.lookup_timeout : WEBHOOK_DEFAULT_LOOKUP_TIMEOUT;
    options.idle_timeout = options.idle_timeout > 0 ? options.idle_timeout : WEBHOOK_DEFAULT_IDLE_TIMEOUT;
    return options;
}

static void webhook_free(Webhook *webhook)
{
    linger_stop(webhook->linger);
    writers_close(&webhook->writers);
    pthread_mutex_destroy(&webhook->mutex);
    free(webhook);
}

Webhook *webhook_start(const WebhookOptions *options, Error *err)
{
    if (options->client_ca_file && !tls_check_authorities(options->client_ca_file, err))
        return NULL;
    Webhook *webhook = heap_alloc(sizeof *webhook);

    webhook->options = with_defaults(*options);
    if (!writers_open(&webhook->writers, options->own_account, options->upstream_account, err)) {
        free(webhook);
        return NULL;
    }
    pthread_mutex_init(&webhook->mutex, NULL);
    connections_init(&webhook->connections);
    large_reviews_init(&webhook->large_reviews);
    webhook->linger = linger_start();
    webhook->tls =
        (TlsSettings){options->certs, (unsigned)((LEAST(webhook->options.idle_timeout, DAY) + SECOND - 1) / SECOND),
                      options->client_ca_file};

    int threads = webhook->options.threads;
    const struct MHD_OptionItem settings[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK2, 0, (void *)tls_choose_certificate},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, webhook},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, webhook},
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, webhook->tls.idle_seconds, NULL},
        {threads > 1 ? MHD_OPTION_THREAD_POOL_SIZE : MHD_OPTION_END, threads, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    webhook->daemon = daemon_start(&(DaemonOptions){webhook->options.listen, MHD_USE_TLS | MHD_ALLOW_SUSPEND_RESUME,
                                                    accepts, handle, webhook, settings},
                                   &webhook->port, err);
    if (webhook->daemon)
        return webhook;
    webhook_free(webhook);
    return NULL;
}

int webhook_port(const Webhook *webhook)
{
    return webhook->port;
}

/* libmicrohttpd must not be stopped with a connection suspended. Every call has a timeout, so none stays so. */
static bool may_stop(Webhook *webhook, Millis deadline)
{
    LOCKED(&webhook->mutex);

    webhook->closed = webhook->closed || clock_steady() >= deadline || atomic_load(&webhook->under_way) == 0;
    return webhook->closed && large_reviews_close(&webhook->large_reviews) && webhook->suspended == 0;
}

void webhook_wind_down(Webhook *webhook)
{
    if (webhook)
        atomic_store(&webhook->winding_down, true);
}

void webhook_stop(Webhook *webhook)
{
    if (!webhook)
        return;
    Millis deadline = clock_steady() + webhook->options.lookup_timeout + STOP_GRACE;
    webhook_wind_down(webhook);
    atomic_store(&webhook->stopping, true);
    while (!may_stop(webhook, deadline))
        poll(NULL, 0, STOP_POLL_MILLIS);
    MHD_stop_daemon(webhook->daemon);
    webhook_free(webhook);
}
