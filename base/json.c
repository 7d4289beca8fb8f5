#include "base/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_bytes.h"

JsonType json_type(Json value)
{
    if (!value.at)
        return JSON_ABSENT;
    switch (*value.at) {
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

const char *json_type_name(JsonType type)
{
    static const char *const names[] = {
        [JSON_ABSENT] = "nothing",  [JSON_NULL] = "null",    [JSON_BOOL] = "true or false", [JSON_NUMBER] = "a number",
        [JSON_STRING] = "a string", [JSON_ARRAY] = "a list", [JSON_OBJECT] = "a map",
    };

    return names[type];
}

/* The text has been checked, so every string and container in it ends. */
static const char *string_end(const char *at, const char *end)
{
    for (at++; *(at = plain_text_end(at, end)) != '"';)
        at += *at == '\\' ? 2 : 1;
    return at + 1;
}

/* The places of quotes, backslashes and brackets. Setting bit 5 turns a square bracket into a curly one. */
static unsigned structure_at(const char *at, const char *end)
{
    Block block = {0};

    if ((size_t)(end - at) >= sizeof block)
        block = block_at(at);
    else
        memcpy(&block, at, (size_t)(end - at));
    return block_bits((block == '"') | (block == '\\') | ((block | 0x20) == '{') | ((block | 0x20) == '}'));
}

static const char *container_end(const char *at, const char *end)
{
    const char *escaped = NULL;
    bool in_string = false;

    for (int depth = 0;; at += sizeof(Block)) {
        for (unsigned places = structure_at(at, end); places; places &= places - 1) {
            const char *byte = at + __builtin_ctz(places);

            if (*byte == '"')
                in_string ^= byte != escaped;
            else if (*byte == '\\')
                escaped = byte == escaped ? NULL : byte + 1;
            else if (!in_string && (depth += (*byte | 0x20) == '{' ? 1 : -1) == 0)
                return byte + 1;
        }
    }
}

static const char *value_end(const char *at, const char *end)
{
    if (*at == '"')
        return string_end(at, end);
    if (*at == '{' || *at == '[')
        return container_end(at, end);
    while (at<end && * at> ' ' && *at != ',' && *at != '}' && *at != ']')
        at++;
    return at;
}

static const char *skip_punctuation(const char *at)
{
    while (*at <= ' ' || *at == ',' || *at == ':')
        at++;
    return at;
}

JsonWalk json_walk(Json container)
{
    if (!container.at || (*container.at != '{' && *container.at != '['))
        return (JsonWalk){0};
    return (JsonWalk){.at = container.at + 1, .end = container.at + container.size, .keyed = *container.at == '{'};
}

bool json_step(JsonWalk *walk)
{
    if (!walk->at)
        return false;
    const char *at = walk->at = skip_punctuation(walk->at);
    if (*at == '}' || *at == ']')
        return false;
    if (walk->keyed) {
        const char *end = string_end(at, walk->end);

        walk->key = (Json){at, (size_t)(end - at)};
        at = skip_punctuation(end);
    }
    walk->value = (Json){at, (size_t)(walk->end - at)};
    return true;
}

void json_skip(JsonWalk *walk)
{
    walk->at = value_end(walk->value.at, walk->end);
    walk->value.size = (size_t)(walk->at - walk->value.at);
}

bool json_next(JsonWalk *walk)
{
    if (!json_step(walk))
        return false;
    json_skip(walk);
    return true;
}

Json json_get(Json object, const char *key)
{
    JSON_EACH (member, object)
        if (json_is(member.key, key))
            return member.value;
    return (Json){0};
}

Json json_path(Json object, const char *const *keys)
{
    while (*keys)
        object = json_get(object, *keys++);
    return object;
}

size_t json_count(Json container)
{
    size_t count = 0;

    JSON_EACH (item, container)
        count++;
    return count;
}

static uint32_t hex4(const char *at)
{
    char digits[5] = {at[0], at[1], at[2], at[3], '\0'};

    return (uint32_t)strtoul(digits, NULL, 16);
}

/* Reads \uXXXX, and its second half if it has one. */
static uint32_t take_code_point(const char **at)
{
    const uint32_t replacement = 0xFFFD;
    uint32_t first = hex4(*at + 2);

    *at += 6;
    if (first < 0xD800 || first > 0xDFFF)
        return first ? first : replacement;
    uint32_t second = first < 0xDC00 && (*at)[0] == '\\' && (*at)[1] == 'u' ? hex4(*at + 2) : 0;
    if (second < 0xDC00 || second > 0xDFFF)
        return replacement;
    *at += 6;
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
}

char *json_text(Json value)
{
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

    if (json_type(value) != JSON_STRING)
        return NULL;
    const char *at = value.at + 1, *end = value.at + value.size - 1;
    char *text = text_slice(at, (size_t)(end - at)), *out = memchr(text, '\\', (size_t)(end - at));
    if (!out)
        return text;
    for (at += out - text; at < end;) {
        if (*at != '\\') {
            *out++ = *at++;
        } else if (at[1] == 'u') {
            out += utf8_encode(take_code_point(&at), out);
        } else {
            *out++ = meanings[strchr(escapes, at[1]) - escapes];
            at += 2;
        }
    }
    *out = '\0';
    return text;
}

bool json_is(Json value, const char *text)
{
    if (!value.at || *value.at != '"')
        return false;
    for (const char *at = value.at + 1, *wanted = text;; at++, wanted++) {
        if (*at == '\\')
            return text_equal(json_text(value), text);
        if (*at == '"')
            return *wanted == '\0';
        if (*at != *wanted)
            return false;
    }
}

bool json_true(Json value)
{
    return value.at && *value.at == 't';
}

bool json_uint(Json value, uint64_t *out)
{
    char digits[24];

    if (json_type(value) != JSON_NUMBER || value.size >= sizeof digits)
        return false;
    memcpy(digits, value.at, value.size);
    digits[value.size] = '\0';
    return text_to_uint(digits, UINT64_MAX, out);
}

bool json_int(Json value, int64_t *out)
{
    bool negative = value.at && *value.at == '-';
    uint64_t magnitude;

    if (!json_uint(negative ? (Json){value.at + 1, value.size - 1} : value, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

char *json_source(Json value)
{
    return value.at ? text_slice(value.at, value.size) : NULL;
}

Json json_keep(Json value)
{
    return (Json){json_source(value), value.size};
}
