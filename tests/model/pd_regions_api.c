/* PD's HTTP API: the calls about schedulers and regions. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/model/replies.h"

#define EVICTOR "evict-leader-scheduler"

ModelReply model_get_schedulers(const PdRequest *request)
{
    const ModelCluster *cluster = request->cluster;

    if (!cluster->prepared)
        return reply_json(200, "[%s]", cluster->evictions_loaded ? "\"" EVICTOR "\"" : "");
    return reply_json(200,
                      "[\"balance-region-scheduler\",%s\"balance-leader-scheduler\",\"balance-hot-region-scheduler\","
                      "\"evict-slow-store-scheduler\"]",
                      cluster->evictions_loaded ? "\"" EVICTOR "\"," : "");
}

ModelReply model_add_scheduler(const PdRequest *request)
{
    ModelCluster *cluster = request->cluster;
    uint64_t id;

    if (!json_is(json_get(request->body, "name"), EVICTOR))
        return reply_string(400, "missing scheduler name");
    if (!json_uint(json_get(request->body, "store_id"), &id))
        return reply_string(400, "missing store id");
    if (!model_store(cluster, id))
        return reply_string(500, "[PD:core:ErrStoreNotFound]store %" PRIu64 " not found", id);

    ModelReply reply = reply_string(200, cluster->evictions_loaded ? "The scheduler has been applied to the store."
                                                                   : "The scheduler is created.");
    ARENA_USE(&request->model->arena);
    /* A new scheduler saves its own set over the stored one. */
    if (!cluster->evictions_loaded)
        cluster->evictions.count = 0;
    cluster->evictions_loaded = true;
    if (!model_evicts(cluster, id))
        PUSH(cluster->evictions, id);
    return reply;
}

ModelReply model_delete_scheduler(const PdRequest *request)
{
    ModelCluster *cluster = request->cluster;
    const char *suffix = text_after(request->argument, EVICTOR "-");
    uint64_t id;

    if (!cluster->bootstrapped_at)
        return reply_json(406, "null");
    if (!suffix) {
        if (!cluster->evictions_loaded || !text_equal(request->argument, EVICTOR))
            return reply_string(404, "[PD:scheduler:ErrSchedulerNotFound]scheduler not found");
        cluster->evictions.count = 0;
        cluster->evictions_loaded = false;
        return reply_string(200, "The scheduler is removed.");
    }
    if (!cluster->evictions_loaded || !text_to_uint(suffix, UINT64_MAX, &id) || !model_evicts(cluster, id))
        return reply_json(404, "null");
    EACH (evicted, cluster->evictions)
        if (*evicted == id)
            REMOVE(cluster->evictions, evicted);
    cluster->evictions_loaded = cluster->evictions.count > 0;
    return reply_json(200, "null");
}

ModelReply model_get_evictions(const PdRequest *request)
{
    Buf out = {0};

    if (!request->cluster->evictions_loaded)
        return reply_no_page();
    buf_add(&out, "{");
    EACH (id, request->cluster->evictions) {
        buf_separate(&out);
        buf_format(&out, "\"%" PRIu64 "\":[{\"start-key\":\"\",\"end-key\":\"\"}]", *id);
    }
    return reply_json(200, "{\"store-id-ranges\":%s},\"batch\":3}", buf_text(&out));
}

ModelReply model_count_regions(const PdRequest *request)
{
    return reply_json(200, "{\"count\":%zu,\"regions\":null}", model_regions_known(request->cluster));
}

static void add_peer(Buf *out, const Region *region, const Store *store)
{
    buf_format(out, "{\"role_name\":\"Voter\",\"id\":%" PRIu64 ",\"store_id\":%" PRIu64 "}",
               region->id * 10000 + store->id, store->id);
}

/* With `now`, as down peers. */
static void add_peers(Buf *out, const char *key, const Region *region, unsigned mask, Millis now)
{
    if (!mask)
        return;
    buf_format(out, ",\"%s\":[", key);
    for (int i = 0; i < region->report.placement.count; i++) {
        const Store *store = region->report.placement.peers[i];

        if (!(mask >> i & 1))
            continue;
        buf_separate(out);
        buf_add(out, now ? "{\"peer\":" : "");
        add_peer(out, region, store);
        if (now)
            buf_format(out, ",\"down_seconds\":%ld}", (long)((now - store->lost_at) / SECOND));
    }
    buf_add(out, "]");
}

/* Each region begins at the two bytes of its place in the list. */
static const char *border_key(const ModelCluster *cluster, size_t place)
{
    return place == 0 || place == cluster->regions.count ? "" : text_format("%04zX", place);
}

typedef bool RegionTest(const PdRequest *request, const Report *report);

static ModelReply list_some_regions(const PdRequest *request, RegionTest *listed, size_t first, size_t limit)
{
    size_t count = 0;
    Buf out = {0};

    buf_add(&out, "{\"regions\":[");
    for (size_t place = first; place < request->cluster->regions.count && count < limit; place++) {
        const Region *region = &request->cluster->regions.items[place];
        const Report *report = &region->report;

        if (!listed(request, report))
            continue;
        count++;
        buf_separate(&out);
        buf_format(&out,
                   "{\"id\":%" PRIu64
                   ",\"start_key\":\"%s\",\"end_key\":\"%s\",\"epoch\":{\"conf_ver\":1,\"version\":1}",
                   region->id, border_key(request->cluster, place), border_key(request->cluster, place + 1));
        add_peers(&out, "peers", region, ~0U, 0);
        add_peers(&out, "down_peers", region, report->down, request->model->now);
        add_peers(&out, "pending_peers", region, report->pending, 0);
        if (report->placement.leader) {
            buf_add(&out, ",\"leader\":");
            add_peer(&out, region, report->placement.leader);
        }
        buf_add(&out, ",\"cpu_usage\":0,\"written_bytes\":0,\"read_bytes\":0,\"written_keys\":0,\"read_keys\":0,"
                      "\"approximate_size\":96,\"approximate_keys\":960000}");
    }
    buf_format(&out, "],\"count\":%zu}", count);
    return reply_as(200, "application/octet-stream", buf_text(&out));
}

static ModelReply list_regions(const PdRequest *request, RegionTest *listed)
{
    return list_some_regions(request, listed, 0, SIZE_MAX);
}

static bool is_known(const PdRequest *request, const Report *report)
{
    (void)request;
    return report->placement.count > 0;
}

ModelReply model_scan_regions(const PdRequest *request)
{
    const char *key = text_after(strstr(request->query, "key=%"), "key=%"),
               *limit = text_after(strstr(request->query, "limit="), "limit=");
    size_t first = key && strlen(key) >= strlen("00%00") ? strtoul(text_format("%.2s%.2s", key, key + 3), NULL, 16) : 0;

    return list_some_regions(request, is_known, first, limit ? LEAST(strtoul(limit, NULL, 10), 10240) : 16);
}

static const char *const checks[] = {"pending-peer", "down-peer",  "offline-peer",
                                     "miss-peer",    "extra-peer", "learner-peer"};

static size_t check_named(const char *name)
{
    size_t check = 0;

    while (check < COUNT(checks) && !text_equal(checks[check], name))
        check++;
    return check;
}

static bool fails_check(const PdRequest *request, const Report *report)
{
    int surplus = report->placement.count - request->cluster->replication.max_replicas;
    const bool fails[COUNT(checks) + 1] = {report->pending, report->down, report->offline, surplus < 0, 0 < surplus};

    return report->heard && fails[check_named(request->argument)];
}

ModelReply model_check_regions(const PdRequest *request)
{
    return check_named(request->argument) < COUNT(checks) ? list_regions(request, fails_check) : reply_no_page();
}

static bool on_store(const PdRequest *request, const Report *report)
{
    uint64_t id;

    return text_to_uint(request->argument, UINT64_MAX, &id) &&
           placement_find(&report->placement, model_store(request->cluster, id)) >= 0;
}

ModelReply model_get_store_regions(const PdRequest *request)
{
    return list_regions(request, on_store);
}

ModelReply model_get_region_stats(const PdRequest *request)
{
    static const struct {
        const char *key;
        bool of_leaders;
        long each;
    } tables[] = {
        {"store_leader_count", true, 1},         {"store_peer_count", false, 1},
        {"store_leader_size", true, REGION_MIB}, {"store_leader_keys", true, 960000},
        {"store_peer_size", false, REGION_MIB},  {"store_peer_keys", false, 960000},
    };
    const ModelCluster *cluster = request->cluster;
    size_t count = cluster->regions.count;
    Buf out = {0};

    buf_format(&out,
               "{\"count\":%zu,\"empty_count\":0,\"storage_size\":%zu,\"user_storage_size\":0,\"storage_keys\":%zu",
               count, count * REGION_MIB, count * 960000);
    for (size_t i = 0; i < COUNT(tables); i++) {
        buf_format(&out, ",\"%s\":{", tables[i].key);
        EACH (store, cluster->stores) {
            Share share = model_share(request->model, cluster, *store);
            int regions = tables[i].of_leaders ? share.leaders : share.peers;

            if (regions) {
                buf_separate(&out);
                buf_format(&out, "\"%" PRIu64 "\":%ld", (*store)->id, regions * tables[i].each);
            }
        }
        buf_add(&out, "}");
    }
    return reply_json(200, "%s}", buf_text(&out));
}
