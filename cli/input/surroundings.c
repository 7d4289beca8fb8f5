#include "cli/input/surroundings.h"

#include "base/encode.h"
#include "base/log.h"
#include "kube/api.h"
#include "reconcile/observe/ledger.h"

Surroundings surroundings_of(Outside *outside)
{
    return (Surroundings){outside, arena_current(), index_new()};
}

static void free_cache(void *cache)
{
    cache_free(cache);
}

/* What the user may not read is done without, and so is a kind that is not installed. */
static bool is_an_answer(ApiReply reply)
{
    return reply.outcome == API_OK || reply.outcome == API_FORBIDDEN || reply.outcome == API_NOT_FOUND;
}

static bool list_into(Outside *outside, const Kind *kind, const char *url, Cache **out, Error *err)
{
    ARENA_SCOPE();
    HttpCall call = {.url = url, .reply_limit = 128 * MIB};

    outside->call_api(outside, &call);
    if (call.too_large) {
        log_warn("the rules do without the %s: %s", kind->plural, call.error.message);
        return true;
    }
    ApiReply reply = api_reply(&call);
    if (reply.outcome != API_OK)
        return is_an_answer(reply) || failed(err, "cannot list %s: %s", kind->plural, reply.problem);
    *out = cache_new(kind);
    cache_begin_list(*out);
    JSON_EACH (item, json_get(reply.body, "items"))
        cache_put(*out, item.value);
    cache_end_list(*out);
    return true;
}

static bool find_cache(const Surroundings *around, const Kind *kind, const char *namespace, const char *selector,
                       Cache **out, Error *err)
{
    const char *url = text_format("%s?labelSelector=%s", kind_path(kind, namespace, NULL), url_escape(selector));

    if (index_all(around->caches, url).count == 0) {
        ARENA_USE(around->arena);
        Cache *cache = NULL;

        if (!list_into(around->outside, kind, url, &cache, err))
            return false;
        if (cache)
            arena_defer(free_cache, cache);
        index_add(around->caches, url, cache);
    }
    *out = index_last(around->caches, url);
    return true;
}

bool add_surroundings(const Surroundings *around, const Kind *kind, const char *namespace, const char *name,
                      WebhookOptions *options, Error *err)
{
    const struct {
        Cache **cache;
        const Kind *kind;
        const char *selector;
        bool for_backups;
    } lists[] = {
        {&options->clusters, &cluster_kind, .selector = ""},
        {&options->sets, &stateful_set_kind, .selector = CLUSTER_OBJECTS},
        {&options->pods, &pod_kind, .selector = CLUSTER_OBJECTS},
        {&options->claims, &claim_kind, .selector = CLUSTER_OBJECTS},
        {&options->classes, &storage_class_kind, .selector = ""},
        {&options->volumes, &volume_kind, .selector = CLUSTER_OBJECTS, .for_backups = true},
        {&options->backups, &backup_kind, .selector = "", .for_backups = true},
        {&options->restores, &restore_kind, .selector = "", .for_backups = true},
    };

    for (size_t i = 0; i < COUNT(lists); i++)
        if ((kind != &cluster_kind || !lists[i].for_backups) &&
            !find_cache(around, lists[i].kind, namespace, lists[i].selector, lists[i].cache, err))
            return false;
    ApiReply ledger = api_get(around->outside, &config_map_kind, namespace, ledger_name(name));

    options->reconciled |= ledger.outcome == API_OK;
    return is_an_answer(ledger) || failed(err, "cannot read the ledger of %s: %s", name, ledger.problem);
}
