#include "webhook/facts/pd_lookup.h"

#include "api/pod/layout.h"
#include "api/tls_switch.h"
#include "tidb/secret_replies.h"
#include "tidb/servers.h"

enum { ADDRESSES_TRIED = 3 };

typedef enum Stage { STAGE_NEW, STAGE_SECRET, STAGE_PD, STAGE_ENDED } Stage;

struct PdLookup {
    const WebhookOptions *options;
    const TidbCluster *cluster;
    Millis deadline; /* by clock_steady() */
    Texts addresses; /* still to try: each a Pod's name or a "host:port" */
    size_t query, queries;
    Stage stage;
    HttpTls tls;
    HttpCall *call;
    Placement placement;
};

/* The Service reaches any member that is ready. A Pod's own name still works when the Service does not. */
static Texts pd_addresses(const TidbCluster *cluster)
{
    Texts addresses = {0};

    if (uses_joined_pd(cluster))
        return joined_pd_addresses(cluster);
    PUSH(addresses, text_format("%s.%s:%d", set_name(cluster, PD), cluster->meta.namespace, PD_CLIENT_PORT));
    EACH (member, cluster->status.component[PD].members) {
        int ordinal = address_ordinal(cluster, PD, member->client_url);

        if (member->healthy && ordinal >= 0)
            PUSH(addresses, pod_name(cluster, PD, ordinal));
    }
    return addresses;
}

PdLookup *pd_lookup_begin(const WebhookOptions *options, Change *change, Millis timeout)
{
    size_t queries = options->client && options->clusters ? change_needs_placement(change) : 0;

    if (queries == 0)
        return NULL;
    /* Whoever can reach the port can write a review, so addresses and the Secret's name come from the stored object. */
    const Meta *meta = change->before.meta;
    const TidbCluster *cluster =
        change->subject == ON_SET ? change->facts.cluster : cache_get(options->clusters, meta->namespace, meta->name);
    if (!cluster || (change->facts.leave_missing && text_empty(cluster->status.cluster_id)))
        return NULL;
    PdLookup *lookup = NEW(PdLookup);

    *lookup =
        (PdLookup){options, as_it_runs(cluster), clock_steady() + timeout, pd_addresses(cluster), .queries = queries};
    lookup->addresses.count = LEAST(lookup->addresses.count, ADDRESSES_TRIED);
    change->facts.placement = &lookup->placement;
    return lookup;
}

static HttpCall *end(PdLookup *lookup, const char *problem)
{
    lookup->stage = STAGE_ENDED;
    lookup->placement.problem = problem;
    return NULL;
}

static HttpCall *next_call(PdLookup *lookup, Stage stage, HttpCall call)
{
    call.timeout = lookup->deadline - clock_steady();
    if (call.timeout <= 0)
        return end(lookup, text_or(lookup->placement.problem, "the review ran out of time"));
    /* A silent address leaves time for the next. */
    if (stage == STAGE_PD && lookup->query == 0 && lookup->addresses.count > 1)
        call.timeout = MOST(call.timeout / 2, 1);
    lookup->stage = stage;
    lookup->call = NEW(HttpCall);
    *lookup->call = call;
    return lookup->call;
}

static HttpCall *ask_pd(PdLookup *lookup)
{
    const char *address = lookup->addresses.items[0];
    HttpCall call = placement_query(server_origin(lookup->cluster, PD, address), (PlacementQuery)lookup->query);

    call.tls = lookup->tls;
    if (uses_joined_pd(lookup->cluster))
        guard_joined_call(&call, address);
    return next_call(lookup, STAGE_PD, call);
}

static HttpCall *ask_for_secret(PdLookup *lookup)
{
    HttpCall call = {.url =
                         kind_path(&secret_kind, lookup->cluster->meta.namespace, client_secret_name(lookup->cluster)),
                     .reply_limit = 3 * MIB};

    client_address(lookup->options->client, &call);
    return next_call(lookup, STAGE_SECRET, call);
}

static HttpCall *take_secret(PdLookup *lookup)
{
    const char *problem =
        client_certificate_from(api_reply(lookup->call), client_secret_name(lookup->cluster), &lookup->tls);

    return problem ? end(lookup, text_format("tidegate has no client certificate, as %s", problem)) : ask_pd(lookup);
}

static HttpCall *take_answer(PdLookup *lookup)
{
    if (placement_read(&lookup->placement, (PlacementQuery)lookup->query, lookup->call))
        return ++lookup->query < lookup->queries ? ask_pd(lookup) : end(lookup, NULL);
    if (lookup->query > 0 || lookup->addresses.count == 1)
        return end(lookup, lookup->placement.problem);
    REMOVE(lookup->addresses, lookup->addresses.items);
    return ask_pd(lookup);
}

HttpCall *pd_lookup_advance(PdLookup *lookup)
{
    switch (lookup->stage) {
    case STAGE_NEW:
        return lookup->cluster->spec.tls ? ask_for_secret(lookup) : ask_pd(lookup);
    case STAGE_SECRET:
        return take_secret(lookup);
    case STAGE_PD:
        return take_answer(lookup);
    default:
        return NULL;
    }
}
