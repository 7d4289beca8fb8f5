/* Values of the wrong type, unit, choice or range. */
#include "api/config/faults.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "api/config/values.h"

enum { LEVEL_COUNT = 7, SHOWN_LIMIT = 100 };

#define T(type) (1U << (type))
#define WHOLE T(TOML_INTEGER)
#define QUOTED T(TOML_STRING)

static const struct {
    unsigned written_as;
    const char *title;
    double least, most; /* both 0 for what is no number */
} types[] = {
    [K_ANY] = {~0U, .title = "anything"},
    [K_BOOL] = {T(TOML_BOOL), .title = "true or false"},
    [K_SWITCH] = {T(TOML_BOOL) | QUOTED, .title = "true or false"},
    [K_U32] = {WHOLE, "a whole number from 0 to 4294967295", 0, UINT32_MAX},
    [K_U64] = {WHOLE, "a whole number of 0 or more", 0, INFINITY},
    [K_I32] = {WHOLE, "a whole number of at most 2147483647", INT32_MIN, INT32_MAX},
    [K_I64] = {WHOLE, "a whole number", -INFINITY, INFINITY},
    [K_REAL] = {WHOLE | T(TOML_FLOAT), "a number", -INFINITY, INFINITY},
    [K_SIZE] = {WHOLE | QUOTED, "a size, such as \"512MiB\" or \"4GB\"", -INFINITY, INFINITY},
    [K_DURATION] = {QUOTED, "a duration, such as \"500ms\" or \"1h30m\"", -INFINITY, INFINITY},
    [K_MILLIS] = {WHOLE | QUOTED, "a duration, such as \"500ms\" or \"1h30m\"", 0, INFINITY},
    [K_TEXT] = {QUOTED, .title = "a string"},
    [K_CHOICE] = {QUOTED | WHOLE | T(TOML_BOOL), .title = "one of its choices"},
    [K_LEVELS] = {T(TOML_ARRAY), .title = "a list of seven strings"},
    [K_TEXTS] = {T(TOML_ARRAY), .title = "a list of strings"},
    [K_MAP] = {T(TOML_TABLE), .title = "a table of strings"},
};

ConfigFault *add_fault(ConfigFaults *faults, const Config *config, const char *key, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ConfigFault fault = {key, .problem = text_vformat(format, arguments)};
    va_end(arguments);
    if (!table_covers(config->release))
        fault.doubt = text_format("tidegate knows the config of %s to %s, so this is only a warning.",
                                  release_text(OLDEST_IN_TABLE), release_text(NEWEST_IN_TABLE));
    return PUSH(*faults, fault);
}

static const char *shown(const Toml *value)
{
    return text_shorten(toml_write_value(value), SHOWN_LIMIT);
}

const char *as_set(const Config *config, const char *key)
{
    const ConfigEntry *entry = config_entry(config, key);

    return entry ? text_format("= %s", shown(entry->value))
                 : text_format("is %s by default, which", text_or(effective_text(config, key), "unset"));
}

/* A pool that has a key of its own leaves the unified one, unless it is told to stay. */
static bool may_have_own_pool(const Config *config, const char *pool)
{
    const char *unified = effective_text(config, text_format("%suse-unified-pool", pool));

    EACH (entry, config->entries)
        if (!unified && text_after(entry->key, pool))
            return true;
    return text_equal(unified, "false");
}

bool is_idle(const Config *config, const char *key)
{
    static const char *const pools[] = {"readpool.storage.", "readpool.coprocessor."};

    for (size_t i = 0; i < COUNT(pools); i++)
        if (text_after(key, pools[i]))
            return !may_have_own_pool(config, pools[i]);
    if (text_after(key, "readpool.unified."))
        return may_have_own_pool(config, pools[0]) && may_have_own_pool(config, pools[1]);
    return text_after(key, "in-memory-engine.") &&
           !text_equal(effective_text(config, "in-memory-engine.enable"), "true");
}

static bool holds_only_strings(const Toml *value)
{
    EACH (item, value->items)
        if ((*item)->type != TOML_STRING)
            return false;
    EACH (entry, value->entries)
        if (entry->value->type != TOML_STRING)
            return false;
    return true;
}

static bool is_boolean(const char *text)
{
    return text_equal(text, "true") || text_equal(text, "false");
}

/* TiFlash reads its own file as text, and converts each value when it needs it. */
static bool is_read_loosely(const Config *config, const ConfigEntry *entry)
{
    return config->id == TIFLASH && text_after(entry->key, "config.") && !(entry->row && entry->row->type == K_TEXTS);
}

static bool has_type(const Config *config, const ConfigEntry *entry)
{
    const Toml *value = entry->value;
    KeyType type = entry->row->type;
    bool is_number = types[type].most != 0;

    if (type == K_ANY || (type == K_REAL && value->type == TOML_FLOAT))
        return true;
    const char *text = value_text(entry->row, value);
    double number = value_number(config->id, entry->row, text);
    if (is_read_loosely(config, entry))
        return is_number ? !isnan(number)
                         : type != K_BOOL || is_boolean(text) || text_equal(text, "0") || text_equal(text, "1");
    /* PD's reader hands any value to a duration as text, and turns no integer into a float. */
    if (config->id == PD && (type == K_DURATION || type == K_SIZE || type == K_REAL))
        return type != K_REAL && value->type != TOML_ARRAY && !isnan(number);
    if (!(types[type].written_as & T(value->type)) || !holds_only_strings(value))
        return false;
    if (is_number)
        return number >= types[type].least && number <= types[type].most && !(type == K_SIZE && value->integer < 0);
    return type == K_LEVELS ? value->items.count == LEVEL_COUNT : type != K_SWITCH || is_boolean(text) || !*text;
}

/* What was most likely meant, where only its form is wrong. */
static const char *type_fix(const Config *config, const ConfigEntry *entry)
{
    const Toml *value = entry->value;
    KeyType type = entry->row->type;
    const char *text = text_shorten(value_text(entry->row, value), SHOWN_LIMIT);

    if (type == K_SIZE && !isnan(value_number(config->id, entry->row, text_format("%sB", text))) && value->text)
        return text_format("Write \"%sB\".", text);
    if (type == K_REAL && value->type == TOML_INTEGER)
        return text_format("Write %s.0, since PD takes no whole number there.", text);
    if (value->type == TOML_STRING && type == K_TEXTS)
        return "Put it in square brackets.";
    if (value->type == TOML_STRING && type <= K_REAL &&
        (is_boolean(text) || !isnan(value_number(config->id, entry->row, text))))
        return "Remove the quotes.";
    return type == K_TEXT && value->type > TOML_STRING ? "Put it in quotes." : NULL;
}

/* A choice that is a number or a boolean must be written as one. */
static bool is_a_choice(const ConfigKey *row, const Toml *value)
{
    const char *text = value_text(row, value), *choices = text_format("|%s|", row->allowed);
    const char *wanted = text_format("|%s|", text);

    if (strchr(text, '|') || (value->type == TOML_STRING && (isdigit((unsigned char)*text) || is_boolean(text))))
        return false;
    return (row->any_case ? strcasestr(choices, wanted) : strstr(choices, wanted)) != NULL;
}

/* NULL, or the end of "is not ...". */
static const char *outside_allowed(const Config *config, const ConfigEntry *entry)
{
    const ConfigKey *row = entry->row;
    const char *dots = strstr(row->allowed, "..");

    if (!dots) {
        bool allowed = entry->value->type == TOML_ARRAY || is_a_choice(row, entry->value);

        EACH (item, entry->value->items)
            allowed = allowed && is_a_choice(row, *item);
        return allowed ? NULL
                       : text_format("%s of: %s", entry->value->type == TOML_ARRAY ? "made" : "one",
                                     texts_join(text_split(row->allowed, '|'), ", "));
    }
    const char *least = text_slice(row->allowed, (size_t)(dots - row->allowed)), *most = dots + 2;
    double number = value_number(config->id, row, value_text(row, entry->value));
    if ((row->zero_is_unset && number == 0) || (config->id != PD && is_idle(config, entry->key)) ||
        !((*least && number < value_number(config->id, row, least)) ||
          (*most && number > value_number(config->id, row, most))))
        return NULL;
    return !*most    ? text_format("%s or more", least)
           : !*least ? text_format("%s or less", most)
                     : text_format("from %s to %s", least, most);
}

/* Ranges are TiKV's own checks, and TiFlash's proxy overrides many of the keys that they are about. */
static bool server_checks(const Config *config, const ConfigKey *row)
{
    Release release = config->release ? config->release : NEWEST_IN_TABLE;

    return row->allowed && release >= row->checked_since && !(row->checked_until && release >= row->checked_until) &&
           !(config->id == TIFLASH && strstr(row->allowed, ".."));
}

static const char *doubt_about(const Config *config, const ConfigEntry *entry, Presence presence)
{
    bool wraps = (config->id == PD || config->id == TIDB) && entry->row && entry->row->type == K_U64 &&
                 entry->value->type == TOML_INTEGER && !entry->row->allowed;

    if (wraps)
        return "Some releases read it as a huge number and start, so this is only a warning.";
    if (is_read_loosely(config, entry))
        return "TiFlash may read a part of it and start, so this is only a warning.";
    return presence == KEY_DOUBTFUL ? "This release may not read that key, so this is only a warning." : NULL;
}

static void check_entry(const Config *config, const ConfigEntry *entry, ConfigFaults *faults)
{
    Presence presence = key_presence(config->id, entry->key, entry->row, config->release);
    const char *expected = NULL, *fix = NULL;

    if (!entry->row && is_config_section(config->id, entry->key)) {
        expected = "a table";
        presence = config->release >= R(8, 5, 0) ? KEY_PRESENT : KEY_DOUBTFUL;
    } else if (!entry->row || presence == KEY_ABSENT) {
        return;
    } else if (!has_type(config, entry)) {
        expected = types[entry->row->type].title;
        fix = type_fix(config, entry);
    } else if (server_checks(config, entry->row)) {
        expected = outside_allowed(config, entry);
    }
    if (!expected)
        return;
    ConfigFault *fault = add_fault(faults, config, entry->key, "= %s is not %s", shown(entry->value), expected);
    fault->fix = fix;
    fault->doubt = text_or(fault->doubt, doubt_about(config, entry, presence));
}

ConfigFaults bad_values(const Config *config)
{
    ConfigFaults faults = {0};

    EACH (entry, config->entries)
        if (faults.count < CONFIG_FAULT_LIMIT)
            check_entry(config, entry, &faults);
    return faults;
}
