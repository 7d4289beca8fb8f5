#include "webhook/gather.h"

#include <string.h>

#include "webhook/gather_cluster.h"

static bool usable(Cache *cache)
{
    return cache && cache_filled(cache);
}

/* An object that is being created may lack its namespace, and even its name. */
static const void *read_object(const Kind *kind, const Review *review, Json json)
{
    Meta *meta = kind_decode(kind, json);

    meta->namespace = text_or(review->namespace, text_or(meta->namespace, ""));
    meta->name = text_or(meta->name, text_or(review->name, ""));
    return meta;
}

static bool read_objects(const WebhookOptions *options, const Review *review, Change *change)
{
    const Kind *kind = subject_kinds[change->subject];

    (void)options;
    change->after.any = read_object(kind, review, review->object);
    if (text_equal(review->operation, "UPDATE"))
        change->before.any = read_object(kind, review, review->old_object);
    return true;
}

/* A Scale holds nothing but the count, and leaves out a zero. */
static const StatefulSet *scaled(const StatefulSet *set, Json scale)
{
    StatefulSet *copy = NEW(StatefulSet);

    *copy = *set;
    copy->replicas = (MaybeInt){.set = true};
    json_int(JSON_AT(scale, "spec", "replicas"), &copy->replicas.value);
    return copy;
}

static bool read_scale(const WebhookOptions *options, const Review *review, Change *change)
{
    const StatefulSet *set = usable(options->sets)
                                 ? cache_get(options->sets, text_or(review->namespace, ""), text_or(review->name, ""))
                                 : NULL;

    if (!set)
        return false;
    change->before.set = scaled(set, review->old_object);
    change->after.set = scaled(set, review->object);
    return true;
}

static void find_cluster(const WebhookOptions *options, const char *namespace, const char *name, Facts *facts)
{
    if (!usable(options->clusters) || text_empty(name))
        return;
    facts->cluster = cache_get(options->clusters, namespace, name);
    facts->cluster_absent = !facts->cluster;
}

/* The name of the cluster that a StatefulSet called <cluster>-<component> belongs to, or NULL. */
static const char *cluster_name_of(const char *set, ComponentId id)
{
    const char *suffix = text_format("-%s", components[id].name);

    return text_ends_with(set, suffix) ? text_slice(set, strlen(set) - strlen(suffix)) : NULL;
}

/* Two clusters of one Helm release can share an instance label, so the names decide. */
static Objects children(Cache *cache, const char *namespace, const char *instance, const char *cluster)
{
    Objects candidates = usable(cache) ? cache_instance(cache, namespace, instance) : (Objects){0}, found = {0};
    ComponentId id;

    EACH (candidate, candidates) {
        const Meta *meta = *candidate;
        const char *dashed = text_after(meta->name, cluster);
        const char *rest = component_of(meta, &id) ? text_after(text_after(dashed, "-"), components[id].name) : NULL;

        if (rest && (!*rest || (rest == strrchr(meta->name, '-') && ordinal_of(rest) >= 0)))
            PUSH(found, meta);
    }
    return found;
}

static void cluster_facts(const WebhookOptions *options, Change *change)
{
    const TidbCluster *cluster = change->before.cluster ? change->before.cluster : change->after.cluster;
    const Meta *meta = &cluster->meta;

    change->facts.sets = children(options->sets, meta->namespace, cluster_instance(cluster), meta->name);
    change->facts.pods = children(options->pods, meta->namespace, cluster_instance(cluster), meta->name);
    /* A new cluster mounts claims by name, whatever their instance label. */
    gather_volumes(options, meta->namespace, change->before.cluster ? cluster_instance(cluster) : NULL, meta->name,
                   &change->facts);
}

static void set_facts(const WebhookOptions *options, Change *change)
{
    const Meta *meta = change->before.meta;
    ComponentId id;
    const char *cluster = component_of(meta, &id) ? cluster_name_of(meta->name, id) : NULL;

    if (!cluster)
        return;
    find_cluster(options, meta->namespace, cluster, &change->facts);
    change->facts.pods = children(options->pods, meta->namespace, pairs_get(meta->labels, LABEL_INSTANCE), cluster);
    gather_volumes(options, meta->namespace, pairs_get(meta->labels, LABEL_INSTANCE), cluster, &change->facts);
}

static void restore_facts(const WebhookOptions *options, Change *change)
{
    const Restore *restore = change->after.restore;

    find_cluster(options, restore_target_namespace(restore), restore->task.br.cluster, &change->facts);
}

/* The ways in which a request reaches something that the rules guard. */
static const struct Door {
    const char *group, *resource, *subresource;
    Subject subject;
    bool on_create; /* besides UPDATE */
    bool (*read)(const WebhookOptions *options, const Review *review, Change *change);
    void (*add_facts)(const WebhookOptions *options, Change *change);
} doors[] = {
    {"pingcap.com", "tidbclusters", "", ON_CLUSTER, true, read_objects, cluster_facts},
    {"pingcap.com", "restores", "", ON_RESTORE, true, read_objects, restore_facts},
    {"apps", "statefulsets", "", ON_SET, false, read_objects, set_facts},
    {"apps", "statefulsets", "scale", ON_SET, false, read_scale, set_facts},
};

/* An edit of a cluster is carried out by whoever has the cluster after it. */
static bool is_reconciled(const WebhookOptions *options, const Change *change)
{
    const TidbCluster *cluster = change->facts.cluster;

    if (change->subject == ON_CLUSTER)
        cluster = change->after.cluster ? change->after.cluster : change->before.cluster;
    return options->reconciled && custody_of(options->custody, cluster ? &cluster->meta : &(Meta){0}) == HELD;
}

bool gather_change(const WebhookOptions *options, const Review *review, Change *out)
{
    bool create = text_equal(review->operation, "CREATE"), update = text_equal(review->operation, "UPDATE");

    for (const struct Door *door = doors; door < doors + COUNT(doors); door++) {
        if (!text_equal(door->resource, review->resource) || !text_equal(door->group, review->group) ||
            !text_equal(door->subresource, review->subresource) || !(update || (create && door->on_create)))
            continue;
        *out = (Change){door->subject, .facts = {.now = clock_wall()}};
        if (!door->read(options, review, out))
            return false;
        door->add_facts(options, out);
        out->facts.reconciled = is_reconciled(options, out);
        return true;
    }
    return false;
}
