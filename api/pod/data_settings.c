#include "api/pod/data_settings.h"

#include "api/claims.h"
#include "api/immutable.h"
#include "api/pod/config.h"
#include "api/releases.h"
#include "base/encode.h"
#include "base/json/tree.h"

#define MOVES "A restarted store would not find its data there."
#define SPELT "That is the same directory, but a store compares the text, and refuses to start."
#define FLIPS "It sets the format on disk, and a store with data in the other refuses to start."

#define TTL "storage.enable-ttl"
#define API "storage.api-version"
#define RAFT_DB "raftstore.raftdb-path"
#define RAFT_ENGINE "raft-engine.dir"
#define TITAN "rocksdb.titan.enabled"
#define METHOD "security.encryption.data-encryption-method"
#define MASTER_KEY "security.encryption.master-key"
#define POSSIBLE_KEY "possible-master-key" /* only in a note: the store may have started with it */
#define PREVIOUS_KEY "security.encryption.previous-master-key"

enum { PATH_LIMIT = 64 }; /* of one list, that are looked for among the volumes */

typedef enum Sort { FORMAT, DIRECTORY, DIRECTORIES /* which may grow */ } Sort;

static const struct DataKey {
    ComponentId id;
    Sort sort;
    const char *key;
    const char *usual;               /* "./" is TiKV's data directory, and "*" each of TiFlash's volumes */
    const char *older_key, *follows; /* the same setting in earlier releases; the one whose value is its default */
    bool as_written;                 /* TiKV compares its text, so even another way to write the same path fails */
} data_keys[] = {
    {TIKV, FORMAT, TTL, .usual = "false"},
    {TIKV, FORMAT, API, .usual = "1"},
    {TIKV, FORMAT, "storage.engine", .usual = "raft-kv"},
    {TIKV, DIRECTORY, RAFT_DB, .usual = "./raft"},
    {TIKV, DIRECTORY, RAFT_ENGINE, .usual = "./raft-engine"},
    {TIKV, DIRECTORY, "rocksdb.wal-dir", .usual = "./db", .as_written = true},
    {TIKV, DIRECTORY, "raftdb.wal-dir", .follows = RAFT_DB, .as_written = true},
    {TIKV, DIRECTORY, "rocksdb.titan.dirname", .usual = "./db/titandb"},
    {TIFLASH, DIRECTORY, "config.flash.proxy.data-dir", .usual = "/data0/proxy"},
    {TIFLASH, DIRECTORIES, "config.storage.main.dir", "*/db", .older_key = "config.path"},
    {TIFLASH, DIRECTORIES, "config.storage.raft.dir", "/data0/kvstore", .older_key = "config.raft.kvstore_path"},
    {TIFLASH, DIRECTORIES, "config.storage.latest.dir", .follows = "config.storage.main.dir"},
};

#define EACH_DATA_KEY(row, component)                                                      \
    for (const struct DataKey *row = data_keys; row < data_keys + COUNT(data_keys); row++) \
        if ((row)->id == (component))

static const char *text_at(const Toml *config, const char *path)
{
    const Toml *value = toml_get(config, path);

    return !value ? NULL : value->type == TOML_STRING ? text_or(value->text, NULL) : toml_write_value(value);
}

/* Those that the config itself gives. */
static Texts written_paths(const Toml *config, const struct DataKey *row)
{
    const Toml *value = toml_get(config, row->key);
    Texts paths = {0};

    value = value || !row->older_key ? value : toml_get(config, row->older_key);
    if (value && value->type == TOML_STRING && row->sort == DIRECTORIES)
        paths = text_split(value->text, ',');
    else if (value && !text_empty(value->text))
        PUSH(paths, value->text);
    for (size_t i = 0; value && i < value->items.count; i++)
        PUSH(paths, text_or(value->items.items[i]->text, ""));
    return paths;
}

static const char *paths_of(const ComponentSpec *spec, const Toml *config, const struct DataKey *row, Pairs earlier)
{
    Texts paths = written_paths(config, row);

    if (paths.count == 0 && row->follows)
        return pairs_get(earlier, row->follows);
    if (paths.count == 0 && *row->usual == '*')
        for (size_t i = 0; i < MOST(spec->storage_claims.count, 1); i++)
            PUSH(paths, text_format("/data%zu%s", i, row->usual + 1));
    if (paths.count == 0)
        PUSH(paths, *row->usual == '.' ? text_format("/var/lib/tikv/%s/%s", text_or(spec->data_sub_dir, ""), row->usual)
                                       : row->usual);
    EACH (path, paths)
        *path = plain_path(*path);
    SORT(paths, texts_order);
    return texts_join(paths, ",");
}

/* TiFlash's proxy is a TiKV. */
static const char *in_file(ComponentId id, const char *key)
{
    return id == TIFLASH ? text_format("proxy.%s", key) : key;
}

/* A key's region and endpoint only say how to reach it. NULL for none. */
static const char *key_identity(const Toml *config, const char *table)
{
    const char *type = text_at(config, text_format("%s.type", table));

    if (!type || text_equal(type, "plaintext"))
        return NULL;
    return digest(text_format("%s %s %s", type, plain_path(text_at(config, text_format("%s.path", table))),
                              text_or(text_at(config, text_format("%s.key-id", table)), "")));
}

static const char *written_key(const struct DataKey *row)
{
    return text_format("%s as written", row->key);
}

Pairs data_settings(const ComponentSpec *spec, ComponentId id, const Toml *config, Version version)
{
    Pairs settings = {0};

    EACH_DATA_KEY (row, id) {
        const char *value = row->sort == FORMAT ? text_or(text_at(config, row->key), row->usual)
                                                : paths_of(spec, config, row, settings);

        /* Since v7.6, Raft Engine's default is under raftdb-path where that is set. */
        if (text_equal(row->key, RAFT_ENGINE) && !text_at(config, RAFT_ENGINE) && text_at(config, RAFT_DB)) {
            if (!is_tidb_release(id, version))
                continue;
            if (version_compare_minor(version, (Version){true, 7, 6, 0}) >= 0)
                value = text_format("%s/raft-engine", pairs_get(settings, RAFT_DB));
        }
        PUSH(settings, (Pair){row->key, value});
        if (row->as_written)
            PUSH(settings, (Pair){written_key(row), text_or(text_at(config, row->key), "unset")});
    }
    const Pair others[] = {{TITAN, text_at(config, TITAN)},
                           {METHOD, text_at(config, in_file(id, METHOD))},
                           {MASTER_KEY, key_identity(config, in_file(id, MASTER_KEY))},
                           {PREVIOUS_KEY, key_identity(config, in_file(id, PREVIOUS_KEY))}};
    for (size_t i = 0; i < COUNT(others); i++)
        if (others[i].value)
            PUSH(settings, others[i]);
    return settings;
}

static bool encrypts(Pairs settings)
{
    return !text_equal(text_or(pairs_get(settings, METHOD), "plaintext"), "plaintext");
}

Pairs noted_data_settings(const Claim *claim)
{
    const char *text =
        claim && !claim_marked(claim) ? pairs_get(claim->meta.annotations, ANNOTATION_DATA_SETTINGS) : NULL;
    Pairs noted = {0};
    Json note = {0};

    if (text && json_check(text, strlen(text), &note, NULL))
        JSON_EACH (entry, note)
            if (entry.keyed && json_text(entry.value) && noted.count < DECODE_PAIR_LIMIT)
                PUSH(noted, (Pair){json_text(entry.key), json_text(entry.value)});
    return noted;
}

const char *data_settings_note(const Claim *claim, Pairs settings, const char *version, StartedWith started)
{
    cJSON *note = tree_from_pairs(noted_data_settings(claim));
    Version release = version_parse(version);

    /* Titan is on by default in a store that is created on v7.6 or later, and leaves files once it has been on. */
    if (text_equal(pairs_get(settings, TITAN), "true"))
        tree_set(note, TITAN, STR("true"));
    if (started == STARTED_WITH_EITHER && encrypts(settings) && pairs_get(settings, MASTER_KEY) &&
        !text_equal(pairs_get(settings, MASTER_KEY), tree_text(TREE_AT(note, MASTER_KEY))))
        tree_set(note, POSSIBLE_KEY, STR(pairs_get(settings, MASTER_KEY)));
    if (started != STARTED_WITH_THESE)
        return tree_canonical(note);

    EACH (setting, settings)
        if (!TREE_AT(note, setting->key) || text_equal(setting->key, API) || text_equal(setting->key, TTL))
            tree_set(note, setting->key, STR(setting->value));
    if (!TREE_AT(note, TITAN) && pairs_get(settings, API))
        tree_set(note, TITAN, STR(version_compare_minor(release, (Version){true, 7, 6, 0}) < 0 ? "false" : "true"));
    /* The store keeps its dictionary of keys when encryption is turned off, so the method stays noted. */
    if (encrypts(settings))
        tree_set(note, METHOD, STR(pairs_get(settings, METHOD)));
    tree_set(note, MASTER_KEY, STR(pairs_get(settings, MASTER_KEY)));
    tree_set(note, POSSIBLE_KEY, NULL);
    tree_set(note, PREVIOUS_KEY, NULL);
    return tree_canonical(note);
}

static bool lies_under(const char *path, const char *mount)
{
    const char *rest = text_empty(mount) ? NULL : text_after(path, plain_path(mount));

    return rest && (!*rest || *rest == '/');
}

static bool outlives_pod(const ComponentSpec *spec, const char *volume)
{
    EACH (added, spec->additional_volumes)
        if (text_equal(added->name, volume))
            return !added->empty_dir && !added->ephemeral && !added->config_map;
    return true;
}

static bool is_mounted_by(const ComponentSpec *spec, Json mounts, const char *path)
{
    JSON_EACH (mount, mounts)
        if (lies_under(path, json_text(json_get(mount.value, "mountPath"))) &&
            outlives_pod(spec, json_text(json_get(mount.value, "name"))))
            return true;
    return false;
}

/* A relative path starts at the container's root. */
static bool lies_on_a_volume(const ComponentSpec *spec, ComponentId id, const char *written)
{
    Texts parts = text_split(written, '/'), kept = {0};

    EACH (part, parts) {
        if (text_equal(*part, ".."))
            kept.count -= kept.count > 0;
        else if (!text_equal(*part, "."))
            PUSH(kept, *part);
    }
    const char *path = text_format("/%s", texts_join(kept, "/"));
    bool found =
        (id == TIKV && lies_under(path, "/var/lib/tikv")) || is_mounted_by(spec, spec->additional_mounts, path);
    for (size_t i = 0; i < spec->storage_claims.count; i++)
        found = found || lies_under(path, text_format("/data%zu", i));
    EACH (volume, spec->storage_volumes)
        found = found || lies_under(path, volume->mount_path);
    JSON_EACH (container, spec->additional_containers)
        if (json_is(json_get(container.value, "name"), components[id].name))
            found = found || is_mounted_by(spec, json_get(container.value, "volumeMounts"), path);
    return found;
}

DataHazards directories_on_no_volume(const ComponentSpec *spec, ComponentId id, const Toml *config)
{
    DataHazards hazards = {0};

    EACH_DATA_KEY (row, id) {
        Texts paths = row->sort == FORMAT ? (Texts){0} : written_paths(config, row);

        paths.count = LEAST(paths.count, PATH_LIMIT);
        EACH (path, paths)
            if (!lies_on_a_volume(spec, id, *path))
                PUSH(
                    hazards,
                    (DataHazard){
                        row->key,
                        text_format(
                            "is %s, which lies on no volume that outlives the Pod. Each store would run until its container restarts, and never again.",
                            text_shorten(*path, 256)),
                        .fix = "Put it under the data volume, or under the mountPath of an entry of storageVolumes."});
    }
    return hazards;
}

Pairs lasting_settings(const ComponentSpec *spec, ComponentId id, Pairs settings)
{
    Pairs lasting = {0};

    EACH (setting, settings) {
        Texts paths = text_split(setting->value, ','), kept = {0};
        bool of_paths = false;

        EACH_DATA_KEY (row, id)
            of_paths |= row->sort != FORMAT && text_equal(row->key, setting->key);
        paths.count = LEAST(paths.count, PATH_LIMIT);
        EACH (path, paths)
            if (of_paths && lies_on_a_volume(spec, id, *path))
                PUSH(kept, *path);
        if (!of_paths || kept.count > 0)
            PUSH(lasting, (Pair){setting->key, of_paths ? texts_join(kept, ",") : setting->value});
    }
    return lasting;
}

static bool keeps_directories(const char *had, const char *wanted)
{
    Texts before = text_split(had, ','), after = text_split(wanted, ',');
    size_t at = 0;

    EACH (path, before) {
        while (at < after.count && strcmp(after.items[at], *path) < 0)
            at++;
        if (at == after.count || !text_equal(after.items[at], *path))
            return false;
    }
    return true;
}

static bool has_api(Pairs settings, const char *version, const char *ttl)
{
    return text_equal(pairs_get(settings, API), version) && text_equal(pairs_get(settings, TTL), ttl);
}

static bool drops_key(Pairs wanted, const char *key)
{
    return key && !text_equal(key, pairs_get(wanted, MASTER_KEY)) && !text_equal(key, pairs_get(wanted, PREVIOUS_KEY));
}

DataHazards data_hazards(ComponentId id, Pairs had, Pairs wanted)
{
    /* TiKV goes between these two by itself, while it holds only TiDB's data. Version 2 demands TTL. */
    bool to_v2 = has_api(had, "1", "false") && has_api(wanted, "2", "true");
    bool converts = to_v2 || (has_api(had, "2", "true") && has_api(wanted, "1", "false"));
    const char *key = encrypts(had) ? pairs_get(had, MASTER_KEY) : NULL;
    DataHazards hazards = {0};

    EACH_DATA_KEY (row, id) {
        const char *was = pairs_get(had, row->key), *now = pairs_get(wanted, row->key);
        const char *wrote = row->as_written ? pairs_get(had, written_key(row)) : NULL;

        if (wrote && text_equal(was, now) && !text_equal(wrote, pairs_get(wanted, written_key(row))))
            PUSH(hazards,
                 (DataHazard){row->key,
                              .problem = text_format("cannot change from %s to %s. %s", text_shorten(wrote, 256),
                                                     text_shorten(pairs_get(wanted, written_key(row)), 256), SPELT),
                              .of_directory = true});
        if (!was || !now || text_equal(was, now) ||
            (converts && (text_equal(row->key, API) || text_equal(row->key, TTL))) ||
            (row->sort != FORMAT && keeps_directories(was, now)) ||
            (row->follows && text_equal(was, pairs_get(had, row->follows)) &&
             text_equal(now, pairs_get(wanted, row->follows))))
            continue;
        PUSH(hazards, (DataHazard){row->key,
                                   .problem = text_format("cannot change from %s to %s. %s", text_shorten(was, 256),
                                                          text_shorten(now, 256), row->sort == FORMAT ? FLIPS : MOVES),
                                   .fix = text_equal(row->key, RAFT_ENGINE)
                                              ? text_format("Set it to %s.", text_shorten(was, 256))
                                              : NULL,
                                   .of_directory = row->sort != FORMAT});
    }
    if (to_v2 && !text_equal(pairs_get(had, TITAN), "false"))
        PUSH(
            hazards,
            (DataHazard){
                API,
                "cannot change from 1 to 2. That turns Titan off, and the large values that it holds would read as corrupt.",
                .fix = "Keep version 1, or restore a backup into a new cluster that has version 2."});
    if (drops_key(wanted, key) || drops_key(wanted, pairs_get(had, POSSIBLE_KEY)))
        PUSH(
            hazards,
            (DataHazard){
                in_file(id, MASTER_KEY),
                "would no longer be the key that the stores last started with. They could not decrypt their data.",
                .fix =
                    "Name that key under security.encryption.previous-master-key, and keep it there until every store's Pod has been replaced."});
    return hazards;
}

bool ttl_meets_tidb(const TidbCluster *cluster)
{
    const ComponentSpec *tikv = &cluster->spec.component[TIKV];

    return cluster->spec.component[TIDB].replicas > 0 && text_equal(config_text(tikv, TIKV, TTL), "true") &&
           !text_equal(config_text(tikv, TIKV, API), "2");
}
