#include "reconcile/observe/live_config.h"

#include "api/config/changes.h"
#include "api/config/values.h"
#include "api/pod/config.h"

/* How many resync periods pass before a TiKV or a TiDB is asked again. PD is one server, and is asked in each. */
enum { PERIODS_BETWEEN_READS = 4 };

bool rendered_config(const ComponentSpec *spec, ComponentId id, const Rendering *rendering, Config *out)
{
    Toml *tree;

    if (!rendering->config || !config_tree(id, rendering->config, &tree))
        return false;
    *out = config_of(spec, id, rendering->image, tree);
    return true;
}

Pairs online_values(const ComponentSpec *spec, ComponentId id, const Rendering *rendering)
{
    Pairs values = {0};
    Config config;

    if (id > TIDB || !rendered_config(spec, id, rendering, &config))
        return values;
    EACH (entry, config.entries)
        if (is_online(entry->row, id, config.release))
            PUSH(values, (Pair){entry->key, value_text(entry->row, entry->value)});
    return values;
}

Texts watched_keys(const Snapshot *snapshot, ComponentId id)
{
    const ComponentLedger *ledger = &snapshot->ledger.component[id];
    Pairs values = online_values(&snapshot->cluster->spec.component[id], id, &ledger->current);
    Texts keys = {0};

    EACH (value, values)
        PUSH(keys, value->key);
    EACH (key, ledger->trial.keys)
        PUSH(keys, key->key);
    return keys;
}

const OnlineKey *open_key(const ComponentLedger *ledger, const char *key)
{
    EACH (candidate, ledger->online)
        if (!candidate->done_at && text_equal(candidate->key, key))
            return candidate;
    return NULL;
}

bool config_is_due(const ComponentLedger *ledger, const LiveConfig *live, bool settled)
{
    EACH (key, ledger->online)
        if (!key->done_at && live->read_at <= key->at)
            return true;
    EACH (key, ledger->trial.keys)
        if (live->read_at <= key->at)
            return true;
    return settled && (live->expired || live->asked_at <= ledger->config_since);
}

LiveConfig live_config_now(const Snapshot *snapshot, const char *pod, LiveConfig before)
{
    LiveConfig live = before;

    EACH (reading, snapshot->database.configs) {
        if (!text_equal(reading->pod, pod))
            continue;
        live.asked_at = snapshot->now;
        if (reading->answered) {
            live.read_at = snapshot->now;
            live.values = reading->values;
        }
    }
    Millis period = snapshot->settings->resync_period * (pod && live.read_at ? PERIODS_BETWEEN_READS : 1);
    live.expired = held_for(snapshot, live.asked_at) >= period;
    return live;
}

LiveConfig live_config_copy(LiveConfig live)
{
    UNSHARE(live.values);
    UNSHARE(live.told);
    EACH (value, live.values)
        *value = (Pair){text_copy(value->key), text_copy(value->value)};
    EACH (told, live.told)
        *told = (Told){text_copy(told->key), text_copy(told->value), text_copy(told->refusal), told->at};
    return live;
}
