/* Whom the webhook hangs up on when it is short of room. */
#include "webhook/server/connections.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/test.h"

static Connection *join(ConnectionList *connections, int socket)
{
    Connection *peer = NEW(Connection);

    peer->socket = socket;
    connections_join(connections, peer);
    return peer;
}

static void the_one_that_has_waited_longest_goes_and_one_being_judged_never(void **state)
{
    int ends[2];
    ConnectionList connections;

    connections_init(&connections);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Connection *judged = join(&connections, -1), *busy = join(&connections, -1), *idle = join(&connections, ends[0]);
    struct pollfd caller = {ends[1], POLLRDHUP};

    connections_leave(&connections, judged);
    connections_join(&connections, busy);
    for (int count = 2; count < LISTED_CONNECTION_LIMIT; count++)
        join(&connections, -1);
    assert_int_equal(poll(&caller, 1, 0), 0);
    join(&connections, -1);
    assert_int_equal(poll(&caller, 1, 0), 1);
    assert_true(judged->state == CONNECTION_OUT_OF_LINE && busy->state == CONNECTION_IN_LINE);

    /* What it had sent before may still be read. */
    connections_join(&connections, idle);
    assert_false(connections_hold(&connections, idle, 1));
    assert_int_equal(connections.count, LISTED_CONNECTION_LIMIT);
    close(ends[0]);
    close(ends[1]);
}

static void only_as_many_unfinished_bodies_go_as_must(void **state)
{
    ConnectionList connections;

    connections_init(&connections);
    Connection *idle = join(&connections, -1), *first = join(&connections, -1), *second = join(&connections, -1),
               *last = join(&connections, -1);

    assert_true(connections_hold(&connections, second, UNFINISHED_BODIES_BUDGET - 2));
    assert_true(connections_hold(&connections, first, 1) && connections_hold(&connections, last, 1));
    assert_int_equal(connections.count, 4);
    assert_true(connections_hold(&connections, last, 2));
    assert_true(idle->state == CONNECTION_IN_LINE && first->state == CONNECTION_DISMISSED &&
                second->state == CONNECTION_IN_LINE);
    assert_false(connections_hold(&connections, second, UNFINISHED_BODIES_BUDGET));
    assert_int_equal(connections.held, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_one_that_has_waited_longest_goes_and_one_being_judged_never),
        TEST(only_as_many_unfinished_bodies_go_as_must),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
