/* etcd's JSON gateway on PD's client port, for its members, the keys in which `br` keeps a log task, and others' keys.
 */
#include <stdio.h>
#include <string.h>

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

static const char *decoded(const char *text)
{
    Buf bytes = {0};

    base64_decode(text_or(text, ""), &bytes);
    return buf_text(&bytes);
}

static cJSON *header_of(const ModelCluster *cluster)
{
    return OBJ({"revision", STRF("%lld", (long long)cluster->revision + 1)}, {"raft_term", STR("2")});
}

static ModelReply list_entries(const ModelCluster *cluster, const char *first, const char *end)
{
    cJSON *found = cJSON_CreateArray();

    EACH (entry, cluster->entries)
        if (entry->revision && strcmp(decoded(entry->key), first) >= 0 && strcmp(decoded(entry->key), end) < 0)
            tree_append(found, OBJ({"key", STR(entry->key)}, {"mod_revision", STRF("%lld", (long long)entry->revision)},
                                   {"value", STR(entry->value)}));
    return reply_as(200, JSON_TEXT, tree_print(OBJ({"header", header_of(cluster)}, {"kvs", tree_unless_empty(found)})));
}

static EtcdEntry *entry_at(const PdRequest *request, const char *key)
{
    ARENA_USE(&request->model->arena);

    EACH (entry, request->cluster->entries)
        if (text_equal(entry->key, key))
            return entry;
    EtcdEntry *entry = PUSH(request->cluster->entries, (EtcdEntry){0});
    snprintf(entry->key, sizeof entry->key, "%s", text_or(key, ""));
    return entry;
}

/* Only comparisons of a key's last change are known here. A key that is absent has revision 0. */
ModelReply model_etcd_txn(const PdRequest *request)
{
    bool holds = true;

    if (!model_has_quorum(request->cluster))
        return reply_json(503, "{\"error\":\"etcdserver: request timed out\",\"code\":14}");
    JSON_EACH (test, json_get(request->body, "compare"))
        holds &= json_is(json_get(test.value, "target"), "MOD") &&
                 json_is(json_get(test.value, "mod_revision"),
                         text_format("%lld",
                                     (long long)entry_at(request, json_text(json_get(test.value, "key")))->revision));
    JSON_EACH (operation, json_get(request->body, holds ? "success" : "failure")) {
        Json put = json_get(operation.value, "request_put"),
             removal = json_get(operation.value, "request_delete_range");
        EtcdEntry *entry = entry_at(request, json_text(json_get(put.at ? put : removal, "key")));

        request->cluster->revision++;
        entry->revision = put.at ? request->cluster->revision + 1 : 0;
        snprintf(entry->value, sizeof entry->value, "%s", text_or(json_text(json_get(put, "value")), ""));
    }
    return reply_as(200, JSON_TEXT,
                    tree_print(OBJ({"header", header_of(request->cluster)}, {"succeeded", FLAG(holds)})));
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

    if (json_present(json_get(request->body, "range_end")))
        return list_entries(request->cluster, buf_text(&key), decoded(json_text(json_get(request->body, "range_end"))));
    bool found = find_value(model_backup_truth(request->model, request->cluster).task, buf_text(&key), &value);
    cJSON *entry =
        OBJ({"key", STR(encoded)}, {"value", keys_only ? NULL : STR(base64_encode(buf_text(&value), value.size))});
    return reply_as(200, JSON_TEXT,
                    tree_print(OBJ({"header", header_of(request->cluster)}, {"kvs", found ? ARR(entry) : NULL},
                                   {"count", found ? STR("1") : NULL})));
}

ModelReply model_etcd_update_member(const PdRequest *request)
{
    uint64_t id = 0;

    if (!model_has_quorum(request->cluster))
        return reply_json(503, "{\"error\":\"etcdserver: request timed out\",\"code\":14}");
    text_to_uint(json_text(json_get(request->body, "ID")), UINT64_MAX, &id);
    EACH (listed, request->cluster->members) {
        Member *member = *listed;

        if (member->id != id)
            continue;
        member->peer_url[false] = member->peer_url[true] = false;
        JSON_EACH (url, json_get(request->body, "peerURLs"))
            for (int tls = 0; tls < 2; tls++)
                member->peer_url[tls] |=
                    json_is(url.value, text_format("http%s://%s:2380", tls ? "s" : "", member->host));
        request->model->changed = true;
        return reply_as(200, JSON_TEXT, tree_print(OBJ({"header", header_of(request->cluster)})));
    }
    return reply_json(404, "{\"error\":\"etcdserver: member not found\",\"code\":5}");
}
