/* A config as a flat list of keys, each with its row of the table. */
#pragma once

#include "api/cluster.h"
#include "api/config/keys.h"

typedef struct ConfigEntry {
    const char *key;      /* a dotted path. A part that holds a dot is in quotes */
    const ConfigKey *row; /* NULL if no release has it */
    const Toml *value;
} ConfigEntry;

/* A config, and the server that is to run on it. */
typedef struct Config {
    ComponentId id;
    Release release;
    const ComponentSpec *spec;
    LIST(ConfigEntry) entries; /* by key */
    bool has_run;              /* its stores have data */
} Config;

/* `tree` is shaped as spec_config() gives it. */
Config config_of(const ComponentSpec *spec, ComponentId id, const char *image, const Toml *tree);

const ConfigEntry *config_entry(const Config *config, const char *key); /* NULL if it is unset */

/* What the server takes a key to be: the written value or else its default. NULL and NAN are "not known". */
const char *effective_text(const Config *config, const char *key);
double effective_number(const Config *config, const char *key);

/*
 * A config in map form has passed through JSON, which cannot tell 1 from 1.0, and TiDB Operator's API had PD's booleans
 * in quotes. This gives such values the type that the server demands. config_of() does the same.
 */
void fit_types(const ComponentSpec *spec, ComponentId id, Toml *tree);
