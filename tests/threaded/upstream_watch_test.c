/* A replica must not judge an eviction before it knows whose the cluster is. */
#include "controller/upstream_lease.h"
#include "kube/selector.h"
#include "tests/support/mock.h"

/* Each look waits for its reply, so the next request shows that the last one has been dealt with. */
static bool pending_after(MockReply reply, size_t requests, const char *selector)
{
    Mock *api = mock_start_tls();
    Ownership ownership = {0};

    assert_true(selector_parse(selector, &ownership.selector, NULL));
    UpstreamWatch *watch = upstream_watch_start(mock_client(api, "token: t"), &ownership, 200, MINUTE);

    for (size_t i = 0; i < requests; i++)
        mock_add_reply(api, reply);
    mock_request(api, requests);
    bool pending = upstream_watch_pending(watch);

    mock_reply(api, .status = 403);
    upstream_watch_stop(watch);
    return pending;
}

static void readiness_waits_for_a_look_that_can_succeed_and_matters(void **state)
{
    assert_true(pending_after((MockReply){0}, 0, NULL));
    assert_true(pending_after((MockReply){.status = 500}, 1, NULL));
    assert_false(pending_after((MockReply){.body = "{\"items\":[]}"}, 2, NULL));
    assert_false(pending_after((MockReply){.status = 403}, 1, NULL));
    assert_false(pending_after((MockReply){0}, 0, "team=a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(readiness_waits_for_a_look_that_can_succeed_and_matters)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
