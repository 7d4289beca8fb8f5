/*
 * The table of config keys of PD, TiKV, TiDB and TiFlash. Its facts are from the servers' sources, and
 * docs/config.md says how to bring it up to a new release.
 */
#pragma once

#include "api/component.h"

/* A release as one number. 0 is unknown, and as a bound it is none. */
typedef int Release;
#define R(major, minor, patch) (10000 * (major) + 100 * (minor) + (patch))
#define OLDEST_IN_TABLE R(6, 1, 0)
#define NEWEST_IN_TABLE R(8, 5, 7)

Release release_of(ComponentId id, const char *image);
const char *release_text(Release release);

static inline bool table_covers(Release release)
{
    return release >= OLDEST_IN_TABLE && release <= NEWEST_IN_TABLE;
}

typedef enum KeyType {
    K_ANY, /* not judged */
    K_BOOL,
    K_SWITCH, /* a boolean, which may be in quotes */
    K_U32,
    K_U64,
    K_I32,
    K_I64,
    K_REAL,
    K_SIZE,
    K_DURATION,
    K_MILLIS, /* a duration, or a number of milliseconds */
    K_TEXT,
    K_CHOICE,
    K_LEVELS, /* a choice for each of RocksDB's seven levels */
    K_TEXTS,
    K_MAP, /* of texts */
} KeyType;

/* When a new value takes effect. */
typedef enum Timing { AT_RESTART, ONLINE, AT_FIRST_START } Timing;

enum { ONLINE_VALUE_LIMIT = 1000 }; /* bytes. A longer value is not sent */

typedef struct ConfigKey {
    const char *name;
    KeyType type;
    Timing timing;
    const char *allowed;  /* choices as "a|b", or a range as "1..8", "2MiB.." or "..1ms" */
    const char *usual;    /* its default, where a judgement needs it */
    Release since, until; /* `until` is the first that lacks it */
    Release online_since;
    Release checked_since, checked_until; /* outside these, the server takes what `allowed` does not */
    bool backported;                      /* some releases before `since` have it too */
    bool any_case;
    bool zero_is_unset; /* or turns it off, which a running server cannot follow */
} ConfigKey;

/* Sorted by name. */
typedef struct KeyTable {
    const ConfigKey *keys;
    size_t count;
} KeyTable;

extern const KeyTable pd_keys, tikv_keys, family_keys, tidb_keys, tiflash_keys;

bool has_key_table(ComponentId id);

/* `key` is a dotted path, and TiFlash's starts with the name of its file. NULL if no release has it. */
const ConfigKey *config_key(ComponentId id, const char *key);

/* Whether keys lie under that path. */
bool is_config_section(ComponentId id, const char *path);

typedef enum Presence { KEY_ABSENT, KEY_DOUBTFUL, KEY_PRESENT } Presence;

Presence key_presence(ComponentId id, const char *key, const ConfigKey *row, Release release);

/* The key of that release that was most likely meant, or NULL. */
const char *nearest_key(ComponentId id, const char *key, Release release);
