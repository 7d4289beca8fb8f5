#include "api/config/keys.h"

#include "api/releases.h"
#include "base/spelling.h"

#define PROXY "proxy."

/* A table, and the path under which its keys stand. */
static const struct Scope {
    ComponentId id;
    const char *prefix;
    const KeyTable *table;
} scopes[] = {
    {PD, "", &pd_keys},
    {TIKV, "", &tikv_keys},
    {TIKV, "rocksdb.defaultcf.", &family_keys},
    {TIKV, "rocksdb.writecf.", &family_keys},
    {TIKV, "rocksdb.lockcf.", &family_keys},
    {TIKV, "rocksdb.raftcf.", &family_keys},
    {TIKV, "raftdb.defaultcf.", &family_keys},
    {TIDB, "", &tidb_keys},
    {TIFLASH, "", &tiflash_keys},
};

Release release_of(ComponentId id, const char *image)
{
    Version version = version_parse(image_tag(image));

    return is_tidb_release(id, version) ? R(version.major, LEAST(version.minor, 99), LEAST(version.patch, 99)) : 0;
}

const char *release_text(Release release)
{
    return version_format((Version){true, release / 10000, release / 100 % 100, release % 100});
}

bool has_key_table(ComponentId id)
{
    return id <= TIFLASH;
}

/* TiFlash's proxy is a TiKV. NULL for any other key. */
static const char *as_tikvs(ComponentId id, const char *key)
{
    return id == TIFLASH ? text_after(key, PROXY) : NULL;
}

/* The first row whose name is that or sorts after it. */
static const ConfigKey *first_from(const KeyTable *table, const char *name)
{
    size_t low = 0, high = table->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (strcmp(table->keys[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < table->count ? &table->keys[low] : NULL;
}

static const ConfigKey *find(ComponentId id, const char *key, bool whole)
{
    for (const struct Scope *scope = scopes; scope < scopes + COUNT(scopes); scope++) {
        const char *name = scope->id == id ? text_after(key, scope->prefix) : NULL;
        const ConfigKey *row = name ? first_from(scope->table, name) : NULL;

        if (row && (whole ? text_equal(row->name, name) : text_after(row->name, name) != NULL))
            return row;
    }
    return as_tikvs(id, key) ? find(TIKV, as_tikvs(id, key), whole) : NULL;
}

const ConfigKey *config_key(ComponentId id, const char *key)
{
    return find(id, key, true);
}

bool is_config_section(ComponentId id, const char *path)
{
    return find(id, text_format("%s.", path), false) != NULL;
}

Presence key_presence(ComponentId id, const char *key, const ConfigKey *row, Release release)
{
    if (!row)
        return KEY_ABSENT;
    /* The proxy takes up TiKV's changes late, and by no fixed rule. */
    if (!table_covers(release) || (as_tikvs(id, key) && (row->since || row->until)))
        return KEY_DOUBTFUL;
    if (row->until && release >= row->until)
        return KEY_ABSENT;
    return release >= row->since ? KEY_PRESENT : row->backported ? KEY_DOUBTFUL : KEY_ABSENT;
}

static const char *last_part(const char *key)
{
    const char *dot = strrchr(key, '.');

    return dot ? dot + 1 : key;
}

/* The right name in the wrong section is as near as two slips, and one that only lacks its section as one. */
static size_t distance_to(const char *key, const char *candidate, size_t limit)
{
    size_t length = strlen(key), other = strlen(candidate);
    size_t far = MOST(length, other) - LEAST(length, other) < limit ? spelling_distance(key, candidate) : SIZE_MAX;

    if (other > length && candidate[other - length - 1] == '.' && text_ends_with(candidate, key))
        return 1;
    return text_equal(last_part(key), last_part(candidate)) ? LEAST(far, 2) : far;
}

const char *nearest_key(ComponentId id, const char *key, Release release)
{
    size_t best = LEAST(MOST(strlen(last_part(key)) / 4, 2), 5) + 1;
    const char *nearest = NULL;

    if (as_tikvs(id, key) && (nearest = nearest_key(TIKV, as_tikvs(id, key), release)))
        return text_format(PROXY "%s", nearest);
    for (const struct Scope *scope = scopes; scope < scopes + COUNT(scopes); scope++) {
        for (size_t i = 0; scope->id == id && i < scope->table->count; i++) {
            const ConfigKey *row = &scope->table->keys[i];
            const char *name = *scope->prefix ? text_format("%s%s", scope->prefix, row->name) : row->name;
            size_t far = key_presence(id, name, row, release) == KEY_ABSENT ? SIZE_MAX : distance_to(key, name, best);

            /* Of two as near, raftdb's is seldom the one. */
            if (far < best || (far == best && text_after(nearest, "raftdb."))) {
                best = far;
                nearest = name;
            }
        }
    }
    return nearest;
}
