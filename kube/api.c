#include "kube/api.h"

#include "base/encode.h"

enum { PAGE_SIZE = 250, PAGE_LIMIT = 1000 };

static ApiOutcome outcome_of(int status, Json body)
{
    switch (status) {
    case 403:
        return API_FORBIDDEN;
    case 404:
        return API_NOT_FOUND;
    case 409:
        return json_is(json_get(body, "reason"), "AlreadyExists") ? API_EXISTS : API_CONFLICT;
    case 410:
        return API_EXPIRED;
    case 408:
    case 421:
    case 425:
    case 429:
        return API_UNKNOWN;
    default:
        return status >= 400 && status < 500 ? API_INVALID : API_UNKNOWN;
    }
}

ApiReply api_reply(const HttpCall *call)
{
    Json body = {0};
    Error err;

    if (call->status == 0)
        return (ApiReply){API_UNKNOWN, .problem = text_format("no reply from the API server: %s", call->error.message)};
    bool readable = json_check(call->reply, call->reply_size, &body, &err);
    if (http_ok(call) && readable)
        return (ApiReply){API_OK, .body = body};
    if (http_ok(call))
        return (ApiReply){API_UNKNOWN, .problem = text_format("the API server's reply is %s", err.message)};
    const char *message = json_text(json_get(body, "message"));
    return (ApiReply){
        outcome_of(call->status, body),
        .problem = message ? text_shorten(message, 600) : text_format("the API server answered %d", call->status),
    };
}

static ApiReply send_call(Outside *outside, const char *method, const char *path, const char *type, const cJSON *body)
{
    HttpCall call = {
        .method = method,
        .url = path,
        .content_type = type,
        .body = body ? tree_print(body) : NULL,
        .reply_limit = 64 * MIB,
    };

    outside->call_api(outside, &call);
    return api_reply(&call);
}

ApiReply api_get(Outside *outside, const Kind *kind, const char *namespace, const char *name)
{
    return send_call(outside, "GET", kind_path(kind, namespace, name), NULL, NULL);
}

ApiReply api_create(Outside *outside, const Kind *kind, const char *namespace, const cJSON *object)
{
    return send_call(outside, "POST", kind_path(kind, namespace, NULL), NULL, object);
}

ApiReply api_replace(Outside *outside, const Kind *kind, const char *namespace, const char *name, const cJSON *object)
{
    return send_call(outside, "PUT", kind_path(kind, namespace, name), NULL, object);
}

ApiReply api_patch(Outside *outside, const Kind *kind, const char *namespace, const char *name, const cJSON *patch)
{
    return send_call(outside, "PATCH", kind_path(kind, namespace, name), "application/merge-patch+json", patch);
}

ApiReply api_patch_status(Outside *outside, const Kind *kind, const char *namespace, const char *name,
                          const cJSON *patch)
{
    return send_call(outside, "PATCH", text_format("%s/status", kind_path(kind, namespace, name)),
                     "application/merge-patch+json", patch);
}

ApiReply api_delete(Outside *outside, const Kind *kind, const char *namespace, const char *name, DeleteOptions options)
{
    cJSON *preconditions = OBJ({"uid", STR(options.uid)}, {"resourceVersion", STR(options.resource_version)});

    return send_call(outside, "DELETE", kind_path(kind, namespace, name), NULL,
                     OBJ({"apiVersion", STR("v1")}, {"kind", STR("DeleteOptions")},
                         {"preconditions", tree_unless_empty(preconditions)},
                         {"propagationPolicy", STR(options.propagation)}));
}

ApiReply api_list(Outside *outside, const Kind *kind, const char *namespace, const char *selector, Objects *out)
{
    return api_list_where(outside, kind, namespace, (ListFilter){.labels = selector}, out);
}

static const char *parameter(const char *name, const char *value)
{
    return value ? text_format("&%s=%s", name, url_escape(value)) : "";
}

static bool name_has(Json object, const char *part)
{
    ARENA_SCOPE();

    return text_contains(json_text(JSON_AT(object, "metadata", "name")), part);
}

/* Only what is decoded outlives the call. Sets `next` to the token of the next page, if there is one. */
static ApiReply read_page(Outside *outside, const Kind *kind, const char *path, const char *name_part, Objects *objects,
                          const char **next)
{
    Arena *kept = arena_current();
    ARENA_SCOPE();
    ApiReply reply = send_call(outside, "GET", path, NULL, NULL);
    ARENA_USE(kept);

    JSON_EACH (member, reply.body) {
        if (json_is(member.key, "metadata"))
            *next = json_text(json_get(member.value, "continue"));
        if (json_is(member.key, "items"))
            JSON_EACH (item, member.value)
                if (!name_part || name_has(item.value, name_part))
                    PUSH(*objects, kind_decode(kind, item.value));
    }
    return (ApiReply){reply.outcome, .problem = text_copy(reply.problem)};
}

ApiReply api_list_where(Outside *outside, const Kind *kind, const char *namespace, ListFilter filter, Objects *out)
{
    const char *first =
        text_format("%s?limit=%d%s%s", kind_path(kind, namespace, NULL), PAGE_SIZE,
                    parameter("labelSelector", filter.labels), parameter("fieldSelector", filter.fields));
    const char *path = first;
    Objects objects = {0};

    for (int page = 0; page < PAGE_LIMIT; page++) {
        const char *next = NULL;
        ApiReply reply = read_page(outside, kind, path, filter.name_part, &objects, &next);

        if (reply.outcome != API_OK)
            return reply;
        if (text_empty(next)) {
            *out = objects;
            return reply;
        }
        path = text_format("%s&continue=%s", first, url_escape(next));
    }
    return (ApiReply){API_UNKNOWN,
                      .problem = text_format("the list of %s has more than %d pages", kind->plural, PAGE_LIMIT)};
}
