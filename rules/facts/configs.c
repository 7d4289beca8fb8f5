#include "rules/facts/configs.h"

#include "api/pod/config.h"
#include "base/json/tree.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than TOML_DEPTH_LIMIT */
static size_t count_keys(const Toml *table)
{
    size_t count = table->entries.count;

    EACH (entry, table->entries)
        if (count <= JUDGED_KEY_LIMIT)
            count += count_keys(entry->value);
    return count;
}

bool config_in(const TidbCluster *cluster, ComponentId id, Config *out)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const Toml *tree = spec->present ? parsed_config(spec, id) : NULL;

    if (!tree || count_keys(tree) > JUDGED_KEY_LIMIT)
        return false;
    *out = config_of(spec, id, wanted_image(cluster, id), tree);
    out->has_run = cluster->status.component[id].stores.count > 0;
    return true;
}

bool edited_keys(const Change *change, ComponentId id, KeyChanges *out)
{
    const ComponentSpec *old = stored_component(change, id);
    Config before, after;

    *out = (KeyChanges){0};
    if (!old || json_identical(old->config, change->after.cluster->spec.component[id].config))
        return old != NULL;
    if (!config_in(change->before.cluster, id, &before) || !config_in(change->after.cluster, id, &after))
        return false;
    *out = config_changes(&before, &after);
    return true;
}

bool edit_moves_data(const Change *change)
{
    KeyChanges changes;

    if (change->subject != ON_CLUSTER || !change->facts.reconciled || !edited_keys(change, PD, &changes))
        return false;
    EACH (edited, changes)
        if (edited->timing == ONLINE &&
            (text_equal(edited->key, KEY_MAX_REPLICAS) || text_equal(edited->key, KEY_ISOLATION_LEVEL)))
            return cluster_life(change) != LIFE_NOT_STARTED;
    return false;
}
