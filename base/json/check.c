/* The one pass that validates JSON, so that the views of json.c need no bounds checks. */
#include <ctype.h>
#include <string.h>

#include "base/json/bytes.h"
#include "base/json/landmarks.h"
#include "base/json/plain_map.h"

/* An object and its old version are mostly the same bytes, and comparing is much faster than checking. */
enum { RECALLED = 4, RECALLED_SIZE = 1024, RECALLED_DEPTH = 6, LANDMARK_DEPTH = 5, KNOWN_DEPTH = 4 };

typedef struct Checker {
    const char *end;
    const char *problem, *problem_at;
    Json known;
    Json passed[RECALLED_DEPTH][RECALLED]; /* the first large containers at each depth */
    size_t passed_count[RECALLED_DEPTH];
    Landmarks *landmarks;
} Checker;

/* Each check takes where its value starts, and returns where it ends, or NULL. */
static __attribute__((cold)) const char *reject(Checker *c, const char *at, const char *problem)
{
    c->problem = at < c->end ? problem : "the text ends too early";
    c->problem_at = at;
    return NULL;
}

ALWAYS_INLINE char peek(const char *at, const char *end)
{
    return (char)(__builtin_expect(at < end, true) ? *at : 0);
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Whether that byte is next, after any space. The API server sends none. */
ALWAYS_INLINE bool comes(const char **at, const char *end, char byte)
{
    return __builtin_expect(peek(*at, end) == byte, true) || peek(*at = skip_space(*at, end), end) == byte;
}

static const char *check_escape(Checker *c, const char *at)
{
    switch (peek(at, c->end)) {
    case 'u':
        for (int i = 1; i <= 4; i++)
            if (!isxdigit((unsigned char)peek(at + i, c->end)))
                return reject(c, at + i, "\\u needs four hex digits");
        return at + 5;
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't':
        return at + 1;
    default:
        return reject(c, at, "unknown escape in a string");
    }
}

static const char *check_rest_of_string(Checker *c, const char *at)
{
    for (; peek(at, c->end) != '"'; at = plain_text_end(at, c->end)) {
        size_t length = (signed char)peek(at, c->end) < 0 ? utf8_length(at, c->end) : 0;

        if (peek(at, c->end) == '\\')
            at = check_escape(c, at + 1);
        else
            at = length ? at + length : reject(c, at, "a string holds a control character or is not UTF-8");
        if (!at)
            return NULL;
    }
    return at + 1;
}

ALWAYS_INLINE const char *check_string(Checker *c, const char *at, const char *end)
{
    at = plain_text_end(at + 1, end);
    return __builtin_expect(peek(at, end) == '"', true) ? at + 1 : check_rest_of_string(c, at);
}

static const char *check_digits(Checker *c, const char *at)
{
    const char *start = at;

    while (at < c->end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : reject(c, at, "expected a value");
}

static const char *check_number(Checker *c, const char *at)
{
    at += peek(at, c->end) == '-';
    at = peek(at, c->end) == '0' ? at + 1 : check_digits(c, at);
    if (at && peek(at, c->end) == '.')
        at = check_digits(c, at + 1);
    if (!at || (peek(at, c->end) | 0x20) != 'e')
        return at;
    at++;
    return check_digits(c, at + (peek(at, c->end) == '+' || peek(at, c->end) == '-'));
}

static const char *check_word(Checker *c, const char *at, const char *word)
{
    for (; *word; word++, at++)
        if (peek(at, c->end) != *word)
            return reject(c, at, "expected a value");
    return at;
}

static const char *check_scalar(void *checker, const char *at)
{
    Checker *c = checker;

    switch (peek(at, c->end)) {
    case 't':
        return check_word(c, at, "true");
    case 'f':
        return check_word(c, at, "false");
    case 'n':
        return check_word(c, at, "null");
    default:
        return check_number(c, at);
    }
}

static const char *check_any_value(Checker *c, const char *at, int depth);

ALWAYS_INLINE bool repeats(Json earlier, const char *at, const char *end)
{
    return earlier.size <= (size_t)(end - at) && memcmp(earlier.at, at, earlier.size) == 0;
}

ALWAYS_INLINE const char *check_value(Checker *c, const char *at, const char *end, int depth)
{
    return peek(at, end) == '"' ? check_string(c, at, end) : check_any_value(c, at, depth);
}

static const char *check_container(Checker *c, const char *at, int depth)
{
    const char *end = c->end;
    bool keyed = *at == '{';
    char closer = keyed ? '}' : ']';

    _Static_assert(JSON_DEPTH_LIMIT == 100, "the message gives the limit");
    if (depth >= JSON_DEPTH_LIMIT)
        return reject(c, at, "nested deeper than the limit of 100 levels");
    if (peek(++at, end) != '"' && comes(&at, end, closer))
        return at + 1;
    for (;; at++) {
        if (keyed) {
            if (!comes(&at, end, '"'))
                return reject(c, at, "expected a key in double quotes");
            if (!(at = check_string(c, at, end)))
                return NULL;
            if (!comes(&at, end, ':'))
                return reject(c, at, "expected a colon after the key");
            at++;
        }
        if (!(at = check_value(c, at, end, depth + 1)))
            return NULL;
        if (peek(at, end) == closer || !comes(&at, end, ','))
            break;
    }
    return peek(at, end) == closer ? at + 1 : reject(c, at, "expected a comma or a closing bracket");
}

static const char *mark(Checker *c, Json container, int depth)
{
    if (depth < LANDMARK_DEPTH && c->landmarks->count < LANDMARK_LIMIT)
        c->landmarks->containers[c->landmarks->count++] = container;
    return container.at + container.size;
}

static const char *recall_or_check_container(Checker *c, const char *at, int depth)
{
    Json *passed = c->passed[depth];
    size_t *count = &c->passed_count[depth];

    if (depth < KNOWN_DEPTH && c->known.size >= RECALLED_SIZE && repeats(c->known, at, c->end))
        return mark(c, (Json){at, c->known.size}, depth);
    for (size_t i = 0; i < *count; i++)
        if (repeats(passed[i], at, c->end))
            return mark(c, (Json){at, passed[i].size}, depth);
    /* Nearer the top it would hide landmarks. Deeper down, a text that is not plain would be read ever more often. */
    _Static_assert(RECALLED_DEPTH + PLAIN_MAP_DEPTH_LIMIT <= JSON_DEPTH_LIMIT, "a plain map is never too deep");
    const char *after = *at == '{' && depth >= LANDMARK_DEPTH - 1 ? plain_map_end(at, c->end, check_scalar, c) : NULL;
    after = after ? after : check_container(c, at, depth);
    if (!after || after - at < RECALLED_SIZE)
        return after;
    Json container = {at, (size_t)(after - at)};
    if (*count < RECALLED)
        passed[(*count)++] = container;
    return mark(c, container, depth);
}

static const char *check_any_value(Checker *c, const char *at, int depth)
{
    at = skip_space(at, c->end);
    switch (peek(at, c->end)) {
    case '{':
    case '[':
        return depth < RECALLED_DEPTH ? recall_or_check_container(c, at, depth) : check_container(c, at, depth);
    case '"':
        return check_string(c, at, c->end);
    default:
        return check_scalar(c, at);
    }
}

bool json_check(const char *text, size_t size, Json *out, Error *err)
{
    Landmarks unused;

    return json_check_and_mark(text, size, (Json){0}, out, &unused, err);
}

bool json_check_and_mark(const char *text, size_t size, Json known, Json *out, Landmarks *landmarks, Error *err)
{
    landmarks->count = 0;
    if (!text || size == 0)
        return failed(err, "not JSON: it is empty");
    Checker c = {.end = text + size, .known = known, .landmarks = landmarks};
    const char *start = skip_space(text, c.end), *after = check_any_value(&c, start, 0);
    if (after && skip_space(after, c.end) == c.end) {
        *out = (Json){start, (size_t)(after - start)};
        return true;
    }
    if (after)
        reject(&c, skip_space(after, c.end), "more text follows the value");
    size_t line = 1, column = 1;
    for (const char *at = text; at < c.problem_at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return failed(err, "not JSON: %s, at line %zu, column %zu", c.problem, line, column);
}
