#include "api/tenancy.h"

#include <ctype.h>
#include <strings.h>

#include "api/addresses.h"

bool namespace_has_leave(const Meta *cluster, const char *leave, const char *namespace)
{
    return text_equal(cluster->namespace, namespace) ||
           texts_have(text_split(pairs_get(cluster->annotations, leave), ','), namespace);
}

/* Who else has leave is not the asker's to see, so the command adds to the list without showing it. */
const char *missing_leave(const Meta *cluster, const char *leave, const char *namespace)
{
    if (namespace_has_leave(cluster, leave, namespace))
        return NULL;
    bool listed = !text_empty(pairs_get(cluster->annotations, leave));
    return text_format("the TidbCluster %s/%s does not list the namespace %s in %s. Its owner can allow that with: "
                       "kubectl -n %s annotate %stidbclusters %s %s=%s%s",
                       cluster->namespace, cluster->name, namespace, leave, cluster->namespace,
                       listed ? "--overwrite " : "", cluster->name, leave, listed ? "<those that it lists>," : "",
                       namespace);
}

/* A Service is <cluster>-pd or <cluster>-pd-peer, then its namespace. A Pod's name may come before it. */
static ClusterReference cluster_at(const char *address)
{
    char *host = text_copy(address_host(address));

    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    Texts labels = text_split(host, '.');
    const char *domain = text_after(strstr(host, ".svc."), ".svc.");
    for (size_t i = 0; i < 2 && i + 1 < labels.count; i++) {
        const char *service = labels.items[i], *suffix = text_ends_with(service, "-pd-peer") ? "-pd-peer" : "-pd";

        if (text_ends_with(service, suffix))
            return (ClusterReference){text_slice(service, strlen(service) - strlen(suffix)), labels.items[i + 1],
                                      domain};
    }
    return (ClusterReference){0};
}

ClusterReferences joined_clusters(const TidbCluster *cluster)
{
    Texts addresses = joined_pd_addresses(cluster);
    ClusterReferences found = {0};

    EACH (address, addresses)
        if (cluster_at(*address).name)
            PUSH(found, cluster_at(*address));
    return found;
}

const char *join_refusal(const TidbCluster *joiner, ClusterReference reference, const TidbCluster *target)
{
    if (!target ||
        (reference.domain && !text_empty(target->spec.cluster_domain) &&
         strcasecmp(reference.domain, target->spec.cluster_domain) != 0 && !text_ends_with(reference.domain, ".")))
        return NULL;
    return missing_leave(&target->meta, ANNOTATION_JOIN_NAMESPACES, joiner->meta.namespace);
}

bool another_joins(Cache *clusters, const TidbCluster *cluster)
{
    const Meta *own = &cluster->meta;
    Pairs names = cache_names(clusters);

    EACH (name, names) {
        ARENA_SCOPE();
        const TidbCluster *other = cache_get(clusters, name->key, name->value);

        if (!other || other->meta.deleted_at || text_equal(other->meta.uid, own->uid))
            continue;
        ClusterReferences joined = joined_clusters(other);
        EACH (target, joined)
            if (text_equal(target->name, own->name) && text_equal(target->namespace, own->namespace) &&
                (namespace_has_leave(own, ANNOTATION_JOIN_NAMESPACES, name->key) ||
                 text_equal(other->status.cluster_id, cluster->status.cluster_id)))
                return true;
    }
    return false;
}
