#include "api/tls_switch.h"

/* The components stop one after another, each within its grace period, and start in three rounds. */
Millis tls_outage(const TidbCluster *cluster)
{
    Millis length = MINUTE;

    EACH_COMPONENT (id)
        if (cluster->spec.component[id].replicas > 0)
            length += LEAST(MOST(int_or(cluster->spec.component[id].grace_period, 30), 0), INT32_MAX) * SECOND;
    return (length + MINUTE - 1) / MINUTE * MINUTE;
}

const TidbCluster *with_tls(const TidbCluster *cluster, bool on)
{
    if (cluster->spec.tls == on)
        return cluster;
    TidbCluster *other = NEW(TidbCluster);

    *other = *cluster;
    other->spec.tls = on;
    return other;
}

const TidbCluster *as_it_runs(const TidbCluster *cluster)
{
    if (!cluster)
        return NULL;
    EACH (member, cluster->status.component[PD].members)
        if (member->healthy && member->client_url)
            return with_tls(cluster, text_after(member->client_url, "https://") != NULL);
    return cluster;
}
