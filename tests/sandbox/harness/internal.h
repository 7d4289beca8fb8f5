/* What the harness's own files share. */
#pragma once

#include "base/text.h"

/* In a function that takes a format and `...`: the text they make. */
#define FORMATTED(format)                                     \
    __extension__({                                           \
        va_list arguments_;                                   \
        va_start(arguments_, format);                         \
        const char *text_ = text_vformat(format, arguments_); \
        va_end(arguments_);                                   \
        text_;                                                \
    })

const char *read_or_empty(const char *path);
