/* etcd's JSON gateway on PD's client port, for the keys in which `br` keeps a log task. */
#include "base/encode.h"
#include "tests/model/replies.h"

static bool find_value(const LogTask *task, const char *key, Buf *value)
{
    const char *path = task ? text_after(key, "/tidb/br-stream/") : NULL;

    if (!path)
        return false;
    if (text_equal(path, text_format("checkpoint/%s/central_global", task->name))) {
        for (int shift = 56; shift >= 0; shift -= 8)
            buf_add_bytes(value, &(unsigned char){(unsigned char)(task->checkpoint >> shift)}, 1);
        return task->checkpoint > task->start_ts;
    }
    buf_add(value, task->storage);
    return text_equal(path, text_format("info/%s", task->name)) ||
           (task->paused && text_equal(path, text_format("pause/%s", task->name)));
}

/* The gateway leaves out what is empty, and writes 64-bit numbers as strings. */
ModelReply model_etcd_range(const PdRequest *request)
{
    const char *encoded = text_or(json_text(json_get(request->body, "key")), "");
    bool keys_only = json_true(json_get(request->body, "keys_only"));
    Buf key = {0}, value = {0};

    if (!base64_decode(encoded, &key) || key.size == 0)
        return reply_json(400, "{\"error\":\"etcdserver: key is not provided\",\"code\":3}");
    if (!model_has_quorum(request->cluster))
        return reply_json(503, "{\"error\":\"etcdserver: request timed out\",\"code\":14}");

    bool found = find_value(model_backup_truth(request->model, request->cluster).task, buf_text(&key), &value);
    cJSON *entry =
        OBJ({"key", STR(encoded)}, {"value", keys_only ? NULL : STR(base64_encode(buf_text(&value), value.size))});
    return reply_as(200, JSON_TEXT,
                    tree_print(OBJ({"header", OBJ({"revision", STR("1")}, {"raft_term", STR("2")})},
                                   {"kvs", found ? ARR(entry) : NULL}, {"count", found ? STR("1") : NULL})));
}
