/* Config: from the spec to a ConfigMap's data, and back. */
#include <string.h>

#include "api/addresses.h"
#include "api/config/entries.h"
#include "reconcile/render/parts.h"

/* TiFlash's tables and their keys in the ConfigMap. A Rendering holds the two texts as one JSON object. */
static const Pair tiflash_files[] = {{"config", "config_templ.toml"}, {"proxy", "proxy_templ.toml"}};

static void add_own_keys(const TidbCluster *cluster, ComponentId id, Toml *config)
{
    const ComponentSpec *spec = &cluster->spec.component[id];

    config_add_saved_defaults(id, config);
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

    fit_types(&cluster->spec.component[id], id, config);
    add_own_keys(cluster, id, config);
    if (id != TIFLASH)
        return toml_write(config);
    for (const Pair *file = tiflash_files; file < tiflash_files + COUNT(tiflash_files); file++)
        pairs_set(&data, file->value, toml_write(toml_get(config, file->key)));
    return config_in_data(id, data);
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
