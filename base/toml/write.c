/* One spelling for each meaning, in the plainest forms, which the servers' older TOML libraries also read. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "base/toml/build.h"

typedef LIST(const TomlEntry *) Entries;

static int compare_entries(const void *left, const void *right)
{
    const TomlEntry *a = *(const TomlEntry *const *)left, *b = *(const TomlEntry *const *)right;
    int order = memcmp(a->key, b->key, LEAST(a->key_size, b->key_size));

    return order ? order : (a->key_size > b->key_size) - (a->key_size < b->key_size);
}

static Entries sorted_entries(const Toml *table)
{
    Entries entries = {0};

    EACH (entry, table->entries)
        PUSH(entries, entry);
    SORT(entries, compare_entries);
    return entries;
}

static void add_key(Buf *out, const TomlEntry *entry)
{
    bool bare = entry->key_size > 0;

    for (size_t i = 0; i < entry->key_size; i++)
        bare &= toml_is_bare(entry->key[i]);
    if (bare)
        buf_add_bytes(out, entry->key, entry->key_size);
    else
        buf_add_quoted(out, entry->key, entry->key_size);
}

static const char *float_text(double real)
{
    if (!isfinite(real))
        return isnan(real) ? "nan" : real > 0 ? "inf" : "-inf";
    const char *digits = real_text(real);
    return strpbrk(digits, ".e") ? digits : text_format("%s.0", digits);
}

static void add_value(Buf *out, const Toml *value);

static void add_pair(Buf *out, const TomlEntry *entry)
{
    add_key(out, entry);
    buf_add(out, " = ");
    add_value(out, entry->value);
}

static void add_value(Buf *out, const Toml *value)
{
    Entries entries = sorted_entries(value);

    switch (value->type) {
    case TOML_TABLE:
        buf_add(out, "{");
        EACH (entry, entries) {
            buf_add(out, entry == entries.items ? "" : ", ");
            add_pair(out, *entry);
        }
        buf_add(out, "}");
        break;
    case TOML_ARRAY:
        buf_add(out, "[");
        EACH (item, value->items) {
            buf_add(out, item == value->items.items ? "" : ", ");
            add_value(out, *item);
        }
        buf_add(out, "]");
        break;
    case TOML_STRING:
        buf_add_quoted(out, value->text, value->text_size);
        break;
    case TOML_INTEGER:
        buf_format(out, "%" PRId64, value->integer);
        break;
    case TOML_FLOAT:
        buf_add(out, float_text(value->real));
        break;
    case TOML_BOOL:
        buf_add(out, value->boolean ? "true" : "false");
        break;
    default:
        buf_add(out, value->text);
    }
}

/* A table, or an array of nothing but tables. */
static bool has_header(const Toml *value)
{
    EACH (item, value->items)
        if ((*item)->type != TOML_TABLE)
            return false;
    return value->type == TOML_TABLE || value->items.count > 0;
}

/* A table that holds only tables is implied by their headers. */
static bool is_implied(const Toml *table)
{
    EACH (entry, table->entries)
        if (!has_header(entry->value))
            return false;
    return table->entries.count > 0;
}

static void add_header(Buf *out, const char *open, const Buf *path, const char *close)
{
    buf_add(out, out->size ? "\n" : "");
    buf_add(out, open);
    buf_add_bytes(out, path->data, path->size);
    buf_add(out, close);
}

static void add_table(Buf *out, Buf *path, const Toml *table)
{
    Entries entries = sorted_entries(table);
    size_t path_size = path->size;

    EACH (entry, entries) {
        if (!has_header((*entry)->value)) {
            add_pair(out, *entry);
            buf_add(out, "\n");
        }
    }
    EACH (entry, entries) {
        const Toml *value = (*entry)->value;

        if (!has_header(value))
            continue;
        buf_add(path, path_size ? "." : "");
        add_key(path, *entry);
        EACH (item, value->items) {
            add_header(out, "[[", path, "]]\n");
            add_table(out, path, *item);
        }
        if (value->type == TOML_TABLE) {
            if (!is_implied(value))
                add_header(out, "[", path, "]\n");
            add_table(out, path, value);
        }
        path->size = path_size;
    }
}

const char *toml_write(const Toml *table)
{
    Buf out = {0}, path = {0};

    add_table(&out, &path, table);
    return buf_text(&out);
}

const char *toml_write_value(const Toml *value)
{
    Buf out = {0};

    add_value(&out, value);
    return buf_text(&out);
}
