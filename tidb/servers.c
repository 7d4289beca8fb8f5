#include "tidb/servers.h"

#include "base/http/refused_addresses.h"
#include "base/json/tree.h"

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

bool is_joined_address(const char *pod_or_address)
{
    return text_contains(pod_or_address, ":");
}

void guard_joined_call(HttpCall *call, const char *pod_or_address)
{
    if (is_joined_address(pod_or_address))
        call->refuse_address = address_refusal;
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

/* TiProxy merges this into its config. Its certificate is not checked, as in probe_query(). */
HttpCall labels_command(ComponentId id, const char *origin, Pairs labels)
{
    Buf table = {0};

    if (id == TIDB)
        return (HttpCall){"POST", text_format("%s/labels", origin), .body = tree_print(tree_from_pairs(labels)),
                          .reply_limit = 64 * KIB};
    buf_add(&table, "[labels]\n");
    EACH (label, labels)
        buf_format(&table, "\"%s\" = \"%s\"\n", label->key, label->value);
    return (HttpCall){"PUT", text_format("%s/api/admin/config/", origin), .body = buf_text(&table),
                      .reply_limit = 64 * KIB, .tls.insecure = true};
}

bool takes_labels(ComponentId id, Version version)
{
    return (id == TIDB || id == TIPROXY) &&
           (!version.known ||
            version_compare(version, id == TIDB ? (Version){true, 6, 3, 0} : (Version){true, 1, 1, 0}) >= 0);
}
