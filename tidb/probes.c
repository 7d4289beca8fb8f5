#include "tidb/probes.h"

#include <stdlib.h>
#include <string.h>

#include "base/json/tree.h"

#define LEADER_METRIC "tikv_raftstore_region_count{type=\"leader\"}"
#define REPLY_LIMIT (64 * KIB)

static Json body_of(const HttpCall *call)
{
    Json body = {0};

    if (http_ok(call))
        json_check(call->reply, call->reply_size, &body, NULL);
    return body;
}

const char *broken_reply(const HttpCall *call)
{
    return text_contains(call->error.message, "the repl") ? text_copy(call->error.message) : NULL;
}

static Probe read_status(const HttpCall *call)
{
    return (Probe){.passed = http_ok(call)};
}

/* A server that is too old to be asked counts as ready. */
static Probe read_pd(const HttpCall *call)
{
    return (Probe){.passed = http_ok(call) || call->status == 404};
}

static Probe read_tiflash(const HttpCall *call)
{
    return (Probe){.passed = (http_ok(call) && text_after(call->reply, "Running")) || call->status == 404};
}

static Probe read_tikv(const HttpCall *call)
{
    const char *line = http_ok(call) ? strstr(call->reply, LEADER_METRIC) : NULL;
    const char *number = line ? line + strlen(LEADER_METRIC) : "";
    char *end;
    double count = strtod(number, &end);

    if (end == number || !(count >= 0 && count < 1e15))
        return (Probe){.problem =
                           call->status ? "its metrics have no such count" : text_or(broken_reply(call), "no reply")};
    return (Probe){.passed = true, .leaders = {true, (int64_t)count}};
}

static Probe read_ticdc(const HttpCall *call)
{
    Json body = body_of(call);
    const char *capture = json_text(json_get(body, "id"));

    if (text_empty(capture))
        return (Probe){.problem = http_ok(call) && !capture ? "its reply cannot be read" : NULL};
    return (Probe){.passed = true,
                   .capture = text_shorten(capture, 100),
                   .version = text_shorten(json_text(json_get(body, "version")), 100),
                   .owner = json_true(json_get(body, "is_owner"))};
}

static const struct {
    const char *path, *keep_lines;
    Probe (*read)(const HttpCall *call);
} probes[COMPONENT_COUNT] = {
    [PD] = {"/pd/api/v2/ready", NULL, read_pd}, [TIKV] = {"/metrics", LEADER_METRIC, read_tikv},
    [TIDB] = {"/status", NULL, read_status},    [TIFLASH] = {"/tiflash/store-status", NULL, read_tiflash},
    [TICDC] = {"/status", NULL, read_ticdc},    [TIPROXY] = {"/api/debug/health", NULL, read_status},
};

/* TiDB Operator never checks TiProxy's certificate, which is often TiDB's. Nothing is sent, and only the status is
 * read. */
HttpCall probe_query(ComponentId id, const char *origin)
{
    return (HttpCall){.url = text_format("%s%s", origin, probes[id].path),
                      .tls.insecure = id == TIPROXY,
                      .keep_lines = probes[id].keep_lines,
                      .reply_limit = REPLY_LIMIT};
}

Probe probe_read(ComponentId id, const HttpCall *call)
{
    Probe probe = probes[id].read(call);

    /* Only success that can be read, or the server's own report of a failure, tells how it is. */
    probe.answered = probe.passed || (http_ok(call) ? !probe.problem : call->status >= 500);
    if (!probe.passed && !probe.problem)
        probe.problem = call->status ? text_format("HTTP %d", call->status) : text_or(broken_reply(call), "no reply");
    probe.url = call->url;
    return probe;
}

HttpCall ticdc_resign_command(const char *origin)
{
    return (HttpCall){
        .method = "POST", .url = text_format("%s/api/v1/owner/resign", origin), .reply_limit = REPLY_LIMIT};
}

HttpCall ticdc_drain_command(const char *origin, const char *capture)
{
    return (HttpCall){.method = "PUT",
                      .url = text_format("%s/api/v1/captures/drain", origin),
                      .body = tree_print(OBJ({"capture_id", STR(capture)})),
                      .reply_limit = REPLY_LIMIT};
}

/* An error's body has no count either, and must not be read as 0. */
bool ticdc_drained(const HttpCall *call)
{
    int64_t tables;

    return ticdc_too_old(call) || (json_int(json_get(body_of(call), "current_table_count"), &tables) && tables == 0);
}
