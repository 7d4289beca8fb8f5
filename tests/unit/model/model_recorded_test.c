/* Drives the model through the states of a recording of a real PD, and compares the two call by call. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/rig.h"

enum { RECORDED_CALLS = 223, OF_REMOVED_MEMBER = 213 };

/* The recording's IDs, and whose they are here. */
static const struct {
    const char *id;
    ComponentId kind;
    int ordinal;
} owners[] = {
    {"1001", TIKV, 0},    {"1004", TIKV, 1}, {"1005", TIKV, 2},
    {"1040", TIKV, 3},    {"1041", TIKV, 4}, {"4", TIKV, 0},
    {"5", TIKV, 1},       {"8", TIKV, 2},    {"15607740609258316185", PD, 2},
    {"6002", TIFLASH, 0},
};

static const char *with_our_id(const Rig *rig, const char *text)
{
    for (size_t i = 0; text && i < COUNT(owners); i++) {
        const Disk *disk = rig->disks[owners[i].kind][owners[i].ordinal];
        const char *at = strstr(text, owners[i].id), *rest = at ? at + strlen(owners[i].id) : NULL;

        if (disk && at && at > text && strchr("/-= ", at[-1]) && strchr("/?}", *rest))
            return text_format("%.*s%" PRIu64 "%s", (int)(at - text), text, disk->id, rest);
    }
    return text;
}

/* Every path with its type, and with its value where that is a state, a scheduler's name or an error's code. */
static void describe(Json value, const char *path, Texts *out)
{
    const char *text = json_text(value), *detail = "";

    if (text && (text_ends_with(path, ".state_name") || text_equal(path, "[]")))
        detail = text;
    else if (text && !*path && strstr(text, "[PD:"))
        detail = text_slice(strstr(text, "[PD:"), strcspn(strstr(text, "[PD:"), "]"));
    else if (text_ends_with(path, ".health") || text_equal(path, ".is_initialized"))
        detail = json_source(value);

    const char *line = text_format("%s is %s %s", path, json_type_name(json_type(value)), detail);
    if (!texts_have(*out, line))
        PUSH(*out, line);
    JSON_EACH (member, value) {
        const char *key = json_text(member.key);
        uint64_t id;

        describe(member.value,
                 key ? text_format("%s.%s", path, text_to_uint(key, UINT64_MAX, &id) ? "<id>" : key)
                     : text_format("%s[]", path),
                 out);
    }
}

static Texts shape_of(const char *body)
{
    Texts shape = {0};
    Json json;

    if (json_check(body, strlen(body), &json, NULL))
        describe(json, "", &shape);
    else
        PUSH(shape, body);
    return shape;
}

static void note_missing(Texts wanted, Texts found, const char *whose, Buf *out)
{
    EACH (line, wanted)
        if (!texts_have(found, *line))
            buf_format(out, "\n  only %s: %s", whose, *line);
}

static void kill_server(Rig *rig, ComponentId kind, int ordinal)
{
    model_kill(rig->model, rig->servers[kind][ordinal]);
}

static void await_store(Rig *rig, int ordinal, const char *state)
{
    RIG_UNTIL(rig, strstr(rig_get(rig, rig_store_path(rig, ordinal)), state));
}

/* It is not busy, since it has not restarted. It returns just before a heartbeat, so it is Up while it still lags. */
static void fall_behind_the_log(Rig *rig, int ordinal)
{
    const char *down_time = json_source(JSON_AT(json_of(rig_get(rig, "/config")), "schedule", "max-store-down-time"));
    const char *before = rig_get(rig, rig_store_path(rig, ordinal));

    rig_ask(rig, "POST", "/config", "{\"max-store-down-time\":\"30m\"}");
    RIG_UNTIL(rig, !text_equal(rig_get(rig, rig_store_path(rig, ordinal)), before));
    model_cut_off(rig->model, rig->servers[TIKV][ordinal], true);
    rig_wait(rig, 5 * MINUTE + 9 * SECOND);
    model_cut_off(rig->model, rig->servers[TIKV][ordinal], false);
    await_store(rig, ordinal, "\"Up\"");
    rig_ask(rig, "POST", "/config", text_format("{\"max-store-down-time\":%s}", down_time));
}

static void start_members(Rig *rig, Millis outage)
{
    for (int i = 0; i < 3; i++)
        kill_server(rig, PD, i);
    rig_wait(rig, outage);
    for (int i = 0; i < 3; i++)
        rig->servers[PD][i] = model_start(rig->model, rig_spec(rig, PD, i));
    RIG_UNTIL(rig, rig_truth(rig).leader);
}

static void stage_stores(Rig *rig, int call)
{
    if (call == 31 || call == 36) {
        rig_start(rig, TIKV, call == 31 ? 0 : 3);
    } else if (call == 35) {
        rig_start(rig, TIKV, 1);
        rig_start(rig, TIKV, 2);
    } else if (call == 37) {
        rig_start(rig, TIKV, 4);
        rig_wait(rig, 4 * MINUTE);
    } else if (call == 131) {
        fall_behind_the_log(rig, 2);
    } else if (call == 133) {
        kill_server(rig, TIKV, 2);
        await_store(rig, 2, "Disconnected");
    } else if (call == 134) {
        await_store(rig, 2, "Down");
    } else if (call == 135) {
        rig_ask(rig, "POST", "/config", "{\"max-store-down-time\":\"30m\"}");
        rig_wait(rig, 12 * MINUTE);
    } else if (call == 137) {
        rig_start(rig, TIKV, 2);
        rig_wait(rig, MINUTE);
    } else if (call == 146) {
        RIG_UNTIL(rig, strstr(rig_get(rig, "/regions/check/offline-peer"), "peers"));
    } else if (call == 147) {
        await_store(rig, 2, "Tombstone");
    } else if (call == 156) {
        rig_evict(rig, 2);
    } else if (call == 160) {
        /* Its first heartbeat is saved, so the next leader shows this one store as Up. */
        rig_start(rig, TIKV, 5);
        rig_wait(rig, 2 * SECOND);
    } else if (call == 188) {
        rig_start(rig, TIFLASH, 0);
        rig_wait(rig, SECOND);
    }
}

static void stage_elections(Rig *rig, int call)
{
    if (call == 85) {
        rig_lead(rig, 0);
    } else if (call == 118) {
        rig_ask(rig, "POST", "/leader/transfer/pd-1", NULL);
    } else if (call == 120) {
        RIG_UNTIL(rig, rig_truth(rig).leader);
    } else if (call == 125 || call == 130) {
        rig_start(rig, PD, 2);
        rig_wait(rig, 2 * MINUTE);
        rig_lead(rig, 2);
    } else if (call == 128) {
        kill_server(rig, PD, 2);
    } else if (call == 160 || call == 174) {
        start_members(rig, call == 160 ? 0 : 31 * MINUTE);
    } else if (call == 170) {
        await_store(rig, 3, "\"Up\"");
    } else if (call == 172 || call == 179) {
        RIG_UNTIL(rig, rig_truth(rig).prepared);
    } else if (call == 201) {
        start_members(rig, 0);
        RIG_UNTIL(rig, !strstr(rig_get(rig, "/stats/region"), "\"store_leader_count\":{}"));
    } else if (call == 204) {
        *rig = *rig_new(3, 4);
        kill_server(rig, TIKV, 3);
        await_store(rig, 3, "Down");
    } else if (call == 205) {
        *rig = *rig_new(3, 4);
        rig_evict(rig, 0);
        rig_evict(rig, 2);
        rig_ask(rig, "DELETE", rig_store_path(rig, 2), NULL);
        await_store(rig, 2, "Tombstone");
        rig_ask(rig, "DELETE", "/stores/remove-tombstone", NULL);
        rig_elect(rig, false);
    }
}

static void stage_members(Rig *rig, int call)
{
    if (call == 192) {
        rig_lead(rig, 2);
        kill_server(rig, PD, 0);
    } else if (call == 196) {
        kill_server(rig, PD, 1);
    } else if (call == 197) {
        rig_wait(rig, 5 * SECOND);
    } else if (call == 211 || call == 218) {
        *rig = *rig_new(3, 0);
        rig_lead(rig, 1);
        kill_server(rig, PD, 2);
    } else if (call == 212) {
        model_disk_wipe(rig->model, rig->disks[PD][2]);
        rig_start(rig, PD, 2);
    } else if (call == 215) {
        model_disk_wipe(rig->model, rig->disks[PD][2]);
        rig->servers[PD][2] = model_start(rig->model, rig_spec(rig, PD, 2));
        RIG_UNTIL(rig, rig->disks[PD][2]->join_file);
        kill_server(rig, PD, 2);
    } else if (call == 220) {
        rig_start(rig, PD, 2);
        rig_wait(rig, 10 * SECOND);
    } else if (call == 221 || call == 222) {
        RIG_UNTIL(rig, rig_truth(rig).leader);
    }
}

static const char *differences(Rig *rig, int number, Json call)
{
    const char *path = json_text(json_get(call, "path")), *method = json_text(json_get(call, "method"));
    const char *under = text_after(path, "/pd/api/v1"), *request = json_text(json_get(call, "request"));
    ModelReply reply = under && number != OF_REMOVED_MEMBER
                           ? rig_ask(rig, method, with_our_id(rig, under), with_our_id(rig, request))
                           : model_http(rig->model, rig->servers[PD][2], method, path, request);
    Texts ours = shape_of(reply.body), theirs = shape_of(json_text(json_get(call, "body")));
    int64_t status = 0;
    Buf out = {0};

    json_int(json_get(call, "status"), &status);
    if (reply.status != status || !json_is(json_get(call, "content_type"), reply.content_type))
        buf_format(&out, "\n  the model gives %d as %s", reply.status, reply.content_type);
    note_missing(ours, theirs, "the model", &out);
    /* Of PD's some 150 settings, the model gives those that it acts on. */
    if (!text_equal(under, "/config"))
        note_missing(theirs, ours, "PD", &out);
    return out.size ? text_format("call %d, %s %s:%s", number, method, path, buf_text(&out)) : NULL;
}

static void answers_as_the_real_pd_did(void **state)
{
    Json calls = json_get(json_of(shared_file("recorded/pd-v8.5.1.json")), "calls");
    Rig *rig = rig_new(3, 0);
    int number = -1, different = 0;

    (void)state;
    assert_int_equal(json_count(calls), RECORDED_CALLS);
    JSON_EACH (call, calls) {
        number++;
        stage_stores(rig, number);
        stage_elections(rig, number);
        stage_members(rig, number);

        const char *found = differences(rig, number, call.value);
        if (found)
            print_error("%s\n", found);
        different += found != NULL;
    }
    assert_int_equal(different, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(answers_as_the_real_pd_did)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
