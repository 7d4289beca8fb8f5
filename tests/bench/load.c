#include <stdatomic.h>
#include <time.h>

#include "base/file.h"
#include "tests/bench/bench.h"

enum { CONNECTIONS = 8 };

typedef struct Senders {
    HttpCall call;
    pthread_barrier_t barrier; /* passed once all are connected, and again to begin */
    atomic_int next;
    int count;
    double *latencies;
} Senders;

const char *recorded_review(void)
{
    Buf text = {0};
    Error err;

    if (!file_read(SOURCE_DIR "/tests/cases/review-33-stores.json", MIB, &text, &err))
        abandon("%s", err.message);
    return buf_text(&text);
}

/*
 * tidegate makes a CA of its own, and nothing but it can be listening in this namespace.
 * With no CA named, libcurl would load the system's for each connection.
 */
HttpCall review_call(Server server, const char *review)
{
    return (HttpCall){.method = "POST",
                      .url = server.url,
                      .body = review,
                      .tls = {.insecure = true, .ca = contents_of("ca.crt")},
                      .timeout = MINUTE};
}

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double send_one(HttpCall call)
{
    ARENA_SCOPE();
    double began = seconds_now();

    http_do(&call);
    if (!text_contains(call.reply, "\"allowed\":true"))
        abandon("a review was not admitted: %s%s", call.error.message, call.reply);
    return seconds_now() - began;
}

static void *keep_sending(void *argument)
{
    Senders *senders = argument;

    send_one(senders->call);
    pthread_barrier_wait(&senders->barrier);
    pthread_barrier_wait(&senders->barrier);
    for (int turn; (turn = senders->next++) < senders->count;)
        senders->latencies[turn] = send_one(senders->call);
    return NULL;
}

Load send_reviews(Server server, const char *review, int count)
{
    Senders senders = {review_call(server, review), .count = count, .latencies = NEW_ARRAY(double, (size_t)count)};
    pthread_t threads[CONNECTIONS];

    pthread_barrier_init(&senders.barrier, NULL, CONNECTIONS + 1);
    for (int i = 0; i < CONNECTIONS; i++)
        threads[i] = thread_spawn("sender", keep_sending, &senders);
    pthread_barrier_wait(&senders.barrier);
    double before = server_cpu(server);
    pthread_barrier_wait(&senders.barrier);
    for (int i = 0; i < CONNECTIONS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&senders.barrier);
    return (Load){(server_cpu(server) - before) / count, {senders.latencies, (size_t)count}};
}
