#include "kube/quantity.h"

#include <ctype.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

enum { NANO_DIGITS = 9, NANO = 1000000000, LONGEST_TEXT = 64 };

typedef struct Scale {
    int decimal, binary; /* the powers of ten and of two */
} Scale;

static bool parse_suffix(const char *suffix, Scale *scale)
{
    static const struct {
        char suffix[3];
        Scale scale;
    } named[] = {
        {"", {0, 0}},    {"n", {-9, 0}},  {"u", {-6, 0}},  {"m", {-3, 0}},  {"k", {3, 0}},   {"M", {6, 0}},
        {"G", {9, 0}},   {"T", {12, 0}},  {"P", {15, 0}},  {"E", {18, 0}},  {"Ki", {0, 10}}, {"Mi", {0, 20}},
        {"Gi", {0, 30}}, {"Ti", {0, 40}}, {"Pi", {0, 50}}, {"Ei", {0, 60}},
    };
    uint64_t exponent;

    for (size_t i = 0; i < COUNT(named); i++) {
        if (*suffix == *named[i].suffix && strcmp(suffix, named[i].suffix) == 0) {
            *scale = named[i].scale;
            return true;
        }
    }
    if (*suffix != 'e' && *suffix != 'E')
        return false;
    bool negative = *++suffix == '-';
    if (!text_to_uint(suffix + (negative || *suffix == '+'), 9999, &exponent))
        return false;
    *scale = (Scale){.decimal = negative ? -(int)exponent : (int)exponent};
    return true;
}

/* digits * 10^decimal * 2^binary, rounded up and capped. */
static Wide scaled(Wide digits, Scale scale, Wide cap)
{
    const Wide roomy = (Wide)1 << 123;

    if (digits <= UINT32_MAX) {
        digits <<= scale.binary;
        scale.binary = 0;
    }
    while (scale.binary > 0 || scale.decimal < 0) {
        if (scale.binary > 0 && digits < roomy) {
            digits *= 2;
            scale.binary--;
        } else if (scale.decimal < 0) {
            digits = (digits + 9) / 10;
            scale.decimal++;
        } else {
            return cap;
        }
    }
    for (; scale.decimal > 0 && digits <= cap; scale.decimal--)
        digits *= 10;
    return LEAST(digits, cap);
}

bool quantity_parse(const char *text, Quantity *out)
{
    const Wide cap = (Wide)INT64_MAX * NANO, precise = (Wide)1 << 120;
    const char *at = text_or(text, "");
    bool negative = *at == '-', after_point = false, any_digit = false;
    int exponent = NANO_DIGITS;
    Wide digits = 0;
    Scale scale;

    if (strlen(at) > LONGEST_TEXT)
        return false;
    for (at += *at == '-' || *at == '+'; isdigit((unsigned char)*at) || (*at == '.' && !after_point); at++) {
        if (*at == '.') {
            after_point = true;
            continue;
        }
        any_digit = true;
        exponent += (digits >= precise) - after_point;
        if (digits < precise)
            digits = digits * 10U + (unsigned char)(*at - '0');
    }
    if (!any_digit || !parse_suffix(at, &scale))
        return false;
    scale.decimal += exponent;
    Wide nanos = scaled(digits, scale, cap);
    int sign = negative ? -1 : 1;
    *out = (Quantity){text, sign * (int64_t)(nanos / NANO), sign * (int32_t)(nanos % NANO)};
    return true;
}

int quantity_compare(Quantity a, Quantity b)
{
    if (a.whole != b.whole)
        return a.whole < b.whole ? -1 : 1;
    return (a.nanos > b.nanos) - (a.nanos < b.nanos);
}

const char *quantity_read(Json value, void *out)
{
    JsonType type = json_type(value);

    if (type != JSON_STRING && type != JSON_NUMBER)
        return text_format("must be a quantity such as 10Gi, not %s", json_type_name(type));
    const char *text = type == JSON_STRING ? json_text(value) : json_source(value);
    if (!quantity_parse(text, out))
        return text_format("must be a quantity such as 10Gi, not \"%s\"", text_shorten(text, LONGEST_TEXT));
    return NULL;
}
