/* A section, a config or a label that disappears from the manifest. */
#include "api/pod/config.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/past.h"

static bool only_tombstones(const ComponentStatus *status)
{
    EACH (store, status->stores)
        if (!text_equal(store->state, "Tombstone"))
            return false;
    return true;
}

static void judge_dropped(const Change *change, ComponentId id, Report *out)
{
    const char *field = text_format("spec.%s", components[id].name), *title = components[id].title;
    long long replicas = change->before.cluster->spec.component[id].replicas;
    Group group = group_of(change, id);
    const ComponentStatus *status = group_status(&group);

    if (!components[id].holds_data) {
        if (!change->facts.reconciled && group_has_pods(&group)) {
            Finding *finding = report(out, field, "is removed while %s has Pods.", title);

            finding->level = LEVEL_WARN;
            finding->fix = "TiDB Operator leaves them running, unmanaged. Delete their StatefulSet yourself.";
        }
        return;
    }
    /* Labels and a lost PD's members linger after the data has gone. */
    if (replicas == 0 && only_tombstones(status) &&
        (id == PD ? !group_has_pods(&group) : status->synced || !group_has_pods(&group)))
        return;
    if (group_has_run(&group))
        report(out, field, "cannot be removed while %s holds data%s.", title,
               replicas > 0 ? text_format(" (replicas: %lld)", replicas) : ": its scale-in has not ended");
    else if (replicas > 0 && cluster_life(change) == LIFE_UNKNOWN)
        only_warn(report(out, field, "cannot be removed while %s holds data.", title), UNLESS_NEVER_STARTED);
}

static void section_removed(const Change *change, Report *out)
{
    const TidbCluster *before = change->before.cluster, *after = change->after.cluster;
    int64_t pumps = 0;

    if (!before)
        return;
    EACH_COMPONENT (id)
        if (before->spec.component[id].present && !after->spec.component[id].present)
            judge_dropped(change, id, out);
    if (before->spec.pump.at && !after->spec.pump.at &&
        json_int(JSON_AT(before->status.source, "pump", "statefulSet", "readyReplicas"), &pumps) && pumps > 0)
        report(out, "spec.pump", "cannot be removed while Pump runs and holds binlogs.");
}

/* TiDB Operator makes no ConfigMap for these three without a config, and their Pods still mount one. */
static void config_removed(const Change *change, Report *out)
{
    if (!change->before.cluster)
        return;
    for (ComponentId id = PD; id <= TIDB; id++) {
        const ComponentSpec *was = &change->before.cluster->spec.component[id];
        const ComponentSpec *now = &change->after.cluster->spec.component[id];

        if (!now->present || json_present(now->config) || !json_present(was->config))
            continue;
        const Toml *config = parsed_config(was, id);
        Group group = group_of(change, id);
        bool had_settings = config && config->entries.count > 0;

        if (change->facts.reconciled && !had_settings)
            continue;
        Finding *finding = report(out, text_format("spec.%s.config", components[id].name), "is removed.");
        if (change->facts.reconciled)
            finding->fix = "All its settings go back to their defaults.";
        if (change->facts.reconciled || !had_settings || !group_has_run(&group) || group_unsettled(&group))
            finding->level = LEVEL_WARN;
    }
}

static void left_without_release(const Change *change, Report *out)
{
    if (change->facts.deselected)
        report(
            out, "metadata.labels",
            "no longer match tidegate's --selector, and the cluster was not released. tidegate stops where it is, and "
            "leaves what it has under way.")
            ->fix = text_format("Put the label back, and run `tidegate release %s` first.", change->before.meta->name);
}

static const Rule rules[] = {
    {
        .id = "section-removed",
        .level = LEVEL_DENY,
        .summary = "The section of a component that holds data is dropped.",
        .fix = "Its Pods would run on, unmanaged. Set its replicas to 0, wait until they are gone, then remove it.",
        .check = {[ON_CLUSTER] = section_removed},
        .binding = true,
    },
    {
        .id = "config-removed",
        .level = LEVEL_DENY,
        .summary = "The config of PD, TiKV or TiDB is dropped. Where tidegate reconciles, it is only a warning.",
        .fix =
            "TiDB Operator would stop making the ConfigMap that its Pods mount. Write `config: {}` for the defaults.",
        .check = {[ON_CLUSTER] = config_removed},
    },
    {
        .id = "left-without-release",
        .level = LEVEL_WARN,
        .summary = "A cluster loses the label that tidegate's --selector needs, and was not released.",
        .fix = "Put the label back, and run `tidegate release` first.",
        .check = {[ON_CLUSTER] = left_without_release},
    },
};

const RuleTable removal_rules = {rules, COUNT(rules)};
