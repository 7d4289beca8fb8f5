#include "api/window.h"

#include <ctype.h>
#include <strings.h>

#define WEEK (7 * DAY)
#define HORIZON (2 * WEEK + DAY) /* summer time can skip one week's window */
#define EVERY_DAY 0x7FU
#define BLANKS " \t\r\n"

static const char *const day_names[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

static void skip_blanks(const char **at)
{
    *at += strspn(*at, BLANKS);
}

static bool take(const char **at, const char *mark)
{
    skip_blanks(at);
    const char *rest = text_after(*at, mark);

    *at = rest ? rest : *at;
    return rest != NULL;
}

/* An editor may have turned the hyphen into an en dash. */
static bool take_dash(const char **at)
{
    return take(at, "-") || take(at, "\u2013");
}

static bool take_day(const char **at, unsigned *day, Error *err)
{
    size_t length = 0;

    skip_blanks(at);
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (*day = 0; length >= 3 && *day < COUNT(day_names); ++*day) {
        if (strncasecmp(*at, day_names[*day], length) == 0) {
            *at += length;
            return true;
        }
    }
    return failed(err, "\"%s\" is not a day: write Mon, Tue, Wed, Thu, Fri, Sat or Sun",
                  text_shorten(length ? text_slice(*at, length) : *at, 40));
}

static bool take_days(const char **at, unsigned *days, Error *err)
{
    *days = isdigit((unsigned char)**at) ? EVERY_DAY : 0;
    for (bool more = !*days; more; more = take(at, ",")) {
        unsigned first, last;

        if (!take_day(at, &first, err))
            return false;
        last = first;
        if (take_dash(at) && !take_day(at, &last, err))
            return false;
        for (*days |= 1U << last; first != last; first = (first + 1) % 7)
            *days |= 1U << first;
    }
    return true;
}

static bool take_time(const char **at, Millis *time, Error *err)
{
    skip_blanks(at);
    const char *word = text_slice(*at, strspn(*at, "0123456789:")), *colon = strchr(word, ':');
    uint64_t hours, minutes;

    if (!colon || strlen(colon) != strlen(":00") ||
        !text_to_uint(text_slice(word, (size_t)(colon - word)), 24, &hours) ||
        !text_to_uint(colon + 1, hours == 24 ? 0 : 59, &minutes))
        return failed(err, "a time from 00:00 to 24:00 is wanted %s",
                      **at ? text_format("at \"%s\"", text_shorten(*at, 40)) : "at its end");
    *at += strlen(word);
    *time = (Millis)hours * HOUR + (Millis)minutes * MINUTE;
    return true;
}

static bool parse_span(const char *at, WindowSpan *span, Error *err)
{
    Millis end = 0;

    if (!take_days(&at, &span->days, err) || !take_time(&at, &span->start, err))
        return false;
    if (!take_dash(&at))
        return failed(err, "its start must be followed by a dash and its end, as in 02:00-06:00");
    if (!take_time(&at, &end, err))
        return false;
    if (span->start == DAY)
        return failed(err, "it cannot start at 24:00: write 00:00 of the next day");
    if (span->start == end)
        return failed(err, "it ends when it starts: write 00:00-24:00 for a whole day");
    span->length = end > span->start ? end - span->start : end + DAY - span->start;
    skip_blanks(&at);
    span->zone_name = text_or(at, NULL);
    span->zone = time_zone_named(text_or(at, "UTC"));
    return span->zone ||
           failed(err, "\"%s\" is not a time zone: write UTC, or a name such as Europe/Berlin", text_shorten(at, 60));
}

bool window_parse(const char *text, Window *out, Error *err)
{
    Window window = {0};

    if (strlen(text) > WINDOW_TEXT_LIMIT)
        return failed(err, "it is longer than %d bytes", WINDOW_TEXT_LIMIT);
    Texts parts = text_split(text, ';');
    if (parts.count == 0 || parts.count > WINDOW_SPAN_LIMIT)
        return failed(err, "it must have from 1 to %d windows, joined by semicolons", WINDOW_SPAN_LIMIT);
    EACH (part, parts) {
        WindowSpan *span = PUSH(window, (WindowSpan){0});

        if (!parse_span(*part, span, err))
            return false;
        if (!span->zone_name != !window.items[0].zone_name)
            return failed(err, "only some of its windows name a time zone: give each its own");
    }
    *out = window;
    return true;
}

/* Since Monday's midnight. The first of January 1970 was a Thursday. */
static Millis time_of_week(const WindowSpan *span, Millis instant)
{
    return ((instant + time_zone_offset(span->zone, instant) + 3 * DAY) % WEEK + WEEK) % WEEK;
}

bool window_is_open(Window window, Millis instant)
{
    EACH (span, window) {
        Millis since_a_start = (time_of_week(span, instant) - span->start + WEEK) % WEEK;

        if (span->days >> (since_a_start / DAY) & 1 && since_a_start % DAY < span->length)
            return true;
    }
    return window.count == 0;
}

/* Clocks are set on a quarter of an hour, so only a span that is not needs to be followed by the minute. */
static Millis grain_of(Window window)
{
    EACH (span, window)
        if (span->start % (15 * MINUTE) || span->length % (15 * MINUTE))
            return MINUTE;
    return 15 * MINUTE;
}

/* The first instant on the grain, going that way, at which the window is otherwise. */
static Millis walk(Window window, Millis instant, Millis step)
{
    bool open = window_is_open(window, instant);
    Millis from = instant - instant % grain_of(window);

    for (Millis at = from + step; window.count > 0 && at < from + HORIZON && at > from - HORIZON; at += step)
        if (window_is_open(window, at) != open)
            return at;
    return 0;
}

Millis window_next_change(Window window, Millis instant)
{
    return walk(window, instant, grain_of(window));
}

Millis window_last_change(Window window, Millis instant)
{
    Millis before = walk(window, instant, -grain_of(window));

    return before ? before + grain_of(window) : 0;
}

const char *window_time(Window window, Millis instant)
{
    const WindowSpan *span = window.items;

    EACH (other, window)
        if (window_is_open((Window){.items = other, .count = 1}, instant))
            span = other;
    Millis local = time_of_week(span, instant);
    return text_format("%s (%.3s %02d:%02d %s)", time_format(instant), day_names[local / DAY],
                       (int)(local % DAY / HOUR), (int)(local % HOUR / MINUTE), text_or(span->zone_name, "UTC"));
}
