/* TOML 1.0, read and written. Trees live in the current arena. */
#pragma once

#include "base/json/json.h"

#define TOML_SIZE_LIMIT MIB /* what a ConfigMap holds */
enum { TOML_DEPTH_LIMIT = 64, TOML_VALUE_LIMIT = 100000 };

typedef enum TomlType {
    TOML_TABLE,
    TOML_ARRAY,
    TOML_STRING,
    TOML_INTEGER,
    TOML_FLOAT,
    TOML_BOOL,
    TOML_DATETIME, /* with an offset */
    TOML_LOCAL_DATETIME,
    TOML_LOCAL_DATE,
    TOML_LOCAL_TIME,
} TomlType;

typedef struct Toml Toml;

typedef struct TomlEntry {
    const char *key;
    size_t key_size; /* a key may hold NUL */
    Toml *value;
} TomlEntry;

struct Toml {
    TomlType type;
    LIST(TomlEntry) entries; /* a table's */
    LIST(Toml *) items;      /* an array's */
    const char *text;        /* a string's, or a date or time in RFC 3339 form */
    size_t text_size;        /* a string may hold NUL */
    int64_t integer;
    double real;
    bool boolean;
};

/* The error gives the line and column. */
bool toml_parse(const char *text, size_t size, Toml **out, Error *err);

/* From a JSON object. Nulls in a map are left out. */
bool toml_from_json(Json object, Toml **out, Error *err);

/* A table as a document. Keys are sorted, so that equal meanings give equal texts. An empty table gives "". */
const char *toml_write(const Toml *table);

/* One value, as it would stand after `=`. */
const char *toml_write_value(const Toml *value);

/* `path` is keys joined by dots. NULL when it is absent. */
Toml *toml_get(const Toml *table, const char *path);

/* Makes the tables on the way. False, with nothing changed, when something else stands where one should. */
bool toml_set(Toml *table, const char *path, Toml *value);

Toml *toml_table(void);
Toml *toml_string(const char *text);
Toml *toml_integer(int64_t integer);
Toml *toml_bool(bool boolean);
