#include "tests/sandbox/harness/review_stream.h"

#include <stdatomic.h>

#include "kube/api.h"
#include "kube/client/client.h"
#include "tests/sandbox/harness/harness.h"

#define LONGEST_STREAM (10 * MINUTE)
enum { MOST_CALLERS = 8, MOST_REVIEWS = 1000000 };

/* Static, since a failed test leaves without joining the threads. */
static struct {
    Client *client;
    pthread_t threads[MOST_CALLERS];
    size_t callers;
    atomic_bool done;
    atomic_int admitted, failed;
    Error first_failure;
} stream;

const char *review_problem(void)
{
    HttpCall call = {
        .method = "POST",
        .url = "/apis/pingcap.com/v1alpha1/namespaces/default/tidbclusters?dryRun=All",
        .body = json_source(
            json_literal("{'apiVersion':'pingcap.com/v1alpha1','kind':'TidbCluster','metadata':{'name':'db'},"
                         "'spec':{'version':'v8.5.1','pd':{'replicas':3,'requests':{'storage':'1Gi'}}}}")),
    };

    if (!stream.client)
        stream.client = client_open(&(ClientOptions){.kubeconfig = sandbox_path("kubeconfig")}, NULL);
    Outside *outside = client_outside(stream.client);
    outside->call_api(outside, &call);
    return http_ok(&call) ? NULL : api_reply(&call).problem;
}

static void *send_reviews(void *unused)
{
    Millis deadline = clock_steady() + LONGEST_STREAM;

    while (!stream.done && !stream.failed && stream.admitted < MOST_REVIEWS && clock_steady() < deadline) {
        ARENA_SCOPE();
        const char *problem = review_problem();

        if (!problem)
            stream.admitted++;
        else if (stream.failed++ == 0)
            error_set(&stream.first_failure, "%s", problem);
    }
    return unused;
}

static void join_callers(void)
{
    stream.done = true;
    while (stream.callers > 0)
        pthread_join(stream.threads[--stream.callers], NULL);
}

void start_reviews(size_t callers)
{
    join_callers();
    assert_in_range(callers, 1, MOST_CALLERS);
    assert_string_equal(text_or(review_problem(), ""), "");
    stream.done = false;
    stream.admitted = stream.failed = 0;
    stream.first_failure = (Error){0};
    while (stream.callers < callers)
        stream.threads[stream.callers++] = thread_spawn("reviews", send_reviews, NULL);
    await_reviews((int)callers);
}

void await_reviews(int count)
{
    int enough = stream.admitted + count;

    WAIT_UNTIL(stream.admitted >= enough || stream.failed);
}

void end_reviews(void)
{
    join_callers();
    print_message("%d reviews\n", stream.admitted);
    assert_string_equal(stream.first_failure.message, "");
}
