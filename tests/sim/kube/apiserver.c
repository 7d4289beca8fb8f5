/* The API server's verbs. Only the operator comes this way; the user and the controllers go straight to the store. */
#include <stdlib.h>
#include <string.h>

#include "api/backup/restore.h"
#include "api/backup/schedule.h"
#include "kube/job.h"
#include "tests/sim/world.h"

static const Kind *const kinds[] = {&cluster_kind,       &pod_kind,
                                    &stateful_set_kind,  &claim_kind,
                                    &volume_kind,        &service_kind,
                                    &config_map_kind,    &secret_kind,
                                    &node_kind,          &budget_kind,
                                    &storage_class_kind, &restore_kind,
                                    &job_kind,           &service_account_kind,
                                    &backup_kind,        &schedule_kind};

typedef struct Request {
    World *world;
    HttpCall *call;
    const Kind *kind; /* NULL for one that is not kept here, or for another namespace */
    const char *name;
    Object *object;
    cJSON *body;
} Request;

static void answer(const Request *request, int status, Json body)
{
    request->call->status = status;
    request->call->reply = body.at;
    request->call->reply_size = body.size;
}

static void refuse(const Request *request, int status, const char *reason, const char *message)
{
    answer(request, status,
           tree_json(OBJ({"kind", STR("Status")}, {"status", STR("Failure")}, {"reason", STR(reason)},
                         {"message", STR(message)}, {"code", INT(status)})));
}

static void locate(Request *request)
{
    const char *url = request->call->url;
    Texts parts = text_split(text_slice(url, strcspn(url, "?")), '/');
    size_t at = text_after(url, "/apis/") ? 3 : 2;
    bool ours = true;

    if (at + 2 < parts.count && text_equal(parts.items[at], "namespaces")) {
        ours = text_equal(parts.items[at + 1], request->world->namespace);
        at += 2;
    }
    request->name = at + 1 < parts.count ? parts.items[at + 1] : NULL;
    for (size_t i = 0; ours && at < parts.count && at + 2 >= parts.count && i < COUNT(kinds); i++)
        if (text_equal(parts.items[at], kinds[i]->plural))
            request->kind = kinds[i];
    if (request->name)
        request->object = store_find(request->world, request->kind, request->name);
}

static const char *label_selector(const char *url)
{
    const char *at = text_after(strstr(url, "labelSelector="), "labelSelector=");
    Buf selector = {0};

    for (; at && *at && *at != '&'; at++) {
        char byte = *at;

        if (byte == '%' && at[1] && at[2]) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        buf_add_bytes(&selector, &byte, 1);
    }
    return buf_text(&selector);
}

static void list(const Request *request)
{
    const char *selector = label_selector(request->call->url), *comma = "";
    Buf out = {0};

    buf_format(&out, "{\"metadata\":{\"resourceVersion\":\"%ld\"},\"items\":[", (long)request->world->last_version);
    EACH (object, request->world->objects) {
        if ((*object)->kind == request->kind && object_matches(*object, selector)) {
            buf_add(&out, comma);
            buf_add_bytes(&out, (*object)->json.at, (*object)->json.size);
            comma = ",";
        }
    }
    buf_add(&out, "]}");
    answer(request, 200, (Json){buf_text(&out), out.size});
}

static bool preconditions_hold(const Request *request, const cJSON *conditions)
{
    static const char *const keys[] = {"uid", "resourceVersion"};

    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *wanted = tree_text(TREE_AT(conditions, keys[i]));

        if (!text_empty(wanted) &&
            !text_equal(wanted, tree_text(TREE_AT(request->object->tree, "metadata", keys[i])))) {
            refuse(request, 409, "Conflict", text_format("the object has been modified: its %s differs", keys[i]));
            return false;
        }
    }
    return true;
}

static bool admitted(const Request *request, cJSON *after)
{
    const char *refusal = admit(request->world, request->kind, request->object, after);

    if (refusal)
        refuse(request, 422, "Invalid", refusal);
    else
        invariants_judge_write(request->world, &(Write){request->kind, tree_text(TREE_AT(after, "metadata", "name")),
                                                        request->object, after, NULL});
    return !refusal;
}

static void create(const Request *request)
{
    const cJSON *meta = TREE_AT(request->body, "metadata");

    tree_set(request->body, "status", NULL);
    if (request->world->namespace_ending)
        refuse(request, 403, "Forbidden",
               "unable to create new content in the namespace because it is being terminated");
    else if (store_find(request->world, request->kind, tree_text(TREE_AT(meta, "name"))))
        refuse(request, 409, "AlreadyExists", "the object already exists");
    else if (!text_empty(tree_text(TREE_AT(meta, "resourceVersion"))))
        refuse(request, 400, "BadRequest", "resourceVersion should not be set on objects to be created");
    else if (admitted(request, request->body))
        answer(request, 201, store_create(request->world, request->kind, request->body)->json);
}

static void keep(cJSON *into, const cJSON *from, const char *key)
{
    if (!trees_equal(TREE_AT(into, key), TREE_AT(from, key)))
        tree_set(into, key, tree_copy(TREE_AT(from, key)));
}

static void update(const Request *request, cJSON *after)
{
    static const char *const servers[] = {
        "name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"};
    Object *object = request->object;
    const cJSON *before = object->tree;

    if (!preconditions_hold(request, TREE_AT(request->body, "metadata")))
        return;
    for (size_t i = 0; i < COUNT(servers); i++)
        keep(tree_branch(after, "metadata"), TREE_AT(before, "metadata"), servers[i]);
    if (request->kind != &backup_kind)
        keep(TREE_AT(after, "metadata"), TREE_AT(before, "metadata"), "finalizers");
    keep(after, before, "apiVersion");
    keep(after, before, "kind");
    /* These have no status subresource, so their status is written here and raises their generation. */
    if (!text_after(request->kind->api_version, "pingcap.com/"))
        keep(after, before, "status");
    if (!admitted(request, after))
        return;
    if (!trees_equal(before, after)) {
        object->tree = after;
        if (trees_equal(TREE_AT(before, "spec"), TREE_AT(after, "spec")) &&
            trees_equal(TREE_AT(before, "status"), TREE_AT(after, "status")))
            store_commit(request->world, object);
        else
            store_commit_spec(request->world, object);
    }
    if (object->deleting && request->kind == &backup_kind &&
        !cJSON_GetArraySize(TREE_AT(after, "metadata", "finalizers")))
        store_remove(request->world, object);
    answer(request, 200, object->json);
}

static void delete_object(const Request *request)
{
    const char *propagation = tree_text(TREE_AT(request->body, "propagationPolicy"));
    const cJSON *grace = TREE_AT(request->body, "gracePeriodSeconds");

    if (!preconditions_hold(request, TREE_AT(request->body, "preconditions")))
        return;
    invariants_judge_write(request->world, &(Write){request->kind, request->name, request->object, NULL, propagation});
    store_delete(request->world, request->object, propagation, grace && tree_int(grace) == 0);
    answer(request, 200, request->object->json);
}

static void change(Request *request)
{
    ARENA_USE(&request->world->arena);
    World *world = request->world;
    const char *method = request->call->method, *text = text_or(request->call->body, "{}");
    Json body;

    if (!json_check(text, strlen(text), &body, NULL) || json_type(body) != JSON_OBJECT) {
        refuse(request, 400, "BadRequest", "the body is not a JSON object");
        return;
    }
    request->body = tree_from(body);
    if (request->object && world->weather.conflicts && dice_one_in(&world->dice, 3))
        store_annotate(world, request->object, "example.com/touched", text_format("%ld", (long)world->last_version));
    if (!request->object && text_equal(method, "POST"))
        create(request);
    else if (request->object && text_equal(method, "PUT"))
        update(request, request->body);
    else if (request->object && text_equal(method, "PATCH") &&
             text_contains(request->call->content_type, "merge-patch"))
        update(request, tree_merge(tree_copy(request->object->tree), request->body));
    else if (request->object && text_equal(method, "DELETE"))
        delete_object(request);
    else
        refuse(request, 405, "MethodNotAllowed", "the server does not allow this method here");
}

void apiserver_answer(World *world, HttpCall *call)
{
    Request request = {.world = world, .call = call};
    bool reads = text_equal(text_or(call->method, "GET"), "GET");

    locate(&request);
    if (request.name ? !request.object : !reads && !request.kind)
        refuse(&request, 404, "NotFound", "not found");
    else if (!reads)
        change(&request);
    else if (request.object)
        answer(&request, 200, request.object->json);
    else
        list(&request);
}
