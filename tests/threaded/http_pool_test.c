#include <netdb.h>
#include <stdatomic.h>

#include "base/http/http.h"
#include "tests/support/mock.h"

static atomic_int lookups;
static atomic_bool lookups_may_end;

/* Stands in for the C library's, so that a lookup hangs and none leaves the process. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's names are reserved
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
    (void)name, (void)service, (void)hints, (void)found;
    lookups++;
    while (!lookups_may_end)
        latch_wait(NULL, 2);
    lookups--;
    return EAI_NONAME;
}

typedef struct ComponentPlan {
    HttpBatch batch;
    Arena arena;
    HttpCall calls[3];
    atomic_int done;
} ComponentPlan;

static void on_done(HttpBatch *batch)
{
    ((ComponentPlan *)batch->owner)->done++;
}

static void free_pool(void *pool)
{
    http_pool_free(pool);
}

static HttpPool *start_pool(size_t budget)
{
    HttpPool *pool = http_pool_start(budget);

    arena_defer(free_pool, pool);
    return pool;
}

static void free_work(void *work)
{
    arena_free(&((ComponentPlan *)work)->arena);
}

static ComponentPlan *submit(HttpPool *pool, size_t count, HttpCall call)
{
    ComponentPlan *work = NEW(ComponentPlan);

    call.timeout = call.timeout ? call.timeout : HOUR;
    work->batch = (HttpBatch){.arena = &work->arena, .done = on_done, .owner = work};
    for (size_t i = 0; i < count; i++) {
        work->calls[i] = call;
        PUSH(work->batch.calls, &work->calls[i]);
    }
    arena_defer(free_work, work);
    http_pool_submit(pool, &work->batch);
    return work;
}

static ComponentPlan *await(ComponentPlan *work)
{
    assert_soon(work->done == 1);
    return work;
}

static ComponentPlan *fetch(HttpPool *pool, Mock *mock, MockReply reply)
{
    mock_add_reply(mock, reply);
    return await(submit(pool, 1, (HttpCall){.url = mock_url(mock, "/"), .reply_limit = 2000}));
}

static void calls_run_side_by_side_and_end_together(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    HttpPool *pool = start_pool(MIB);
    ComponentPlan *work = submit(pool, 3, (HttpCall){.url = mock_url(mock, "/")});

    mock_request(mock, 2);
    mock_reply(mock, .body = "ok");
    mock_reply(mock, .body = "ok");
    assert_int_equal(work->done, 0);
    mock_reply(mock, .body = "ok");
    await(work);
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(work->calls[i].reply, "ok");
    fetch(pool, mock, (MockReply){0});
    assert_in_range(mock_request(mock, 3).connection, 1, 3);
    await(submit(pool, 0, (HttpCall){0}));
    assert_contains(await(submit(pool, 2, (HttpCall){.url = "nothing"}))->calls[1].error.message,
                    "must start with http");
}

static void replies_hold_the_budget_until_their_arena_is_freed(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    HttpPool *pool = start_pool(1000);
    ComponentPlan *first = fetch(pool, mock, (MockReply){.body = repeated("x", 600)});
    ComponentPlan *second = fetch(pool, mock, (MockReply){.body = repeated("x", 600), .chunk_size = 100});

    assert_int_equal(first->calls[0].reply_size, 600);
    assert_int_equal(second->calls[0].status, 0);
    assert_contains(second->calls[0].error.message, "used up the memory");
    arena_free(&first->arena);
    assert_int_equal(fetch(pool, mock, (MockReply){.body = repeated("x", 1000)})->calls[0].reply_size, 1000);
}

static void a_bad_reply_fails_alone_and_holds_no_budget(void **state)
{
    (void)state;
    Mock *mock = mock_start(), *silent = mock_start();
    HttpPool *pool = start_pool(3000);
    const char *whole = repeated("x", 2000);

    assert_contains(
        await(submit(pool, 1, (HttpCall){.url = mock_url(silent, "/"), .timeout = 50}))->calls[0].error.message,
        "timed out");
    assert_contains(fetch(pool, mock, (MockReply){.body = whole, .ending = MOCK_BREAK_OFF})->calls[0].error.message,
                    "middle");
    assert_true(fetch(pool, mock, (MockReply){.body = repeated("x", MIB), .chunk_size = 500})->calls[0].too_large);
    assert_int_equal(fetch(pool, mock, (MockReply){.status = 307, .header = {"Location", "/x"}})->calls[0].status, 307);
    assert_string_equal(fetch(pool, mock, (MockReply){.body = whole})->calls[0].reply, whole);
}

static void stopping_fails_what_is_under_way_and_what_follows(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    HttpPool *pool = start_pool(MIB);
    ComponentPlan *waiting = submit(pool, 2, (HttpCall){.url = mock_url(mock, "/")});

    mock_request(mock, 1);
    http_pool_stop(pool);
    assert_int_equal(waiting->done, 1);
    assert_contains(waiting->calls[1].error.message, "shutdown");
    ComponentPlan *late = submit(pool, 1, (HttpCall){.url = mock_url(mock, "/")});
    assert_int_equal(late->done, 1);
    assert_contains(late->calls[0].error.message, "shutdown");
}

static void a_hanging_lookup_blocks_neither_other_calls_nor_the_stop(void **state)
{
    (void)state;
    Mock *mock = mock_start();
    HttpPool *pool = start_pool(MIB);
    ComponentPlan *hanging = submit(pool, 1, (HttpCall){.url = "http://one.invalid/"});

    assert_soon(lookups == 1);
    ComponentPlan *brief = await(submit(pool, 1, (HttpCall){.url = "http://two.invalid/", .timeout = 50}));
    assert_contains(brief->calls[0].error.message, "timed out");
    assert_int_equal(fetch(pool, mock, (MockReply){0})->calls[0].status, 200);
    http_pool_stop(pool);
    assert_int_equal(hanging->done, 1);
    assert_true(lookups > 0);
    lookups_may_end = true;
    assert_soon(lookups == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(calls_run_side_by_side_and_end_together),
        TEST(replies_hold_the_budget_until_their_arena_is_freed),
        TEST(a_bad_reply_fails_alone_and_holds_no_budget),
        TEST(stopping_fails_what_is_under_way_and_what_follows),
        TEST(a_hanging_lookup_blocks_neither_other_calls_nor_the_stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
