#include "kube/lease.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/log.h"
#include "kube/api.h"
#include "kube/bounded.h"

#define RELEASE_TIMEOUT (2 * SECOND)
enum { RELEASE_TRIES = 3 };

static const Kind lease_kind = {
    .api_version = "coordination.k8s.io/v1", .name = "Lease", .plural = "leases", .namespaced = true};

struct Lease {
    Outside *outside;
    Arena arena;
    LeaseOptions options;
    pthread_t thread;
    Latch *stop;
    _Atomic Millis held_until; /* on the steady clock */

    bool leading;    /* as last announced */
    bool may_hold;   /* a write of ours may have gone through */
    ApiOutcome told; /* the failure that was logged, while it lasts */

    /* The holder's clock is not ours, so its time runs from when we saw the record change. */
    char *seen;
    Millis taken_until;
};

static void announce(Lease *lease)
{
    const LeaseOptions *options = &lease->options;

    if (lease->leading == lease_held(lease))
        return;
    lease->leading = !lease->leading;
    log_info("%s %s the Lease %s/%s", options->identity, lease->leading ? "now holds" : "no longer holds",
             options->namespace, options->name);
    if (options->changed)
        options->changed(options->context, lease->leading);
}

static bool is_ours(const Lease *lease, Json spec)
{
    return json_is(json_get(spec, "holderIdentity"), lease->options.identity);
}

static void observe(Lease *lease, Json spec)
{
    const char *record = json_source(spec);
    int64_t seconds = 0;

    if (!is_ours(lease, spec)) {
        atomic_store(&lease->held_until, 0);
        lease->may_hold = false;
    }
    if (text_equal(record, lease->seen))
        return;
    free(lease->seen);
    lease->seen = heap_copy(record);
    json_int(json_get(spec, "leaseDurationSeconds"), &seconds);
    if (is_ours(lease, spec) || text_empty(json_text(json_get(spec, "holderIdentity"))))
        lease->taken_until = 0;
    else
        lease->taken_until =
            clock_steady() + (seconds > 0 ? LEAST(seconds, INT32_MAX) * SECOND : lease->options.duration);
}

/* The Lease as it was read, with its resourceVersion and all that others put in it, made out to us. */
static cJSON *claimed(const Lease *lease, Json before)
{
    const LeaseOptions *options = &lease->options;
    const char *now = time_format_micros(lease->outside->now(lease->outside));
    cJSON *object = before.at ? tree_from(before)
                              : OBJ({"apiVersion", STR(lease_kind.api_version)}, {"kind", STR(lease_kind.name)},
                                    {"metadata", OBJ({"name", STR(options->name)})});
    cJSON *spec = tree_branch(object, "spec");

    if (!is_ours(lease, json_get(before, "spec"))) {
        int64_t transitions = LEAST(tree_int(TREE_AT(spec, "leaseTransitions")), INT32_MAX - 1);

        tree_set(spec, "holderIdentity", STR(options->identity));
        tree_set(spec, "acquireTime", STR(now));
        tree_set(spec, "leaseTransitions", INT(before.at ? transitions + 1 : 0));
    }
    tree_set(spec, "leaseDurationSeconds", INT((options->duration + SECOND - 1) / SECOND));
    tree_set(spec, "renewTime", STR(now));
    return object;
}

static ApiReply take_or_renew(Lease *lease)
{
    const LeaseOptions *options = &lease->options;
    Millis began = clock_steady(), timeout = options->renew_deadline / 2; /* so that one lost call is not fatal */

    if (lease->leading)
        timeout = LEAST(timeout, atomic_load(&lease->held_until) - began);
    Bounded api = bounded(lease->outside, timeout, lease->stop);
    ApiReply reply = api_get(&api.outside, &lease_kind, options->namespace, options->name);
    bool exists = reply.outcome == API_OK;

    if (!exists && reply.outcome != API_NOT_FOUND)
        return reply;
    if (exists)
        observe(lease, json_get(reply.body, "spec"));
    /* This holds for a Lease that was deleted too: its holder may not know yet. */
    if (clock_steady() < lease->taken_until)
        return (ApiReply){.outcome = API_OK};

    const cJSON *object = claimed(lease, reply.body);
    lease->may_hold = true;
    reply = exists ? api_replace(&api.outside, &lease_kind, options->namespace, options->name, object)
                   : api_create(&api.outside, &lease_kind, options->namespace, object);
    if (reply.outcome == API_OK) {
        atomic_store(&lease->held_until, began + options->renew_deadline);
        observe(lease, json_get(reply.body, "spec"));
    } else if (reply.outcome == API_EXISTS) {
        atomic_store(&lease->held_until, 0);
    }
    return reply;
}

static ApiReply release(Lease *lease)
{
    const LeaseOptions *options = &lease->options;
    Bounded api = bounded(lease->outside, RELEASE_TIMEOUT, NULL);
    ApiReply reply = {.outcome = API_CONFLICT};

    /* A renewal that was cancelled may still land between the read and the write. */
    for (int i = 0; i < RELEASE_TRIES && reply.outcome == API_CONFLICT; i++) {
        reply = api_get(&api.outside, &lease_kind, options->namespace, options->name);
        if (reply.outcome != API_OK || !is_ours(lease, json_get(reply.body, "spec")))
            break;
        cJSON *object = tree_from(reply.body);
        tree_set(TREE_AT(object, "spec"), "holderIdentity", STR(""));
        tree_set(TREE_AT(object, "spec"), "leaseDurationSeconds", INT(1));
        reply = api_replace(&api.outside, &lease_kind, options->namespace, options->name, object);
    }
    return reply;
}

static void report(Lease *lease, const char *verb, ApiReply reply)
{
    if (reply.outcome == API_CONFLICT || reply.outcome == API_EXISTS)
        return; /* another replica was quicker */
    if (reply.outcome != API_OK && reply.outcome != lease->told)
        log_warn("cannot %s the Lease %s/%s: %s", verb, lease->options.namespace, lease->options.name, reply.problem);
    lease->told = reply.outcome;
}

static void *run(void *argument)
{
    Lease *lease = argument;

    for (Millis pause = 0; !latch_wait(lease->stop, pause);) {
        ARENA_SCOPE();

        announce(lease);
        ApiReply reply = take_or_renew(lease);
        if (latch_is_set(lease->stop))
            break;
        report(lease, lease->leading ? "renew" : "take", reply);
        announce(lease);
        Millis left = atomic_load(&lease->held_until) - clock_steady();
        pause = lease->leading ? LEAST(lease->options.retry_period, left) : jittered(lease->options.retry_period, 20);
    }
    ARENA_SCOPE();
    atomic_store(&lease->held_until, 0);
    announce(lease);
    if (lease->may_hold)
        report(lease, "give up", release(lease));
    return NULL;
}

Lease *lease_start(Outside *outside, const LeaseOptions *options)
{
    Lease *lease = heap_alloc(sizeof *lease);
    LeaseOptions *own = &lease->options;

    lease->arena.chunk_size = 256;
    ARENA_USE(&lease->arena);
    *own = *options;
    own->namespace = text_copy(options->namespace);
    own->name = text_copy(options->name);
    own->identity = text_copy(options->identity);
    own->duration = options->duration > 0 ? options->duration : 15 * SECOND;
    /* We must stop leading before anyone else may start. */
    if (own->renew_deadline <= 0 || own->renew_deadline >= own->duration)
        own->renew_deadline = own->duration * 2 / 3;
    if (own->retry_period <= 0 || own->retry_period >= own->renew_deadline)
        own->retry_period = MOST(own->renew_deadline / 5, 1);
    lease->outside = outside;
    lease->stop = latch_new();
    lease->thread = thread_spawn("lease", run, lease);
    return lease;
}

bool lease_held(Lease *lease)
{
    return clock_steady() < atomic_load(&lease->held_until);
}

void lease_stop(Lease *lease)
{
    if (!lease)
        return;
    latch_set(lease->stop);
    pthread_join(lease->thread, NULL);
    latch_free(lease->stop);
    arena_free(&lease->arena);
    free(lease->seen);
    free(lease);
}
