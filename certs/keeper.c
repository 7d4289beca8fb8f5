#include "certs/keeper.h"

#include <stdlib.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"
#include "certs/x509.h"
#include "kube/bounded.h"
#include "kube/watch.h"

/* Watches wake the keeper. This only bounds the harm of one that has silently died. */
#define LONGEST_WAIT (5 * MINUTE)
#define FIRST_RETRY ((Millis)250)
#define LAST_RETRY (5 * SECOND)

/* A healthy rotation takes a few steps in a row. More means that someone undoes our writes, so we slow down. */
enum { STEPS_IN_A_BURST = 30 };
#define BURST_PERIOD (3 * SECOND)

enum { WATCHED = CONFIGURATION_KINDS + 1 };

struct Keeper {
    Certs *certs;
    bool (*step)(Keeper *keeper, Millis *wait, Error *err);

    const char *certificate_file, *key_file;
    Millis period;

    Outside *outside;
    Millis api_timeout; /* for all the calls of one step */
    Managed managed;
    Cache *caches[WATCHED];
    Watch *watches[WATCHED];

    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool woken;
    Latch *stopping;
};

static bool step_managed(Keeper *keeper, Millis *wait, Error *err)
{
    Bounded api = bounded(keeper->outside, keeper->api_timeout, keeper->stopping);
    keeper->managed.outside = &api.outside;
    bool stepped = managed_step(&keeper->managed, wait, err);
    keeper->managed.outside = NULL;
    return stepped;
}

/* By content, since the kubelet swaps a link and file times prove nothing. */
static bool step_files(Keeper *keeper, Millis *wait, Error *err)
{
    Buf certificate = {0}, key = {0};
    *wait = keeper->period;
    if (!file_read(keeper->certificate_file, PEM_FILE_LIMIT, &certificate, err) ||
        !file_read(keeper->key_file, PEM_FILE_LIMIT, &key, err))
        return false;

    KeyPair pair = {buf_text(&certificate), buf_text(&key)};
    Validity validity;
    if (x509_validity(pair.certificate, &validity) && validity.until <= clock_wall())
        return failed(err, "%s expired at %s", keeper->certificate_file, time_format(validity.until));
    return certs_set(keeper->certs, pair, err) ||
           failed_in(err, "%s and %s", keeper->certificate_file, keeper->key_file);
}

/* Returns false when it is time to stop. */
static bool rest(Keeper *keeper, Millis wait)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    Millis nanoseconds = until.tv_nsec + wait * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};

    LOCKED(&keeper->mutex);
    while (!keeper->woken)
        if (pthread_cond_timedwait(&keeper->wake, &keeper->mutex, &until) != 0)
            break;
    keeper->woken = false;
    return !latch_is_set(keeper->stopping);
}

static void log_served(Certs *certs, uint64_t *logged)
{
    KeyPair pair;
    Validity validity;
    uint64_t generation = certs_current(certs, &pair);
    if (generation != *logged && x509_validity(pair.certificate, &validity))
        log_info("certificate: serving one that is valid until %s", time_format(validity.until));
    *logged = generation;
}

static void *keep(void *context)
{
    Keeper *keeper = context;
    Error last = {0};
    Millis wait = 0, retry = FIRST_RETRY, burst_began = clock_steady();
    uint64_t logged = 0;

    for (int burst = 1; rest(keeper, LEAST(wait, LONGEST_WAIT)); burst++) {
        ARENA_SCOPE();
        Error err = {0};
        if (keeper->step(keeper, &wait, &err)) {
            retry = FIRST_RETRY;
        } else {
            if (!text_equal(err.message, last.message) && !latch_is_set(keeper->stopping))
                log_warn("certificate: %s%s", err.message, logged ? "; still serving the last good pair" : "");
            wait = retry;
            retry = LEAST(2 * retry, LAST_RETRY);
        }
        last = err;
        log_served(keeper->certs, &logged);

        if (burst == STEPS_IN_A_BURST) {
            Millis early = burst_began + BURST_PERIOD - clock_steady();
            if (early > 0) {
                latch_wait(keeper->stopping, early);
                wait = 0;
            }
            burst = 0;
            burst_began = clock_steady();
        }
    }
    return NULL;
}

static void wake(Keeper *keeper)
{
    LOCKED(&keeper->mutex);
    keeper->woken = true;
    pthread_cond_signal(&keeper->wake);
}

static void on_change(void *context, const Kind *kind, const void *before, const void *after)
{
    (void)kind, (void)before, (void)after;
    wake(context);
}

static Keeper *start(Keeper settings)
{
    Keeper *keeper = heap_alloc(sizeof *keeper);
    *keeper = settings;
    keeper->stopping = latch_new();
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&keeper->wake, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&keeper->mutex, NULL);
    keeper->thread = thread_spawn("certificate", keep, keeper);
    return keeper;
}

/* By name, so that RBAC can grant the watch with resourceNames. */
static void watch_named(Keeper *keeper, size_t slot, Client *client, const Kind *kind, const char *name)
{
    ARENA_SCOPE();
    WatchScope scope = {
        .namespace = kind->namespaced ? keeper->managed.options.namespace : NULL,
        .field_selector = text_format("metadata.name=%s", name),
    };
    keeper->caches[slot] = cache_new(kind);
    cache_listen(keeper->caches[slot], on_change, keeper);
    keeper->watches[slot] = watch_start(client, keeper->caches[slot], scope);
}

Keeper *keeper_manage(Certs *certs, Client *client, Millis api_timeout, const ManagedOptions *options)
{
    Managed managed = {.certs = certs, .options = *options};
    Keeper *keeper = start((Keeper){.certs = certs,
                                    .step = step_managed,
                                    .outside = client_outside(client),
                                    .api_timeout = api_timeout,
                                    .managed = managed});
    for (size_t i = 0; i < CONFIGURATION_KINDS; i++)
        watch_named(keeper, i, client, &configuration_kinds[i], options->configuration);
    watch_named(keeper, CONFIGURATION_KINDS, client, &secret_kind, options->secret);
    return keeper;
}

Keeper *keeper_follow_files(Certs *certs, const char *certificate_file, const char *key_file, Millis period, Error *err)
{
    ARENA_SCOPE();
    Keeper settings = {certs, step_files, certificate_file, key_file, .period = period};
    Millis wait;
    return step_files(&settings, &wait, err) ? start(settings) : NULL;
}

void keeper_stop(Keeper *keeper)
{
    if (!keeper)
        return;
    latch_set(keeper->stopping);
    wake(keeper);
    pthread_join(keeper->thread, NULL);
    for (size_t i = 0; i < WATCHED && keeper->watches[i]; i++) {
        watch_stop(keeper->watches[i]);
        cache_free(keeper->caches[i]);
    }
    managed_clear(&keeper->managed);
    latch_free(keeper->stopping);
    pthread_cond_destroy(&keeper->wake);
    pthread_mutex_destroy(&keeper->mutex);
    free(keeper);
}
