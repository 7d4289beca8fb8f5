/* TiDB. It needs PD and its system tables to start, and after that its /status tests neither. */
#include <string.h>

#include "tests/model/replies.h"

static bool storage_serves(const ModelCluster *cluster)
{
    const Store *first = cluster && cluster->regions.count ? cluster->regions.items[0].placement.leader : NULL;

    return first && !first->unlisted && cluster->leader;
}

void model_tidb_step(Model *model, Server *server)
{
    ModelCluster *cluster = model_reach_pd(model, server, server->process.spec.pd);

    if (storage_serves(cluster)) {
        server->cluster = cluster;
        model_serve(model, server);
    }
}

static ModelReply set_labels(Model *model, Server *server, const char *body)
{
    ARENA_USE(&model->arena);
    Json labels;

    if (!json_check(body, strlen(body), &labels, NULL) || json_type(labels) != JSON_OBJECT)
        return reply_as(400, PLAIN_TEXT, "invalid labels");
    JSON_EACH (label, labels)
        pairs_set(&server->process.labels, json_text(label.key), text_or(json_text(label.value), ""));
    return reply_as(200, "application/json", "{}");
}

static ModelReply pause_ddl(Model *model, ModelCluster *cluster, bool pause)
{
    ModelReply reply = reply_as(200, "application/json", "\"success!\"");

    if (!storage_serves(cluster))
        return reply_as(400, PLAIN_TEXT, "context deadline exceeded");
    if (cluster->ddl_paused == pause)
        reply.body = pause ? "\"It's a duplicated operation and the cluster is already in upgrading state.\""
                           : "\"It's a duplicated operation and the cluster is already in normal state.\"";
    else if (pause)
        reply.delay = dice_between(&model->dice, 0, model->periods.election);
    cluster->ddl_paused = pause;
    return reply;
}

ModelReply model_tidb_answer(Model *model, Server *server, const char *method, const char *target, const char *body)
{
    bool post = text_equal(method, "POST"), start = text_equal(target, "/upgrade/start");

    if (text_equal(target, "/status") && server->process.draining)
        return reply_as(500, "", "");
    if (text_equal(target, "/status"))
        return reply_as(200, "application/json",
                        text_format("{\"connections\":0,\"version\":\"8.0.11-TiDB-v%d.%d.%d\",\"git_hash\":\"None\","
                                    "\"status\":{\"init_stats_percentage\":100}}",
                                    server->version.major, server->version.minor, server->version.patch));
    if (text_equal(target, "/config") || text_equal(target, "/settings"))
        return post && text_equal(target, "/settings") ? model_set_tidb_settings(model, server, body)
                                                       : model_get_settings(server);
    if (text_equal(target, "/labels"))
        return post ? set_labels(model, server, body) : reply_as(400, PLAIN_TEXT, "This api only support POST method");
    if (start || text_equal(target, "/upgrade/finish"))
        return post ? pause_ddl(model, server->cluster, start)
                    : reply_as(400, PLAIN_TEXT, "This API only support POST method");
    return reply_no_page();
}
