/* The config that a running server reports, and the calls that change it. */
#include <math.h>
#include <stdlib.h>

#include "api/config/changes.h"
#include "api/config/values.h"
#include "tests/model/replies.h"

static Pair tikv_defaults[] = {{"gc.batch-keys", "512"},
                               {"gc.ratio-threshold", "1.1"},
                               {"log.level", "info"},
                               {"raftstore.apply-pool-size", "2"},
                               {"storage.block-cache.capacity", "1GiB"}};
static Pair tidb_defaults[] = {{"log.level", "info"}, {"pessimistic-txn.deadlock-history-capacity", "10"}};

/* A server reports a value in its own spelling. */
static const char *as_reported(ComponentId id, const ConfigKey *row, const char *text)
{
    double number = value_number(id, row, text);

    if (row->type == K_SIZE && fmod(number, MIB) == 0)
        return fmod(number, 1024.0 * MIB) == 0 ? text_format("%.0fGiB", number / MIB / 1024)
                                               : text_format("%.0fMiB", number / MIB);
    return row->type == K_DURATION && number >= 1 && id == PD ? duration_format((Millis)number) : text_copy(text);
}

Pairs model_settings_in(ComponentId id, const char *file)
{
    Pairs settings = {0};
    Toml *tree;

    if (!file || !toml_parse(file, strlen(file), &tree, NULL))
        return settings;
    Config config = config_of(&(ComponentSpec){0}, id, NULL, tree);
    EACH (entry, config.entries)
        if (entry->row && (id != PD || entry->row->timing == ONLINE))
            PUSH(settings, (Pair){entry->key, as_reported(id, entry->row, value_text(entry->row, entry->value))});
    return settings;
}

static Pairs settings_of(const Server *server)
{
    const ProcessSpec *spec = &server->process.spec;
    Pairs usual = spec->kind == TIKV ? (Pairs){tikv_defaults, COUNT(tikv_defaults), 0}
                                     : (Pairs){tidb_defaults, COUNT(tidb_defaults), 0};

    return pairs_merge(pairs_merge(usual, model_settings_in(spec->kind, spec->config)), server->settings);
}

const char *model_setting(const Process *process, const char *key)
{
    const Server *server = (const Server *)process;

    return pairs_get(process->spec.kind == PD ? server->cluster->settings : settings_of(server), key);
}

cJSON *model_settings_tree(ComponentId id, Pairs settings)
{
    cJSON *tree = cJSON_CreateObject();

    EACH (setting, settings) {
        Texts path = text_split(setting->key, '.');
        KeyType type = config_key(id, setting->key)->type;
        cJSON *section = tree;
        Json raw;

        for (size_t i = 0; i + 1 < path.count; i++)
            section = tree_branch(section, path.items[i]);
        bool bare = (type >= K_U32 && type <= K_REAL) || (type == K_BOOL && id != PD);
        tree_set(section, path.items[path.count - 1],
                 bare && json_check(setting->value, strlen(setting->value), &raw, NULL) ? RAW(raw)
                                                                                        : STR(setting->value));
    }
    return tree;
}

const char *model_set(Model *model, ComponentId id, Pairs *settings, Pairs values)
{
    EACH (value, values) {
        const ConfigKey *row = config_key(id, value->key);

        if (!row || row->timing != ONLINE)
            return text_format("config %s can not be changed", value->key);
        if (text_equal(value->value, MODEL_REFUSED_VALUE) ||
            (row->type >= K_U32 && row->type <= K_MILLIS && isnan(value_number(id, row, value->value))))
            return text_format("invalid value for %s", value->key);
    }
    ARENA_USE(&model->arena);
    EACH (value, values)
        pairs_set(settings, text_copy(value->key), as_reported(id, config_key(id, value->key), value->value));
    return NULL;
}

/* Of a TiKV or a TiDB. */
static const char *set_online(Model *model, Server *server, Pairs values)
{
    const char *const peer_down = "raftstore.max-peer-down-duration";

    /* Both were seen on a real TiKV: it panics without TTL, and it raises a value that it has taken. */
    if (pairs_get(values, "storage.ttl-check-poll-interval"))
        server->dies_at = server->due = model->now;
    if (value_number(TIKV, config_key(TIKV, peer_down), pairs_get(values, peer_down)) < 10 * MINUTE)
        pairs_set(&values, peer_down, "10m");
    const char *refusal = model_set(model, server->process.spec.kind, &server->settings, values);

    EACH (value, values)
        if (!refusal && text_equal(value->value, MODEL_DEADLY_VALUE))
            server->dies_at = server->due = model->now + model->periods.transfer;
    return refusal;
}

ModelReply model_get_settings(const Server *server)
{
    return reply_as(200, "application/json",
                    tree_print(model_settings_tree(server->process.spec.kind, settings_of(server))));
}

/* Its file is read-only. It makes the change first, and before v7.4 cannot be told to leave the file alone. */
ModelReply model_set_tikv_settings(Model *model, Server *server, const char *target, const char *body)
{
    Pairs values = {0};
    Json request;

    if (!json_check(body, strlen(body), &request, NULL) || json_type(request) != JSON_OBJECT)
        return reply_as(500, "", "failed to decode, error: wrong format");
    JSON_EACH (item, request)
        PUSH(values, (Pair){json_text(item.key), text_or(json_text(item.value), json_source(item.value))});
    const char *refusal = set_online(model, server, values);
    if (refusal)
        return reply_as(500, "", text_format("failed to update, error: \"%s\"", refusal));
    if (!text_contains(target, "persist=false") || version_compare_minor(server->version, (Version){true, 7, 4, 0}) < 0)
        return reply_as(500, "", "config changed, but failed to persist change due to err: Read-only file system");
    return reply_as(200, "", "");
}

/* A field that it does not know is passed over. */
ModelReply model_set_tidb_settings(Model *model, Server *server, const char *body)
{
    static Pair keys[] = {
        {"log_level", "log.level"},
        {"check_mb4_value_in_utf8", "instance.tidb_check_mb4_value_in_utf8"},
        {"deadlock_history_capacity", "pessimistic-txn.deadlock-history-capacity"},
        {"deadlock_history_collect_retryable", "pessimistic-txn.deadlock-history-collect-retryable"},
        {"transaction_summary_capacity", "transaction-summary.transaction-summary-capacity"},
        {"transaction_id_digest_min_duration", "transaction-summary.transaction-id-digest-min-duration"}};
    Texts fields = text_split(body, '&');
    Pairs values = {0};

    EACH (field, fields) {
        size_t size = strcspn(*field, "=");
        const char *key = pairs_get((Pairs){keys, COUNT(keys), 0}, text_slice(*field, size));
        const char *value = text_or(text_after(*field + size, "="), NULL);

        if (key && value)
            PUSH(values, (Pair){key, !text_after(key, "instance.") ? value : json_word(text_equal(value, "1"))});
    }
    const char *refusal = set_online(model, server, values);
    return reply_as(refusal ? 400 : 200, PLAIN_TEXT, text_or(refusal, ""));
}
