#include "tidb/log_task.h"

#include "base/encode.h"
#include "base/json/tree.h"

static const struct {
    const char *folder, *suffix;
} keys[LOG_KEY_COUNT] = {
    [LOG_KEY_TASK] = {"info", ""},
    [LOG_KEY_PAUSE] = {"pause", ""},
    [LOG_KEY_CHECKPOINT] = {"checkpoint", "/central_global"},
};

/* The task's own value holds the storage's credentials, so it is not asked for. */
HttpCall log_task_query(const char *origin, const char *task, LogKey key)
{
    const char *path = text_format("/tidb/br-stream/%s/%s%s", keys[key].folder, task, keys[key].suffix);

    return (HttpCall){
        .method = "POST",
        .url = text_format("%s/v3/kv/range", origin),
        .body = tree_print(
            OBJ({"key", STR(base64_encode(path, strlen(path)))}, {"keys_only", BOOL(key != LOG_KEY_CHECKPOINT)})),
        .reply_limit = 64 * KIB,
    };
}

bool log_task_read(LogTaskState *state, LogKey key, const HttpCall *call)
{
    Json reply;

    if (!http_ok(call) || !json_check(call->reply, call->reply_size, &reply, NULL) ||
        !json_present(JSON_AT(reply, "header", "revision")))
        return false;
    JSON_EACH (entry, json_get(reply, "kvs")) {
        Buf value = {0};

        state->exists |= key == LOG_KEY_TASK;
        state->paused |= key == LOG_KEY_PAUSE;
        if (key != LOG_KEY_CHECKPOINT)
            continue;
        if (!base64_decode(text_or(json_text(json_get(entry.value, "value")), ""), &value) || value.size != sizeof(Tso))
            return false;
        for (size_t i = 0; i < value.size; i++)
            state->checkpoint = state->checkpoint << 8 | (unsigned char)value.data[i];
    }
    return true;
}
