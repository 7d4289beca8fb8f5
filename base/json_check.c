/* The one pass that validates JSON, so that the views of json.c need no bounds checks. */
#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/json_bytes.h"

typedef struct Checker {
    const char *at, *end;
    const char *problem;
} Checker;

static bool reject(Checker *c, const char *problem)
{
    c->problem = c->at < c->end ? problem : "the text ends too early";
    return false;
}

static char peek(const Checker *c)
{
    return *(c->at < c->end ? c->at : "");
}

static bool take(Checker *c, char byte)
{
    if (peek(c) != byte)
        return false;
    c->at++;
    return true;
}

static void skip_space(Checker *c)
{
    while (c->at < c->end && (*c->at == ' ' || *c->at == '\n' || *c->at == '\r' || *c->at == '\t'))
        c->at++;
}

static bool check_escape(Checker *c)
{
    if (take(c, 'u')) {
        for (int i = 0; i < 4; i++, c->at++)
            if (!isxdigit((unsigned char)peek(c)))
                return reject(c, "\\u needs four hex digits");
        return true;
    }
    if (!peek(c) || !strchr("\"\\/bfnrt", *c->at))
        return reject(c, "unknown escape in a string");
    c->at++;
    return true;
}

static bool check_string(Checker *c)
{
    if (!take(c, '"'))
        return reject(c, "expected a key in double quotes");
    for (;;) {
        const char *at = plain_text_end(c->at, c->end);

        c->at = at;
        if (take(c, '"'))
            return true;
        if (take(c, '\\')) {
            if (!check_escape(c))
                return false;
            continue;
        }
        size_t length = (signed char)peek(c) < 0 ? utf8_length(at, c->end) : 0;
        if (length == 0)
            return reject(c, "a string holds a control character or is not UTF-8");
        c->at += length;
    }
}

static bool check_digits(Checker *c)
{
    if (!isdigit((unsigned char)peek(c)))
        return reject(c, "expected a value");
    while (isdigit((unsigned char)peek(c)))
        c->at++;
    return true;
}

static bool check_number(Checker *c)
{
    take(c, '-');
    if (!take(c, '0') && !check_digits(c))
        return false;
    if (take(c, '.') && !check_digits(c))
        return false;
    if (!take(c, 'e') && !take(c, 'E'))
        return true;
    if (!take(c, '+'))
        take(c, '-');
    return check_digits(c);
}

static bool check_word(Checker *c, const char *word)
{
    while (*word)
        if (!take(c, *word++))
            return reject(c, "expected a value");
    return true;
}

static bool check_value(Checker *c, int depth);

static bool check_container(Checker *c, int depth)
{
    bool keyed = *c->at == '{';
    char closer = keyed ? '}' : ']';

    _Static_assert(JSON_DEPTH_LIMIT == 100, "the message gives the limit");
    if (depth >= JSON_DEPTH_LIMIT)
        return reject(c, "nested deeper than the limit of 100 levels");
    c->at++;
    skip_space(c);
    if (take(c, closer))
        return true;
    do {
        skip_space(c);
        if (keyed) {
            if (!check_string(c))
                return false;
            skip_space(c);
            if (!take(c, ':'))
                return reject(c, "expected a colon after the key");
            skip_space(c);
        }
        if (!check_value(c, depth + 1))
            return false;
        skip_space(c);
    } while (take(c, ','));
    return take(c, closer) || reject(c, "expected a comma or a closing bracket");
}

static bool check_value(Checker *c, int depth)
{
    switch (peek(c)) {
    case '{':
    case '[':
        return check_container(c, depth);
    case '"':
        return check_string(c);
    case 't':
        return check_word(c, "true");
    case 'f':
        return check_word(c, "false");
    case 'n':
        return check_word(c, "null");
    default:
        return check_number(c);
    }
}

bool json_check(const char *text, size_t size, Json *out, Error *err)
{
    if (!text || size == 0)
        return failed(err, "not JSON: it is empty");
    Checker c = {.at = text, .end = text + size};
    skip_space(&c);
    const char *start = c.at;
    if (check_value(&c, 0)) {
        Json value = {start, (size_t)(c.at - start)};

        skip_space(&c);
        if (c.at == c.end) {
            *out = value;
            return true;
        }
        c.problem = "more text follows the value";
    }
    size_t line = 1, column = 1;
    for (const char *at = text; at < c.at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return failed(err, "not JSON: %s, at line %zu, column %zu", c.problem, line, column);
}
