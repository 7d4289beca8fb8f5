#include "api/config/changes.h"

#include <math.h>

#include "api/config/faults.h"
#include "api/config/values.h"

enum { NAMES_SHOWN = 10, NAME_SHOWN_LIMIT = 100 };

bool is_online(const ConfigKey *row, ComponentId id, Release release)
{
    if (!row || row->timing != ONLINE || id == TIFLASH)
        return false;
    /* A restart does nothing for what PD has stored, so that is sent whatever the release. */
    if (!release)
        return id == PD;
    return (id == PD || release >= OLDEST_IN_TABLE) && release >= row->online_since &&
           (release >= row->since || (id == PD && row->backported)) && !(row->until && release >= row->until);
}

/* TiKV derives its memory limit from the cache that it starts with, and takes no cache above that limit. */
static bool outgrows_memory_limit(const Config *before, const Config *after, const char *key)
{
    return text_equal(key, "storage.block-cache.capacity") && !config_entry(before, "memory-usage-limit") &&
           effective_number(after, key) > effective_number(before, key) * 5 / 3;
}

static bool switches(const Config *before, const Config *after, const KeyChange *change)
{
    const Toml *values[] = {change->was, change->now};

    for (size_t i = 0; i < COUNT(values); i++)
        if (values[i] && value_number(after->id, change->row, value_text(change->row, values[i])) == 0)
            return true;
    return !change->was && text_equal(change->key, "raftstore.store-io-pool-size") && before->release < R(8, 0, 0);
}

static Timing timing_of(const Config *before, const Config *after, const KeyChange *change)
{
    const ConfigKey *row = change->row;
    bool online = is_online(row, after->id, after->release) && change->now &&
                  strlen(value_text(row, change->now)) <= ONLINE_VALUE_LIMIT;

    if (after->id == PD)
        return online                                                                            ? ONLINE
               : row && row->timing != AT_RESTART                                                ? AT_FIRST_START
               : text_after(change->key, "schedule.") || text_after(change->key, "replication.") ? AT_FIRST_START
                                                                                                 : AT_RESTART;
    /* Only a server that starts knows the default of a key that was removed. */
    return online && !outgrows_memory_limit(before, after, change->key) &&
                   !(row->zero_is_unset && switches(before, after, change))
               ? ONLINE
               : AT_RESTART;
}

static bool is_a_change(const Config *before, const Config *after, const KeyChange *change)
{
    const ConfigKey *row = change->row;
    bool comparable = row && row->type != K_ANY && row->type != K_MAP;

    if (change->was && change->now && (!comparable || (change->was->type != change->now->type && row->type < K_REAL)))
        return !text_equal(toml_write_value(change->was), toml_write_value(change->now));
    if (change->was && change->now)
        return !same_value(after->id, row, value_text(row, change->was), value_text(row, change->now));
    if (after->id != PD || !comparable)
        return true;
    /* To write down what PD has by default must not undo what was set with pd-ctl. */
    const char *was = effective_text(before, change->key), *now = effective_text(after, change->key);
    return !(text_empty(was) && text_empty(now) && row->type >= K_TEXT) && !(was && same_value(PD, row, was, now));
}

/* A running server is given the online keys alone, and judges them beside the others as it has them. */
static bool online_keys_stand_alone(const Config *before, const Config *after, KeyChanges changes)
{
    Config running = *after;

    running.entries.items = NULL;
    running.entries.count = running.entries.capacity = 0;
    for (size_t i = 0, j = 0; i < before->entries.count || j < changes.count;) {
        const ConfigEntry *old = i < before->entries.count ? &before->entries.items[i] : NULL;
        const KeyChange *change = j < changes.count ? &changes.items[j] : NULL;
        int order = !old ? 1 : !change ? -1 : strcmp(old->key, change->key);

        if (order >= 0 && change && change->timing == ONLINE)
            PUSH(running.entries, (ConfigEntry){change->key, change->row, change->now});
        else if (order <= 0 && old)
            PUSH(running.entries, *old);
        i += order <= 0;
        j += order >= 0;
    }
    return contradictions(&running).count <= contradictions(after).count;
}

KeyChanges config_changes(const Config *before, const Config *after)
{
    KeyChanges changes = {0};

    for (size_t i = 0, j = 0; i < before->entries.count || j < after->entries.count;) {
        int order = i == before->entries.count  ? 1
                    : j == after->entries.count ? -1
                                                : strcmp(before->entries.items[i].key, after->entries.items[j].key);
        const ConfigEntry *entry = order < 0 ? &before->entries.items[i] : &after->entries.items[j];
        KeyChange change = {entry->key, entry->row, order <= 0 ? before->entries.items[i++].value : NULL,
                            .now = order >= 0 ? after->entries.items[j++].value : NULL};

        if (is_a_change(before, after, &change)) {
            change.timing = timing_of(before, after, &change);
            PUSH(changes, change);
        }
    }
    if (after->id == TIKV && changes_have(changes, ONLINE) && !online_keys_stand_alone(before, after, changes))
        EACH (change, changes)
            change->timing = AT_RESTART;
    return changes;
}

bool changes_have(KeyChanges changes, Timing timing)
{
    EACH (change, changes)
        if (change->timing == timing)
            return true;
    return false;
}

const char *some_of(Texts names)
{
    Texts shown = {0};

    EACH (name, names)
        if (shown.count < NAMES_SHOWN)
            PUSH(shown, text_shorten(*name, NAME_SHOWN_LIMIT));
    return names.count > shown.count
               ? text_format("%s and %zu more", texts_join(shown, ", "), names.count - shown.count)
               : texts_join(shown, ", ");
}

const char *marked_keys(ComponentId id, KeyChanges changes, bool restarts)
{
    const char *const marks[] = {[AT_RESTART] = restarts ? "by a restart" : "pending until a restart",
                                 [ONLINE] = "online",
                                 [AT_FIRST_START] = "never, since PD keeps what it has stored"};
    const Timing order[] = {ONLINE, AT_RESTART, AT_FIRST_START};
    Texts keys[COUNT(marks)] = {0}, parts = {0};

    /* A restart brings PD nothing that it has stored, and TiProxy reads its file again by itself. */
    EACH (change, changes)
        PUSH(keys[restarts && id != PD ? AT_RESTART : id == TIPROXY ? ONLINE : change->timing], change->key);
    for (const Timing *timing = order; timing < order + COUNT(order); timing++)
        if (keys[*timing].count > 0)
            PUSH(parts, text_format("%s: %s", marks[*timing], some_of(keys[*timing])));
    return texts_join(parts, "; ");
}
