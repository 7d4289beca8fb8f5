#include "tidb/turns.h"

#include <inttypes.h>

#include "base/encode.h"
#include "tidb/etcd.h"

/* A value is "<until> <holder>". The end of a range is the first key that lacks its prefix. */
#define PREFIX "/tidegate/turn/"
#define PAST_PREFIX "/tidegate/turn0"

static const char *text_of(Json encoded)
{
    Buf text = {0};

    return base64_decode(text_or(json_text(encoded), ""), &text) ? buf_text(&text) : "";
}

HttpCall turns_query(const char *origin)
{
    return etcd_call(origin, "range", OBJ({"key", etcd_bytes(PREFIX)}, {"range_end", etcd_bytes(PAST_PREFIX)}));
}

Turns turns_read(const HttpCall *call)
{
    Turns turns = {.no_gateway = call->status == 404};
    Json entries;

    if (!etcd_entries(call, &entries))
        return turns;
    JSON_EACH (entry, entries) {
        Texts words = text_split(text_of(json_get(entry.value, "value")), ' ');
        uint64_t until;
        ComponentId id;

        if (!component_named(text_after(text_of(json_get(entry.value, "key")), PREFIX), &id))
            continue;
        if (words.count == 2 && text_to_uint(words.items[0], INT64_MAX, &until))
            turns.of[id] = (Turn){text_shorten(words.items[1], 300), .until = (Millis)until};
        text_to_uint(json_text(json_get(entry.value, "mod_revision")), INT64_MAX, &turns.of[id].revision);
    }
    turns.answered = true;
    return turns;
}

HttpCall turn_command(const char *origin, ComponentId id, Turn turn)
{
    const char *key = text_format(PREFIX "%s", components[id].name);
    cJSON *unchanged = OBJ({"key", etcd_bytes(key)}, {"target", STR("MOD")}, {"result", STR("EQUAL")},
                           {"mod_revision", STRF("%" PRIu64, turn.revision)});
    cJSON *write =
        turn.holder
            ? OBJ({"request_put", OBJ({"key", etcd_bytes(key)},
                                      {"value", etcd_bytes(text_format("%" PRId64 " %s", turn.until, turn.holder))})})
            : OBJ({"request_delete_range", OBJ({"key", etcd_bytes(key)})});

    return etcd_call(origin, "txn", OBJ({"compare", ARR(unchanged)}, {"success", ARR(write)}));
}
