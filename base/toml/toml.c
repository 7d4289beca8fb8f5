/* TOML trees: making them, finding things in them, and converting JSON. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/toml/build.h"

/* A header repeats the names of all its parents, so a small text could otherwise be written out as a huge one. */
#define NAMES_LIMIT (4 * MIB)

typedef struct Indexed {
    const TomlNode *table;
    Buf key;
    TomlNode *value;
} Indexed;

static int compare_indexed(const void *left, const void *right)
{
    const Indexed *a = left, *b = right;

    if (a->table != b->table)
        return (uintptr_t)a->table < (uintptr_t)b->table ? -1 : 1;
    if (a->key.size != b->key.size)
        return a->key.size < b->key.size ? -1 : 1;
    return memcmp(buf_text(&a->key), buf_text(&b->key), a->key.size);
}

void toml_builder_free(TomlBuilder *builder)
{
    tdestroy(builder->index, free);
}

TomlNode *toml_builder_find(TomlBuilder *builder, const TomlNode *table, const Buf *key)
{
    Indexed **found = tfind(&(Indexed){.table = table, .key = *key}, &builder->index, compare_indexed);

    return found ? (*found)->value : NULL;
}

TomlNode *toml_builder_add(TomlBuilder *builder, TomlNode *parent, const Buf *key, TomlType type)
{
    TomlNode *node = NEW(TomlNode);

    node->toml.type = type;
    node->depth = parent->depth + 1;
    node->path_size = parent->path_size + (key ? key->size + 1 : 0);
    builder->names_size += type == TOML_TABLE ? node->path_size : 0;
    if (node->depth > TOML_DEPTH_LIMIT)
        builder->problem = text_format("nested deeper than the limit of %d levels", TOML_DEPTH_LIMIT);
    else if (++builder->values > TOML_VALUE_LIMIT)
        builder->problem = text_format("more than the limit of %d values", TOML_VALUE_LIMIT);
    else if (builder->names_size > NAMES_LIMIT)
        builder->problem = text_format("the tables' full names are longer than the limit of %zu bytes", NAMES_LIMIT);
    if (builder->problem)
        return NULL;
    if (!key) {
        PUSH(parent->toml.items, &node->toml);
        return node;
    }
    Indexed *indexed = heap_alloc(sizeof *indexed);
    *indexed = (Indexed){parent, *key, node};
    if (!tsearch(indexed, &builder->index, compare_indexed))
        abort();
    PUSH(parent->toml.entries, (TomlEntry){buf_text(key), key->size, &node->toml});
    return node;
}

static Toml *make(Toml value)
{
    Toml *made = NEW(Toml);

    *made = value;
    return made;
}

Toml *toml_table(void)
{
    return make((Toml){.type = TOML_TABLE});
}

Toml *toml_string(const char *text)
{
    const char *copy = text_copy(text_or(text, ""));

    return make((Toml){.type = TOML_STRING, .text = copy, .text_size = strlen(copy)});
}

Toml *toml_integer(int64_t integer)
{
    return make((Toml){.type = TOML_INTEGER, .integer = integer});
}

Toml *toml_bool(bool boolean)
{
    return make((Toml){.type = TOML_BOOL, .boolean = boolean});
}

static TomlEntry *find_entry(const Toml *table, const char *key, size_t size)
{
    if (table && table->type == TOML_TABLE)
        EACH (entry, table->entries)
            if (entry->key_size == size && memcmp(entry->key, key, size) == 0)
                return entry;
    return NULL;
}

Toml *toml_get(const Toml *table, const char *path)
{
    size_t size = strcspn(path, ".");
    const TomlEntry *entry = find_entry(table, path, size);

    return !entry ? NULL : path[size] ? toml_get(entry->value, path + size + 1) : entry->value;
}

bool toml_set(Toml *table, const char *path, Toml *value)
{
    size_t size = strcspn(path, ".");

    if (!table || table->type != TOML_TABLE)
        return false;
    TomlEntry *entry = find_entry(table, path, size);
    if (!entry)
        entry = PUSH(table->entries, (TomlEntry){text_slice(path, size), size, toml_table()});
    if (path[size])
        return toml_set(entry->value, path + size + 1, value);
    entry->value = value;
    return true;
}

/* The spelling decides: 4 is an integer, and 4.0 and 4e0 are floats. */
static const char *convert_number(Json number, Toml *out)
{
    const char *digits = json_source(number);

    if (!strpbrk(digits, ".eE"))
        return json_int(number, &out->integer) ? NULL : "the integer does not fit in 64 bits";
    out->type = TOML_FLOAT;
    out->real = strtod(digits, NULL);
    return isfinite(out->real) ? NULL : "the number is too large";
}

/* Returns NULL, or what is wrong; `path` is then where. */
static const char *convert(TomlBuilder *builder, Json value, TomlNode *node, const char **path)
{
    static const TomlType types[] = {[JSON_BOOL] = TOML_BOOL,
                                     [JSON_NUMBER] = TOML_INTEGER,
                                     [JSON_STRING] = TOML_STRING,
                                     [JSON_ARRAY] = TOML_ARRAY,
                                     [JSON_OBJECT] = TOML_TABLE};
    size_t index = 0;

    if (json_type(value) == JSON_NUMBER)
        return convert_number(value, &node->toml);
    node->toml.boolean = json_true(value);
    node->toml.text = json_text(value);
    node->toml.text_size = node->toml.text ? strlen(node->toml.text) : 0;
    JSON_EACH (member, value) {
        char *name = json_text(member.key);
        Buf key = {.data = name, .size = name ? strlen(name) : 0};
        const char *problem;

        if (!json_present(member.value)) {
            problem = name ? NULL : "TOML has no null";
        } else if (name && toml_builder_find(builder, node, &key)) {
            problem = "the key is given twice";
        } else {
            TomlNode *child = toml_builder_add(builder, node, name ? &key : NULL, types[json_type(member.value)]);

            problem = child ? convert(builder, member.value, child, path) : builder->problem;
        }
        if (problem) {
            *path = name ? text_format(".%s%s", text_shorten(name, 64), *path) : text_format("[%zu]%s", index, *path);
            return problem;
        }
        index++;
    }
    return NULL;
}

bool toml_from_json(Json object, Toml **out, Error *err)
{
    scoped(toml_builder_free) TomlBuilder builder = {0};
    TomlNode *root = NEW(TomlNode);
    const char *path = "";

    if (json_type(object) != JSON_OBJECT)
        return failed(err, "must be a map, not %s", json_type_name(json_type(object)));
    if (object.size > TOML_SIZE_LIMIT)
        return failed(err, "larger than the limit of %zu bytes", TOML_SIZE_LIMIT);
    const char *problem = convert(&builder, object, root, &path);
    if (problem)
        return failed(err, "%s, at %s", problem, text_shorten(path + 1, 200));
    *out = &root->toml;
    return true;
}
