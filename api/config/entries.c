#include "api/config/entries.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "api/config/values.h"

/* No section has a longer path, so a deeper table is one unknown entry. */
enum { SECTION_PATH_LIMIT = 64 };

/* The Go servers ignore case. */
static const char *key_of(ComponentId id, const char *section, const char *name)
{
    const char *quote = strchr(name, '.') ? "\"" : "";
    const char *parts[] = {section, *section ? "." : "", quote, name, quote};
    char *key = arena_alloc(strlen(section) + strlen(name) + sizeof ".\"\""), *end = key;

    for (size_t i = 0; i < COUNT(parts); i++)
        end = stpcpy(end, parts[i]);
    for (char *at = key; *at && (id == PD || id == TIDB); at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static void add_entries(Config *config, const char *section, const Toml *table)
{
    EACH (entry, table->entries) {
        const char *key = key_of(config->id, section, entry->key);
        const ConfigKey *row = config_key(config->id, key);

        if (!row && entry->value->type == TOML_TABLE && strlen(key) < SECTION_PATH_LIMIT)
            add_entries(config, key, entry->value);
        else
            PUSH(config->entries, (ConfigEntry){key, row, entry->value});
    }
}

static bool is_in_a_map(const Config *config, const char *key)
{
    Json written = config->spec->config;

    if (config->id == TIFLASH)
        written = json_get(written, text_slice(key, strcspn(key, ".")));
    return json_type(written) == JSON_OBJECT;
}

/* NULL where the value is to stay. */
static Toml *fitted(const Config *config, const ConfigEntry *entry)
{
    const Toml *value = entry->value;
    KeyType type = entry->row ? entry->row->type : K_ANY;
    Toml *fit = NULL;

    if (type >= K_U32 && type <= K_I64 && value->type == TOML_FLOAT && fabs(value->real) < 9e18 &&
        value->real == (double)(int64_t)value->real) {
        fit = toml_integer((int64_t)value->real);
    } else if (type == K_REAL && value->type == TOML_INTEGER && (config->id == PD || config->id == TIDB)) {
        fit = NEW(Toml);
        *fit = (Toml){TOML_FLOAT, .real = (double)value->integer};
    } else if (type == K_BOOL && config->id == PD &&
               (text_equal(value->text, "true") || text_equal(value->text, "false"))) {
        fit = toml_bool(text_equal(value->text, "true"));
    }
    return fit && is_in_a_map(config, entry->key) ? fit : NULL;
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const ConfigEntry *)a)->key, ((const ConfigEntry *)b)->key);
}

Config config_of(const ComponentSpec *spec, ComponentId id, const char *image, const Toml *tree)
{
    Config config = {id, release_of(id, image), .spec = spec};

    add_entries(&config, "", tree);
    EACH (entry, config.entries) {
        const Toml *fit = fitted(&config, entry);

        entry->value = fit ? fit : entry->value;
    }
    SORT(config.entries, by_key);
    return config;
}

void fit_types(const ComponentSpec *spec, ComponentId id, Toml *tree)
{
    Config config = {id, .spec = spec};

    add_entries(&config, "", tree);
    EACH (entry, config.entries) {
        const Toml *fit = fitted(&config, entry);

        if (fit)
            *(Toml *)entry->value = *fit;
    }
}

const ConfigEntry *config_entry(const Config *config, const char *key)
{
    return config->entries.count == 0 ? NULL
                                      : bsearch(&(ConfigEntry){.key = key}, config->entries.items,
                                                config->entries.count, sizeof(ConfigEntry), by_key);
}

/* The one default that has changed between releases, and that other keys decide too. */
static const char *usual_region_size(const Config *config, const ConfigKey *row)
{
    if (config_entry(config, "raftstore.region-split-size") ||
        !text_equal(text_or(effective_text(config, "storage.engine"), "raft-kv"), "raft-kv"))
        return NULL;
    return config->release && config->release < R(8, 4, 0) ? "96MiB" : row->usual;
}

const char *effective_text(const Config *config, const char *key)
{
    const ConfigEntry *entry = config_entry(config, key);
    const ConfigKey *row = entry ? entry->row : config_key(config->id, key);
    const char *written = entry && row ? value_text(row, entry->value) : NULL;

    if (!row || (written && !(row->zero_is_unset && value_number(config->id, row, written) == 0)))
        return written;
    return text_equal(key, "coprocessor.region-split-size") ? usual_region_size(config, row) : row->usual;
}

double effective_number(const Config *config, const char *key)
{
    const ConfigKey *row = config_key(config->id, key);

    return row ? value_number(config->id, row, effective_text(config, key)) : NAN;
}
