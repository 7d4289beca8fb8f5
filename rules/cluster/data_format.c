/* Config edits that move a store's data or flip its format. */
#include "api/immutable.h"
#include "api/pod/config.h"
#include "base/json/tree.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"

#define MOVES "A restarted store would not find its data there."
#define FLIPS "It sets the format on disk, and a store with data in the other refuses to start."

static const struct StoredKey {
    ComponentId id;
    const char *key, *usual; /* a `usual` that starts with "./" is under TiKV's data directory */
    const char *harm;
} stored_keys[] = {
    {TIKV, "storage.enable-ttl", "false", FLIPS},
    {TIKV, "storage.api-version", "1", FLIPS},
    {TIKV, "storage.engine", "raft-kv", FLIPS},
    {TIKV, "raftstore.raftdb-path", "./raft", MOVES},
    {TIKV, "raft-engine.dir", "./raft-engine", MOVES},
    {TIKV, "rocksdb.wal-dir", "./db", MOVES},
    {TIKV, "raftdb.wal-dir", "./raft", MOVES},
    {TIKV, "rocksdb.titan.dirname", "./db/titandb", MOVES},
    {TIFLASH, "config.flash.proxy.data-dir", "/data0/proxy", MOVES},
};

/* One component's config before and after. */
typedef struct Reconfig {
    const Change *change;
    ComponentId id;
    const ComponentSpec *was, *now;
} Reconfig;

static const char *effective(const Reconfig *r, const ComponentSpec *spec, const struct StoredKey *row)
{
    const char *usual = row->usual;

    if (text_after(usual, "./"))
        usual = text_format("/var/lib/tikv/%s/%s", text_or(r->was->data_sub_dir, ""), usual);
    return plain_path(text_or(config_text(spec, r->id, row->key), usual));
}

/* TiKV converts a cluster that holds only TiDB's data, and version 2 demands TTL. */
static bool moves_to_api_v2(const Reconfig *r)
{
    return r->id == TIKV && !text_equal(config_text(r->was, TIKV, "storage.api-version"), "2") &&
           text_equal(config_text(r->now, TIKV, "storage.api-version"), "2") &&
           text_equal(config_text(r->now, TIKV, "storage.enable-ttl"), "true");
}

/* Nothing at hand tells which config the stores were created with, so an edit while it breaks them must pass. */
static bool may_be_repair(const Reconfig *r, const Group *group)
{
    Rollout rollout = group_rollout(group);
    bool in_place = !text_equal(r->was->pod.config_update_strategy, "RollingUpdate");

    return rollout.unproven || ((rollout.rolling || in_place) && group_unhealthy(group) > 0);
}

static Finding *report_key(const Reconfig *r, Report *out, const char *key, const char *change, const char *harm)
{
    Group group = group_of(r->change, r->id);
    bool has_run = group_has_run(&group);

    if (!has_run && cluster_life(r->change) != LIFE_UNKNOWN)
        return NULL;
    const char *field = config_field(r->id, &key);
    Finding *finding = report(out, field, "%s cannot change %s. %s", key, change, harm);

    if (!has_run)
        only_warn(finding, UNLESS_NEVER_STARTED);
    else if (may_be_repair(r, &group))
        only_warn(finding, "Stores are down or being restarted, so this is taken for a repair.");
    return finding;
}

static const char *from_to(const char *was, const char *now)
{
    return text_format("from %s to %s", text_shorten(was, 256), text_shorten(now, 256));
}

static void check_keys(const Reconfig *r, Report *out)
{
    for (const struct StoredKey *row = stored_keys; row < stored_keys + COUNT(stored_keys); row++) {
        if (row->id != r->id || text_equal(config_text(r->was, r->id, row->key), config_text(r->now, r->id, row->key)))
            continue;
        const char *was = effective(r, r->was, row), *now = effective(r, r->now, row);
        Finding *finding = text_equal(was, now) ? NULL : report_key(r, out, row->key, from_to(was, now), row->harm);
        bool of_api = text_equal(row->key, "storage.enable-ttl") || text_equal(row->key, "storage.api-version");

        if (finding && of_api && moves_to_api_v2(r)) {
            finding->level = LEVEL_WARN;
            finding->message = text_format("%s changes %s, in a move to API version 2.", row->key, from_to(was, now));
            finding->fix = "TiKV allows that only while it holds nothing but TiDB's data. Take a backup first.";
        }
    }
}

/* TiKV does not start without Titan while Titan holds files. It is on by default in a cluster born on v7.6 or later. */
static void check_titan(const Reconfig *r, Report *out)
{
    const char *key = "rocksdb.titan.enabled", *was = text_or(config_text(r->was, TIKV, key), "unset");

    if (text_equal(was, "false") || !text_equal(config_text(r->now, TIKV, key), "false"))
        return;
    Finding *finding = report_key(r, out, key, from_to(was, "false"), "A store with Titan's files refuses to start.");
    if (!finding)
        return;
    finding->fix =
        "First set rocksdb.defaultcf.titan.blob-run-mode to \"fallback\", and wait until no blob file is left.";
    if (finding->level == LEVEL_DENY &&
        (!text_equal(was, "true") ||
         text_equal(config_text(r->was, TIKV, "rocksdb.defaultcf.titan.blob-run-mode"), "fallback")))
        only_warn(finding, "They may have none, so this is only a warning.");
}

/* TiFlash takes lists of directories, under a newer key or an older one. They may grow. */
static const struct DirectoryList {
    const char *key, *older_key, *name;
    bool on_every_claim;
} directory_lists[] = {
    {"config.storage.main.dir", "config.path", "db", true},
    {"config.storage.raft.dir", "config.raft.kvstore_path", "kvstore", false},
    {"config.storage.latest.dir", NULL, "db", true},
};

static Texts directories(const ComponentSpec *spec, const struct DirectoryList *list, size_t claims)
{
    const Toml *value = config_value(spec, TIFLASH, list->key);
    Texts found = {0};

    if (!value && !list->older_key)
        return directories(spec, &directory_lists[0], claims);
    if (!value)
        value = config_value(spec, TIFLASH, list->older_key);
    if (value && value->type == TOML_STRING)
        found = text_split(value->text, ',');
    for (size_t i = 0; value && i < value->items.count; i++)
        PUSH(found, value->items.items[i]->text);
    for (size_t i = 0; !value && i < (list->on_every_claim ? claims : 1); i++)
        PUSH(found, text_format("/data%zu/%s", i, list->name));
    EACH (directory, found)
        *directory = plain_path(*directory);
    SORT(found, texts_order);
    return found;
}

/* Both are sorted. */
static bool covers(Texts whole, Texts part)
{
    size_t at = 0;

    EACH (item, part) {
        while (at < whole.count && strcmp(whole.items[at], *item) < 0)
            at++;
        if (at == whole.count || !text_equal(whole.items[at], *item))
            return false;
    }
    return true;
}

static void check_directories(const Reconfig *r, Report *out)
{
    size_t claims = MOST(r->was->storage_claims.count, 1);

    for (const struct DirectoryList *list = directory_lists; list < directory_lists + COUNT(directory_lists); list++) {
        Texts was = directories(r->was, list, claims), now = directories(r->now, list, claims);

        if (covers(now, was))
            continue;
        report_key(r, out, list->key, from_to(texts_join(was, ","), texts_join(now, ",")), MOVES);
        return;
    }
}

static void data_format_changed(const Change *change, Report *out)
{
    if (!change->before.cluster)
        return;
    EACH_COMPONENT (id) {
        Reconfig r = {change, id, &change->before.cluster->spec.component[id],
                      &change->after.cluster->spec.component[id]};

        if (!components[id].has_stores || !r.was->present || !r.now->present ||
            json_identical(r.was->config, r.now->config) || !parsed_config(r.was, id) || !parsed_config(r.now, id))
            continue;
        check_keys(&r, out);
        (id == TIFLASH ? check_directories : check_titan)(&r, out);
    }
}

static const Rule rules[] = {
    {
        .id = "data-format-changed",
        .level = LEVEL_DENY,
        .summary = "A config edit moves the data of TiKV or TiFlash, or changes its format.",
        .fix = "Keep the value, or move the data to new stores or a new cluster that has the other.",
        .check = {[ON_CLUSTER] = data_format_changed},
    },
};

const RuleTable data_format_rules = {rules, COUNT(rules)};
