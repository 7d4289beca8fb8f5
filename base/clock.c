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

/* Two digits. Anything else gives more than 99. */
static inline unsigned pair_at(const char *at)
{
    unsigned tens = (unsigned)(at[0] - '0'), ones = (unsigned)(at[1] - '0');

    return tens <= 9 && ones <= 9 ? tens * 10 + ones : 100;
}

static bool take_offset(const char *at, Millis *offset)
{
    if (*at == 'Z' || *at == 'z')
        return at[1] == '\0';
    if ((*at != '+' && *at != '-') || strlen(at) != strlen("+00:00") || pair_at(at + 1) > 23 || at[3] != ':' ||
        pair_at(at + 4) > 59)
        return false;
    *offset = (*at == '-' ? -1 : 1) * (pair_at(at + 1) * HOUR + pair_at(at + 4) * MINUTE);
    return true;
}

/* From a fixed day long ago to the first of a month, which may be the 13th. timegm() takes a lock, and far longer. */
static int64_t days_before(unsigned year, unsigned month)
{
    /* With years that begin in March, the leap day is the last. */
    unsigned months = (year + 400) * 12 + month - 3, years = months / 12;

    return years * 365 + years / 4 - years / 100 + years / 400 + (months % 12 * 153 + 2) / 5;
}

enum { WHOLE_SECONDS_SIZE = sizeof "2006-01-02T15:04:05" - 1 };

/* Reads WHOLE_SECONDS_SIZE bytes. */
static bool take_whole_seconds(const char *at, Millis *out)
{
    unsigned century = pair_at(at), years = pair_at(at + 2), month = pair_at(at + 5), day = pair_at(at + 8);
    unsigned hour = pair_at(at + 11), minute = pair_at(at + 14), second = pair_at(at + 17);
    unsigned year = century * 100 + years;

    if (at[4] != '-' || at[7] != '-' || (at[10] != 'T' && at[10] != 't') || at[13] != ':' || at[16] != ':' ||
        century > 99 || years > 99 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 60 ||
        (day > 28 && days_before(year, month) + day > days_before(year, month + 1)))
        return false;
    Millis midnight = (days_before(year, month) + day - 1 - days_before(1970, 1)) * DAY;
    *out = midnight + hour * HOUR + minute * MINUTE + second * SECOND;
    return true;
}

bool time_parse_utc(const char *text, size_t size, Millis *out)
{
    return size == WHOLE_SECONDS_SIZE + 1 && text[WHOLE_SECONDS_SIZE] == 'Z' && take_whole_seconds(text, out);
}

bool time_parse(const char *rfc3339, Millis *out)
{
    const char *at = text_or(rfc3339, "");
    Millis whole, fraction = 0, offset = 0;

    if (strnlen(at, WHOLE_SECONDS_SIZE) < WHOLE_SECONDS_SIZE || !take_whole_seconds(at, &whole))
        return false;
    at += WHOLE_SECONDS_SIZE;
    if (*at == '.' && isdigit((unsigned char)at[1]))
        for (Millis weight = 100; isdigit((unsigned char)*++at); weight /= 10)
            fraction += (*at - '0') * weight;
    if (!take_offset(at, &offset))
        return false;
    *out = whole + fraction - offset;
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
