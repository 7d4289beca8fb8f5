#include "reconcile/observe/inventory.h"

#include "api/backup/recovery.h"
#include "api/children.h"
#include "api/pod/layout.h"
#include "api/tenancy.h"
#include "kube/events.h"
#include "kube/references.h"
#include "reconcile/observe/ledger_parts.h"

static void add_named(Objects *objects, Cache *cache, const char *namespace, const char *name)
{
    const void *object = name ? cache_get(cache, namespace, name) : NULL;

    if (object)
        PUSH(*objects, object);
}

/* The children keep the label that they were created with, whatever the TidbCluster's says now. */
static const char *instance_of(const Inventory *inventory)
{
    const Meta *ledger = (const Meta *)inventory->ledger;

    return text_or(ledger ? pairs_get(ledger->labels, LABEL_INSTANCE) : NULL, cluster_instance(inventory->cluster));
}

/* Those that could select its Pods, and its own whatever they select. */
static Objects budgets_of(Cache *cache, const TidbCluster *cluster, const char *instance)
{
    const char *namespace = cluster->meta.namespace;
    Objects budgets = cache_instance(cache, namespace, instance), general = cache_instance(cache, namespace, NULL);

    EACH (budget, general)
        PUSH(budgets, *budget);
    EACH_COMPONENT (id) {
        const char *name = budget_name(cluster, id);

        if (!object_named(budgets, name))
            add_named(&budgets, cache, namespace, name);
    }
    return budgets;
}

Inventory inventory_from_caches(const PassContext *context, const char *namespace, const char *name)
{
    Cache *const *caches = context->caches;
    Inventory inventory = {.cluster = cache_get(caches[WATCHED_CLUSTERS], namespace, name)};

    if (!inventory.cluster)
        return inventory;
    inventory.ledger = cache_get(caches[WATCHED_CONFIG_MAPS], namespace, ledger_name(name));
    const char *instance = instance_of(&inventory);
    inventory.pods = cache_instance(caches[WATCHED_PODS], namespace, instance);
    inventory.claims = cache_instance(caches[WATCHED_CLAIMS], namespace, instance);
    inventory.config_maps = cache_instance(caches[WATCHED_CONFIG_MAPS], namespace, instance);
    inventory.budgets = budgets_of(caches[WATCHED_BUDGETS], inventory.cluster, instance);
    inventory.storage_classes = cache_all(caches[WATCHED_STORAGE_CLASSES], NULL);
    EACH_COMPONENT (id) {
        add_named(&inventory.sets, caches[WATCHED_SETS], namespace, set_name(inventory.cluster, id));
        for (ServiceRole role = SERVICE_PEER; role < SERVICE_ROLE_COUNT; role++)
            add_named(&inventory.services, caches[WATCHED_SERVICES], namespace,
                      service_name(inventory.cluster, id, role));
    }
    EACH (pod, inventory.pods)
        add_named(&inventory.nodes, caches[WATCHED_NODES], NULL, ((const Pod *)*pod)->spec.node);
    EACH (claim, inventory.claims)
        add_named(&inventory.volumes, caches[WATCHED_VOLUMES], NULL, ((const Claim *)*claim)->volume);
    inventory.restores = restores_naming(cache_all(caches[WATCHED_RESTORES], NULL), &inventory.cluster->meta);
    ClusterReferences joined = joined_clusters(inventory.cluster);
    EACH (other, joined)
        inventory.join_refusal = text_or(
            inventory.join_refusal, join_refusal(inventory.cluster, *other,
                                                 cache_get(caches[WATCHED_CLUSTERS], other->namespace, other->name)));
    return inventory;
}

/* Leaves `*object` NULL if there is none, and as it is if the cache had this very version. */
static ApiReply refresh_one(Outside *outside, const Kind *kind, const char *namespace, const char *name,
                            const void **object)
{
    Arena *kept = arena_current();
    ARENA_SCOPE(); /* the reply's text, which is several times what is kept of it */
    ApiReply reply = api_get(outside, kind, namespace, name);
    ARENA_USE(kept);
    const Meta *cached = *object;

    if (reply.outcome == API_NOT_FOUND) {
        *object = NULL;
        return (ApiReply){.outcome = API_OK};
    }
    if (reply.outcome == API_OK &&
        !(cached && json_is(JSON_AT(reply.body, "metadata", "resourceVersion"), cached->resource_version)))
        *object = kind_decode(kind, reply.body);
    return (ApiReply){reply.outcome, .problem = text_copy(reply.problem)};
}

/* A ledger that cannot be read may be hiding any set. */
static bool may_have_set(const TidbCluster *cluster, const Ledger *ledger, ComponentId id)
{
    return (cluster && cluster->spec.component[id].present) || !ledger || ledger->component[id].present;
}

/* An empty one where there is none, and NULL where it cannot be read. */
static const Ledger *ledger_in(const ConfigMap *map, Objects parts)
{
    Ledger *ledger = NEW(Ledger);

    return !map || ledger_read(ledger_joined(map, parts), ledger, NULL) ? ledger : NULL;
}

static ApiReply find_config_map(Outside *outside, Inventory *inventory, const char *name)
{
    const void *map = NULL;

    if (object_named(inventory->config_maps, name))
        return (ApiReply){.outcome = API_OK};
    ApiReply reply = refresh_one(outside, &config_map_kind, inventory->cluster->meta.namespace, name, &map);
    UNSHARE(inventory->config_maps);
    if (map)
        PUSH(inventory->config_maps, map);
    return reply;
}

/* A set mounts claims by name. Those made beforehand, or under another instance label, are in no cache of ours. */
static bool claims_may_be_unlabelled(const Inventory *inventory, Objects sets)
{
    EACH_COMPONENT (id)
        if (components[id].holds_data && inventory->cluster->spec.component[id].present &&
            !object_named(sets, set_name(inventory->cluster, id)))
            return true;
    EACH (object, inventory->pods) {
        const Pod *pod = *object;

        EACH (volume, pod->spec.volumes)
            if (text_ends_with(volume->claim, pod->meta.name) && !object_named(inventory->claims, volume->claim))
                return true;
    }
    return false;
}

/* A Restore that fails or is deleted withdraws its volumes at once. */
static ApiReply refresh_restores(Outside *outside, Inventory *inventory)
{
    ApiReply reply = {.outcome = API_OK};
    Objects fresh = {0};

    EACH (cached, inventory->restores) {
        const void *restore = *cached;
        const Meta *meta = restore;

        if (reply.outcome == API_OK && restore_is_recovering(restore, inventory->cluster))
            reply = refresh_one(outside, &restore_kind, meta->namespace, meta->name, &restore);
        if (restore)
            PUSH(fresh, restore);
    }
    inventory->restores = fresh;
    return reply;
}

ApiReply inventory_refresh(Outside *outside, Inventory *inventory, const char *instance)
{
    const TidbCluster *cached = inventory->cluster;
    const char *namespace = cached->meta.namespace,
               *selector = text_format(CLUSTER_OBJECTS "," LABEL_INSTANCE "=%s", instance);
    const void *cluster = cached, *ledger = inventory->ledger;
    Objects sets = {0};

    ApiReply reply = refresh_one(outside, &cluster_kind, namespace, cached->meta.name, &cluster);
    if (reply.outcome == API_OK)
        reply = refresh_one(outside, &config_map_kind, namespace, ledger_name(cached->meta.name), &ledger);
    Texts parts = ledger_part_names(ledger);
    EACH (name, parts)
        if (reply.outcome == API_OK)
            reply = find_config_map(outside, inventory, *name);
    const Ledger *entries = ledger_in(ledger, inventory->config_maps);
    EACH_COMPONENT (id) {
        const void *set = object_named(inventory->sets, set_name(cached, id));

        if (reply.outcome == API_OK && (set || may_have_set(cluster, entries, id)))
            reply = refresh_one(outside, &stateful_set_kind, namespace, set_name(cached, id), &set);
        if (set)
            PUSH(sets, set);
        /* With no config in the spec, TiDB Operator mounts a ConfigMap that the user makes, with none of our labels. */
        if (reply.outcome == API_OK && cached->spec.component[id].present &&
            !json_present(cached->spec.component[id].config))
            reply = find_config_map(outside, inventory, set_name(cached, id));
    }
    if (reply.outcome == API_OK)
        reply = api_list(outside, &pod_kind, namespace, selector, &inventory->pods);
    ListFilter claims = claims_may_be_unlabelled(inventory, sets)
                            ? (ListFilter){.name_part = text_format("-%s-", cached->meta.name)}
                            : (ListFilter){.labels = selector};
    if (reply.outcome == API_OK)
        reply = api_list_where(outside, &claim_kind, namespace, claims, &inventory->claims);
    if (reply.outcome == API_OK)
        reply = refresh_restores(outside, inventory);
    inventory->cluster = cluster;
    inventory->ledger = ledger;
    inventory->sets = sets;
    return reply;
}

bool inventory_same(const Inventory *a, const Inventory *b)
{
    return a->cluster == b->cluster && a->ledger == b->ledger && same_versions(a->sets, b->sets) &&
           same_versions(a->pods, b->pods) && same_versions(a->claims, b->claims) &&
           same_versions(a->restores, b->restores) && a->config_maps.count == b->config_maps.count;
}

const char *creation_failure_of(Outside *outside, const StatefulSet *set)
{
    HttpCall call = {.url = events_path(&set->meta, "reason=FailedCreate")};

    outside->call_api(outside, &call);
    return latest_event_message(api_reply(&call).body);
}

MissingReference missing_reference_of(Outside *outside, const Inventory *inventory, const StatefulSet *set)
{
    References references = pod_references(json_get(set->template, "spec"));

    EACH (reference, references) {
        if (reference->kind == &config_map_kind && object_named(inventory->config_maps, reference->name))
            continue;
        ApiOutcome outcome = api_get(outside, reference->kind, set->meta.namespace, reference->name).outcome;

        if (outcome != API_OK && outcome != API_FORBIDDEN)
            return (MissingReference){
                text_format("the %s %s", reference->kind->name, text_shorten(reference->name, 253)),
                outcome != API_NOT_FOUND};
    }
    return (MissingReference){0};
}
