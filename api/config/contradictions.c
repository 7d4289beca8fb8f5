/* Keys that contradict each other, or the default of another. */
#include <ctype.h>
#include <math.h>

#include "api/config/faults.h"
#include "api/config/values.h"

#define TICK "raftstore.raft-base-tick-interval"
#define HEARTBEAT "raftstore.raft-heartbeat-ticks"
#define ELECTION "raftstore.raft-election-timeout-ticks"
#define SHORTEST_ELECTION "raftstore.raft-min-election-timeout-ticks"
#define LONGEST_ELECTION "raftstore.raft-max-election-timeout-ticks"
#define STALE_CHECK "raftstore.peer-stale-state-check-interval"
#define LEADER_MISSING "raftstore.abnormal-leader-missing-duration"
#define SPLIT_SIZE "coprocessor.region-split-size"
#define SPLIT_KEYS "coprocessor.region-split-keys"
#define BUCKETS "coprocessor.enable-region-bucket"
#define PARTITIONED "storage.engine", "partitioned-raft-kv|raft-kv2"
#define TITAN "rocksdb.titan.enabled"
#define TTL "storage.enable-ttl"

/* A key has one of these values, by default or as written. ANY is whatever is not empty. */
#define ANY "*"
#define UNSET ""

static bool holds(const Config *config, Pair state)
{
    const char *value = state.key ? effective_text(config, state.key) : NULL;

    if (!state.key)
        return true;
    if (text_empty(value) || text_equal(state.value, ANY))
        return text_empty(value) == text_empty(state.value);
    return texts_have(text_split(state.value, '|'), value);
}

static bool is_checked(const Config *config, ComponentId id, Release since)
{
    return id == config->id && (!config->release || config->release >= since);
}

/* One key is to stay below another. */

/* factor * key * (times - less), where what is not given counts as 1. */
typedef struct Term {
    const char *key, *times;
    double factor, less;
} Term;

static const struct Order {
    ComponentId id;
    Term low, high;
    bool strictly;
    Release since;
    Pair when;
} orders[] = {
    {TIKV, {.key = HEARTBEAT}, {.key = ELECTION}, .strictly = true},
    {TIKV, {.key = ELECTION}, .high = {.key = SHORTEST_ELECTION}},
    {TIKV, {.key = ELECTION}, {.key = LONGEST_ELECTION}, .strictly = true},
    {TIKV, {.key = SHORTEST_ELECTION}, {.key = LONGEST_ELECTION}, .strictly = true},
    {TIKV, {.key = SHORTEST_ELECTION}, {ELECTION, .factor = 2}, true, .when = {LONGEST_ELECTION, UNSET}},
    {TIKV, {.key = "raftstore.raft-store-max-leader-lease"}, .high = {TICK, ELECTION, .less = 1}},
    {TIKV, {TICK, ELECTION, .factor = 2}, .high = {.key = STALE_CHECK}},
    {TIKV, {.key = STALE_CHECK}, .high = {.key = LEADER_MISSING}},
    {TIKV, {.key = LEADER_MISSING}, .high = {.key = "raftstore.max-leader-missing-duration"}},
    {TIKV, {TICK, HEARTBEAT, .factor = 2}, .high = {.key = "server.grpc-keepalive-time"}},
    {TIKV, {.key = "raftstore.merge-max-log-gap"}, {.key = "raftstore.raft-log-gc-count-limit"}, .strictly = true},
    {TIKV, {.key = SPLIT_SIZE}, .high = {.key = "coprocessor.region-max-size"}},
    {TIKV, {.key = SPLIT_KEYS}, .high = {.key = "coprocessor.region-max-keys"}},
    {TIKV,
     {SPLIT_SIZE, .factor = 10000.0 / MIB},
     {.key = "coprocessor.region-max-keys"},
     .since = R(6, 5, 0),
     .when = {SPLIT_KEYS, UNSET}},
    {TIKV, {.key = "coprocessor.region-bucket-size"}, {.key = SPLIT_SIZE}, .when = {BUCKETS, "true"}},
    {TIKV, {.key = "readpool.unified.min-thread-count"}, .high = {.key = "readpool.unified.max-thread-count"}},
    {TIKV,
     {.key = "resource-metering.report-receiver-interval"},
     .high = {"resource-metering.precision", .factor = 500}},
    {TIKV, {.key = "raft-engine.target-file-size"}, .high = {.key = "raft-engine.purge-threshold"}},
    {TIKV, {.key = "storage.block-cache.capacity"}, {.key = "memory-usage-limit"}, .since = R(7, 3, 0)},
    {TIKV,
     {.key = "in-memory-engine.evict-threshold"},
     {.key = "in-memory-engine.capacity"},
     true,
     .since = R(8, 5, 0)},
    {TIKV,
     {.key = "in-memory-engine.stop-load-threshold"},
     {.key = "in-memory-engine.evict-threshold"},
     .since = R(8, 5, 0)},
    {PD, {.key = "schedule.high-space-ratio"}, {.key = "schedule.low-space-ratio"}, .strictly = true},
};

static double term_value(const Config *config, Term term)
{
    return effective_number(config, term.key) * (term.factor != 0 ? term.factor : 1) *
           (term.times ? effective_number(config, term.times) - term.less : 1);
}

static const char *key_and_value(const Config *config, const char *key)
{
    return text_format("%s (%s%s)", key, text_shorten(text_or(effective_text(config, key), "unset"), 100),
                       config_entry(config, key) ? "" : " by default");
}

static const char *term_text(const Config *config, Term term)
{
    const char *factor = term.factor == 0  ? ""
                         : term.factor < 1 ? text_format("%.0f for each MiB of ", term.factor * MIB)
                                           : text_format("%g times ", term.factor);

    return text_format("%s%s%s%s", factor, key_and_value(config, term.key),
                       !term.times      ? ""
                       : term.less != 0 ? " times one less than "
                                        : " times ",
                       term.times ? key_and_value(config, term.times) : "");
}

static const char *first_written(const Config *config, const struct Order *order)
{
    const char *keys[] = {order->low.key, order->low.times, order->high.key, order->high.times};

    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i] && config_entry(config, keys[i]))
            return keys[i];
    return NULL;
}

static void check_order(const Config *config, const struct Order *order, ConfigFaults *faults)
{
    const char *key = first_written(config, order);

    if (!key || !holds(config, order->when) || is_idle(config, key))
        return;
    double low = term_value(config, order->low), high = term_value(config, order->high);
    if (!(order->strictly ? low >= high : low > high))
        return;
    ConfigFault *fault = add_fault(faults, config, key, "cannot be so: %s must be %s %s", term_text(config, order->low),
                                   order->strictly ? "below" : "at most", term_text(config, order->high));
    if (!fault->doubt && text_equal(order->low.key, SPLIT_SIZE) && !config_entry(config, SPLIT_SIZE) &&
        config->has_run && config->release >= R(8, 5, 3))
        fault->doubt = "A store with data keeps its earlier region size, so only a new one would exit.";
}

/* Two values that cannot meet, or one that cannot be. */

static const struct Clash {
    Pair one, other;
    Release since;
} clashes[] = {
    {{"storage.api-version", "2"}, .other = {TTL, "false"}},
    {{"rocksdb.enable-unordered-write", "true"}, .other = {TITAN, "true"}},
    {{"raftdb.enable-unordered-write", "true"}, .other = {"raftdb.titan.enabled", "true"}},
    {{"raftdb.enable-unordered-write", "true"}, .other = {"raftdb.enable-pipelined-write", "true"}},
    {{PARTITIONED}, {"raft-engine.enable", "false"}, R(7, 0, 0)},
    {{PARTITIONED}, {TITAN, "true"}, R(7, 0, 0)},
    {{PARTITIONED}, {"rocksdb.wal-dir", ANY}, R(7, 2, 0)},
    {{PARTITIONED}, {"raftstore.use-delete-range", "true"}, R(7, 3, 0)},
    {{TITAN, "true"}, {TTL, "true"}, R(7, 5, 1)},
    {{"in-memory-engine.enable", "true"}, {TTL, "true"}, R(8, 5, 0)},
    {{"raft-engine.format-version", "1"}, {"raft-engine.enable-log-recycle", "true"}, R(6, 5, 0)},
    {{"raft-engine.prefill-for-recycle", "true"}, {"raft-engine.enable-log-recycle", "false"}, R(7, 1, 0)},
    {{"security.encryption.master-key.path", ANY}, .other = {"security.encryption.master-key.type", UNSET}},
    {{"security.encryption.master-key.key-id", ANY}, .other = {"security.encryption.master-key.type", UNSET}},
    {{"rocksdb.raftcf.write-buffer-limit", ANY}, .since = R(7, 4, 0)},
    {{"rocksdb.writecf.titan.blob-run-mode", "normal|fallback"}, .since = R(7, 6, 0)},
};

static void check_clash(const Config *config, const struct Clash *clash, ConfigFaults *faults)
{
    const char *key = clash->one.key;

    if (config_entry(config, key) && holds(config, clash->one) && holds(config, clash->other))
        add_fault(faults, config, key, "%s %s", as_set(config, key),
                  clash->other.key ? text_format("cannot go with %s", key_and_value(config, clash->other.key))
                                   : "is not supported for that column family");
}

/* Once that table is written at all, its mode is "normal" unless it says otherwise. */
static void check_write_family(const Config *config, ConfigFaults *faults)
{
    const char *mode = "rocksdb.writecf.titan.blob-run-mode";

    EACH (entry, config->entries) {
        if (is_checked(config, TIKV, R(7, 6, 0)) && text_after(entry->key, "rocksdb.writecf.titan.") &&
            !config_entry(config, mode)) {
            add_fault(faults, config, entry->key, "turns Titan on for a column family that cannot have it")->fix =
                "Remove it, or set blob-run-mode to \"read-only\" beside it.";
            return;
        }
    }
}

/* Two engines cannot share a directory. */

static const Pair directories[] = {{"raft-engine.dir", "raftstore.raftdb-path"},
                                   {"rocksdb.wal-dir", "raftdb.wal-dir"},
                                   {"rocksdb.wal-dir", "raftstore.raftdb-path"}};

static void check_directories(const Config *config, ConfigFaults *faults)
{
    for (const Pair *pair = directories; pair < directories + COUNT(directories); pair++) {
        const char *one = effective_text(config, pair->key), *other = effective_text(config, pair->value);
        bool raft_db_is_used = pair == directories || text_equal(effective_text(config, "raft-engine.enable"), "false");

        if (raft_db_is_used && !text_empty(one) && text_equal(one, other) &&
            (pair < directories + 2 || !config_entry(config, "raftdb.wal-dir")))
            add_fault(faults, config, pair->key, "%s cannot be the same as %s", as_set(config, pair->key), pair->value);
    }
}

/* Labels. */

static bool is_store_label_value(const char *text)
{
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./")];
}

static bool is_store_label_key(const char *text)
{
    text += *text == '$';
    return is_store_label_value(text) && isalnum((unsigned char)*text) &&
           isalnum((unsigned char)text[strlen(text) - 1]);
}

static void check_labels(const Config *config, ConfigFaults *faults)
{
    const ConfigEntry *labels =
        config_entry(config, config->id == PD ? "replication.location-labels" : "server.labels");
    const char *level = effective_text(config, "replication.isolation-level"), *bad = NULL;
    const Toml *written = labels ? labels->value : toml_table();
    bool has_level = text_empty(level) || (labels && written->type != TOML_ARRAY);

    EACH (label, written->items) {
        bad = (*label)->text && !is_store_label_key((*label)->text) ? (*label)->text : bad;
        has_level |= text_equal((*label)->text, level);
    }
    EACH (label, written->entries)
        bad = !is_store_label_key(label->key)                          ? label->key
              : !is_store_label_value(text_or(label->value->text, "")) ? label->value->text
                                                                       : bad;
    if (labels && bad)
        add_fault(faults, config, labels->key, "has \"%s\", which cannot be in a store's label", text_shorten(bad, 100))
            ->fix = "Use letters, digits and -_./, and start and end a name with a letter or a digit.";
    if (!has_level)
        add_fault(faults, config, "replication.isolation-level", "%s is not among replication.location-labels",
                  as_set(config, "replication.isolation-level"));
}

ConfigFaults contradictions(const Config *config)
{
    ConfigFaults faults = {0};

    if (config->entries.count == 0 || (config->id != PD && config->id != TIKV))
        return faults;
    for (const struct Order *order = orders; order < orders + COUNT(orders); order++)
        if (is_checked(config, order->id, order->since))
            check_order(config, order, &faults);
    for (const struct Clash *clash = clashes; clash < clashes + COUNT(clashes); clash++)
        if (is_checked(config, TIKV, clash->since))
            check_clash(config, clash, &faults);
    check_write_family(config, &faults);
    check_directories(config, &faults);
    check_labels(config, &faults);
    return faults;
}
