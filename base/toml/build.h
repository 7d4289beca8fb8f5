/* Growing a tree within the limits: what reading TOML and converting JSON share. Private to base/toml*.c. */
#pragma once

#include "base/toml/toml.h"

/* How a table or an array came to be, which decides what may still be added to it. */
typedef enum TomlOrigin {
    ORIGIN_VALUE,   /* written after `=`, and so complete */
    ORIGIN_IMPLIED, /* on the way to a [header] */
    ORIGIN_HEADER,  /* by a [header], or the array of a [[header]] */
    ORIGIN_DOTTED,  /* on the way to a dotted key */
} TomlOrigin;

typedef struct TomlNode {
    Toml toml; /* first, so that a Toml made here is its node */
    TomlOrigin origin;
    int depth;
    size_t path_size;
} TomlNode;

/* Zero is ready. */
typedef struct TomlBuilder {
    void *index; /* a tsearch() tree of every table's keys */
    size_t values, names_size;
    const char *problem; /* the limit that was passed */
} TomlBuilder;

void toml_builder_free(TomlBuilder *builder);

TomlNode *toml_builder_find(TomlBuilder *builder, const TomlNode *table, const Buf *key);

/* A new child of a table, under a key that it lacks, or of an array, with no key. NULL past a limit. */
TomlNode *toml_builder_add(TomlBuilder *builder, TomlNode *parent, const Buf *key, TomlType type);

/* Fills in a boolean, a number, a date or a time from its word. Returns NULL, or what is wrong. */
const char *toml_read_word(const char *word, Toml *out);

/* The characters of a key that needs no quotes. */
bool toml_is_bare(char byte);
