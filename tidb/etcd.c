#include "tidb/etcd.h"

#include "base/encode.h"

cJSON *etcd_bytes(const char *text)
{
    return STR(base64_encode(text, strlen(text)));
}

HttpCall etcd_call(const char *origin, const char *verb, const cJSON *body)
{
    return (HttpCall){"POST", text_format("%s/v3/kv/%s", origin, verb), .body = tree_print(body),
                      .reply_limit = 64 * KIB};
}

bool etcd_entries(const HttpCall *call, Json *entries)
{
    Json reply = {0};
    bool whole = http_ok(call) && json_check(call->reply, call->reply_size, &reply, NULL);

    *entries = json_get(reply, "kvs");
    return whole && json_present(JSON_AT(reply, "header", "revision"));
}
