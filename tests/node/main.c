/* The stand-in node's loop. On SIGTERM it stops every container as a kubelet would, and exits. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/node/network.h"
#include "tests/node/node.h"
#include "tests/node/serving.h"
#include "tests/node/system.h"

/* Changes that come within one turn are handled together, which keeps a large cluster cheap. */
enum { TURN_MILLIS = 50 };

static int catch_signals(void)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void take_turn(Kubelet *kubelet, Proxy *proxy)
{
    eventfd_t changes = 0;

    kubelet->now = clock_wall();
    eventfd_read(kubelet->world.changes, &changes);
    if (changes) {
        nodes_sync(kubelet);
        storage_sync(kubelet);
        proxy_sync(proxy);
    }
    pods_sync(kubelet, changes > 0);
}

static void run(Kubelet *kubelet, int signals)
{
    Dns *dns = dns_start(&kubelet->world);
    Proxy *proxy = proxy_start(&kubelet->world);
    Control *control = control_open(kubelet);
    Listener logs = {0};

    /* Beside real servers, another program has the kubelet's port. */
    if (!kubelet->world.releases)
        logs_serve(&logs, kubelet->world.folder);
    struct pollfd waits[] = {{.fd = signals, .events = POLLIN}, {.fd = control_fd(control), .events = POLLIN}};

    while (!kubelet->stopping || !TAILQ_EMPTY(&kubelet->pods)) {
        ARENA_SCOPE();

        take_turn(kubelet, proxy);
        poll(waits, COUNT(waits), TURN_MILLIS);
        control_serve(control);
        if (waits[0].revents) {
            kubelet->stopping = true;
            waits[0].fd = -1;
        }
    }
    listener_close(&logs);
    control_close(control);
    proxy_stop(proxy);
    dns_stop(dns);
}

int main(int argc, char **argv)
{
    ARENA_SCOPE();
    Error err;

    if (argc != 3 && argc != 4) {
        fputs("usage: stand-in-node SANDBOX_FOLDER BUILD_FOLDER [RELEASES_FOLDER]; tests/sandbox/run starts it\n",
              stderr);
        return 2;
    }

    umask(0); /* files get exactly the modes that a kubelet gives them */
    int signals = catch_signals();
    Kubelet kubelet = {.world = {.folder = argv[1], .programs = argv[2], .releases = argv[3]}};
    TAILQ_INIT(&kubelet.pods);
    if (!world_open(&kubelet.world, &err)) {
        log_error("%s", err.message);
        _exit(1);
    }
    if (!storage_create_classes(&kubelet.world))
        _exit(1);
    kubelet.database = database_new();
    run(&kubelet, signals);
    database_free(kubelet.database);
    world_close(&kubelet.world);
    arena_free(&kubelet.arena);
    return 0;
}
