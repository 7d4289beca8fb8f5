/* The settings that a cluster keeps for life, whatever its spec says later. */
#include "reconcile/plan/planner.h"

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

void keep_birth_settings(const Snapshot *s, Plan *plan)
{
    Birth asked = birth_of(s->inventory.cluster), born = plan->ledger.birth = birth_of(s->cluster);

    for (BirthSetting setting = 0; setting < BIRTH_SETTING_COUNT; setting++)
        if (!text_equal(birth_value(&born, setting), birth_value(&asked, setting)))
            add_step(plan, STEP_BLOCKED, "FixedAtBirth",
                     "%s\"%s\" in a cluster that exists, so the old value is still used. Put it back",
                     birth_complaint(setting, birth_value(&born, setting)),
                     text_shorten(birth_value(&asked, setting), 100));
}
