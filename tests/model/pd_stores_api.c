/* PD's HTTP API: the calls about stores. */
#include <inttypes.h>
#include <string.h>

#include "tests/model/replies.h"

const char *model_time_text(Millis instant)
{
    const char *whole = time_format(instant);

    return instant ? text_format("%.19s.%03d000001Z", whole, (int)(instant % SECOND)) : whole;
}

Share model_share(const Model *model, const ModelCluster *cluster, const Store *store)
{
    Share share = {.peers = store->learners, .pending = store_behind_log(model, store) ? store->learners : 0};

    EACH (region, cluster->regions) {
        int place = placement_find(&region->report.placement, store);

        share.leaders += region->report.placement.leader == store;
        share.peers += place >= 0;
        share.pending += place >= 0 && (region->report.pending >> place & 1);
    }
    return share;
}

static const char *state_name(const PdRequest *request, const Store *store)
{
    Millis silence = request->model->now - store->heartbeat;

    if (store->state != MODEL_STORE_UP)
        return store->state == MODEL_STORE_OFFLINE ? "Offline" : "Tombstone";
    if (silence > request->cluster->store_down)
        return "Down";
    return silence > request->model->periods.disconnected ? "Disconnected" : "Up";
}

static void add_record(Buf *out, const PdRequest *request, const Store *store)
{
    int node_state = store->state == MODEL_STORE_UP ? store->serving : (int)store->state + 1;

    buf_format(out,
               "{\"id\":%" PRIu64 ",\"address\":\"%s:%d\",\"version\":\"%d.%d.%d\",\"peer_address\":\"%s:%d\","
               "\"status_address\":\"%s:%d\",\"git_hash\":\"None\",\"start_timestamp\":%ld,\"deploy_path\":\"/\","
               "\"state_name\":\"%s\"",
               store->id, store->host, store->tiflash ? 3930 : 20160, store->version.major, store->version.minor,
               store->version.patch, store->host, store->tiflash ? 20170 : 20160, store->host,
               components[store->tiflash ? TIFLASH : TIKV].status_port, (long)(store->started_at / SECOND),
               state_name(request, store));
    if (store->state != MODEL_STORE_UP)
        buf_format(out, ",\"state\":%d", (int)store->state);
    if (store->heartbeat)
        buf_format(out, ",\"last_heartbeat\":%ld000001", (long)store->heartbeat);
    if (node_state)
        buf_format(out, ",\"node_state\":%d", node_state);
    if (store->destroyed)
        buf_add(out, ",\"physically_destroyed\":true");
    EACH (label, store->labels)
        buf_format(out, "%s{\"key\":\"%s\",\"value\":\"%s\"}", label == store->labels.items ? ",\"labels\":[" : ",",
                   label->key, label->value);
    buf_add(out, store->labels.count ? "]}" : "}");
}

static void add_store(Buf *out, const PdRequest *request, const Store *store)
{
    Share share = model_share(request->model, request->cluster, store);

    buf_add(out, "{\"store\":");
    add_record(out, request, store);
    buf_add(out, store->has_statistics
                     ? ",\"status\":{\"capacity\":\"100GiB\",\"available\":\"90GiB\",\"used_size\":\"1.5GiB\""
                     : ",\"status\":{\"capacity\":\"0B\",\"available\":\"0B\",\"used_size\":\"0B\"");
    buf_format(out,
               ",\"leader_count\":%d,\"leader_weight\":1,\"leader_score\":%d,\"leader_size\":%d,\"region_count\":%d,"
               "\"region_weight\":1,\"region_score\":%d.5,\"region_size\":%d,\"start_ts\":\"%s\","
               "\"last_heartbeat_ts\":\"%s\"",
               share.leaders, share.leaders, share.leaders * REGION_MIB, share.peers, share.peers * REGION_MIB,
               share.peers * REGION_MIB, time_format(store->started_at), model_time_text(store->heartbeat));
    if (share.pending)
        buf_format(out, ",\"pending_peer_count\":%d", share.pending);
    if (store->has_statistics && store->busy)
        buf_add(out, ",\"is_busy\":true");
    if (store->heartbeat > store->started_at)
        buf_format(out, ",\"uptime\":\"%s\"", duration_format(store->heartbeat - store->started_at));
    buf_add(out, "}}");
}

static ModelReply bad_input(const char *message, const char *data)
{
    return reply_json(400, "{\"code\":\"input\",\"msg\":%s,\"data\":{%s}}", tree_print(STR(message)), data);
}

ModelReply model_get_stores(const PdRequest *request)
{
    Texts terms = text_split(request->query, '&');
    unsigned wanted = 0;
    size_t total = request->cluster->stores.count, count = 0;
    Buf out = {0};

    EACH (term, terms) {
        const char *value = text_after(*term, "state=");
        uint64_t state = 0;

        if (value && !text_to_uint(value, MODEL_STORE_TOMBSTONE, &state))
            return reply_string(500, "unknown StoreState: %s", value);
        wanted |= value ? 1U << state : 0;
    }
    if (!wanted)
        wanted = 1U << MODEL_STORE_UP | 1U << MODEL_STORE_OFFLINE;
    buf_add(&out, "{\"stores\":[");
    /* The order is arbitrary. It comes from the time, so that reading draws no random number. */
    for (size_t i = 0; i < total; i++) {
        const Store *store = request->cluster->stores.items[(i + (size_t)request->model->now) % total];

        if (wanted >> store->state & 1) {
            buf_separate(&out);
            add_store(&out, request, store);
            count++;
        }
    }
    buf_format(&out, "],\"count\":%zu}", count);
    return reply_as(200, JSON_TEXT, buf_text(&out));
}

/* NULL when the path names no store, and then `refusal` is the reply. */
static Store *named_store(const PdRequest *request, ModelReply *refusal)
{
    uint64_t id;

    if (!text_to_uint(request->argument, UINT64_MAX, &id)) {
        *refusal = bad_input(text_format("strconv.ParseUint: parsing \"%s\": invalid syntax", request->argument), "");
        return NULL;
    }
    *refusal = reply_string(404, "[PD:core:ErrStoreNotFound]store %" PRIu64 " not found", id);
    return model_store(request->cluster, id);
}

/* The same, for a call that changes the store's state. */
static Store *changeable_store(const PdRequest *request, bool force, ModelReply *refusal)
{
    Store *store = named_store(request, refusal);

    if (store && store->state == MODEL_STORE_TOMBSTONE)
        *refusal = reply_string(410, "[PD:core:ErrStoreRemoved]store %s has been removed", request->argument);
    else if (store && store->destroyed && !force)
        *refusal =
            reply_string(400, "[PD:core:ErrStoreDestroyed]store %s has been physically destroyed", request->argument);
    else
        return store;
    return NULL;
}

ModelReply model_get_store(const PdRequest *request)
{
    ModelReply refusal;
    const Store *store = named_store(request, &refusal);
    Buf out = {0};

    if (!store)
        return refusal;
    add_store(&out, request, store);
    return reply_as(200, JSON_TEXT, buf_text(&out));
}

ModelReply model_delete_store(const PdRequest *request)
{
    const ModelCluster *cluster = request->cluster;
    bool force = text_contains(request->query, "force");
    ModelReply refusal;
    Store *store = changeable_store(request, force, &refusal);
    int remaining = 0, may_lead = 0;

    if (!store)
        return refusal;
    bool checked = store->state == MODEL_STORE_UP && !force && !store->tiflash;
    /* Dead stores count too, and so does TiFlash. */
    EACH (other, cluster->stores)
        if (*other != store && (*other)->state == MODEL_STORE_UP) {
            remaining++;
            may_lead += !(cluster->evictions_loaded && model_evicts(cluster, (*other)->id));
        }
    if (checked && remaining < cluster->replication.max_replicas)
        return reply_string(400,
                            "[PD:core:ErrStoresNotEnough]can not remove store %s since the number of up stores would "
                            "be %d while need %d",
                            request->argument, remaining, cluster->replication.max_replicas);
    if (checked && !may_lead)
        return reply_string(400,
                            "[PD:core:ErrNoStoreForRegionLeader]can not remove store %s since there are no extra up "
                            "store to store the leader",
                            request->argument);
    if (store->state == MODEL_STORE_UP)
        store->peers_when_removed = store->peers + store->learners;
    store->state = MODEL_STORE_OFFLINE;
    store->destroyed = force;
    return reply_string(200, "The store is set as Offline.");
}

ModelReply model_set_store_state(const PdRequest *request)
{
    const char *state = text_or(text_after(request->query, "state="), "");
    ModelReply refusal;

    if (text_equal(state, "Offline"))
        return model_delete_store(request);
    if (!text_equal(state, "Up"))
        return reply_string(400, "invalid state %s", state);

    Store *store = changeable_store(request, false, &refusal);
    if (!store)
        return refusal;
    store->state = MODEL_STORE_UP;
    return reply_string(200, "The store's state is updated.");
}

static bool fits_label(const char *text)
{
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./")];
}

static const char *strict_refusal(const Replication *replication, Pairs labels)
{
    Texts keys = text_split(replication->location_labels, ',');

    EACH (key, keys)
        if (text_empty(pairs_get(labels, *key)))
            return text_format("label configuration is incorrect, need to specify the key: %s ", *key);
    EACH (label, labels)
        if (*label->value && !texts_have(keys, label->key) && !text_equal(label->key, "engine"))
            return text_format("key matching the label was not found in the PD, store label key: %s ", label->key);
    return NULL;
}

ModelReply model_label_store(const PdRequest *request)
{
    ModelReply refusal;
    Store *store = named_store(request, &refusal);

    if (!store && refusal.status == 404)
        return reply_string(500, "[PD:cluster:ErrInvalidStoreID]invalid store id %s, not found", request->argument);
    if (!store)
        return refusal;
    if (json_type(request->body) != JSON_OBJECT)
        return bad_input("unexpected end of JSON input", "\"Offset\":1");

    Pairs labels = pairs_merge(store->labels, (Pairs){0});
    JSON_EACH (label, request->body) {
        const char *key = json_text(label.key), *value = json_text(label.value);

        if (!value)
            return bad_input("json: cannot unmarshal number into Go value of type string",
                             "\"Value\":\"number\",\"Type\":{},\"Offset\":1,\"Struct\":\"\",\"Field\":\"\"");
        if (!fits_label(key) || !fits_label(value))
            return bad_input(text_format("%s does not match format", fits_label(key) ? value : key), "");
        pairs_set(&labels, key, value);
    }

    const Replication *replication = &request->cluster->replication;
    const char *violation = replication->strict_labels ? strict_refusal(replication, labels) : NULL;
    if (violation)
        return reply_string(500, "%s", violation);

    ModelReply reply = reply_string(200, "The store's label is updated.");
    ARENA_USE(&request->model->arena);
    store->labels = (Pairs){0};
    EACH (label, labels)
        if (*label->value)
            pairs_set(&store->labels, text_copy(label->key), text_copy(label->value));
    return reply;
}

ModelReply model_get_progress(const PdRequest *request)
{
    const char *id_text = text_or(text_after(request->query, "id="), "");
    uint64_t id;
    const Store *store = text_to_uint(id_text, UINT64_MAX, &id) ? model_store(request->cluster, id) : NULL;

    if (!store || store->state != MODEL_STORE_OFFLINE)
        return reply_string(404, "[PD:progress:ErrProgressNotFound]no progress found for the given store ID: %s",
                            id_text);

    int moved = store->peers_when_removed - store->peers - store->learners;
    return reply_json(200,
                      "{\"action\":\"removing\",\"store_id\":%s,\"progress\":%g,\"current_speed\":%d,"
                      "\"left_seconds\":%.17g}",
                      id_text, moved ? (double)moved / store->peers_when_removed : 0, moved ? REGION_MIB : 0,
                      moved ? store->peers + store->learners : 1.7976931348623157e308);
}

ModelReply model_remove_tombstones(const PdRequest *request)
{
    model_forget_tombstones(request->cluster, NEVER);
    return reply_string(200, "Remove tombstone successfully.");
}
