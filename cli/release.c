/* `tidegate release`: asks the reconciler to hand a cluster back, and follows it. */
#include <stdio.h>
#include <stdlib.h>

#include "api/ownership.h"
#include "cli/terminal/invocation.h"
#include "reconcile/status.h"

#define POLL_PERIOD (SECOND / 2)

typedef struct ReleaseOptions {
    Invocation call;
    Millis timeout;
} ReleaseOptions;

static const Flag flags[] = {
    {"timeout", FLAG_DURATION, offsetof(ReleaseOptions, timeout),
     "How long to wait. The request stands afterwards; 0s only makes it.", .most = 30 * DAY},
    OUTPUT_FLAG,
    CONNECTION_FLAGS,
    {0},
};

const Usage release_usage = {
    "release",
    "CLUSTER",
    1,
    1,
    "Hands a TidbCluster back to TiDB Operator, or readies it for an uninstall. tidegate finishes what is under way,\n"
    "returns the StatefulSets to RollingUpdate, and from then on leaves the cluster alone. Give the cluster to\n"
    "TiDB Operator only after this has succeeded.\n\n"
    "To call it off, or to take the cluster back: kubectl annotate tc CLUSTER " ANNOTATION_RELEASE "-",
    "tidegate release orders -n shop\n"
    "tidegate release orders -n shop --timeout=4h\n",
    flags,
};

static const char *release_state(const TidbCluster *cluster)
{
    return pairs_get(cluster->meta.annotations, ANNOTATION_RELEASE);
}

/* Conditional, so that it never turns a finished release into a request again. */
static ApiReply request_release(Invocation *call, const TidbCluster *cluster)
{
    return api_patch(call->outside, &cluster_kind, call->namespace, cluster->meta.name,
                     OBJ({"metadata", OBJ({"resourceVersion", STR(cluster->meta.resource_version)},
                                          {"annotations", OBJ({ANNOTATION_RELEASE, STR(RELEASE_REQUESTED)})})}));
}

static const char *progress_of(const TidbCluster *cluster)
{
    const char *const types[] = {CONDITION_BLOCKED, CONDITION_PROGRESSING};

    for (size_t i = 0; i < COUNT(types); i++)
        if (condition_true(cluster->status.conditions, types[i]))
            return text_or(condition_find(cluster->status.conditions, types[i])->message, types[i]);
    return "waiting for tidegate to take up the request. It must be running, and reconciling this cluster";
}

typedef enum Standing { STANDING_WAITING, STANDING_RELEASED, STANDING_FAILED } Standing;

typedef struct Follower {
    Invocation *call;
    const char *name, *uid;
    bool requested;
    Error progress; /* the last line printed; it outlives each turn's arena */
} Follower;

static Standing show(Follower *follower, Standing standing, const char *message)
{
    message = text_shorten(message, sizeof follower->progress.message - 1);
    if (standing == STANDING_WAITING && !text_equal(message, follower->progress.message))
        fprintf(stderr, "%s\n", printable(message));
    error_set(&follower->progress, "%s", message);
    return standing;
}

static Standing look_again(Follower *follower)
{
    ARENA_SCOPE();
    Invocation *call = follower->call;
    ApiReply reply = api_get(call->outside, &cluster_kind, call->namespace, follower->name);

    if (reply.outcome != API_OK)
        return show(follower, reply.outcome == API_UNKNOWN ? STANDING_WAITING : STANDING_FAILED, reply.problem);
    const TidbCluster *cluster = kind_decode(&cluster_kind, reply.body);
    if (!text_equal(cluster->meta.uid, follower->uid))
        return show(follower, STANDING_FAILED, "it was deleted and created again");
    if (text_equal(release_state(cluster), RELEASE_DONE))
        return STANDING_RELEASED;
    if (text_equal(release_state(cluster), RELEASE_REQUESTED)) {
        follower->requested = true;
        return show(follower, STANDING_WAITING, progress_of(cluster));
    }
    if (follower->requested)
        return show(follower, STANDING_FAILED, "somebody called the release off");

    reply = request_release(call, cluster);
    follower->requested = reply.outcome == API_OK;
    if (follower->requested)
        return show(follower, STANDING_WAITING, "asked tidegate to release the cluster");
    return show(follower,
                reply.outcome == API_CONFLICT || reply.outcome == API_UNKNOWN ? STANDING_WAITING : STANDING_FAILED,
                reply.problem);
}

static Standing follow(Follower *follower, Millis timeout)
{
    Millis start = clock_steady();

    for (;;) {
        Standing standing = look_again(follower);
        /* A status write can get in the way of the request itself, so that is tried for a little longer. */
        Millis patience = follower->requested ? timeout : MOST(timeout, follower->call->client_options.timeout);

        if (standing != STANDING_WAITING || clock_steady() - start >= patience)
            return standing;
        latch_wait(NULL, POLL_PERIOD);
    }
}

int release_command(Texts arguments)
{
    ReleaseOptions options = {.timeout = 30 * MINUTE};
    Invocation *call = &options.call;

    if (!invocation_parse(&release_usage, arguments, call) || !invocation_connect(call))
        return call->exit_code;
    const TidbCluster *cluster = invocation_cluster(call, call->operands.items[0], NULL);
    if (!cluster)
        return call->exit_code;

    Follower follower = {call, cluster->meta.name, .uid = cluster->meta.uid};
    Standing standing = follow(&follower, options.timeout);
    bool released = standing == STANDING_RELEASED, stands = standing == STANDING_WAITING && follower.requested;
    const char *name = text_format("%s/%s", call->namespace, follower.name), *progress = follower.progress.message;

    if (call->output == OUTPUT_JSON)
        print_json(OBJ({"namespace", STR(call->namespace)}, {"name", STR(follower.name)}, {"released", BOOL(released)},
                       {"message", released ? NULL : STR(progress)}));
    else if (released)
        printf("%s is released: tidegate leaves it alone, and TiDB Operator can have it.\n", name);
    if (released || (stands && options.timeout == 0))
        return EXIT_SUCCESS;
    if (stands)
        return invocation_fail(call,
                               "%s is not released after %s: %s. The request stands; run this again to go on waiting",
                               name, duration_format(options.timeout), progress);
    return invocation_fail(call, "%s is not released: %s", name, progress);
}
