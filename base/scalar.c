#include "base/scalar.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buf_add_quoted(Buf *buf, const char *text, size_t size)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";

    buf_add(buf, "\"");
    for (const char *at = text; at < text + size; at++) {
        const char *found = *at ? strchr(special, *at) : NULL;
        char escape[8];

        if (found)
            buf_add_bytes(buf, (char[]){'\\', letters[found - special]}, 2);
        else if ((unsigned char)*at < ' ' || *at == 0x7F)
            buf_add_bytes(buf, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04X", (unsigned char)*at));
        else
            buf_add_bytes(buf, at, 1);
    }
    buf_add(buf, "\"");
}

const char *real_text(double real)
{
    char text[40];
    int decimals = 0;

    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, real);
        if (strtod(text, NULL) == real || decimals >= DBL_DECIMAL_DIG - 1)
            break;
    }
    int exponent = (int)strtol(strchrnul(text, 'e') + 1, NULL, 10);
    if (exponent < -6 || exponent > 20)
        return text_copy(text);
    if (exponent <= decimals)
        return text_format("%.*f", decimals - exponent, real);
    /* %f would fill the places after the last digit that matters with noise. */
    int lead = 1 + (*text == '-');
    return text_format("%.*s%.*s%0*d", lead, text, decimals, text + lead + 1, exponent - decimals, 0);
}
