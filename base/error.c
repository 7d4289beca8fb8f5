#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_set(Error *err, const char *format, ...)
{
    char whole[sizeof err->message + 4];
    va_list arguments;

    if (!err)
        return;
    va_start(arguments, format);
    vsnprintf(whole, sizeof whole, format, arguments);
    va_end(arguments);
    size_t size = utf8_prefix(whole, sizeof err->message - 1);
    memcpy(err->message, whole, size);
    err->message[size] = '\0';
}

void error_wrap(Error *err, const char *format, ...)
{
    char context[sizeof err->message];
    va_list arguments;

    if (!err)
        return;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(err, "%s: %s", context, err->message);
}
