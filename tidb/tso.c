#include "tidb/tso.h"

#include "base/text.h"

enum { COUNTER_BITS = 18 };

Tso tso_at(Millis instant)
{
    return (Tso)instant << COUNTER_BITS;
}

Millis tso_time(Tso tso)
{
    return (Millis)(tso >> COUNTER_BITS);
}

bool tso_parse(const char *text, Tso *out)
{
    static const size_t date_size = sizeof "2025-03-01" - 1;
    Millis instant;

    *out = 0;
    if (text_empty(text) || text_to_uint(text, UINT64_MAX, out))
        return true;
    if (strlen(text) > date_size && text[date_size] == ' ')
        text = text_format("%.*sT%sZ", (int)date_size, text, text + date_size + 1);
    if (!time_parse(text, &instant) || instant < 0 || instant > tso_time(UINT64_MAX))
        return false;
    *out = tso_at(instant);
    return true;
}
