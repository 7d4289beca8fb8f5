/* The settings that a cluster keeps for life, whatever its spec says later. */
#include "reconcile/planner.h"

Birth birth_of(const TidbCluster *cluster)
{
    const ClusterSpec *spec = &cluster->spec;
    const ClusterReference *joins = &spec->joins;
    Birth birth = {cluster_instance(cluster),
                   text_or(spec->cluster_domain, NULL),
                   text_or(spec->component[PD].data_sub_dir, NULL),
                   text_or(spec->component[TIKV].data_sub_dir, NULL),
                   spec->prefer_ipv6,
                   spec->tls,
                   spec->across_k8s,
                   .pd_addresses = spec->pd_addresses};

    if (!text_empty(joins->name))
        birth.joins = (ClusterReference){joins->name, text_or(joins->namespace, cluster->meta.namespace),
                                         text_or(joins->domain, NULL)};
    return birth;
}

/* Two edits lose nothing: following PD to new addresses, and standing alone once there is a PD of one's own. */
static bool join_may_change(const TidbCluster *asked, const Ledger *ledger)
{
    const Birth *birth = &ledger->birth;

    if (!cluster_joins(asked))
        return ledger->component[PD].replicas > 0;
    return birth->pd_addresses.count > 0 && !birth->joins.name && text_empty(asked->spec.joins.name);
}

/* Selectors are fixed from the first object on; the rest only once there is data. */
const TidbCluster *cluster_as_born(const TidbCluster *asked, const Ledger *ledger)
{
    const Birth *birth = &ledger->birth;

    if (!ledger->format)
        return asked;
    TidbCluster *cluster = NEW(TidbCluster);
    *cluster = *asked;
    UNSHARE(cluster->meta.labels);
    pairs_set(&cluster->meta.labels, LABEL_INSTANCE, birth->instance);
    if (!ledger->cluster_id)
        return cluster;
    cluster->spec.cluster_domain = birth->cluster_domain;
    cluster->spec.prefer_ipv6 = birth->prefer_ipv6;
    cluster->spec.tls = birth->tls;
    cluster->spec.across_k8s = birth->across_k8s;
    cluster->spec.component[PD].data_sub_dir = birth->pd_data_sub_dir;
    cluster->spec.component[TIKV].data_sub_dir = birth->tikv_data_sub_dir;
    if (asked->faults.count > 0 || !join_may_change(asked, ledger)) {
        cluster->spec.joins = birth->joins;
        cluster->spec.pd_addresses = birth->pd_addresses;
    }
    return cluster;
}

static const char *yes_or_no(bool value)
{
    return value ? "true" : "false";
}

void keep_birth_settings(const Snapshot *s, Plan *plan)
{
    Birth asked = birth_of(s->inventory.cluster), born = plan->ledger.birth = birth_of(s->cluster);
    const struct {
        const char *path, *born, *asked;
    } settings[] = {
        {"metadata.labels[" LABEL_INSTANCE "]", born.instance, asked.instance},
        {"spec.clusterDomain", born.cluster_domain, asked.cluster_domain},
        {"spec.pd.dataSubDir", born.pd_data_sub_dir, asked.pd_data_sub_dir},
        {"spec.tikv.dataSubDir", born.tikv_data_sub_dir, asked.tikv_data_sub_dir},
        {"spec.preferIPv6", yes_or_no(born.prefer_ipv6), yes_or_no(asked.prefer_ipv6)},
        {"spec.tlsCluster.enabled", yes_or_no(born.tls), yes_or_no(asked.tls)},
        {"spec.acrossK8s", yes_or_no(born.across_k8s), yes_or_no(asked.across_k8s)},
        {"spec.cluster.name", born.joins.name, asked.joins.name},
        {"spec.cluster.namespace", born.joins.namespace, asked.joins.namespace},
        {"spec.cluster.clusterDomain", born.joins.domain, asked.joins.domain},
        {"spec.pdAddresses", texts_join(born.pd_addresses, ","), texts_join(asked.pd_addresses, ",")},
    };

    for (size_t i = 0; i < COUNT(settings); i++)
        if (!text_equal(settings[i].born, settings[i].asked))
            add_step(plan, STEP_BLOCKED, "FixedAtBirth",
                     "%s cannot change from \"%s\" to \"%s\" in a cluster that exists, so the old value is still used. "
                     "Put it back",
                     settings[i].path, text_or(settings[i].born, ""), text_shorten(settings[i].asked, 100));
}
