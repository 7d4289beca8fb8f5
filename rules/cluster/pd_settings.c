/* Settings that PD reads from its file only at its first start, and from then on keeps for itself. */
#include "api/pod/config.h"
#include "base/json/tree.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"

static bool same_value(const Toml *a, const Toml *b)
{
    if (a && b && a->type == TOML_INTEGER && b->type == TOML_FLOAT)
        return (double)a->integer == b->real;
    if (a && b && a->type == TOML_FLOAT && b->type == TOML_INTEGER)
        return same_value(b, a);
    return a && b ? text_equal(toml_write_value(a), toml_write_value(b)) : a == b;
}

static bool is_pds_default(const char *key, const Toml *value)
{
    return !value || (text_equal(key, "replication.max-replicas") && same_value(value, toml_integer(3))) ||
           (value->type == TOML_ARRAY && value->items.count == 0);
}

static void report_stored_setting(Report *out, const char *key, const Toml *was, const Toml *now)
{
    if (!same_value(was, now) && !(is_pds_default(key, was) && is_pds_default(key, now)))
        report(out, "spec.pd.config",
               "changing %s from %s to %s has no effect, even after a restart: PD keeps the value that it stored.",
               text_shorten(key, 100), text_or(value_shown(was), "unset"), text_or(value_shown(now), "unset"));
}

static void compare_tables(Report *out, const char *name, const Toml *before, const Toml *after)
{
    const Toml *was = toml_get(before, name), *now = toml_get(after, name), *empty = toml_table();

    was = was ? was : empty;
    now = now ? now : empty;
    if (MOST(was->entries.count, now->entries.count) > JUDGED_ITEM_LIMIT)
        return;
    EACH (entry, now->entries)
        report_stored_setting(out, text_format("%s.%s", name, entry->key), toml_get(was, entry->key), entry->value);
    EACH (entry, was->entries)
        if (!toml_get(now, entry->key))
            report_stored_setting(out, text_format("%s.%s", name, entry->key), entry->value, NULL);
}

static void pd_setting_stored(const Change *change, Report *out)
{
    const ComponentSpec *old = stored_component(change, PD), *spec = &change->after.cluster->spec.component[PD];

    if (!old || !spec->present || json_identical(old->config, spec->config) || cluster_life(change) != LIFE_STARTED)
        return;
    const Toml *before = parsed_config(old, PD), *after = parsed_config(spec, PD);
    if (before && after) {
        compare_tables(out, "schedule", before, after);
        compare_tables(out, "replication", before, after);
    }
}

static const Rule rules[] = {
    {
        .id = "pd-setting-stored",
        .level = LEVEL_WARN,
        .summary = "An edit under `schedule` or `replication` does not reach a PD that has started.",
        .fix = "Change it with `pd-ctl config set`, or with SET CONFIG in SQL.",
        .check = {[ON_CLUSTER] = pd_setting_stored},
    },
};

const RuleTable pd_setting_rules = {rules, COUNT(rules)};
