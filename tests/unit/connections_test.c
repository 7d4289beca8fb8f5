/* Whom the webhook hangs up on when it is short of room. */
#include "webhook/server/connections.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/test.h"

static Guest *join(Crowd *crowd, int socket)
{
    Guest *guest = NEW(Guest);

    guest->socket = socket;
    crowd_join(crowd, guest);
    return guest;
}

static void the_one_that_has_waited_longest_goes_and_one_being_judged_never(void **state)
{
    int ends[2];
    Crowd crowd;

    crowd_init(&crowd);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Guest *judged = join(&crowd, -1), *busy = join(&crowd, -1), *idle = join(&crowd, ends[0]);
    struct pollfd caller = {ends[1], POLLRDHUP};

    crowd_leave(&crowd, judged);
    crowd_join(&crowd, busy);
    for (int count = 2; count < CROWD_LIMIT; count++)
        join(&crowd, -1);
    assert_int_equal(poll(&caller, 1, 0), 0);
    join(&crowd, -1);
    assert_int_equal(poll(&caller, 1, 0), 1);
    assert_true(judged->state == GUEST_OUT_OF_LINE && busy->state == GUEST_IN_LINE);

    /* What it had sent before may still be read. */
    crowd_join(&crowd, idle);
    assert_false(crowd_hold(&crowd, idle, 1));
    assert_int_equal(crowd.count, CROWD_LIMIT);
    close(ends[0]);
    close(ends[1]);
}

static void only_as_many_unfinished_bodies_go_as_must(void **state)
{
    Crowd crowd;

    crowd_init(&crowd);
    Guest *idle = join(&crowd, -1), *first = join(&crowd, -1), *second = join(&crowd, -1), *last = join(&crowd, -1);

    assert_true(crowd_hold(&crowd, second, UNFINISHED_BODIES_BUDGET - 2));
    assert_true(crowd_hold(&crowd, first, 1) && crowd_hold(&crowd, last, 1));
    assert_int_equal(crowd.count, 4);
    assert_true(crowd_hold(&crowd, last, 2));
    assert_true(idle->state == GUEST_IN_LINE && first->state == GUEST_DISMISSED && second->state == GUEST_IN_LINE);
    assert_false(crowd_hold(&crowd, second, UNFINISHED_BODIES_BUDGET));
    assert_int_equal(crowd.held, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_one_that_has_waited_longest_goes_and_one_being_judged_never),
        TEST(only_as_many_unfinished_bodies_go_as_must),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
