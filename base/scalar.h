/* Strings and real numbers, spelled so that both JSON and TOML read them. */
#pragma once

#include "base/text.h"

/* In double quotes, with escapes. The text is UTF-8 and may hold NUL. */
void buf_add_quoted(Buf *buf, const char *text, size_t size);

/* The fewest digits that read back as this finite number. As in Go, only extremes get an exponent: 1000, 1e+21. */
const char *real_text(double real);
