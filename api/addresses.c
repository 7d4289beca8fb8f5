#include "api/addresses.h"

#include <string.h>

const char *peer_domain(const TidbCluster *cluster, ComponentId id)
{
    const char *domain = text_or(cluster->spec.cluster_domain, "");

    return text_format("%s-%s-peer.%s.svc%s%s", cluster->meta.name, components[id].name, cluster->meta.namespace,
                       *domain ? "." : "", domain);
}

const char *cluster_scheme(const TidbCluster *cluster)
{
    return cluster->spec.tls ? "https" : "http";
}

/* From another Kubernetes cluster only Pods' addresses can be reached, which a headless Service gives. */
const char *joined_service_host(const TidbCluster *cluster, ComponentId id)
{
    const ClusterReference *other = &cluster->spec.joins;

    return text_format("%s-%s%s.%s%s%s", other->name, components[id].name, cluster->spec.across_k8s ? "-peer" : "",
                       text_or(other->namespace, cluster->meta.namespace), text_empty(other->domain) ? "" : ".svc.",
                       text_or(other->domain, ""));
}

Texts joined_pd_addresses(const TidbCluster *cluster)
{
    Texts addresses = {0};

    if (!text_empty(cluster->spec.joins.name))
        PUSH(addresses, text_format("%s:2379", joined_service_host(cluster, PD)));
    EACH (url, cluster->spec.pd_addresses) {
        const char *scheme_end = strstr(*url, "://"), *start = scheme_end ? scheme_end + 3 : *url;
        const char *address = text_slice(start, strcspn(start, "/")), *colon = strrchr(address, ':');

        PUSH(addresses, colon && !strchr(colon, ']') ? address : text_format("%s:2379", address));
    }
    return addresses;
}

bool uses_joined_pd(const TidbCluster *cluster)
{
    return cluster_joins(cluster) && cluster->spec.component[PD].replicas == 0;
}

const char *address_host(const char *address)
{
    const char *scheme_end = strstr(text_or(address, ""), "://");
    const char *host = scheme_end ? scheme_end + 3 : text_or(address, ""), *port = strrchr(host, ':');

    return port ? text_slice(host, (size_t)(port - host)) : host;
}

int address_ordinal(const TidbCluster *cluster, ComponentId id, const char *address)
{
    const char *host = address_host(address), *dot = strchr(host, '.');

    if (!dot)
        return -1;
    const char *pod = text_slice(host, (size_t)(dot - host));
    int ordinal = ordinal_of(pod);
    if (ordinal < 0 || ordinal >= REPLICAS_LIMIT || !text_equal(pod, pod_name(cluster, id, ordinal)))
        return -1;
    return text_equal(dot + 1, peer_domain(cluster, id)) ? ordinal : -1;
}

const char *pd_endpoints(const TidbCluster *cluster, const char *prefix)
{
    if (!uses_joined_pd(cluster))
        return text_format("%s%s:2379", prefix, set_name(cluster, PD));
    return text_format("%s%s", prefix, texts_join(joined_pd_addresses(cluster), text_format(",%s", prefix)));
}

const char *any_address(const TidbCluster *cluster)
{
    return cluster->spec.prefer_ipv6 ? "[::]" : "0.0.0.0";
}
