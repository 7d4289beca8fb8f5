#include "webhook/facts/gather.h"

#include <string.h>

#include "api/addons/monitor.h"
#include "api/tenancy.h"
#include "webhook/facts/cached_status.h"
#include "webhook/facts/gather_backup.h"
#include "webhook/facts/gather_cluster.h"

/* An object that is being created may lack its namespace, and even its name. */
static const void *named(Meta *meta, const Review *review)
{
    if (meta) {
        meta->namespace = text_or(review->namespace, text_or(meta->namespace, ""));
        meta->name = text_or(meta->name, text_or(review->name, ""));
    }
    return meta;
}

static bool read_objects(const Review *review, const void *twin, Change *change)
{
    Versions versions =
        kind_decode_versions(subject_kinds[change->subject], change->deletes ? review->old_object : review->object,
                             text_equal(review->operation, "UPDATE") ? review->old_object : (Json){0}, twin);

    change->after.any = named(versions.now, review);
    change->before.any = change->deletes ? change->after.any : named(versions.was, review);
    return !change->deletes || review->old_object.at;
}

static bool has_upstream_applied(Json set)
{
    return json_present(JSON_AT(set, "metadata", "annotations", ANNOTATION_UPSTREAM_APPLIED));
}

static bool read_set(const Review *review, Change *change)
{
    change->facts.drops_upstream_applied =
        has_upstream_applied(review->old_object) && !has_upstream_applied(review->object);
    return read_objects(review, NULL, change);
}

/* A Scale holds nothing but the count, and leaves out a zero. */
static const StatefulSet *scaled(const StatefulSet *set, Json scale)
{
    StatefulSet *copy = NEW(StatefulSet);

    *copy = *set;
    copy->replicas = (MaybeInt){.set = true};
    json_int(JSON_AT(scale, "spec", "replicas"), &copy->replicas.value);
    copy->replicas.value = LEAST(MOST(copy->replicas.value, 0), INT32_MAX);
    return copy;
}

static bool read_scale(const WebhookOptions *options, const Review *review, Change *change)
{
    const StatefulSet *set = cache_usable(options->sets)
                                 ? cache_get(options->sets, text_or(review->namespace, ""), text_or(review->name, ""))
                                 : NULL;

    if (!set)
        return false;
    change->before.set = scaled(set, review->old_object);
    change->after.set = scaled(set, review->object);
    return true;
}

/* The name of the cluster that a StatefulSet called <cluster>-<component> belongs to, or NULL. */
static const char *cluster_name_of(const char *set, ComponentId id)
{
    const char *suffix = text_format("-%s", components[id].name);

    return text_ends_with(set, suffix) ? text_slice(set, strlen(set) - strlen(suffix)) : NULL;
}

/* Two clusters of one Helm release can share an instance label, so the names decide. */
static Objects children(const void *key)
{
    const ClusterKey *of = key;
    Objects candidates =
        cache_usable(of->cache) ? cache_instance(of->cache, of->namespace, of->instance) : (Objects){0};
    Objects found = {0};
    ComponentId id;
    uint64_t ordinal;

    EACH (candidate, candidates) {
        const Meta *meta = *candidate;
        bool known = component_named(meta->component, &id); /* the cache selects by the other labels */
        const char *rest =
            known ? text_after(text_after(text_after(meta->name, of->cluster), "-"), meta->component) : NULL;

        if (rest && (!*rest || (*rest == '-' && text_to_uint(rest + 1, INT32_MAX, &ordinal))))
            PUSH(found, meta);
    }
    return found;
}

static LazyObjects *pods_of(const WebhookOptions *options, const char *namespace, const char *instance,
                            const char *cluster)
{
    return lazy_objects(children, cluster_key(options->pods, namespace, instance, cluster));
}

static void cluster_facts(const WebhookOptions *options, Change *change)
{
    const TidbCluster *cluster = change->before.cluster ? change->before.cluster : change->after.cluster;
    const Meta *meta = &cluster->meta;
    const char *instance = instance_in_use(options, cluster);

    change->facts.deselected = is_deselected(options, change);
    ClusterReferences joined =
        cache_usable(options->clusters) ? joined_clusters(change->after.cluster) : (ClusterReferences){0};
    EACH (other, joined)
        change->facts.leave_missing = text_or(
            change->facts.leave_missing,
            join_refusal(change->after.cluster, *other, cache_get(options->clusters, other->namespace, other->name)));
    change->facts.sets = children(cluster_key(options->sets, meta->namespace, instance, meta->name));
    change->facts.pods = pods_of(options, meta->namespace, instance, meta->name);
    /* A new cluster mounts claims by name, whatever their instance label. */
    gather_volumes(options, meta->namespace, change->before.cluster ? instance : NULL, meta->name, &change->facts);
}

static void set_facts(const WebhookOptions *options, Change *change)
{
    const Meta *meta = change->before.meta;
    ComponentId id;
    const char *cluster = component_of(meta, &id) ? cluster_name_of(meta->name, id) : NULL;

    if (!cluster)
        return;
    find_cluster(options, meta->namespace, cluster, &change->facts);
    change->facts.pods = pods_of(options, meta->namespace, pairs_get(meta->labels, LABEL_INSTANCE), cluster);
    gather_volumes(options, meta->namespace, pairs_get(meta->labels, LABEL_INSTANCE), cluster, &change->facts);
}

/* `member` is the name of a Pod: <cluster>-<component>-<ordinal>. */
static void member_facts(const WebhookOptions *options, const char *member, Change *change)
{
    const Meta *meta = change->before.meta;
    const char *instance = pairs_get(meta->labels, LABEL_INSTANCE);
    ComponentId id;

    if (!component_of(meta, &id) || ordinal_of(member) < 0)
        return;
    const char *cluster = cluster_name_of(text_slice(member, (size_t)(strrchr(member, '-') - member)), id);
    if (!cluster)
        return;
    find_cluster(options, meta->namespace, cluster, &change->facts);
    change->facts.sets = children(cluster_key(options->sets, meta->namespace, instance, cluster));
    change->facts.pods = pods_of(options, meta->namespace, instance, cluster);
}

static void pod_facts(const WebhookOptions *options, Change *change)
{
    member_facts(options, change->before.meta->name, change);
}

/* A claim is called <template>-<Pod>, and both may hold dashes. The cluster whose instance it carries decides. */
static void claim_facts(const WebhookOptions *options, Change *change)
{
    const Meta *claim = change->before.meta;

    for (const char *dash = strchr(claim->name, '-'); dash; dash = strchr(dash + 1, '-')) {
        Change tried = *change;

        member_facts(options, dash + 1, &tried);
        if (tried.facts.cluster &&
            text_equal(cluster_instance(tried.facts.cluster), pairs_get(claim->labels, LABEL_INSTANCE))) {
            *change = tried;
            gather_volumes(options, claim->namespace, pairs_get(claim->labels, LABEL_INSTANCE),
                           tried.facts.cluster->meta.name, &change->facts);
            return;
        }
    }
}

enum { CREATE = 1, UPDATE = 2, DELETE = 4 };

static unsigned operation_of(const Review *review)
{
    if (text_equal(review->operation, "UPDATE"))
        return UPDATE;
    if (text_equal(review->operation, "CREATE"))
        return CREATE;
    return text_equal(review->operation, "DELETE") ? DELETE : 0;
}

static void joiner_facts(const WebhookOptions *options, Change *change)
{
    change->facts.joined = cache_usable(options->clusters) && another_joins(options->clusters, change->before.cluster);
}

static void cluster_and_joiner_facts(const WebhookOptions *options, Change *change)
{
    if (!change->deletes)
        cluster_facts(options, change);
    if (change->deletes || (change->before.any && change->before.cluster->spec.tls != change->after.cluster->spec.tls))
        joiner_facts(options, change);
}

/* It goes with the first of its clusters that exists. */
static void addon_facts(const WebhookOptions *options, Change *change)
{
    const Addon *addon = change->after.addon;
    Facts *facts = &change->facts;

    for (size_t i = 0; cache_usable(options->clusters) && i < LEAST(addon->clusters.count, MONITORED_CLUSTER_LIMIT);
         i++) {
        const ClusterReference *reference = &addon->clusters.items[i];
        const TidbCluster *cluster =
            cache_get(options->clusters, reference_namespace(addon, reference), text_or(reference->name, ""));

        facts->cluster = facts->cluster ? facts->cluster : cluster;
        if (cluster && !facts->leave_missing)
            facts->leave_missing = missing_leave(&cluster->meta, ANNOTATION_MONITOR_NAMESPACES, addon->meta.namespace);
    }
}

/* A kind with no row is judged on the object alone. */
static void (*const fact_gatherers[SUBJECT_COUNT])(const WebhookOptions *options, Change *change) = {
    [ON_CLUSTER] = cluster_and_joiner_facts,
    [ON_RESTORE] = gather_backup_facts,
    [ON_BACKUP] = gather_backup_facts,
    [ON_SCHEDULE] = gather_backup_facts,
    [ON_SET] = set_facts,
    [ON_POD] = pod_facts,
    [ON_CLAIM] = claim_facts,
    ON_ADDONS(addon_facts),
};

/* Every write of a kind that we serve is judged, and of other kinds these. */
static const unsigned judged_operations[SUBJECT_COUNT] = {
    [ON_SET] = UPDATE | DELETE, [ON_POD] = DELETE, [ON_CLAIM] = DELETE, ON_OTHER_KINDS(CREATE | UPDATE)};

static bool is_about(const Review *review, Subject subject)
{
    const Kind *kind = subject_kinds[subject];
    const char *slash = strchr(kind->api_version, '/');

    return text_equal(kind->plural, review->resource) &&
           operation_of(review) & (kind->spec_offset ? CREATE | UPDATE | DELETE : judged_operations[subject]) &&
           text_equal(slash ? text_slice(kind->api_version, (size_t)(slash - kind->api_version)) : "", review->group);
}

static bool read_change(const WebhookOptions *options, const Review *review, Change *change)
{
    if (!text_empty(review->subresource))
        return change->subject == ON_SET && text_equal(review->subresource, "scale") && !change->deletes &&
               read_scale(options, review, change);
    if (change->subject == ON_SET)
        return read_set(review, change);
    if (change->subject == ON_CLUSTER)
        return read_objects(review, cached_status_twin(options->clusters, review->namespace, review->name), change);
    return read_objects(review, NULL, change);
}

/* An edit of a cluster is carried out by whoever has the cluster after it. */
static bool is_reconciled(const WebhookOptions *options, const Change *change)
{
    const TidbCluster *cluster = change->facts.cluster;

    if (change->subject == ON_CLUSTER)
        cluster = change->after.cluster ? change->after.cluster : change->before.cluster;
    /* Its facts were withheld because it is ours. */
    if (!cluster && change->facts.leave_missing)
        return true;
    const Meta *holder = cluster ? &cluster->meta : is_about_addon(change) ? change->after.meta : NULL;
    return options->reconciled && ownership_expected(options->ownership, holder ? holder : &(Meta){0});
}

static void add_facts(const WebhookOptions *options, Change *change)
{
    change->policy = &options->policy;
    change->facts.now = clock_wall();
    if (fact_gatherers[change->subject])
        fact_gatherers[change->subject](options, change);
    change->facts.reconciled = is_reconciled(options, change);
}

bool gather_change(const WebhookOptions *options, const Review *review, Change *out)
{
    Subject subject = 0;

    while (subject < SUBJECT_COUNT && !is_about(review, subject))
        subject++;
    *out = (Change){subject, .deletes = operation_of(review) == DELETE,
                    .orphans = text_equal(review->propagation, "Orphan")};
    if (subject == SUBJECT_COUNT || !read_change(options, review, out))
        return false;
    add_facts(options, out);
    return true;
}

void gather_stored(const WebhookOptions *options, Change *change)
{
    /* A new Backup or Restore is compared with every other. No audited rule does that, and it would be quadratic. */
    WebhookOptions *without_rivals = NEW(WebhookOptions);

    *without_rivals = *options;
    without_rivals->backups = without_rivals->restores = without_rivals->volumes = NULL;
    add_facts(without_rivals, change);
}
