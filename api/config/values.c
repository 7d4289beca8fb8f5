#include "api/config/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"

static const char size_prefixes[] = "KMGTP";

const char *value_text(const ConfigKey *row, const Toml *value)
{
    Texts items = {0};

    if (value->type == TOML_STRING)
        return value->text;
    if (value->type == TOML_INTEGER && row->type == K_MILLIS)
        return text_format("%" PRId64 "ms", value->integer);
    if (value->type != TOML_ARRAY)
        return toml_write_value(value);
    EACH (item, value->items)
        PUSH(items, (*item)->type == TOML_STRING ? (*item)->text : toml_write_value(*item));
    return texts_join(items, ",");
}

static const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* Takes a decimal number and the blanks around it. NAN if there is none. */
static double take_number(const char **at)
{
    const char *start = after_blanks(*at);
    size_t size = strspn(start, "0123456789.eE+-");
    char *digits = text_slice(start, size), *end;
    double number = strtod(digits, &end);

    *at = after_blanks(start + size);
    return size > 0 && !*end ? number : NAN;
}

/* All are binary. TiKV takes G, GB and GiB; PD also takes Gi, and any case. */
static double size_of(ComponentId id, const char *text)
{
    double bytes = take_number(&text);
    int letter = id == PD && *text >= 'a' ? *text - 'a' + 'A' : *text;
    const char *prefix = letter ? strchr(size_prefixes, letter) : NULL;

    if (prefix) {
        bytes *= (double)(1ULL << 10 * (prefix - size_prefixes + 1));
        text++;
        if (id == PD ? *text == 'i' || *text == 'I' : text_after(text, "iB") != NULL)
            text++;
    }
    text += *text == 'B' || (id == PD && *text == 'b');
    return *after_blanks(text) ? NAN : bytes;
}

/* Each unit at most once, and the larger first. */
static double tikv_duration(const char *text)
{
    static const struct {
        const char *name;
        double millis;
    } units[] = {{"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}, {"us", 0.001}};
    double total = 0;
    size_t next = 0;

    while (*after_blanks(text)) {
        double amount = take_number(&text);
        const char *unit = text_slice(text, strspn(text, "dhmsu"));

        while (next < COUNT(units) && !text_equal(units[next].name, unit))
            next++;
        if (next == COUNT(units))
            return NAN;
        total += amount * units[next++].millis;
        text += strlen(unit);
    }
    return total >= 0 ? total : NAN;
}

/* TiDB reads a bare number as seconds. */
static double go_duration(ComponentId id, const char *text)
{
    Millis millis;

    return duration_parse(text, &millis) || (id == TIDB && duration_parse(text_format("%ss", text), &millis))
               ? (double)millis
               : NAN;
}

double value_number(ComponentId id, const ConfigKey *row, const char *text)
{
    if (!text || row->type < K_U32 || row->type > K_MILLIS)
        return NAN;
    if (row->type == K_SIZE)
        return size_of(id, text);
    if (row->type >= K_DURATION)
        return id == PD || id == TIDB ? go_duration(id, text) : tikv_duration(text);
    double number = take_number(&text);
    return *text ? NAN : number;
}

/* TiKV reports these two levels by their other names. */
static const char *usual_name(const char *choice)
{
    return strcasecmp(choice, "warning") == 0 ? "warn" : strcasecmp(choice, "critical") == 0 ? "fatal" : choice;
}

bool same_value(ComponentId id, const ConfigKey *row, const char *a, const char *b)
{
    double one = value_number(id, row, a), other = value_number(id, row, b);

    if (!a || !b)
        return a == b;
    /* Some are kept in single precision, and a size is cut to whole bytes. */
    if (!isnan(one) && !isnan(other))
        return fabs(one - other) <= (row->type == K_REAL ? fabs(one) * 1e-6 : row->type == K_SIZE ? 0.999 : 1e-4);
    return row->any_case ? strcasecmp(usual_name(a), usual_name(b)) == 0 : text_equal(a, b);
}

const char *size_text(double bytes)
{
    size_t steps = 0;

    for (; bytes >= 1024 && size_prefixes[steps]; steps++)
        bytes /= 1024;
    return steps ? text_format("%.4g%ciB", bytes, size_prefixes[steps - 1]) : text_format("%.0fB", bytes);
}
