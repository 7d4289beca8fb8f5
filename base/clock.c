#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

static Millis read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

Millis clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

Millis clock_steady(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

/* Reads exactly `digits` digits, then one of the `separators` if there are any. */
static inline bool take_number(const char **at, int digits, int most, const char *separators, int *out)
{
    for (*out = 0; digits > 0; digits--, ++*at) {
        if (**at < '0' || **at > '9')
            return false;
        *out = *out * 10 + (**at - '0');
    }
    if (*separators && (!**at || (**at != separators[0] && **at != separators[1])))
        return false;
    *at += *separators != '\0';
    return *out <= most;
}

static bool take_offset(const char *at, Millis *offset)
{
    int hours, minutes;

    if (*at == 'Z' || *at == 'z')
        return at[1] == '\0';
    if (*at != '+' && *at != '-')
        return false;
    int sign = *at++ == '-' ? -1 : 1;
    if (!take_number(&at, 2, 23, ":", &hours) || !take_number(&at, 2, 59, "", &minutes))
        return false;
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return *at == '\0';
}

/* From a fixed day long ago to the first of a month, which may be the 13th. timegm() takes a lock, and far longer. */
static int64_t days_before(int year, int month)
{
    /* With years that begin in March, the leap day is the last. */
    unsigned months = (unsigned)((year + 400) * 12 + month - 3), years = months / 12;

    return years * 365 + years / 4 - years / 100 + years / 400 + (months % 12 * 153 + 2) / 5;
}

bool time_parse(const char *rfc3339, Millis *out)
{
    const char *at = text_or(rfc3339, "");
    int year, month, day, hour, minute, second;
    Millis fraction = 0, offset = 0;

    if (!take_number(&at, 4, 9999, "-", &year) || !take_number(&at, 2, 12, "-", &month) ||
        !take_number(&at, 2, 31, "Tt", &day) || !take_number(&at, 2, 23, ":", &hour) ||
        !take_number(&at, 2, 59, ":", &minute) || !take_number(&at, 2, 60, "", &second))
        return false;
    if (*at == '.' && isdigit((unsigned char)at[1]))
        for (Millis weight = 100; isdigit((unsigned char)*++at); weight /= 10)
            fraction += (*at - '0') * weight;
    if (!take_offset(at, &offset) || month == 0 || day == 0 ||
        (day > 28 && days_before(year, month) + day > days_before(year, month + 1)))
        return false;
    Millis midnight = (days_before(year, month) + day - 1 - days_before(1970, 1)) * DAY;
    *out = midnight + hour * HOUR + minute * MINUTE + second * SECOND + fraction - offset;
    return true;
}

char *time_format(Millis instant)
{
    time_t seconds = instant / SECOND;
    struct tm parts = {0};
    char text[40];

    gmtime_r(&seconds, &parts);
    return text_slice(text, strftime(text, sizeof text, "%FT%TZ", &parts));
}

char *time_format_micros(Millis instant)
{
    const char *whole = time_format(instant);

    return text_format("%.*s.%03d000Z", (int)strlen(whole) - 1, whole, (int)(instant % SECOND));
}

static const struct {
    const char *suffix;
    double millis;
} units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"μs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}};

static bool take_term(const char **at, double *total)
{
    double value = 0, scale = 1;
    int digits = 0;

    for (; isdigit((unsigned char)**at); ++*at, digits++)
        value = value * 10 + (**at - '0');
    if (**at == '.')
        for (++*at; isdigit((unsigned char)**at); ++*at, digits++)
            value += (**at - '0') * (scale /= 10);
    for (size_t i = 0; digits > 0 && i < COUNT(units); i++) {
        const char *rest = text_after(*at, units[i].suffix);

        if (rest) {
            *at = rest;
            *total += value * units[i].millis;
            return true;
        }
    }
    return false;
}

bool duration_parse(const char *text, Millis *out)
{
    const double longest = 9.2e12; /* Go's limit, 292 years */
    const char *at = text_or(text, "");
    bool negative = *at == '-';
    double total = 0;

    at += *at == '-' || *at == '+';
    if (!*at)
        return false;
    if (strcmp(at, "0") != 0)
        while (*at)
            if (!take_term(&at, &total) || total > longest)
                return false;
    *out = (Millis)(total + 0.5) * (negative ? -1 : 1);
    return true;
}

char *duration_format(Millis duration)
{
    static const struct {
        const char *suffix;
        Millis size;
    } parts[] = {{"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}};
    Millis left = duration < 0 ? -duration : duration;
    Buf text = {0};

    buf_add(&text, duration < 0 ? "-" : duration == 0 ? "0s" : "");
    for (size_t i = 0; i < COUNT(parts); left %= parts[i++].size)
        if (left >= parts[i].size)
            buf_format(&text, "%" PRId64 "%s", left / parts[i].size, parts[i].suffix);
    return text.data;
}
