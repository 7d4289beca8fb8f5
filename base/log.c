#include "base/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

enum { MESSAGE_LIMIT = 4096, LONGEST_ESCAPE = 6, FRAME_SIZE = 128 };

static LogLevel least_level = LOG_LEVEL_INFO;
static LogFormat line_format = LOG_FORMAT_TEXT;

void log_configure(LogLevel least, LogFormat format)
{
    least_level = least;
    line_format = format;
}

/* The code point of a character that a terminal or a log collector would act on, or 0. */
static unsigned control_code(const unsigned char *at, size_t length)
{
    if (length == 1)
        return *at < ' ' || *at == 0x7F ? *at : 0;
    if (length == 2)
        return at[0] == 0xC2 && at[1] < 0xA0 ? at[1] : 0;
    bool separator = at[0] == 0xE2 && at[1] == 0x80 && (at[2] == 0xA8 || at[2] == 0xA9);
    return separator ? 0x2000U + at[2] - 0x80 : 0;
}

static char *add_escaped(char *out, const char *message)
{
    for (const char *at = message, *end = at + strlen(at); at < end;) {
        if (*at >= ' ' && *at < 0x7F && *at != '"' && *at != '\\') {
            *out++ = *at++;
            continue;
        }
        size_t length = utf8_length(at, end);
        unsigned code = length ? control_code((const unsigned char *)at, length) : 0xFFFD;

        if (*at == '\n' || *at == '\t')
            out = stpcpy(out, *at == '\n' ? "\\n" : "\\t");
        else if (code)
            out += snprintf(out, LONGEST_ESCAPE + 1, "\\u%04x", code & 0xFFFF);
        else if (line_format == LOG_FORMAT_JSON && (*at == '"' || *at == '\\'))
            out = stpcpy(out, *at == '"' ? "\\\"" : "\\\\");
        else
            out = mempcpy(out, at, length);
        at += MOST(length, 1);
    }
    return out;
}

void log_line(LogLevel level, const char *format, ...)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    char message[MESSAGE_LIMIT + 4], line[MESSAGE_LIMIT * LONGEST_ESCAPE + FRAME_SIZE], date[32];
    va_list arguments;

    if (level < least_level || level >= LOG_LEVEL_OFF)
        return;
    va_start(arguments, format);
    int size = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (size > MESSAGE_LIMIT)
        memcpy(message + utf8_prefix(message, MESSAGE_LIMIT - 3), "...", 4);

    bool json = line_format == LOG_FORMAT_JSON;
    Millis now = clock_wall();
    struct tm parts = {0};
    gmtime_r(&(time_t){now / SECOND}, &parts);
    strftime(date, sizeof date, "%FT%T", &parts);
    char *out = line + snprintf(line, FRAME_SIZE,
                                json ? "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"message\":\"" : "%s.%03dZ %-5s ",
                                date, (int)(now % SECOND), names[level]);
    out = stpcpy(add_escaped(out, size < 0 ? "" : message), json ? "\"}\n" : "\n");
    fwrite(line, 1, (size_t)(out - line), stderr);
}
