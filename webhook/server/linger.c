#include "webhook/server/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/thread.h"

#define LINGER_TIME (5 * SECOND)
enum { SOCKET_LIMIT = 64, TICK_MILLIS = 500 };

struct Linger {
    int queue[2]; /* a pipe of descriptors; closing it ends the thread */
    pthread_t thread;
    struct pollfd watched[1 + SOCKET_LIMIT]; /* the pipe, then the sockets */
    Millis deadlines[1 + SOCKET_LIMIT];
    nfds_t count;
};

/* False once the pipe is closed and empty. */
static bool take_socket(Linger *linger)
{
    int socket;

    if (read(linger->queue[0], &socket, sizeof socket) != sizeof socket)
        return false;
    if (linger->count == COUNT(linger->watched)) {
        close(socket);
        return true;
    }
    linger->watched[linger->count] = (struct pollfd){.fd = socket, .events = POLLIN};
    linger->deadlines[linger->count++] = clock_steady() + LINGER_TIME;
    return true;
}

static bool still_sending(const struct pollfd *socket)
{
    char dropped[16 * KIB];

    if (!socket->revents)
        return true;
    ssize_t size = recv(socket->fd, dropped, sizeof dropped, MSG_DONTWAIT);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static void *run(void *argument)
{
    Linger *linger = argument;

    for (bool open = true; open;) {
        if (poll(linger->watched, linger->count, linger->count > 1 ? TICK_MILLIS : -1) < 0)
            continue;
        open = !linger->watched[0].revents || take_socket(linger);
        for (nfds_t i = linger->count - 1; i > 0; i--) {
            if (open && still_sending(&linger->watched[i]) && clock_steady() < linger->deadlines[i])
                continue;
            close(linger->watched[i].fd);
            linger->watched[i] = linger->watched[--linger->count];
            linger->deadlines[i] = linger->deadlines[linger->count];
        }
    }
    return NULL;
}

/* Lingering is a courtesy: without descriptors to spare there is no Linger, and the others take NULL. */
Linger *linger_start(void)
{
    Linger *linger = heap_alloc(sizeof *linger);

    if (pipe2(linger->queue, O_CLOEXEC | O_NONBLOCK) != 0) {
        free(linger);
        return NULL;
    }
    linger->watched[linger->count++] = (struct pollfd){.fd = linger->queue[0], .events = POLLIN};
    linger->thread = thread_spawn("linger", run, linger);
    return linger;
}

void linger_over(Linger *linger, int socket)
{
    int copy = linger ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;

    if (copy >= 0 && write(linger->queue[1], &copy, sizeof copy) != sizeof copy)
        close(copy);
}

void linger_stop(Linger *linger)
{
    if (!linger)
        return;
    close(linger->queue[1]);
    pthread_join(linger->thread, NULL);
    close(linger->queue[0]);
    free(linger);
}
