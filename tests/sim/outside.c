/* The operator's Outside: the way to the API server and to the database servers, and all that is lost on it. */
#include <stdlib.h>
#include <string.h>

#include "tests/sim/world.h"

#define ROUND_TRIP ((Millis)5)

typedef enum Loss { LOSS_NONE, LOSS_OF_REQUEST, LOSS_OF_REPLY } Loss;

static bool is_write(const HttpCall *call)
{
    return call->method && !text_equal(call->method, "GET") && !text_ends_with(call->url, "/v3/kv/range");
}

static Loss roll_loss(World *world)
{
    if (world->weather.operator_dead || world->broken)
        return LOSS_OF_REQUEST;
    if (!world->weather.lost_replies || !dice_one_in(&world->dice, 5))
        return LOSS_NONE;
    return dice_one_in(&world->dice, 3) ? LOSS_OF_REQUEST : LOSS_OF_REPLY;
}

static void fail_call(HttpCall *call, const char *why)
{
    call->status = 0;
    call->reply = "";
    call->reply_size = 0;
    error_set(&call->error, "%s", why);
}

/* What a reader of the trace wants to know of a body. */
static const char *gist(const HttpCall *call)
{
    Json body;
    ComponentId id;

    if (!call->body || text_equal(call->method, "DELETE") || !json_check(call->body, strlen(call->body), &body, NULL))
        return "";

    const cJSON *tree = tree_from(body);
    const char *name = tree_text(TREE_AT(tree, "metadata", "name"));
    if (text_contains(call->url, "/statefulsets") && component_of_set(name, &id))
        return text_format("%s: %ld of %s", name, (long)tree_int(TREE_AT(tree, "spec", "replicas")),
                           template_image(tree, id));
    if (TREE_AT(tree, "status") && text_contains(call->url, "/tidbclusters"))
        return "status";
    return name ? name : text_shorten(call->body, 240);
}

static void note_write(World *world, const HttpCall *call, Loss loss)
{
    const char *path = text_after(strstr(call->url, "/namespaces/"), "/namespaces/");

    if (world->weather.operator_dead)
        return;
    world->writes++;
    TRACE(world, "write     %s %s %s -> %d%s %s", call->method, path ? path : call->url, gist(call), call->status,
          loss == LOSS_NONE ? "" : " (lost)", http_ok(call) ? "" : text_shorten(text_or(call->reply, ""), 240));
    if (world->weather.writes_to_live && --world->weather.writes_to_live == 0)
        world->weather.operator_dead = true;
}

static void call_api(Outside *outside, HttpCall *call)
{
    World *world = (World *)outside;
    Loss loss = world->weather.api_outages ? LOSS_OF_REQUEST : roll_loss(world);

    if (loss != LOSS_OF_REQUEST)
        apiserver_answer(world, call);
    if (is_write(call))
        note_write(world, call, loss);
    if (loss != LOSS_NONE)
        fail_call(call, "the connection was reset");
}

bool service_routes(const World *world, ComponentId id, const char *suffix)
{
    const Object *service = store_find(world, &service_kind, text_format("%s%s", sim_set_name(id), suffix));

    return service &&
           text_equal(tree_text(TREE_AT(service->tree, "spec", "selector", LABEL_COMPONENT)), components[id].name);
}

/* Without a probe that includes a Pod whose server is not running. */
static const Runner *any_ready_pd(World *world)
{
    const Runner *picked = NULL;
    int ready = 0;

    EACH (runner, world->runners)
        if ((*runner)->component == PD && (*runner)->ready && !(*runner)->pod->deleting && !(*runner)->pod->gone &&
            dice_one_in(&world->dice, ++ready))
            picked = *runner;
    return picked;
}

static bool is_our_domain(const World *world, const char *rest)
{
    rest = text_after(text_after(rest, "."), world->namespace);
    return rest && (*rest == ':' || text_after(rest, ".svc"));
}

static const Runner *resolve(World *world, const char *host)
{
    if (is_our_domain(world, text_after(host, sim_set_name(PD))))
        return service_routes(world, PD, "") ? any_ready_pd(world) : NULL;
    EACH (runner, world->runners) {
        const char *set = text_after(text_after(host, (*runner)->pod->name), ".");

        if (set && !(*runner)->pod->gone &&
            is_our_domain(world, text_after(text_after(set, sim_set_name((*runner)->component)), "-peer")))
            return service_routes(world, (*runner)->component, "-peer") ? *runner : NULL;
    }
    return NULL;
}

static const char *keep_lines(const char *text, const char *start)
{
    Texts lines = text_split(text, '\n');
    Buf kept = {0};

    EACH (line, lines)
        if (text_after(*line, start))
            buf_format(&kept, "%s\n", *line);
    return buf_text(&kept);
}

static ModelReply deliver(World *world, const HttpCall *call)
{
    const char *host = text_after(strstr(call->url, "://"), "://");
    const char *port = host ? strchr(host, ':') : NULL, *target = port ? strchr(port, '/') : NULL;
    const Runner *runner = target ? resolve(world, host) : NULL;

    if (target && !runner && world->neighbour)
        runner = resolve(world->neighbour, host);
    if (text_after(call->url, SIM_STORAGE "/"))
        return (ModelReply){.status = world->stored_file ? 200 : 403, .body = text_or(world->stored_file, "")};
    if (!runner || !runner->machine || strtol(port + 1, NULL, 10) != components[runner->component].status_port)
        return (ModelReply){0};
    if (runner->machine->lost_at)
        return (ModelReply){.silent = true};
    if (runner->component != TIPROXY && runner->tls != (text_after(call->url, "https:") && call->tls.key))
        return (ModelReply){0};
    ModelReply reply = model_http(world->model, runner->process, call->method, target, call->body);
    return reply.status && world->weather.garbled[runner->component] ? (ModelReply){200, .body = "\xff<"} : reply;
}

/* PD's leadership can move between the operator's look and its removal of a member. */
static void race_with_removal(World *world)
{
    if (world->now % 3 != 0)
        return;
    EACH (runner, world->runners)
        if ((*runner)->process && !model_heeds_sigterm((*runner)->process))
            model_lead_as_removed(world->model, (*runner)->process);
}

static Millis call_database(World *world, HttpCall *call)
{
    Millis timeout = call->timeout ? call->timeout : HTTP_DEFAULT_TIMEOUT;
    Loss loss = roll_loss(world);

    if (loss != LOSS_OF_REQUEST)
        invariants_judge_call(world, call->method, call->url);
    ModelReply reply = loss == LOSS_OF_REQUEST ? (ModelReply){0} : deliver(world, call);

    call->status = reply.status;
    call->reply = call->keep_lines ? keep_lines(reply.body, call->keep_lines) : text_or(reply.body, "");
    call->reply_size = strlen(call->reply);
    if (is_write(call)) {
        invariants_note_call(world, call->method, call->url, call->body);
        note_write(world, call, loss);
        if (reply.status == 200 && text_contains(call->url, "/members/id/"))
            race_with_removal(world);
    }
    if (loss != LOSS_NONE || reply.silent || reply.delay >= timeout) {
        fail_call(call, "the call timed out");
        return timeout;
    }
    if (!reply.status)
        fail_call(call, "the connection was refused");
    return reply.delay + ROUND_TRIP;
}

Millis outside_run(World *world, HttpBatch *batch)
{
    ARENA_USE(batch->arena);
    Millis slowest = 0;

    EACH (call, batch->calls) {
        Millis took = call_database(world, *call);

        slowest = MOST(slowest, took);
    }
    return slowest;
}

static void start(Outside *outside, HttpBatch *batch)
{
    outside_run((World *)outside, batch);
    batch->done(batch);
}

static Millis now(Outside *outside)
{
    return ((World *)outside)->now;
}

Outside outside_of_world(void)
{
    return (Outside){now, call_api, start};
}
