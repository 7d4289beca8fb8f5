/* Config: from the spec to a ConfigMap's data, and back. */
#include <string.h>

#include "reconcile/render_parts.h"

/* TiFlash's tables and their keys in the ConfigMap. A Rendering holds the two texts as one JSON object. */
static const Pair tiflash_files[] = {{"config", "config_templ.toml"}, {"proxy", "proxy_templ.toml"}};

/* The keys that TiCDC takes as flags, or as TZ, and what a map calls them. */
static const struct {
    const char *key, *in_map, *by_default;
} ticdc_keys[] = {{"gc-ttl", "gcTTL", "86400"},
                  {"log-file", "logFile", ""},
                  {"log-level", "logLevel", "info"},
                  {"tz", "timezone", NULL}};

static bool read_tiflash_files(Json files, Toml **out, Error *err)
{
    *out = toml_table();
    if (json_type(files) == JSON_STRING && !json_is(files, ""))
        return failed(err, "it must be a map with the members config and proxy");
    for (const Pair *file = tiflash_files; file < tiflash_files + COUNT(tiflash_files); file++) {
        Json text = json_get(files, file->key);
        Toml *part;
        Error cause;

        if (json_present(text) && json_type(text) != JSON_STRING && json_type(text) != JSON_OBJECT)
            return failed(err, "%s must be TOML text or a map", file->key);
        if (!component_config(&(ComponentSpec){.config = text}, &part, &cause))
            return failed(err, "in %s, %s", file->key, cause.message);
        toml_set(*out, file->key, part);
    }
    return true;
}

bool spec_config(const ComponentSpec *spec, ComponentId id, Toml **out, Error *err)
{
    if (id == TIFLASH)
        return read_tiflash_files(spec->config, out, err);
    if (id != TICDC || json_type(spec->config) != JSON_OBJECT)
        return component_config(spec, out, err);
    cJSON *map = tree_from(spec->config);
    for (size_t i = 0; i < COUNT(ticdc_keys); i++) {
        if (TREE_AT(map, ticdc_keys[i].in_map))
            tree_set(map, ticdc_keys[i].key, tree_copy(TREE_AT(map, ticdc_keys[i].in_map)));
        tree_set(map, ticdc_keys[i].in_map, NULL);
    }
    return toml_from_json(tree_json(map), out, err);
}

const char *config_text(const ComponentSpec *spec, ComponentId id, const char *path)
{
    Toml *config;
    const Toml *value = spec_config(spec, id, &config, NULL) ? toml_get(config, path) : NULL;

    return !value ? NULL : value->type == TOML_STRING ? value->text : toml_write_value(value);
}

Texts ticdc_config_flags(const ComponentSpec *spec)
{
    Texts flags = {0};
    size_t as_flags = 0;
    Toml *config;

    for (size_t i = 0; i < COUNT(ticdc_keys); i++) {
        const char *value = config_text(spec, TICDC, ticdc_keys[i].key);

        as_flags += value != NULL;
        if (ticdc_keys[i].by_default)
            PUSH(flags, text_format("--%s=%s", ticdc_keys[i].key, value ? value : ticdc_keys[i].by_default));
    }
    /* Early releases have no such flag. */
    if (spec_config(spec, TICDC, &config, NULL) && config->entries.count > as_flags)
        PUSH(flags, "--config=/etc/ticdc/ticdc.toml");
    return flags;
}

void config_default(Toml *config, const char *path, Toml *value)
{
    if (!toml_get(config, path))
        toml_set(config, path, value);
}

static void add_saved_defaults(ComponentId id, Toml *config)
{
    if (id == TIDB)
        config_default(config, "log.file.max-backups", toml_integer(3));
}

const char *normal_config(ComponentId id, Toml *config)
{
    add_saved_defaults(id, config);
    return toml_write(config);
}

static void add_own_keys(const TidbCluster *cluster, ComponentId id, Toml *config)
{
    const ComponentSpec *spec = &cluster->spec.component[id];

    add_saved_defaults(id, config);
    if (spec->dashboard_internal_proxy.set)
        toml_set(config, "dashboard.internal-proxy", toml_bool(spec->dashboard_internal_proxy.value));
    if (!text_empty(spec->bootstrap_sql))
        toml_set(config, "initialize-sql-file", toml_string(BOOTSTRAP_SQL_DIRECTORY "/bootstrap.sql"));
    if (id == TIFLASH)
        add_tiflash_config(cluster, config);
    if (id == TIPROXY) {
        toml_set(config, "workdir", toml_string("/var/lib/tiproxy/work"));
        toml_set(config, "proxy.pd-addrs", toml_string(pd_endpoints(cluster, "")));
        config_default(config, "proxy.require-backend-tls", toml_bool(false));
    }
    add_tls_config(cluster, id, config);
}

const char *render_config(const TidbCluster *cluster, ComponentId id, Toml *config)
{
    Pairs data = {0};

    add_own_keys(cluster, id, config);
    if (id != TIFLASH)
        return toml_write(config);
    for (const Pair *file = tiflash_files; file < tiflash_files + COUNT(tiflash_files); file++)
        pairs_set(&data, file->value, toml_write(toml_get(config, file->key)));
    return config_in_data(id, data);
}

static Json tiflash_texts(const char *config)
{
    Json texts = {0};

    return config && json_check(config, strlen(config), &texts, NULL) ? texts : (Json){0};
}

Pairs config_map_data(ComponentId id, const Rendering *rendering)
{
    Json texts = id == TIFLASH ? tiflash_texts(rendering->config) : (Json){0};
    Pairs data = {0};

    for (const Pair *file = tiflash_files; texts.at && file < tiflash_files + COUNT(tiflash_files); file++)
        pairs_set(&data, file->value, text_or(json_text(json_get(texts, file->key)), ""));
    if (id != TIFLASH && rendering->config)
        pairs_set(&data, CONFIG_KEY, rendering->config);
    if (layouts[id].script != SCRIPT_IN_COMMAND && rendering->script)
        pairs_set(&data, SCRIPT_KEY, rendering->script);
    return data;
}

const char *config_in_data(ComponentId id, Pairs data)
{
    if (id != TIFLASH)
        return pairs_get(data, CONFIG_KEY);
    cJSON *texts = cJSON_CreateObject();
    for (const Pair *file = tiflash_files; file < tiflash_files + COUNT(tiflash_files); file++) {
        if (!pairs_get(data, file->value))
            return NULL;
        tree_set(texts, file->key, STR(pairs_get(data, file->value)));
    }
    return tree_print(texts);
}

bool config_tree(ComponentId id, const char *config, Toml **out)
{
    return id == TIFLASH ? read_tiflash_files(tiflash_texts(config), out, NULL)
                         : toml_parse(config, strlen(config), out, NULL);
}
