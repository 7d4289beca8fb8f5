#include "webhook/facts/gather_cluster.h"

bool cache_usable(Cache *cache)
{
    return cache && cache_filled(cache);
}

void find_cluster(const WebhookOptions *options, const char *namespace, const char *name, Facts *facts)
{
    if (!cache_usable(options->clusters) || text_empty(name))
        return;
    facts->cluster = cache_get(options->clusters, namespace, name);
    facts->cluster_absent = !facts->cluster;
}

/* A claim is called <template>-<cluster>-<component>-<ordinal>. */
static bool claim_is_of(const Meta *claim, const Texts infixes)
{
    const char *end = strrchr(claim->name, '-');
    ComponentId id;

    if (!component_named(claim->component, &id) || ordinal_of(end) < 0)
        return false;
    size_t size = strlen(infixes.items[id]);
    return (size_t)(end - claim->name) > size && memcmp(end - size, infixes.items[id], size) == 0;
}

const ClusterKey *cluster_key(Cache *cache, const char *namespace, const char *instance, const char *cluster)
{
    ClusterKey *of = NEW(ClusterKey);

    *of = (ClusterKey){cache, namespace, instance, cluster};
    return of;
}

static Objects seek_claims(const void *what)
{
    const ClusterKey *of = what;
    Objects candidates =
        of->instance ? cache_instance(of->cache, of->namespace, of->instance) : cache_all(of->cache, of->namespace);
    Objects claims = {0};
    Texts infixes = {0};

    EACH_COMPONENT (id)
        PUSH(infixes, text_format("-%s-%s", of->cluster, components[id].name));
    EACH (claim, candidates)
        if (claim_is_of(*claim, infixes))
            PUSH(claims, *claim);
    return claims;
}

static Objects seek_classes(const void *cache)
{
    return cache_all((Cache *)cache, NULL);
}

void gather_volumes(const WebhookOptions *options, const char *namespace, const char *instance, const char *cluster,
                    Facts *facts)
{
    if (cache_usable(options->classes))
        facts->classes = lazy_objects(seek_classes, options->classes);
    facts->claims_known = cache_usable(options->claims);
    if (facts->claims_known)
        facts->claims = lazy_objects(seek_claims, cluster_key(options->claims, namespace, instance, cluster));
}

const char *instance_in_use(const WebhookOptions *options, const TidbCluster *cluster)
{
    EACH_COMPONENT (id) {
        const Meta *set = options->sets && cluster->spec.component[id].present
                              ? cache_get(options->sets, cluster->meta.namespace, set_name(cluster, id))
                              : NULL;

        if (set)
            return text_or(pairs_get(set->labels, LABEL_INSTANCE), cluster_instance(cluster));
    }
    return cluster_instance(cluster);
}

bool is_deselected(const WebhookOptions *options, const Change *change)
{
    return options->reconciled && change->before.meta &&
           ownership_of(options->ownership, change->before.meta) == HELD &&
           ownership_of(options->ownership, change->after.meta) == NOT_SELECTED;
}
