/* What the model's HTTP handlers share. Replies are compact, where the real servers indent theirs. */
#pragma once

#include "base/json/tree.h"
#include "tests/model/state.h"

#define JSON_TEXT "application/json; charset=UTF-8"
#define PLAIN_TEXT "text/plain; charset=utf-8"

static inline ModelReply reply_as(int status, const char *content_type, const char *body)
{
    return (ModelReply){.status = status, .content_type = content_type, .body = body};
}

static inline ModelReply reply_no_page(void)
{
    return reply_as(404, PLAIN_TEXT, "404 page not found\n");
}

#define reply_json(status, ...) reply_as(status, JSON_TEXT, text_format(__VA_ARGS__))
#define reply_string(status, ...) reply_json(status, "%s", tree_print(STRF(__VA_ARGS__)))

static inline const char *json_word(bool value)
{
    return value ? "true" : "false";
}

/* Puts a comma before any item but the first of its list or object. */
static inline void buf_separate(Buf *buf)
{
    if (buf->data[buf->size - 1] != '[' && buf->data[buf->size - 1] != '{')
        buf_add(buf, ",");
}

typedef struct PdRequest {
    Model *model;
    ModelCluster *cluster;
    Server *server;       /* the one that answers: the leader, unless the call is answered locally */
    const char *argument; /* what the route's * matched */
    const char *query;
    Json body;
} PdRequest;

typedef ModelReply PdHandler(const PdRequest *request);

/* pd_stores_api.c */
PdHandler model_get_stores, model_get_store, model_delete_store, model_set_store_state, model_label_store,
    model_get_progress, model_remove_tombstones;
const char *model_time_text(Millis instant);

/* pd_regions_api.c */
PdHandler model_get_schedulers, model_add_scheduler, model_delete_scheduler, model_get_evictions, model_count_regions,
    model_check_regions, model_scan_regions, model_get_store_regions, model_get_region_stats;

/* settings.c */
cJSON *model_settings_tree(ComponentId id, Pairs settings);

/* etcd.c */
PdHandler model_etcd_range;
PdHandler model_etcd_txn;
PdHandler model_etcd_update_member;

/* backups.c */
PdHandler model_get_mark, model_set_mark, model_clear_mark, model_answer_br;

/* A store's share of the regions, as PD has heard of them. */
typedef struct Share {
    int leaders, peers, pending;
} Share;

Share model_share(const Model *model, const ModelCluster *cluster, const Store *store);

enum { REGION_MIB = 96 };
