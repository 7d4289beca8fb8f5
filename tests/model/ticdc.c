/* TiCDC: captures that share a changefeed's tables, and the owner among them that moves the tables. */
#include <inttypes.h>
#include <string.h>

#include "tests/model/replies.h"

enum { TABLES = 6 };

void model_ticdc_step(Model *model, Server *server)
{
    ModelCluster *cluster = model_reach_pd(model, server, server->process.spec.pd);

    if (!cluster || !cluster->leader || !cluster->bootstrapped_at)
        return;
    server->cluster = cluster;
    server->ready_at = model->now + model->periods.start_up;
    server->process.capture = text_format("%016" PRIx64, dice_next(&model->dice));
    PUSH(cluster->captures, server);
    model_serve(model, server);
}

static bool takes_work(const Model *model, const Server *capture)
{
    return !capture->process.draining && capture->ready_at <= model->now && server_alive(capture);
}

static void depose(const Model *model, ModelCluster *cluster, Millis vacancy)
{
    cluster->former_owner = cluster->owner;
    cluster->owner->process.owner_since = 0;
    cluster->owner = NULL;
    cluster->owner_due = model->now + vacancy;
    /* A drain lives in the owner's memory. */
    EACH (capture, cluster->captures)
        (*capture)->shunned_until = 0;
}

void model_review_captures(const Model *model, ModelCluster *cluster)
{
    if (cluster->owner && !server_alive(cluster->owner))
        depose(model, cluster, model->periods.election);
    for (size_t i = cluster->captures.count; i-- > 0;) {
        Process *process = &cluster->captures.items[i]->process;

        if (!server_alive(cluster->captures.items[i]))
            process->tables = 0;
        if (process->state == PROCESS_EXITED)
            REMOVE(cluster->captures, &cluster->captures.items[i]);
    }
}

/* One that has resigned campaigns last. */
static void elect(Model *model, ModelCluster *cluster)
{
    int candidates = 0;

    EACH (capture, cluster->captures)
        if (takes_work(model, *capture) && *capture != cluster->former_owner && dice_one_in(&model->dice, ++candidates))
            cluster->owner = *capture;
    if (!cluster->owner && cluster->former_owner && takes_work(model, cluster->former_owner))
        cluster->owner = cluster->former_owner;
    if (cluster->owner)
        cluster->owner->process.owner_since = model->now;
}

static bool move_table(const Model *model, const ModelCluster *cluster)
{
    Process *from = NULL, *to = NULL, *fullest = NULL;
    int placed = 0;

    EACH (capture, cluster->captures) {
        Process *process = &(*capture)->process;

        placed += process->tables;
        if ((*capture)->shunned_until > model->now) {
            from = process->tables ? process : from;
        } else if (takes_work(model, *capture)) {
            to = !to || process->tables < to->tables ? process : to;
            fullest = !fullest || process->tables > fullest->tables ? process : fullest;
        }
    }
    if (to && !from && placed == TABLES && fullest->tables > to->tables + 1)
        from = fullest;
    if (!to || (!from && placed == TABLES))
        return false;
    if (from)
        from->tables--;
    if (to->tables++ == 0)
        to->tables_since = model->now;
    return true;
}

bool model_schedule_captures(Model *model, ModelCluster *cluster)
{
    bool busy = cluster->captures.count && !cluster->owner;

    if (busy && cluster->owner_due <= model->now)
        elect(model, cluster);
    EACH (capture, cluster->captures)
        busy |= MOST((*capture)->shunned_until, (*capture)->ready_at) > model->now;
    return (cluster->owner && move_table(model, cluster)) || busy;
}

static ModelReply refusal(int status, const char *code, const char *message)
{
    return reply_json(status, "{\"error_msg\":\"[CDC:%s]%s\",\"error_code\":\"CDC:%s\"}", code, message, code);
}

static ModelReply list_captures(const ModelCluster *cluster)
{
    Buf out = {0};

    buf_add(&out, "[");
    EACH (capture, cluster->captures) {
        if (!server_alive(*capture))
            continue;
        buf_separate(&out);
        buf_format(&out, "{\"id\":\"%s\",\"is_owner\":%s,\"address\":\"%s:8301\"}", (*capture)->process.capture,
                   json_word(*capture == cluster->owner), (*capture)->process.spec.host);
    }
    return reply_json(200, "%s]", buf_text(&out));
}

/* A drained capture that is not stopped gets tables again once nobody has asked for a while. */
static ModelReply drain(Model *model, ModelCluster *cluster, const char *body)
{
    Server *target = NULL;
    bool another = false;
    int alive = 0;
    Json request = {0};

    json_check(body, strlen(body), &request, NULL);
    EACH (capture, cluster->captures) {
        if (!server_alive(*capture))
            continue;
        alive++;
        if (json_is(json_get(request, "capture_id"), (*capture)->process.capture))
            target = *capture;
        else
            another |= (*capture)->shunned_until > model->now && (*capture)->process.tables;
    }
    if (alive <= 1)
        return refusal(400, "ErrSchedulerRequestFailed", "only one capture alive");
    if (!target)
        return refusal(400, "ErrCaptureNotExist", "capture not exists");
    if (target == cluster->owner)
        return refusal(400, "ErrSchedulerRequestFailed", "cannot drain the owner");
    if (another)
        return refusal(503, "ErrSchedulerRequestFailed", "another capture is being drained");
    target->shunned_until = model->now + model->periods.region_heartbeat;
    model->changed = true;
    return reply_json(202, "{\"current_table_count\":%d}", target->process.tables);
}

ModelReply model_ticdc_answer(Model *model, Server *server, const char *method, const char *target, const char *body)
{
    ModelCluster *cluster = server->cluster;
    const char *call = text_format("%s %s", method, target);

    if (text_equal(call, "GET /status"))
        return reply_json(200,
                          "{\"version\":\"v%d.%d.%d\",\"git_hash\":\"None\",\"id\":\"%s\",\"pid\":1,\"is_owner\":%s}",
                          server->version.major, server->version.minor, server->version.patch, server->process.capture,
                          json_word(server == cluster->owner));
    if (!text_after(target, "/api/v1/"))
        return reply_no_page();
    if (model->now < server->ready_at)
        return refusal(503, "ErrServerIsNotReady", "server is not ready");
    /* The rest is forwarded to the owner, which is looked up in PD. */
    if (!cluster->leader || !cluster->owner)
        return refusal(500, "ErrOwnerNotFound", "owner not found");
    if (text_equal(call, "GET /api/v1/health"))
        return reply_as(200, "", "");
    if (text_equal(call, "GET /api/v1/captures"))
        return list_captures(cluster);
    if (text_equal(call, "PUT /api/v1/captures/drain"))
        return drain(model, cluster, body);
    if (!text_equal(call, "POST /api/v1/owner/resign"))
        return reply_no_page();
    depose(model, cluster, model->periods.transfer);
    model->changed = true;
    return reply_as(202, "", "");
}
