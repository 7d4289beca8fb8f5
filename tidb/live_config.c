#include "tidb/live_config.h"

#include "api/config/keys.h"
#include "base/encode.h"
#include "base/json/tree.h"
#include "tidb/pd.h"

#define CONFIG_REPLY_LIMIT MIB

HttpCall config_query(ComponentId id, const char *origin)
{
    return (HttpCall){.url = text_format("%s%s/config", origin, id == PD ? "/pd/api/v1" : ""),
                      .reply_limit = CONFIG_REPLY_LIMIT};
}

static const char *text_of(Json value)
{
    Texts items = {0};

    if (json_type(value) != JSON_ARRAY)
        return json_type(value) == JSON_STRING ? json_text(value) : json_source(value);
    JSON_EACH (item, value)
        PUSH(items, json_text(item.value) ? json_text(item.value) : json_source(item.value));
    return texts_join(items, ",");
}

bool config_read(const HttpCall *call, Texts keys, Pairs *out)
{
    Json config;

    if (!http_ok(call) || !json_check(call->reply, call->reply_size, &config, NULL) || json_count(config) == 0 ||
        json_type(config) != JSON_OBJECT)
        return false;
    EACH (key, keys) {
        Texts path = text_split(*key, '.');

        PUSH(path, NULL);
        Json value = json_path(config, path.items);
        if (json_present(value))
            pairs_set(out, *key, text_shorten(text_of(value), ONLINE_VALUE_LIMIT + 4));
    }
    return true;
}

/* TiKV applies a call section by section, and of `storage` only one part. PD has a route for each section. */
const char *config_group(ComponentId id, const char *key)
{
    const char *rest = id == TIKV ? text_after(key, "storage.") : NULL;

    if (id == TIDB)
        return "";
    return text_slice(key, rest ? (size_t)(rest - key) + strcspn(rest, ".") : strcspn(key, "."));
}

/* PD reads its booleans and lists from strings. */
static HttpCall to_pd(const char *origin, Pairs values)
{
    static const Pair routes[] = {{"replication.", "/replicate"}, {"schedule.", "/schedule"}};
    const char *route = "";
    cJSON *body = cJSON_CreateObject();

    EACH (value, values) {
        KeyType type = config_key(PD, value->key)->type;
        const char *name = value->key;
        Json number;

        for (size_t i = 0; i < COUNT(routes); i++) {
            if (text_after(value->key, routes[i].key)) {
                name = text_after(value->key, routes[i].key);
                route = routes[i].value;
            }
        }
        bool is_number =
            type >= K_U32 && type <= K_REAL && json_check(value->value, strlen(value->value), &number, NULL);
        tree_set(body, name, is_number ? RAW(number) : STR(value->value));
    }
    return (HttpCall){.url = text_format("%s/pd/api/v1/config%s", origin, route), .body = tree_print(body)};
}

/* A form, whose fields are named after the last part of a key. */
static HttpCall to_tidb(const char *origin, Pairs values)
{
    Texts fields = {0};

    EACH (value, values) {
        char *name = text_copy(strrchr(value->key, '.') + 1);
        Pair field = {name, value->value};

        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        if (text_equal(value->key, "log.level"))
            field.key = "log_level";
        else if (text_after(name, "tidb_"))
            field = (Pair){text_after(name, "tidb_"), text_equal(value->value, "true") ? "1" : "0"};
        PUSH(fields, text_format("%s=%s", field.key, url_escape(field.value)));
    }
    return (HttpCall){.url = text_format("%s/settings", origin),
                      .content_type = "application/x-www-form-urlencoded",
                      .body = texts_join(fields, "&")};
}

static HttpCall to_tikv(const char *origin, Pairs values)
{
    return (HttpCall){.url = text_format("%s/config?persist=false", origin),
                      .body = tree_print(tree_from_pairs(values))};
}

HttpCall config_command(ComponentId id, const char *origin, Pairs values)
{
    HttpCall call = (id == PD ? to_pd : id == TIDB ? to_tidb : to_tikv)(origin, values);

    call.method = "POST";
    call.reply_limit = CONFIG_REPLY_LIMIT;
    return call;
}

ConfigReply config_reply(ComponentId id, const HttpCall *call)
{
    PdOutcome outcome = pd_outcome(call);

    /* Before v7.4 TiKV always tries to write its file, which is read-only, after it has made the change. */
    if (http_ok(call) || (id == TIKV && text_contains(call->reply, "config changed, but failed to persist")))
        return CONFIG_TAKEN;
    return outcome == PD_SILENT || outcome == PD_NO_LEADER || outcome == PD_NOT_BOOTSTRAPPED || call->status > 500 ||
                   text_contains(call->reply, "[PD:etcd:")
               ? CONFIG_UNANSWERED
               : CONFIG_REFUSED;
}
