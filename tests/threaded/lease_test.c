#include "kube/lease.h"

#include <stdatomic.h>

#include "tests/support/mock.h"

/* The test plays the API server, one request at a time. */
typedef struct Scene {
    Mock *mock;
    Lease *lease;
    size_t requests;
    atomic_int gains, losses;
} Scene;

static void on_change(void *context, bool leading)
{
    Scene *scene = context;

    atomic_fetch_add(leading ? &scene->gains : &scene->losses, 1);
}

static void *stop(void *context)
{
    Scene *scene = context;

    lease_stop(scene->lease);
    scene->lease = NULL;
    return NULL;
}

static Scene *begin(Millis renew_deadline)
{
    Scene *scene = NEW(Scene);

    scene->mock = mock_start();
    scene->lease =
        lease_start(client_outside(mock_client(scene->mock, "")),
                    &(LeaseOptions){"ops", "lock", "me", 2 * renew_deadline, renew_deadline, 20, on_change, scene});
    return scene;
}

static MockRequest pending(Scene *scene)
{
    return mock_request(scene->mock, scene->requests);
}

static void serve(Scene *scene, const char *method, int status, const char *body)
{
    assert_string_equal(pending(scene).method, method);
    mock_reply(scene->mock, .status = status, .body = body);
    scene->requests++;
}

static Json accept_write(Scene *scene, const char *method)
{
    const char *body = pending(scene).body;

    serve(scene, method, 200, body);
    return json_of(body);
}

/* Its renewTime is long past, which must not count. */
static const char *record(const char *holder, int seconds, int renewal)
{
    return json_source(json_literal("{'metadata':{'name':'lock','resourceVersion':'7','labels':{'a':'b'}},'spec':{"
                                    "'holderIdentity':'%s','leaseDurationSeconds':%d,'leaseTransitions':4,"
                                    "'renewTime':'2001-01-01T00:00:00.%06dZ'}}",
                                    holder, seconds, renewal));
}

static Scene *begin_leading(Millis renew_deadline)
{
    Scene *scene = begin(renew_deadline);

    serve(scene, "GET", 200, record("", 1, 0));
    accept_write(scene, "PUT");
    assert_soon(scene->gains == 1);
    return scene;
}

/* Stops the Lease while its renewal hangs, and leaves the request that follows pending. */
static pthread_t begin_stopping(Scene *scene)
{
    pending(scene);
    mock_reply(scene->mock, .silent = true);
    scene->requests++;
    return thread_spawn("stop", stop, scene);
}

static void a_missing_lease_is_created_renewed_and_given_up(void **state)
{
    (void)state;
    Scene *scene = begin(MINUTE);

    assert_string_equal(pending(scene).target, "/apis/coordination.k8s.io/v1/namespaces/ops/leases/lock");
    serve(scene, "GET", 404, "");
    pending(scene);
    assert_false(lease_held(scene->lease));
    Json created = accept_write(scene, "POST");
    assert_json(JSON_AT(created, "spec", "leaseDurationSeconds"), "120");
    assert_int_equal(JSON_AT(created, "spec", "renewTime").size, sizeof "'2001-01-01T00:00:00.000000Z'" - 1);
    serve(scene, "GET", 200, json_source(created));
    Json renewed = accept_write(scene, "PUT");
    assert_true(json_same(JSON_AT(renewed, "spec", "acquireTime"), JSON_AT(created, "spec", "acquireTime")));
    assert_json(JSON_AT(renewed, "spec", "leaseTransitions"), "0");
    assert_true(lease_held(scene->lease));

    pthread_t stopper = begin_stopping(scene);
    serve(scene, "GET", 200, json_source(renewed));
    assert_int_equal(scene->losses, 1);
    assert_json(JSON_AT(accept_write(scene, "PUT"), "spec", "holderIdentity"), "''");
    pthread_join(stopper, NULL);
    assert_int_equal(scene->gains, 1);
}

static void a_lease_is_taken_a_whole_term_after_it_last_changed(void **state)
{
    (void)state;
    Scene *scene = begin(MINUTE);

    for (int i = 0; i < 10; i++)
        serve(scene, "GET", 200, record("other", 1, i));
    pending(scene);
    Millis changed = clock_steady();
    for (int i = 0; i < 1000 && text_equal(pending(scene).method, "GET"); i++)
        serve(scene, "GET", 200, record("other", 1, 10));
    assert_true(clock_steady() - changed >= SECOND);
    Json taken = json_of(pending(scene).body);
    assert_json(json_get(taken, "metadata"), "{'name':'lock','resourceVersion':'7','labels':{'a':'b'}}");
    assert_json(JSON_AT(taken, "spec", "holderIdentity"), "'me'");
    assert_json(JSON_AT(taken, "spec", "leaseTransitions"), "5");

    serve(scene, "PUT", 409, "");
    serve(scene, "GET", 200, record("quicker", 3600, 0));
    serve(scene, "GET", 404, ""); /* deleting it does not end the holder's term */
    assert_string_equal(pending(scene).method, "GET");
    stop(scene);
    assert_int_equal(scene->gains, 0);
}

static void leadership_ends_when_another_holds_the_lease(void **state)
{
    (void)state;
    Scene *scene = begin_leading(MINUTE);

    serve(scene, "GET", 500, "");
    pending(scene);
    assert_true(lease_held(scene->lease));
    serve(scene, "GET", 200, record("other", 3600, 0));
    pending(scene);
    assert_false(lease_held(scene->lease));
    assert_int_equal(scene->losses, 1);
    stop(scene);
    assert_int_equal(mock_count(scene->mock), scene->requests + 1);
}

static void leadership_ends_when_the_server_falls_silent(void **state)
{
    (void)state;
    Scene *scene = begin_leading(4 * SECOND);

    assert_soon(scene->losses == 1);
    assert_false(lease_held(scene->lease));
    stop(scene);
}

static void stopping_leaves_the_lease_of_another_alone(void **state)
{
    (void)state;
    Scene *scene = begin_leading(MINUTE);
    pthread_t stopper = begin_stopping(scene);

    serve(scene, "GET", 200, record("other", 15, 0));
    pthread_join(stopper, NULL);
    assert_int_equal(mock_count(scene->mock), scene->requests);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_missing_lease_is_created_renewed_and_given_up),
        TEST(a_lease_is_taken_a_whole_term_after_it_last_changed),
        TEST(leadership_ends_when_another_holds_the_lease),
        TEST(leadership_ends_when_the_server_falls_silent),
        TEST(stopping_leaves_the_lease_of_another_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
