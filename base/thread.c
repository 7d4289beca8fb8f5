#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/log.h"

#define STACK_SIZE (256 * KIB)

struct Latch {
    atomic_bool set;
    int descriptor;
};

/* As with memory, there is no way to go on without. */
static _Noreturn void lack(const char *what)
{
    log_error("cannot create %s: %m", what);
    abort();
}

pthread_t thread_spawn(const char *name, void *(*run)(void *), void *argument)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    pthread_attr_t attributes;
    sigset_t blocked, before;
    pthread_t thread;

    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int problem = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (problem) {
        errno = problem;
        lack("a thread");
    }
    pthread_setname_np(thread, name);
    return thread;
}

Latch *latch_new(void)
{
    Latch *latch = heap_alloc(sizeof *latch);

    latch->descriptor = eventfd(0, EFD_CLOEXEC);
    if (latch->descriptor < 0)
        lack("an eventfd");
    return latch;
}

void latch_free(Latch *latch)
{
    if (latch)
        close(latch->descriptor);
    free(latch);
}

void latch_set(Latch *latch)
{
    if (!atomic_exchange(&latch->set, true))
        eventfd_write(latch->descriptor, 1);
}

bool latch_is_set(const Latch *latch)
{
    return latch && atomic_load(&latch->set);
}

int latch_descriptor(const Latch *latch)
{
    return latch ? latch->descriptor : -1;
}

bool latch_wait(const Latch *latch, Millis duration)
{
    Millis end = clock_steady() + duration;

    for (Millis left = duration; left > 0 && !latch_is_set(latch); left = end - clock_steady())
        poll(&(struct pollfd){.fd = latch_descriptor(latch), .events = POLLIN}, 1, (int)LEAST(left, HOUR));
    return latch_is_set(latch);
}

Millis jittered(Millis duration, int percent)
{
    uint16_t chance;

    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0)
        return duration;
    return duration + duration * percent / 100 * chance / UINT16_MAX;
}
