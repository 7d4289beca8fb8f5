#include "tidb/pd.h"

#include <inttypes.h>
#include <string.h>

#include "base/encode.h"
#include "base/json/tree.h"

#define API "/pd/api/v1"
#define EVICTION "evict-leader-scheduler"

PdOutcome pd_outcome(const HttpCall *call)
{
    if (call->status == 0)
        return PD_SILENT;
    if (http_ok(call))
        return PD_OK;
    if (call->status == 406 || text_contains(call->reply, "TiKV cluster not bootstrapped"))
        return PD_NOT_BOOTSTRAPPED;
    if (text_contains(call->reply, "ErrRedirect"))
        return PD_NO_LEADER;
    return call->status == 404 ? PD_NOT_FOUND : call->status == 410 ? PD_STORE_REMOVED : PD_REFUSED;
}

/* The first line, in printable ASCII: it ends up in status. */
static const char *printable(const char *text)
{
    char *line = text_slice(text, LEAST(strcspn(text, "\r\n"), 200));

    for (char *at = line; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    return line;
}

const char *pd_problem(const HttpCall *call)
{
    const char *text = call->reply;
    Json body;

    if (call->status == 0)
        return text_format("no reply: %s", call->error.message);
    if (json_check(call->reply, call->reply_size, &body, NULL))
        text = json_text(json_type(body) == JSON_OBJECT ? json_get(body, "msg") : body);
    if (text_empty(text))
        return text_format("HTTP %d", call->status);
    return text_format("HTTP %d: %s", call->status, printable(text));
}

static const char *const state_names[] = {
    [STORE_DISCONNECTED] = "Disconnected", [STORE_UP] = "Up", [STORE_DOWN] = "Down", [STORE_OFFLINE] = "Offline",
    [STORE_TOMBSTONE] = "Tombstone",
};

const char *store_state_name(StoreState state)
{
    return state_names[state];
}

static const char *read_state(Json value, void *out)
{
    for (size_t state = 0; state < COUNT(state_names); state++) {
        if (json_is(value, state_names[state])) {
            *(StoreState *)out = (StoreState)state;
            return NULL;
        }
    }
    return "is not a state of a store";
}

/* Statistics are not saved, so a new leader shows no capacity until the store reports. */
static const char *read_reported(Json capacity, void *out)
{
    *(bool *)out = !json_is(capacity, "0B") && !json_is(capacity, "0 B");
    return NULL;
}

static const char *read_comma_list(Json value, void *out)
{
    *(Texts *)out = text_split(json_text(value), ',');
    return json_type(value) == JSON_STRING ? NULL : "must be a string";
}

static const char *read_evicted(Json value, void *out)
{
    JSON_EACH (store, value)
        if (!text_to_uint(json_text(store.key), UINT64_MAX, PUSH(*(Ids *)out, 0)))
            return "must have store IDs as keys";
    return NULL;
}

static const char *read_never(Json time, void *out)
{
    *(bool *)out = text_after(json_text(time), "0001-") != NULL;
    return NULL;
}

// clang-format off
static const Field label_fields[] = {FIELD("key", TEXT, Pair, key), FIELD("value", TEXT, Pair, value), END_FIELDS};

const Field pd_store_fields[] = {
    WITHIN("store",
           FIELD("id", ID, PdStore, id),
           FIELD("address", TEXT, PdStore, address),
           FIELD("version", TEXT, PdStore, version),
           CUSTOM("state_name", read_state, PdStore, state),
           ITEMS("labels", LIST, label_fields, PdStore, labels),
           FIELD("physically_destroyed", BOOL, PdStore, destroyed),
           FIELD("start_timestamp", INT, PdStore, started),
           FIELD("node_state", INT, PdStore, node_state),
           FIELD("last_heartbeat", INT, PdStore, heartbeat)),
    WITHIN("status",
           CUSTOM("capacity", read_reported, PdStore, reported),
           FIELD("is_busy", BOOL, PdStore, busy),
           FIELD("leader_count", INT, PdStore, leaders),
           FIELD("region_count", INT, PdStore, regions),
           FIELD("pending_peer_count", INT, PdStore, pending_peers)),
    END_FIELDS,
};

static const Field member_fields[] = {
    FIELD("name", TEXT, PdMember, name),
    FIELD("member_id", ID, PdMember, id),
    FIELD("binary_version", TEXT, PdMember, version),
    FIELD("peer_urls", TEXTS, PdMember, peer_urls),
    FIELD("client_urls", TEXTS, PdMember, client_urls),
    FIELD("health", BOOL, PdMember, healthy),
    END_FIELDS,
};

#define FIELDS(...) ((const Field[]){__VA_ARGS__, END_FIELDS})

static const struct {
    const char *path;
    const char *required; /* a member without which the reply is not PD's */
    const Field *fields;  /* NULL for a reply that is a list */
} queries[PD_QUERY_COUNT] = {
    [PD_MEMBERS] = {"/members", "members", FIELDS(
        WITHIN("header", FIELD("cluster_id", ID, PdView, cluster_id)),
        ITEMS("members", LIST, member_fields, PdView, members),
        WITHIN("leader", FIELD("member_id", ID, PdView, leader_id)))},
    [PD_HEALTH] = {.path = "/health"},
    [PD_STORES] = {"/stores?state=0&state=1&state=2", "count", FIELDS(
        ITEMS("stores", LIST, pd_store_fields, PdView, stores))},
    [PD_REPLICATION] = {"/config/replicate", "max-replicas", FIELDS(
        FIELD("max-replicas", INT, PdView, max_replicas),
        FIELD("enable-placement-rules", TEXT, PdView, placement_rules),
        FIELD("isolation-level", TEXT, PdView, isolation_level),
        CUSTOM("location-labels", read_comma_list, PdView, location_labels))},
    [PD_SCHEDULERS] = {.path = "/schedulers"},
    [PD_EVICTIONS] = {"/scheduler-config/" EVICTION "/list", "store-id-ranges", FIELDS(
        CUSTOM("store-id-ranges", read_evicted, PdView, evicted))},
    [PD_REGION_COUNT] = {"/regions/count", "count", FIELDS(FIELD("count", INT, PdView, regions))},
    [PD_CLUSTER_STATUS] = {"/cluster/status", "raft_bootstrap_time", FIELDS(
        CUSTOM("raft_bootstrap_time", read_never, PdView, no_bootstrap_time))},
    [PD_RECOVERY_MARK] = {"/admin/cluster/markers/snapshot-recovering", "marked", FIELDS(
        FIELD("marked", BOOL, PdView, recovering))},
};
// clang-format on

HttpCall pd_query(const char *origin, PdQuery query)
{
    return (HttpCall){.url = text_format("%s" API "%s", origin, queries[query].path)};
}

static bool read_health(PdView *view, Json list, Error *err)
{
    JSON_EACH (item, list) {
        PdMember probed = {0};

        if (!decode_or_fail(item.value, member_fields, &probed, err))
            return false;
        EACH (member, view->members)
            if (member->id == probed.id)
                member->healthy = probed.healthy;
    }
    return true;
}

static bool read_body(PdView *view, PdQuery query, Json body, Error *err)
{
    if (queries[query].fields && !json_get(body, queries[query].required).at)
        return failed(err, "it has no \"%s\"", queries[query].required);
    if (queries[query].fields)
        return decode_or_fail(body, queries[query].fields, view, err);
    if (json_type(body) != JSON_ARRAY && json_type(body) != JSON_NULL)
        return failed(err, "it is not a list");
    if (query == PD_HEALTH)
        return read_health(view, body, err);
    /* A POST to a leader that is not prepared yet puts the eviction, and only that, in the list. */
    JSON_EACH (name, body)
        view->scheduling |= !text_after(json_text(name.value), EVICTION);
    return true;
}

bool pd_read(PdView *view, PdQuery query, const HttpCall *call, Error *err)
{
    PdOutcome outcome = pd_outcome(call);
    PdView updated = *view;
    Json body;

    if (query == PD_STORES && outcome == PD_NOT_BOOTSTRAPPED)
        view->runs_no_cluster = true;
    if (outcome == PD_OK) {
        if (!json_check(call->reply, call->reply_size, &body, err) || !read_body(&updated, query, body, err))
            return failed_in(err, "cannot read PD's reply to %s", queries[query].path);
    } else if (outcome != PD_NOT_FOUND || (query != PD_EVICTIONS && query != PD_RECOVERY_MARK)) {
        /* The list exists only while it has a store, and an old PD has no mark. */
        return failed(err, "%s", pd_problem(call));
    }
    if (query == PD_MEMBERS && (!updated.cluster_id || !pd_member_by_id(&updated, updated.leader_id)))
        return failed(err, "PD names no cluster ID or no leader");
    *view = updated;
    view->answered[query] = true;
    return true;
}

bool ids_have(Ids ids, uint64_t id)
{
    EACH (candidate, ids)
        if (*candidate == id)
            return true;
    return false;
}

const PdMember *pd_member_by_id(const PdView *view, uint64_t id)
{
    EACH (member, view->members)
        if (member->id == id)
            return member;
    return NULL;
}

const PdStore *pd_store_by_id(const PdView *view, uint64_t id)
{
    EACH (store, view->stores)
        if (store->id == id)
            return store;
    return NULL;
}

const char *pd_store_label(const PdStore *store, const char *key)
{
    EACH (label, store->labels)
        if (text_equal(label->key, key))
            return label->value;
    return NULL;
}

bool pd_store_is_tiflash(const PdStore *store)
{
    return text_after(pd_store_label(store, "engine"), "tiflash") != NULL;
}

HttpCall pd_command(const char *origin, const PdCommand *command)
{
    static const struct {
        const char *method, *before_id, *after_id;
    } routes[] = {
        [PD_REMOVE_MEMBER] = {"DELETE", "/members/id/", ""},
        [PD_REMOVE_STORE] = {"DELETE", "/store/", ""},
        [PD_KEEP_STORE] = {"POST", "/store/", "/state?state=Up"},
        [PD_LABEL_STORE] = {"POST", "/store/", "/label"},
        [PD_END_EVICTION] = {"DELETE", "/schedulers/" EVICTION "-", ""},
    };
    PdVerb verb = command->verb;

    if (verb == PD_TRANSFER_LEADER)
        return (HttpCall){.method = "POST",
                          .url = text_format("%s" API "/leader/transfer/%s", origin, url_escape(command->name))};
    if (verb == PD_ENABLE_PLACEMENT_RULES)
        return (HttpCall){.method = "POST",
                          .url = text_format("%s" API "/config/replicate", origin),
                          .body = "{\"enable-placement-rules\":\"true\"}"};
    /* Only the etcd inside PD has a call for this. */
    if (verb == PD_SET_PEER_URLS)
        return (HttpCall){.method = "POST",
                          .url = text_format("%s/v3/cluster/member/update", origin),
                          .body = tree_print(OBJ({"ID", STRF("%" PRIu64, command->id)},
                                                 {"peerURLs", tree_from_texts(command->peer_urls)}))};
    if (verb == PD_BEGIN_EVICTION)
        return (HttpCall){.method = "POST",
                          .url = text_format("%s" API "/schedulers", origin),
                          .body = tree_print(OBJ({"name", STR(EVICTION)}, {"store_id", UINT(command->id)}))};
    return (HttpCall){
        .method = routes[verb].method,
        .url =
            text_format("%s" API "%s%" PRIu64 "%s", origin, routes[verb].before_id, command->id, routes[verb].after_id),
        .body = verb == PD_LABEL_STORE ? tree_print(tree_from_pairs(command->labels)) : NULL,
    };
}

bool pd_command_done(const PdCommand *command, const HttpCall *call)
{
    PdOutcome outcome = pd_outcome(call);
    bool on_store = command->verb == PD_REMOVE_STORE || command->verb == PD_KEEP_STORE;

    return outcome == PD_OK || (on_store && outcome == PD_STORE_REMOVED) ||
           (command->verb == PD_END_EVICTION && outcome == PD_NOT_FOUND) ||
           (command->verb == PD_REMOVE_MEMBER && text_contains(call->reply, "member not found"));
}

bool pd_label_valid(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

    return !text_empty(text) && text[strspn(text, allowed)] == '\0';
}
