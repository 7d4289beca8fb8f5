/* The TOML values that are written without quotes or brackets. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/toml/build.h"

static const char decimal[] = "0123456789";
static const char not_a_value[] = "expected a value; text needs quotes";

/* Whether the text starts with this shape, where 0 stands for any digit. */
static bool shaped(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == '0' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    return true;
}

/* Each of the four forms is completed to a whole RFC 3339 time, which base/clock.h can check. */
static const char *read_time(const char *word, Toml *out)
{
    const size_t date_size = strlen("0000-00-00");
    char *text = text_copy(word);
    bool dated = shaped(text, "0000-00-00");
    Millis instant;

    for (char *at = text; *at; at++)
        *at = (char)(*at == ' ' ? 'T' : toupper((unsigned char)*at));
    out->text = text;
    out->text_size = strlen(text);
    if (!dated)
        out->type = TOML_LOCAL_TIME;
    else if (out->text_size == date_size)
        out->type = TOML_LOCAL_DATE;
    else
        out->type = strpbrk(text + date_size, "Z+-") ? TOML_DATETIME : TOML_LOCAL_DATETIME;
    const char *rest = out->type == TOML_DATETIME ? "" : out->type == TOML_LOCAL_DATE ? "T00:00:00Z" : "Z";
    if (!time_parse(text_format("%s%s%s", dated ? "" : "2000-01-01T", text, rest), &instant))
        return "not a valid date or time";
    return NULL;
}

/* Copies one or more digits, which may have single underscores between them. */
static bool take_digits(const char **at, const char *digits, char **out)
{
    for (;; ++*at) {
        size_t count = strspn(*at, digits);

        if (count == 0)
            return false;
        *out = mempcpy(*out, *at, count);
        *at += count;
        if (**at != '_')
            return true;
    }
}

static bool take_mark(const char **at, const char *marks, char **out)
{
    if (!**at || !strchr(marks, **at))
        return false;
    *(*out)++ = *(*at)++;
    return true;
}

static const char *set_integer(const char *digits, int base, Toml *out)
{
    errno = 0;
    out->type = TOML_INTEGER;
    out->integer = strtoll(digits, NULL, base);
    return errno ? "the integer does not fit in 64 bits" : NULL;
}

static const char *read_number(const char *at, Toml *out)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } bases[] = {{"0x", "0123456789abcdefABCDEF", 16}, {"0o", "01234567", 8}, {"0b", "01", 2}};
    char *plain = arena_alloc(strlen(at) + 1), *end = plain;

    for (size_t i = 0; i < COUNT(bases); i++) {
        const char *rest = text_after(at, bases[i].prefix);

        if (rest)
            return take_digits(&rest, bases[i].digits, &end) && !*rest ? set_integer(plain, bases[i].base, out)
                                                                       : not_a_value;
    }
    take_mark(&at, "+-", &end);
    if (text_equal(at, "inf") || text_equal(at, "nan")) {
        out->type = TOML_FLOAT;
        out->real = *at == 'n' ? NAN : *plain == '-' ? -INFINITY : INFINITY;
        return NULL;
    }
    const char *whole = end;
    if (!take_digits(&at, decimal, &end))
        return not_a_value;
    if (*whole == '0' && end - whole > 1)
        return "a number cannot start with 0";
    if (!*at)
        return set_integer(plain, 10, out);
    if (take_mark(&at, ".", &end) && !take_digits(&at, decimal, &end))
        return not_a_value;
    if (take_mark(&at, "eE", &end)) {
        take_mark(&at, "+-", &end);
        if (!take_digits(&at, decimal, &end))
            return not_a_value;
    }
    out->type = TOML_FLOAT;
    out->real = strtod(plain, NULL);
    return *at ? not_a_value : isfinite(out->real) ? NULL : "the number is too large";
}

const char *toml_read_word(const char *word, Toml *out)
{
    if (text_equal(word, "true") || text_equal(word, "false")) {
        out->type = TOML_BOOL;
        out->boolean = *word == 't';
        return NULL;
    }
    return shaped(word, "0000-") || shaped(word, "00:") ? read_time(word, out) : read_number(word, out);
}

bool toml_is_bare(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}
