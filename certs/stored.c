#include "certs/stored.h"

#include <string.h>

#include "base/encode.h"
#include "certs/x509.h"

static const char *read_entry(Pairs data, const char *prefix, const char *key)
{
    const char *encoded = pairs_get(data, text_format("%s%s", prefix, key));
    Buf bytes = {0};
    return encoded && base64_decode(encoded, &bytes) && bytes.size ? buf_text(&bytes) : NULL;
}

static Issued read_issued(Pairs data, const char *prefix)
{
    Texts authorities = x509_split(read_entry(data, prefix, "ca.crt"));
    return (Issued){
        .authority = authorities.count ? authorities.items[0] : NULL,
        .pair = {read_entry(data, prefix, "tls.crt"), read_entry(data, prefix, "tls.key")},
    };
}

Stored stored_decode(Pairs data)
{
    Stored stored = {
        .current = read_issued(data, ""),
        .next = read_issued(data, "next-"),
        .retired = x509_split(read_entry(data, "retired-", "ca.crt")),
    };
    if (!text_to_uint(read_entry(data, "", "format"), UINT32_MAX, &stored.format))
        stored.format = 0;
    return stored;
}

cJSON *stored_encode(const Stored *stored, bool as_patch)
{
    const Pair entries[] = {
        {"format", text_format("%d", STORED_FORMAT)},  {"ca.crt", stored->current.authority},
        {"tls.crt", stored->current.pair.certificate}, {"tls.key", stored->current.pair.key},
        {"next-ca.crt", stored->next.authority},       {"next-tls.crt", stored->next.pair.certificate},
        {"next-tls.key", stored->next.pair.key},       {"retired-ca.crt", texts_join(stored->retired, "")},
    };
    cJSON *data = OBJ({0});
    for (const Pair *entry = entries; entry < entries + COUNT(entries); entry++) {
        if (!text_empty(entry->value))
            tree_set(data, entry->key, STR(base64_encode(entry->value, strlen(entry->value))));
        else if (as_patch)
            tree_set(data, entry->key, cJSON_CreateNull());
    }
    return data;
}
