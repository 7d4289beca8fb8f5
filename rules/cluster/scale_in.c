/* A scale-in of TiKV or TiFlash that leaves fewer stores than copies of the data. */
#include "rules/facts/past.h"
#include "rules/facts/store_count.h"

enum { AILING_NAMED = 3 };

static Finding *report_too_few(const StoreCount *tally, Report *out)
{
    const Edit *edit = tally->edit;
    Finding *finding =
        report(out, edit->replicas_field, "%s: %s, and %lld %s would remain%s.", cannot_scale_in(edit), tally->demand,
               edit->new_replicas + tally->peers, edit->new_replicas + tally->peers == 1 ? "store" : "stores",
               tally->peers > 0 ? ", with those of joined clusters" : "");

    if (edit->id == TIFLASH)
        finding->fix =
            "The store would stay Offline for ever. Lower the tables' counts first: ALTER TABLE ... SET TIFLASH REPLICA.";
    return finding;
}

static void too_few_stores(const Change *change, Report *out)
{
    Edits edits = replica_edits(change, shrinks_stores);

    EACH (edit, edits) {
        StoreCount tally = store_count_of(edit);
        const TidbCluster *cluster = edit->group.cluster;
        bool joins = cluster && cluster_joins(cluster);

        if (!too_few(&tally))
            continue;
        if (!tally.loses_store && !joins && cluster_life(change) == LIFE_UNKNOWN)
            only_warn(report_too_few(&tally, out), UNLESS_NEVER_STARTED);
        else if (tally.loses_store && joins && !tally.live && tally.peers == 0 && !group_status(&edit->group)->synced)
            only_warn(report_too_few(&tally, out),
                      "The stores of the cluster that it joins are not known, so this is only a warning.");
        else if (tally.loses_store)
            report_too_few(&tally, out);
    }
}

static void check_health(const StoreCount *tally, Report *out)
{
    Texts ailing = {0};

    if (too_few(tally) || !too_few_healthy(tally))
        return;
    EACH (holder, tally->holders)
        if (!holder->leaves && holder->state != STORE_UP && ailing.count < AILING_NAMED)
            PUSH(ailing, text_format("store %s is %s", holder->id, store_state_name(holder->state)));
    report(out, tally->edit->replicas_field, "%s: %s, and only %lld of the stores that stay %s Up%s.",
           cannot_scale_in(tally->edit), tally->demand, tally->healthy, tally->healthy == 1 ? "is" : "are",
           ailing.count > 0 ? text_format(" (%s)", texts_join(ailing, ", ")) : "");
}

static void check_verified(const StoreCount *tally, Report *out)
{
    const Edit *edit = tally->edit;
    const Placement *asked = edit->change->facts.placement;
    const char *why = !asked ? "it was not asked" : text_or(asked->problem, "it lists none of this cluster's stores");

    if (edit->id == TIFLASH && !(tally->live && tally->live->answered[PLACEMENT_RULES]))
        report(out, edit->replicas_field,
               "the scale-in from %lld to %lld is not verified against PD's placement rules: %s.", edit->old_replicas,
               edit->new_replicas, why)
            ->fix =
            text_format("Check that no table has more than %lld TiFlash replicas, or a store stays Offline for ever.",
                        edit->new_replicas + tally->peers);
    else if (asked && !tally->live)
        report(out, edit->replicas_field,
               "the scale-in from %lld to %lld is not verified with PD, and was judged from status: %s.",
               edit->old_replicas, edit->new_replicas, why);
}

static void too_few_healthy_stores(const Change *change, Report *out)
{
    each_scale_in(change, check_health, out);
}

static void not_verified(const Change *change, Report *out)
{
    each_scale_in(change, check_verified, out);
}

static const Rule rules[] = {
    {
        .id = "too-few-stores",
        .level = LEVEL_DENY,
        .summary =
            "A scale-in leaves fewer TiKV stores than max-replicas, or fewer TiFlash stores than a table's replicas.",
        .fix =
            "The store would stay Offline for ever. Keep that many, or lower max-replicas first: in spec.pd.config, or with pd-ctl beside TiDB Operator.",
        .check = {[ON_CLUSTER] = too_few_stores, [ON_SET] = too_few_stores},
        .binding = true,
    },
    {
        .id = "too-few-healthy-stores",
        .level = LEVEL_DENY,
        .summary = "Too few of the stores that stay after a scale-in are up to take the data.",
        .fix = "The data has nowhere to go. Bring the others up first, then apply this again.",
        .check = {[ON_CLUSTER] = too_few_healthy_stores, [ON_SET] = too_few_healthy_stores},
    },
    {
        .id = "scale-in-not-verified",
        .level = LEVEL_WARN,
        .summary = "PD could not be asked about a scale-in, or its placement rules for TiFlash could not be read.",
        .fix = "Check max-replicas, zones and free space with pd-ctl.",
        .check = {[ON_CLUSTER] = not_verified, [ON_SET] = not_verified},
    },
};

const RuleTable scale_in_rules = {rules, COUNT(rules)};
