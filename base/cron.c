#include "base/cron.h"

#include <strings.h>
#include <time.h>

#include "base/text.h"

#define BLANKS " \t\n\r\f\v"

static const struct Bounds {
    const char *title;
    uint64_t least, most;
    const char *names; /* three letters each, from `least` on */
} bounds[CRON_FIELD_COUNT] = {
    [CRON_MINUTE] = {"minute", 0, 59, ""},
    [CRON_HOUR] = {"hour", 0, 23, ""},
    [CRON_DAY] = {"day of the month", 1, 31, ""},
    [CRON_MONTH] = {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    [CRON_WEEKDAY] = {"weekday", 0, 6, "sunmontuewedthufrisat"},
};

static const Pair shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"},
};

static bool has(const Cron *cron, CronField field, int value)
{
    return cron->values[field] >> value & 1;
}

static bool read_value(const char *text, const struct Bounds *field, uint64_t *out, Error *err)
{
    for (size_t i = 0; strlen(text) == 3 && field->names[3 * i]; i++) {
        if (strncasecmp(text, field->names + 3 * i, 3) == 0) {
            *out = field->least + i;
            return true;
        }
    }
    return (text_to_uint(text, field->most, out) && *out >= field->least) ||
           failed(err, "the %s must be from %d to %d, not \"%s\"", field->title, (int)field->least, (int)field->most,
                  text_shorten(text, 40));
}

/* Ends `text` at the separator and returns what followed it, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);

    if (at)
        *at++ = '\0';
    return at;
}

static bool read_term(const char *term, const struct Bounds *field, uint64_t *values, bool *any, Error *err)
{
    char *first = text_copy(term), *stride = cut(first, '/'), *last = cut(first, '-');
    uint64_t from = field->least, to = field->most, step = 1;

    if (!last && (text_equal(first, "*") || text_equal(first, "?")))
        *any = true;
    else if (!read_value(first, field, &from, err) || (last && !read_value(last, field, &to, err)))
        return false;
    else if (!last && !stride)
        to = from;
    if (stride && (!text_to_uint(stride, INT32_MAX, &step) || step == 0))
        return failed(err, "the step in \"%s\" must be a number above 0", text_shorten(term, 40));
    if (from > to)
        return failed(err, "the range \"%s\" ends before it begins", text_shorten(term, 40));
    for (uint64_t value = from; value <= to; value += step)
        *values |= (uint64_t)1 << value;
    return true;
}

/* Within a few years each date falls on every weekday, so only the month's length can rule it out. */
static bool ever_occurs(const Cron *cron)
{
    static const int longest[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    for (int month = 1; month <= 12; month++)
        if (has(cron, CRON_MONTH, month) && __builtin_ctzll(cron->values[CRON_DAY]) <= longest[month])
            return true;
    return !cron->both_days;
}

static bool read_fields(const char *text, Cron *out, Error *err)
{
    Texts words = {0};

    for (const char *at = text; *(at += strspn(at, BLANKS)); at += strcspn(at, BLANKS))
        PUSH(words, text_slice(at, strcspn(at, BLANKS)));
    if (words.count != CRON_FIELD_COUNT)
        return failed(err, "it has %zu fields, where five are needed: minute, hour, day, month and weekday",
                      words.count);
    for (CronField field = CRON_MINUTE; field < CRON_FIELD_COUNT; field++) {
        Texts terms = text_split(words.items[field], ',');
        bool any = false;

        if (terms.count == 0)
            return failed(err, "it names no %s", bounds[field].title);
        EACH (term, terms)
            if (!read_term(*term, &bounds[field], &out->values[field], &any, err))
                return false;
        out->both_days |= any && (field == CRON_DAY || field == CRON_WEEKDAY);
    }
    return ever_occurs(out) || failed(err, "none of its months has such a day");
}

bool cron_parse(const char *text, Cron *out, Error *err)
{
    const char *period = text_after(text, "@every ");

    *out = (Cron){0};
    text = text_or(text, "");
    if (strlen(text) > CRON_TEXT_LIMIT)
        return failed(err, "it is longer than %d bytes", CRON_TEXT_LIMIT);
    if (text_after(text, "TZ=") || text_after(text, "CRON_TZ="))
        return failed(err, "it cannot name a time zone; the operator's own is used");
    if (period) {
        if (!duration_parse(period, &out->every) || out->every <= 0)
            return failed(err, "@every needs a duration above 0, such as 6h or 90m");
        out->every = MOST(out->every / SECOND * SECOND, SECOND);
        return true;
    }
    for (size_t i = 0; i < COUNT(shorthands); i++)
        if (text_equal(text, shorthands[i].key))
            return read_fields(shorthands[i].value, out, err);
    if (*text == '@')
        return failed(err, "the shorthands are @hourly, @daily, @midnight, @weekly, @monthly, @yearly, @annually and "
                           "@every with a duration");
    return read_fields(text, out, err);
}

static bool on_date(const Cron *cron, const struct tm *time)
{
    bool day = has(cron, CRON_DAY, time->tm_mday), weekday = has(cron, CRON_WEEKDAY, time->tm_wday);

    return has(cron, CRON_MONTH, time->tm_mon + 1) && (cron->both_days ? day && weekday : day || weekday);
}

/* It moves by real time and only reads the local one, so a change of the clocks cannot send it back. */
Millis cron_next(const Cron *cron, Millis after)
{
    /* 29 February on a given weekday can be 40 years away. */
    const Millis horizon = after + DAY * 366 * 41;
    Millis at = (after / MINUTE + 1) * MINUTE;

    if (cron->every)
        return after / SECOND * SECOND + cron->every;
    while (at < horizon) {
        struct tm time = {0};

        localtime_r(&(time_t){at / SECOND}, &time);
        Millis to_next_hour = (60 - time.tm_min) * MINUTE;
        if (!on_date(cron, &time))
            at += to_next_hour + MOST(21 - time.tm_hour, 0) * HOUR; /* short of midnight even on a short day */
        else if (!has(cron, CRON_HOUR, time.tm_hour))
            at += to_next_hour;
        else if (!has(cron, CRON_MINUTE, time.tm_min))
            at += MINUTE;
        else
            break;
    }
    return at;
}

Millis cron_latest(const Cron *cron, Millis base, Millis now)
{
    Millis latest = cron_next(cron, base);

    if (latest > now)
        return 0;
    if (cron->every)
        return latest + (now - latest) / cron->every * cron->every;
    /* `latest` is a tick, and there is none after `end`. */
    for (Millis end = now; end - latest >= MINUTE;) {
        Millis middle = latest + (end - latest) / 2, next = cron_next(cron, middle);

        if (next <= end)
            latest = next;
        else
            end = middle;
    }
    return latest;
}
