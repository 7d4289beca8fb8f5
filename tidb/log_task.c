#include "tidb/log_task.h"

#include "base/encode.h"
#include "tidb/etcd.h"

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

    return etcd_call(origin, "range", OBJ({"key", etcd_bytes(path)}, {"keys_only", BOOL(key != LOG_KEY_CHECKPOINT)}));
}

bool log_task_read(LogTaskState *state, LogKey key, const HttpCall *call)
{
    Json entries;

    if (!etcd_entries(call, &entries))
        return false;
    JSON_EACH (entry, entries) {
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
