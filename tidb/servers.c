#include "tidb/servers.h"

#include <string.h>

#include "storage/s3.h"

const char *peer_domain(const TidbCluster *cluster, ComponentId id)
{
    const char *domain = text_or(cluster->spec.cluster_domain, "");

    return text_format("%s-%s-peer.%s.svc%s%s", cluster->meta.name, components[id].name, cluster->meta.namespace,
                       *domain ? "." : "", domain);
}

/* In the legacy layout, its API is served with the certificate that TiDB shows to SQL clients. */
static bool tiproxy_borrows_tls(const TidbCluster *cluster)
{
    return cluster->spec.component[TIDB].client_tls && text_empty(cluster->spec.component[TIPROXY].cert_layout);
}

/* The names that TiDB Operator dials, since users' certificates are made to cover them. */
const char *server_origin(const TidbCluster *cluster, ComponentId id, const char *pod)
{
    const char *domain = text_or(cluster->spec.cluster_domain, "");

    if (is_joined_address(pod))
        return text_format("%s://%s", cluster_scheme(cluster), pod);
    return text_format("%s://%s.%s-%s-peer.%s%s%s:%d",
                       id == TIPROXY && tiproxy_borrows_tls(cluster) ? "https" : cluster_scheme(cluster), pod,
                       cluster->meta.name, components[id].name, cluster->meta.namespace, *domain ? ".svc." : "", domain,
                       components[id].status_port);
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

bool is_joined_address(const char *pod_or_address)
{
    return text_contains(pod_or_address, ":");
}

void guard_joined_call(HttpCall *call, const char *pod_or_address)
{
    if (is_joined_address(pod_or_address))
        call->refuse_address = storage_refuse_address;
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

HttpCall tidb_ddl_command(const char *origin, bool pause)
{
    return (HttpCall){
        .method = "POST",
        .url = text_format("%s/upgrade/%s", origin, pause ? "start" : "finish"),
        .reply_limit = 64 * KIB,
    };
}

bool tidb_pauses_ddl(Version version)
{
    if (version.major == 7 && version.minor == 1)
        return version.patch >= 2;
    return version.known && version_compare(version, (Version){true, 7, 4, 0}) >= 0;
}

bool tidb_runs_bootstrap_sql(const TidbCluster *cluster)
{
    return version_compare(version_parse(image_tag(component_image(cluster, TIDB))), (Version){true, 6, 5, 1}) >= 0;
}
