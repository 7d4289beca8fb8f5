#include "webhook/eviction.h"

#include <string.h>

#include "api/drain.h"
#include "kube/api.h"

struct Eviction {
    const WebhookOptions *options;
    Change *change;
    Millis timeout;
    HttpCall request; /* has no URL until it is made */
};

static const void *cached(Cache *cache, const char *namespace, const char *name)
{
    return cache && cache_filled(cache) && name ? cache_get(cache, namespace, name) : NULL;
}

/* A Pod is called <cluster>-<component>-<ordinal>. */
static const char *cluster_of(const char *pod, ComponentId id)
{
    const char *suffix = text_format("-%s-%d", components[id].name, ordinal_of(pod));

    return text_ends_with(pod, suffix) ? text_slice(pod, strlen(pod) - strlen(suffix)) : NULL;
}

Eviction *eviction_begin(const WebhookOptions *options, Review *review, Change *change, Millis timeout)
{
    if (!text_equal(review->resource, "pods") || !text_equal(review->subresource, "eviction"))
        return NULL;
    const char *namespace = text_or(review->namespace, "");
    const Pod *pod = cached(options->pods, namespace, review->name);
    ComponentId id;

    if (!pod || !component_of(&pod->meta, &id))
        return NULL;
    const TidbCluster *cluster = cached(options->clusters, namespace, cluster_of(pod->meta.name, id));
    if (!cluster || cluster->meta.deleted_at)
        return NULL;
    const StatefulSet *set = cached(options->sets, namespace, set_name(cluster, id));

    review->dry_run |= json_count(JSON_AT(review->object, "deleteOptions", "dryRun")) > 0;
    *change =
        (Change){ON_EVICTION, .policy = &options->policy, .before.pod = pod, .after.pod = pod,
                 .facts = {.now = clock_wall(),
                           .reconciled = options->reconciled && ownership_expected(options->ownership, &cluster->meta),
                           .cluster = cluster,
                           .pods = ready_objects(
                               cache_instance(options->pods, namespace, pairs_get(pod->meta.labels, LABEL_INSTANCE))),
                           .drain.dry_run = review->dry_run}};
    if (set)
        PUSH(change->facts.sets, set);

    Eviction *eviction = NEW(Eviction);
    *eviction = (Eviction){options, change, .timeout = timeout};
    return eviction;
}

/* The reply to the request is the Pod as it is now, so a grant that was just withdrawn admits nobody. */
HttpCall *eviction_advance(Eviction *eviction)
{
    Change *change = eviction->change;
    const Meta *pod = change->after.meta;
    HttpCall *call = &eviction->request;

    if (call->url) {
        ApiReply reply = api_reply(call);

        if (reply.outcome == API_OK)
            change->after.pod = kind_decode(&pod_kind, reply.body);
        else
            change->facts.drain.problem = reply.problem;
        return NULL;
    }
    Verdict verdict = judge(change);
    if (!eviction_needs_turn(change, &verdict))
        return NULL;
    Millis term =
        eviction->options->drain_request_term ? eviction->options->drain_request_term : DEFAULT_DRAIN_REQUEST_TERM;
    cJSON *request = OBJ({ANNOTATION_DRAIN_UNTIL, STR(time_format_micros(change->facts.now + term))});

    *call = (HttpCall){.method = "PATCH",
                       .url = kind_path(&pod_kind, pod->namespace, pod->name),
                       .content_type = "application/merge-patch+json",
                       .body = tree_print(OBJ({"metadata", OBJ({"uid", STR(pod->uid)}, {"annotations", request})}))};
    client_address(eviction->options->client, call);
    call->timeout = eviction->timeout;
    return call;
}
