#include "kube/watch.h"

#include <stdatomic.h>

#include "tests/support/mock.h"

/* The watch asks for its next page or stream only when it has dealt with the last, so a request is a checkpoint. */
typedef struct Scene {
    Mock *mock;
    Cache *cache;
    Watch *watch;
    size_t requests;
} Scene;

static void end(void *argument)
{
    Scene *scene = argument;

    watch_stop(scene->watch);
    cache_free(scene->cache);
}

static Scene *begin(WatchScope scope)
{
    Scene *scene = NEW(Scene);

    log_capture();
    scene->mock = mock_start();
    scene->cache = cache_new(&pod_kind);
    scene->watch = watch_start(mock_client(scene->mock, ""), scene->cache, scope);
    arena_defer(end, scene);
    return scene;
}

/* Answers the pending request, and returns the target of the next. */
static const char *answer(Scene *scene, MockReply reply)
{
    mock_add_reply(scene->mock, reply);
    return mock_request(scene->mock, ++scene->requests).target;
}

#define ANSWER(scene, ...) answer(scene, (MockReply){__VA_ARGS__})

static const char *pod(const char *name, const char *version)
{
    return json_source(
        json_literal("{'metadata':{'namespace':'db','name':'%s','resourceVersion':'%s'}}", name, version));
}

static const char *page(const char *version, const char *next, const char *items)
{
    return text_format("{\"metadata\":{\"resourceVersion\":\"%s\",\"continue\":\"%s\"},\"items\":[%s]}", version, next,
                       items);
}

static const char *event(const char *type, const char *object)
{
    return text_format("{\"type\":\"%s\",\"object\":%s}\n", type, object);
}

static void assert_cached(Scene *scene, const char *names)
{
    ARENA_SCOPE();
    Texts wanted = text_split(names, ',');

    assert_int_equal(cache_all(scene->cache, NULL).count, wanted.count);
    EACH (name, wanted)
        assert_non_null(cache_get(scene->cache, "db", *name));
}

static void assert_watches_from(const char *target, const char *version)
{
    assert_contains(target, "watch=true&allowWatchBookmarks=true&timeoutSeconds=");
    assert_true(text_ends_with(target, text_format("&resourceVersion=%s", version)));
}

static const char first_page[] = "/api/v1/pods?limit=100";

static void only_an_empty_token_ends_a_list(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){"db", "a=b,c", "x!=y"});

    assert_string_equal(
        ANSWER(scene, .body = page("5", "t+/=", pod("a", "1"))),
        "/api/v1/namespaces/db/pods?labelSelector=a%3Db%2Cc&fieldSelector=x%21%3Dy&limit=100&continue=t%2B%2F%3D");
    assert_contains(ANSWER(scene, .body = page("5", "u", "")), "continue=u");
    assert_false(cache_filled(scene->cache));
    const char *target = ANSWER(scene, .body = page("5", "", pod("b", "2")));
    assert_watches_from(target, "5");
    assert_contains(target, "labelSelector=a%3Db%2Cc&");
    assert_true(cache_filled(scene->cache));
    assert_cached(scene, "a,b");
}

static void an_expired_token_starts_the_list_over(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){0});

    ANSWER(scene, .body = page("5", "t", pod("a", "1")));
    assert_string_equal(ANSWER(scene, .status = 410), first_page);
    ANSWER(scene, .body = page("6", "", pod("b", "2")));
    assert_cached(scene, "b");
}

static void a_page_that_is_too_large_is_asked_for_in_parts(void **state)
{
    (void)state;
    assert_string_equal(ANSWER(begin((WatchScope){0}), .body = repeated("        ", 2 * MIB + 1)),
                        "/api/v1/pods?limit=25");
}

static void a_watch_resumes_from_its_last_whole_line(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){0});
    const char *lines = text_format("%s%s%s", event("ADDED", pod("b", "6")), event("MODIFIED", pod("b", "7")),
                                    event("DELETED", pod("a", "18446744073709551617")));

    ANSWER(scene, .body = page("5", "", pod("a", "1")));
    assert_watches_from(ANSWER(scene, .body = lines, .chunk_size = 7), "18446744073709551617");
    assert_cached(scene, "b");
    lines = text_format("%s%.40s", event("BOOKMARK", "{\"metadata\":{\"resourceVersion\":\"x9\"}}"),
                        event("ADDED", pod("c", "10")));
    assert_watches_from(ANSWER(scene, .body = lines, .ending = MOCK_BREAK_OFF), "x9");
    assert_watches_from(ANSWER(scene, .body = event("ADDED", pod("d", "11"))), "11");
    assert_cached(scene, "b,d");
}

static void expiry_inside_a_stream_lists_again(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){0});

    ANSWER(scene, .body = page("5", "", pod("a", "1")));
    assert_string_equal(ANSWER(scene, .body = event("ERROR", "{\"code\":410}"), .ending = MOCK_STAY_OPEN), first_page);
    assert_cached(scene, "a");
    assert_watches_from(ANSWER(scene, .body = page("9", "", pod("b", "8"))), "9");
    assert_cached(scene, "b");
    assert_string_equal(log_captured(), "");
}

static void what_cannot_be_resumed_lists_again(void **state)
{
    (void)state;
    const MockReply replies[] = {
        {.status = 410},
        {.status = 504, .body = "{\"message\":\"Timeout: Too large resource version: 5, current: 2\"}"},
        {.body = "not an event\n"},
    };
    Scene *scenes[COUNT(replies)];

    for (size_t i = 0; i < COUNT(replies); i++) {
        scenes[i] = begin((WatchScope){0});
        ANSWER(scenes[i], .body = page("5", "", ""));
        mock_add_reply(scenes[i]->mock, replies[i]);
    }
    for (size_t i = 0; i < COUNT(replies); i++)
        assert_string_equal(mock_request(scenes[i]->mock, 2).target, first_page);
}

static void a_reply_that_is_no_list_deletes_nothing(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){0});

    ANSWER(scene, .body = page("5", "", pod("a", "1")));
    ANSWER(scene, .status = 410);
    assert_string_equal(ANSWER(scene, .body = "{}"), first_page);
    assert_cached(scene, "a");
}

static void a_lasting_failure_is_logged_once_and_backed_off(void **state)
{
    (void)state;
    Millis began = clock_steady();
    Scene *scene = begin((WatchScope){0});

    ANSWER(scene, .status = 403, .body = "{\"message\":\"pods is forbidden\"}");
    ANSWER(scene, .status = 403, .body = "{\"message\":\"pods is forbidden\"}");
    assert_true(clock_steady() - began >= 800 + 1600);
    assert_false(cache_filled(scene->cache));
    ANSWER(scene, .body = page("5", "", ""));
    assert_int_equal(occurrences(log_captured(), "pods is forbidden"), 1);
    assert_contains(log_captured(), "pods can be read again");
}

static void one_deep_object_does_not_hide_the_others(void **state)
{
    (void)state;
    Scene *scene = begin((WatchScope){0});
    const char *deep =
        text_format("{\"x\":%s\"]\\\"\"%s,%s", repeated("[", 500), repeated("]", 500), pod("a", "1") + 1);

    ANSWER(scene, .body = page("5", "", text_format("%s,%s", deep, pod("b", "2"))));
    assert_cached(scene, "a,b");
    assert_watches_from(ANSWER(scene, .body = event("MODIFIED", deep)), "1");
    assert_contains(log_captured(), "limit of 100 levels");
}

static void each_namespace_is_listed_and_swept_by_itself(void **state)
{
    Cache *cache = cache_new(&pod_kind);
    const char *theirs = "{'metadata':{'namespace':'other','name':'b','resourceVersion':'1'}}";

    (void)state;
    cache_put(cache, json_of(pod("gone", "1")));
    cache_put(cache, json_literal("%s", theirs));
    unsigned listing = cache_begin_list(cache);
    cache_put(cache, json_of(pod("a", "2")));
    cache_begin_list(cache); /* the other namespace's, which overlaps */
    cache_sweep(cache, "db", listing);

    Pairs names = cache_names(cache);
    assert_int_equal(names.count, 2);
    assert_string_equal(pairs_get(names, "db"), "a");
    assert_false(cache_filled(cache));
    cache_free(cache);
}

/* The namespace "db" is always open. In "lost", each kind is forbidden until its right is given. */
static struct {
    atomic_bool pods, claims;
    atomic_int refused_pod_lists;
} lost;

static void answer_by_rights(Outside *outside, HttpCall *call)
{
    bool of_pods = text_contains(call->url, "/pods?");
    bool allowed = !text_contains(call->url, "/lost/") || (of_pods ? lost.pods : lost.claims);

    if (call->on_line)
        latch_wait(call->cancel, MINUTE);
    call->status = allowed ? 200 : 403;
    call->reply = allowed ? page("5", "", "") : "{}";
    call->reply_size = strlen(call->reply);
    lost.refused_pod_lists += of_pods && !allowed;
}

static void close_client(void *client)
{
    client_close(client);
}

static Client *client_confined_to(const char *namespaces)
{
    const char *path = scratch_file("kubeconfig",
                                    "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                                    "users: [{name: u, user: {}}]\nclusters: [{name: k, cluster: {server: '%s'}}]\n",
                                    mock_url(mock_start(), ""));
    Error err;
    Client *client = client_open(&(ClientOptions){path, "c", .namespaces = text_split(namespaces, ',')}, &err);

    assert_non_null(client);
    arena_defer(close_client, client);
    client_outside(client)->call_api = answer_by_rights;
    lost.pods = lost.claims = false;
    lost.refused_pod_lists = 0;
    log_capture();
    return client;
}

static Cache *watched(Client *client, const Kind *kind)
{
    Scene *scene = NEW(Scene);

    scene->cache = cache_new(kind);
    scene->watch = watch_start(client, scene->cache, (WatchScope){0});
    arena_defer(end, scene);
    return scene->cache;
}

static void a_namespace_is_passed_over_only_while_all_of_it_is_forbidden(void **state)
{
    Client *client = client_confined_to("db,lost");
    Cache *pods = watched(client, &pod_kind), *claims = watched(client, &claim_kind);

    assert_soon(cache_filled(pods) && cache_filled(claims));
    assert_soon(text_contains(log_captured(), "cannot list pods in lost, and will keep trying"));
    lost.claims = true;
    assert_soon(text_contains(log_captured(), "persistentvolumeclaims in lost can be read again"));
    assert_false(cache_filled(pods));
    assert_true(cache_filled(claims));
    lost.pods = true;
    assert_soon(cache_filled(pods));
}

static void a_later_watch_knows_that_a_namespace_is_open(void **state)
{
    Client *client = client_confined_to("db,lost");

    lost.claims = true;
    Cache *claims = watched(client, &claim_kind);
    assert_soon(cache_filled(claims));
    Cache *pods = watched(client, &pod_kind);
    assert_soon(lost.refused_pod_lists >= 2);
    assert_false(cache_filled(pods));
}

static void the_only_namespace_is_never_passed_over(void **state)
{
    Cache *pods = watched(client_confined_to("lost"), &pod_kind);

    assert_soon(lost.refused_pod_lists >= 2);
    assert_false(cache_filled(pods));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_namespace_is_listed_and_swept_by_itself),
        TEST(a_namespace_is_passed_over_only_while_all_of_it_is_forbidden),
        TEST(a_later_watch_knows_that_a_namespace_is_open),
        TEST(the_only_namespace_is_never_passed_over),
        TEST(only_an_empty_token_ends_a_list),
        TEST(an_expired_token_starts_the_list_over),
        TEST(a_page_that_is_too_large_is_asked_for_in_parts),
        TEST(a_watch_resumes_from_its_last_whole_line),
        TEST(expiry_inside_a_stream_lists_again),
        TEST(what_cannot_be_resumed_lists_again),
        TEST(a_reply_that_is_no_list_deletes_nothing),
        TEST(a_lasting_failure_is_logged_once_and_backed_off),
        TEST(one_deep_object_does_not_hide_the_others),
    };

    log_capture();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
