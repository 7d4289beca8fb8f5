/* The settings that a cluster keeps for life, whatever its spec says later. */
#include "reconcile/plan/planner.h"

/* Two edits lose nothing: following PD to new addresses, and standing alone once there is a PD of one's own. */
static bool join_may_change(const TidbCluster *asked, const Ledger *ledger)
{
    const ImmutableSettings *immutable = &ledger->immutable;

    if (!cluster_joins(asked))
        return ledger->component[PD].replicas > 0;
    return immutable->pd_addresses.count > 0 && !immutable->joins.name && text_empty(asked->spec.joins.name);
}

/* Selectors are fixed from the first object on; the rest only once there is data. */
const TidbCluster *with_immutable_settings(const TidbCluster *asked, const Ledger *ledger)
{
    const ImmutableSettings *immutable = &ledger->immutable;

    if (!ledger->format)
        return asked;
    TidbCluster *cluster = NEW(TidbCluster);
    *cluster = *asked;
    UNSHARE(cluster->meta.labels);
    pairs_set(&cluster->meta.labels, LABEL_INSTANCE, immutable->instance);
    if (!ledger->cluster_id)
        return cluster;
    cluster->spec.cluster_domain = immutable->cluster_domain;
    cluster->spec.prefer_ipv6 = immutable->prefer_ipv6;
    cluster->spec.tls = immutable->tls;
    cluster->spec.across_k8s = immutable->across_k8s;
    cluster->spec.component[PD].data_sub_dir = immutable->pd_data_sub_dir;
    cluster->spec.component[TIKV].data_sub_dir = immutable->tikv_data_sub_dir;
    if (asked->faults.count > 0 || !join_may_change(asked, ledger)) {
        cluster->spec.joins = immutable->joins;
        cluster->spec.pd_addresses = immutable->pd_addresses;
    }
    return cluster;
}

void keep_immutable_settings(const Snapshot *s, Plan *plan)
{
    ImmutableSettings asked = immutable_settings_of(s->inventory.cluster),
                      original = plan->ledger.immutable = immutable_settings_of(s->cluster);

    for (ImmutableSetting setting = 0; setting < IMMUTABLE_SETTING_COUNT; setting++)
        if (!text_equal(immutable_value(&original, setting), immutable_value(&asked, setting)))
            add_step(plan, STEP_BLOCKED, "FixedAtBirth",
                     "%s\"%s\" in a cluster that exists, so the old value is still used. Put it back",
                     immutable_complaint(setting, immutable_value(&original, setting)),
                     text_shorten(immutable_value(&asked, setting), 100));
}
