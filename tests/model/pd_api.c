/* PD's HTTP API: forwarding, the routes, and the calls about members and settings. */
#include <inttypes.h>
#include <string.h>

#include "api/config/keys.h"
#include "tests/model/replies.h"

static const Version first_with_ready = {true, 8, 5, 2};

static void add_identity(Buf *out, const Member *member, bool with_peer_url)
{
    const char *scheme = member->tls ? "https" : "http";

    buf_add(out, "{");
    if (member->started)
        buf_format(out, "\"name\":\"%s\",", member->name);
    buf_format(out, "\"member_id\":%" PRIu64, member->id);
    if (with_peer_url) {
        buf_add(out, ",\"peer_urls\":[");
        for (int tls = 0; tls < 2; tls++)
            if (member->peer_url[tls])
                buf_format(out, "%s\"http%s://%s:2380\"", tls && member->peer_url[0] ? "," : "", tls ? "s" : "",
                           member->host);
        buf_add(out, "]");
    }
    if (member->started)
        buf_format(out, ",\"client_urls\":[\"%s://%s:2379\"]", scheme, member->host);
}

static void add_member(Buf *out, const Member *member)
{
    add_identity(out, member, true);
    if (member->started)
        buf_format(out, ",\"deploy_path\":\"/\",\"binary_version\":\"%s\",\"git_hash\":\"None\"", member->version);
    buf_add(out, "}");
}

static int by_id(const void *a, const void *b)
{
    uint64_t one = (*(Member *const *)a)->id, other = (*(Member *const *)b)->id;

    return (one > other) - (one < other);
}

static ModelReply get_health(const PdRequest *request)
{
    Millis delay = 0;
    Buf out = {0};

    buf_add(&out, "[");
    SORT(request->cluster->members, by_id);
    EACH (listed, request->cluster->members) {
        const Member *member = *listed;
        bool healthy = server_alive(member->server);

        buf_separate(&out);
        add_identity(&out, member, false);
        buf_format(&out, "%s,\"health\":%s}", member->started ? "" : ",\"name\":\"\",\"client_urls\":null",
                   json_word(healthy));
        delay += member->server && !healthy ? request->model->periods.probe : 0;
    }
    buf_add(&out, "]");

    ModelReply reply = reply_as(200, JSON_TEXT, buf_text(&out));
    reply.delay = delay;
    return reply;
}

static ModelReply get_members(const PdRequest *request)
{
    Buf out = {0}, leader = {0};

    /* It reads through etcd, so it hangs from the moment that the quorum is gone. */
    if (!model_has_quorum(request->cluster))
        return (ModelReply){.silent = true, .content_type = "", .body = ""};
    buf_format(&out, "{\"header\":{\"cluster_id\":%" PRIu64 "},\"members\":[", request->cluster->id);
    SORT(request->cluster->members, by_id);
    EACH (member, request->cluster->members) {
        buf_separate(&out);
        add_member(&out, *member);
    }
    add_member(&leader, request->cluster->leader);
    buf_format(&out, "],\"leader\":%s", leader.data);
    buf_format(&out, ",\"etcd_leader\":%s}", leader.data);
    return reply_as(200, JSON_TEXT, buf_text(&out));
}

static ModelReply get_leader(const PdRequest *request)
{
    Buf out = {0};

    add_identity(&out, request->cluster->leader, true);
    return reply_json(200, "%s}", buf_text(&out));
}

static Member *member_named(const PdRequest *request)
{
    EACH (member, request->cluster->members)
        if (text_equal((*member)->name, request->argument))
            return *member;
    return NULL;
}

static ModelReply transfer_leader(const PdRequest *request)
{
    Member *member = member_named(request);

    if (!member)
        return reply_string(500, "no valid pd to transfer etcd leader");
    if (!server_alive(member->server)) {
        ModelReply reply = reply_string(
            500, "[PD:etcd:ErrEtcdMoveLeader]etcdserver: request timed out, leader transfer took too long");

        reply.delay = request->model->periods.member_settle;
        return reply;
    }
    if (member != request->cluster->leader)
        model_vacate(request->model, request->cluster, VACANT_TRANSFER, member);
    return reply_string(200, "The transfer command is submitted.");
}

static ModelReply remove_member(const PdRequest *request, Member *member)
{
    const char *refusal = member ? model_remove_member(request->model, request->cluster, member) : "member not found";

    return refusal ? reply_string(500, "[PD:etcd:ErrEtcdMemberRemove]etcdserver: %s: etcdserver: %s", refusal, refusal)
                   : reply_string(200, "removed, pd: %s", request->argument);
}

static ModelReply delete_by_name(const PdRequest *request)
{
    Member *member = member_named(request);

    return member ? remove_member(request, member) : reply_string(404, "not found, pd: %s", request->argument);
}

static ModelReply delete_by_id(const PdRequest *request)
{
    uint64_t id;

    if (!text_to_uint(request->argument, UINT64_MAX, &id))
        return reply_string(400, "strconv.ParseUint: parsing \"%s\": invalid syntax", request->argument);
    EACH (member, request->cluster->members)
        if ((*member)->id == id)
            return remove_member(request, *member);
    return remove_member(request, NULL);
}

static ModelReply get_cluster(const PdRequest *request)
{
    return reply_json(200, "{\"id\":%" PRIu64 ",\"max_peer_count\":%d}", request->cluster->id,
                      request->cluster->replication.max_replicas);
}

static ModelReply get_cluster_status(const PdRequest *request)
{
    const ModelCluster *cluster = request->cluster;
    bool dated = cluster->bootstrapped_at && !cluster->bootstrap_time_erased;
    bool initialized = cluster->regions.count > 1 ||
                       (cluster->regions.count &&
                        cluster->regions.items[0].report.placement.count >= cluster->replication.max_replicas);

    return reply_json(200, "{\"raft_bootstrap_time\":\"%s\",\"is_initialized\":%s,\"replication_status\":\"\"}",
                      dated ? model_time_text(cluster->bootstrapped_at) : "0001-01-01T00:00:00Z",
                      json_word(dated && initialized));
}

static ModelReply get_status(const PdRequest *request)
{
    return reply_json(200, "{\"build_ts\":\"None\",\"version\":\"%s\",\"git_hash\":\"None\",\"start_timestamp\":%ld}",
                      request->server->member->version, (long)(request->server->process.started_at / SECOND));
}

static ModelReply get_version(const PdRequest *request)
{
    return reply_json(200, "{\"version\":\"%s\",\"build_time\":\"\",\"hash\":\"\",\"branch\":\"\"}",
                      request->server->member->version);
}

static ModelReply ping(const PdRequest *request)
{
    (void)request;
    return reply_as(200, "", "");
}

static ModelReply get_replication(const PdRequest *request)
{
    const Replication *replication = &request->cluster->replication;

    return reply_json(
        200,
        "{\"max-replicas\":%d,\"location-labels\":%s,\"strictly-match-label\":\"%s\","
        "\"enable-placement-rules\":\"%s\",\"enable-placement-rules-cache\":\"false\","
        "\"isolation-level\":%s}",
        replication->max_replicas, tree_print(STR(replication->location_labels)), json_word(replication->strict_labels),
        json_word(replication->placement_rules),
        tree_print(STR(text_or(pairs_get(request->cluster->settings, "replication.isolation-level"), ""))));
}

static ModelReply get_cluster_version(const PdRequest *request)
{
    Version version = request->cluster->version;

    return reply_json(200, "\"%d.%d.%d\"", version.major, version.minor, version.patch);
}

/* Only the settings that the model acts on, and those that were written or sent. */
static ModelReply get_config(const PdRequest *request)
{
    cJSON *config = model_settings_tree(PD, request->cluster->settings);

    tree_set(config, "name", STR(request->server->member->name));
    tree_set(tree_branch(config, "schedule"), "max-store-down-time",
             STR(duration_format(request->cluster->store_down)));
    tree_set(config, "replication", cJSON_CreateRaw(get_replication(request).body));
    tree_set(config, "cluster-version", cJSON_CreateRaw(get_cluster_version(request).body));
    return reply_as(200, JSON_TEXT, tree_print(config));
}

/* A key may come without its section. */
static const char *store_settings(const PdRequest *request)
{
    static const char *const sections[] = {"", "schedule.", "replication.", "pd-server."};
    Pairs values = {0};

    JSON_EACH (item, request->body) {
        for (size_t i = 0; i < COUNT(sections); i++) {
            const char *key = text_format("%s%s", sections[i], json_text(item.key));
            const ConfigKey *row = config_key(PD, key);

            if (row && row->timing == ONLINE)
                PUSH(values, (Pair){key, json_text(item.value) ? json_text(item.value) : json_source(item.value)});
        }
    }
    return model_set(request->model, PD, &request->cluster->settings, values);
}

/* From PD's documentation: no recording covers it. One table wants a TiFlash copy, once there is a store for it. */
static ModelReply get_placement_rules(const PdRequest *request)
{
    bool copied = false;

    if (!request->cluster->replication.placement_rules)
        return reply_string(412, "placement rules feature is disabled");
    EACH (store, request->cluster->stores)
        copied |= (*store)->tiflash && !request->model->tiflash_unwanted;
    return reply_json(200, "[{\"group_id\":\"pd\",\"id\":\"default\",\"role\":\"voter\",\"count\":%d}%s]",
                      request->cluster->replication.max_replicas,
                      copied ? ",{\"group_id\":\"tiflash\",\"id\":\"table-100-r\",\"role\":\"learner\",\"count\":1,"
                               "\"label_constraints\":[{\"key\":\"engine\",\"op\":\"in\",\"values\":[\"tiflash\"]}]}"
                             : "");
}

static ModelReply set_config(const PdRequest *request)
{
    ARENA_USE(&request->model->arena);
    Replication next = request->cluster->replication;
    const char *refusal = store_settings(request);
    int64_t replicas;

    if (refusal)
        return reply_string(500, "%s", refusal);
    JSON_EACH (item, request->body) {
        bool *flag = json_is(item.key, "strictly-match-label")     ? &next.strict_labels
                     : json_is(item.key, "enable-placement-rules") ? &next.placement_rules
                                                                   : NULL;
        const char *text = json_text(item.value);

        if (flag && !text)
            return reply_json(500, "{\"code\":\"internal\",\"msg\":\"json: invalid use of ,string struct tag\","
                                   "\"data\":{},\"stack\":[0]}");
        if (flag)
            *flag = text_equal(text, "true");
        else if (json_is(item.key, "location-labels"))
            next.location_labels = text_or(text, "");
        else if (json_is(item.key, "max-replicas") && json_int(item.value, &replicas) && replicas > 0)
            next.max_replicas = (int)LEAST(replicas, MOST_PEERS);
        else if (json_is(item.key, "use-region-storage"))
            request->cluster->region_storage_off = text_equal(text, "false");
        else if (json_is(item.key, "max-store-down-time") && text)
            duration_parse(text, &request->cluster->store_down);
    }
    request->cluster->replication = next;
    return reply_string(200, "The config is updated.");
}

typedef struct Route {
    const char *method, *path; /* under /pd/api/v1; one * stands for a segment */
    PdHandler *handle;
    int before_bootstrap; /* the status of its refusal; 0 when it works then too */
    bool local;           /* newer PDs answer it without the leader */
} Route;

static const Route routes[] = {
    {"GET", "/health", get_health, 0, true},
    {"GET", "/members", get_members, 0, false},
    {"GET", "/stores", model_get_stores, 500, false},
    {"GET", "/config", get_config, 0, false},
    {"GET", "/schedulers", model_get_schedulers, 500, false},
    {"GET", "/scheduler-config/evict-leader-scheduler/list", model_get_evictions, 406, false},
    {"GET", "/regions/count", model_count_regions, 500, false},
    {"GET", "/regions/key", model_scan_regions, 500, false},
    {"GET", "/regions/check/*", model_check_regions, 500, false},
    {"GET", "/regions/store/*", model_get_store_regions, 500, false},
    {"GET", "/stats/region", model_get_region_stats, 500, false},
    {"GET", "/cluster", get_cluster, 0, false},
    {"GET", "/cluster/status", get_cluster_status, 0, false},
    {"GET", "/status", get_status, 0, true},
    {"GET", "/ping", ping, 0, true},
    {"GET", "/version", get_version, 0, true},
    {"GET", "/leader", get_leader, 0, false},
    {"GET", "/config/replicate", get_replication, 0, false},
    {"GET", "/config/rules", get_placement_rules, 500, false},
    {"GET", "/config/cluster-version", get_cluster_version, 0, false},
    {"GET", "/store/*", model_get_store, 500, false},
    {"GET", "/stores/progress", model_get_progress, 500, false},
    {"GET", "/admin/cluster/markers/snapshot-recovering", model_get_mark, 0, false},
    {"POST", "/admin/cluster/markers/snapshot-recovering", model_set_mark, 0, false},
    {"DELETE", "/admin/cluster/markers/snapshot-recovering", model_clear_mark, 0, false},
    {"POST", "/in-place-of-grpc/*", model_answer_br, 0, false},
    {"POST", "/leader/transfer/*", transfer_leader, 0, false},
    {"POST", "/config", set_config, 0, false},
    {"POST", "/config/schedule", set_config, 0, false},
    {"POST", "/config/replicate", set_config, 500, false},
    {"POST", "/store/*/state", model_set_store_state, 500, false},
    {"POST", "/store/*/label", model_label_store, 500, false},
    {"POST", "/schedulers", model_add_scheduler, 500, false},
    {"DELETE", "/schedulers/*", model_delete_scheduler, 0, false},
    {"DELETE", "/members/name/*", delete_by_name, 0, false},
    {"DELETE", "/members/id/*", delete_by_id, 0, false},
    {"DELETE", "/store/*", model_delete_store, 500, false},
    {"DELETE", "/stores/remove-tombstone", model_remove_tombstones, 500, false},
};

static bool matches(const char *pattern, const char *path, const char **argument)
{
    for (; *pattern && *pattern == *path; path++)
        pattern++;
    if (*pattern != '*')
        return !*pattern && (!*path || *path == '?');

    size_t size = strcspn(path, "/?");
    *argument = text_slice(path, size);
    return size && matches(pattern + 1, path + size, argument);
}

static ModelReply no_leader(const Model *model, const ModelCluster *cluster)
{
    static const ModelReply replies[] = {
        [VACANT_NO_QUORUM] = {.status = 503, .body = "[PD:apiutil:ErrRedirectNoLeader]redirect finds no leader\n"},
        [VACANT_LEADER_LOST] = {.status = 500, .body = "[PD:apiutil:ErrRedirect]redirect failed\n"},
        [VACANT_TRANSFER] = {.status = 500, .body = "[PD:apiutil:ErrRedirectToNotLeader]redirect to not leader\n"},
    };
    ModelReply reply = replies[cluster->vacancy];

    reply.content_type = PLAIN_TEXT;
    reply.delay = cluster->vacancy == VACANT_NO_QUORUM ? model->periods.probe : 0;
    return reply;
}

static ModelReply get_ready(const Model *model, const Server *server, const char *query)
{
    bool loaded = model->now - server->process.serving_since >= model->periods.start_up;

    if (version_compare(server->version, first_with_ready) < 0)
        return reply_as(404, "text/plain", "404 page not found");
    return text_contains(query, "verbose") ? reply_json(loaded ? 200 : 500, "{\"region_loaded\":%s}", json_word(loaded))
                                           : reply_as(loaded ? 200 : 500, "", "");
}

static ModelReply follow(const Route *route, PdRequest *request)
{
    ModelCluster *cluster = request->cluster;
    bool reads = text_equal(route->method, "GET");

    if (!route->local || version_compare(request->server->version, first_with_ready) <= 0) {
        if (!cluster->leader)
            return no_leader(request->model, cluster);
        request->server = cluster->leader->server;
    }
    if (route->before_bootstrap && !cluster->bootstrapped_at)
        return reply_string(route->before_bootstrap,
                            "[PD:cluster:ErrNotBootstrapped]TiKV cluster not bootstrapped, please start TiKV first");
    if (!reads && !model_has_quorum(cluster))
        return reply_string(500, "[PD:etcd:ErrEtcdKVPut]etcdserver: request timed out");
    request->model->changed |= !reads;
    return route->handle(request);
}

ModelReply model_pd_answer(Model *model, Server *server, const char *method, const char *target, const char *body)
{
    const char *path = text_after(target, "/pd/api/v1"), *query = strchr(target, '?');
    PdRequest request = {.model = model, .cluster = server->cluster, .server = server, .query = query ? query + 1 : ""};
    bool path_known = false;

    if (matches("/pd/api/v2/ready", target, &request.argument))
        return get_ready(model, server, request.query);
    if (*body && !json_check(body, strlen(body), &request.body, NULL))
        request.body = (Json){0};
    if (text_equal(target, "/v3/kv/range") && text_equal(method, "POST"))
        return model_etcd_range(&request);
    if (text_equal(target, "/v3/kv/txn") && text_equal(method, "POST"))
        return model_etcd_txn(&request);
    if (text_equal(target, "/v3/cluster/member/update") && text_equal(method, "POST"))
        return model_etcd_update_member(&request);
    for (const Route *route = routes; path && route < routes + COUNT(routes); route++) {
        if (!matches(route->path, path, &request.argument))
            continue;
        if (text_equal(route->method, method))
            return follow(route, &request);
        path_known = true;
    }
    return path_known ? reply_as(405, "", "") : reply_no_page();
}
