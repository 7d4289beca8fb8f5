/*
 * Reading JSON without building a tree. json_check() validates a text once; after that a Json is a view of
 * one value in it. Numbers are read from their digits, so 64-bit integers stay exact.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum { JSON_DEPTH_LIMIT = 100 };

/* Zero is "absent", which every function here accepts. */
typedef struct Json {
    const char *at;
    size_t size;
} Json;

typedef enum JsonType { JSON_ABSENT, JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonType;

/* The result borrows `text`. The error gives the line and column, and quotes nothing. */
bool json_check(const char *text, size_t size, Json *out, Error *err);

static inline JsonType json_type(Json value)
{
    switch (value.at ? *value.at : 0) {
    case 0:
        return JSON_ABSENT;
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '"':
        return JSON_STRING;
    case 't':
    case 'f':
        return JSON_BOOL;
    case 'n':
        return JSON_NULL;
    default:
        return JSON_NUMBER;
    }
}

const char *json_type_name(JsonType type); /* "a string" */

/* Neither absent nor null: Kubernetes treats the two alike. */
static inline bool json_present(Json value)
{
    return json_type(value) > JSON_NULL;
}

Json json_get(Json object, const char *key);
Json json_path(Json object, const char *const *keys);
#define JSON_AT(object, ...) json_path(object, (const char *const[]){__VA_ARGS__, NULL})
size_t json_count(Json container);

/* A string's text, or NULL for any other type. \u0000 becomes U+FFFD, so that nothing after it is lost. */
char *json_text(Json value);
bool json_true(Json value);
bool json_int(Json value, int64_t *out);
bool json_uint(Json value, uint64_t *out);

bool json_string_is(Json string, const char *text);

/* Most calls end at the first character, and so are spared a call. */
static inline bool json_is(Json value, const char *text)
{
    return value.at && *value.at == '"' && (value.at[1] == *text || value.at[1] == '\\' || !*text) &&
           json_string_is(value, text);
}

char *json_source(Json value); /* the value as it was written, or NULL */
Json json_keep(Json value);    /* a copy in the current arena */

/* Walks an object's members or an array's items. Any other value has none. */
typedef struct JsonWalk {
    Json key, value;
    const char *at, *end;
    bool keyed;
} JsonWalk;

JsonWalk json_walk(Json container);
bool json_next(JsonWalk *walk);
#define JSON_EACH(walk, container) for (JsonWalk walk = json_walk(container); json_next(&walk);)
