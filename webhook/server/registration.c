#include "webhook/server/registration.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encode.h"
#include "base/log.h"
#include "base/ticker.h"
#include "kube/api.h"
#include "kube/bounded.h"
#include "kube/watch.h"

/*
 * An API server quotes the path to a user whose edit fails because tidegate does not answer. So each start brings a
 * new secret, and so does each hour. The one before it holds until every API server has seen the change.
 */
#define LIFETIME HOUR
#define OVERLAP (30 * SECOND)
#define LOOK_PERIOD ((Millis)250)
#define RETRY_PERIOD (2 * SECOND)

enum { SECRET_SIZE = 32, SECRETS_KEPT = 8, VALIDATING = 0, KINDS = 2 };

typedef struct Configuration {
    Meta meta;
    Json hooks;
} Configuration;

static const Field fields[] = {
    STRUCT("metadata", meta_fields, Configuration, meta),
    FIELD("webhooks", JSON_LIST, Configuration, hooks),
    END_FIELDS,
};

static const Kind kinds[KINDS] = {
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
     .size = sizeof(Configuration), .fields = fields},
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations",
     .size = sizeof(Configuration), .fields = fields},
};
static const char *const prefixes[KINDS] = {"/validate/", "/mutate/"};

typedef struct KnownSecret {
    char text[SECRET_SIZE + 1];
    Millis first_seen, last_seen;
} KnownSecret;

struct Registration {
    Client *client;
    const char *name;
    Cache *caches[KINDS];
    Watch *watches[KINDS];
    Ticker ticker;
    bool renewed[KINDS]; /* by this process */
    Millis retry_at;
    _Atomic bool ready, refused;

    pthread_mutex_t mutex;
    KnownSecret known[SECRETS_KEPT];
};

/* Returns for how long it has been known. */
static Millis learn(Registration *registration, const char *secret)
{
    LOCKED(&registration->mutex);
    KnownSecret *slot = registration->known;
    Millis now = clock_steady();

    for (KnownSecret *known = registration->known;
         known < registration->known + SECRETS_KEPT && !text_equal(slot->text, secret); known++)
        slot = text_equal(known->text, secret) || known->last_seen < slot->last_seen ? known : slot;
    if (!text_equal(slot->text, secret)) {
        snprintf(slot->text, sizeof slot->text, "%s", secret);
        slot->first_seen = now;
    }
    slot->last_seen = now;
    return now - slot->first_seen;
}

static Json service_of(Json hook)
{
    return JSON_AT(hook, "clientConfig", "service");
}

static const char *secret_of(Json hook, size_t kind)
{
    const char *secret = text_after(json_text(json_get(service_of(hook), "path")), prefixes[kind]);

    return secret && strlen(secret) == SECRET_SIZE ? secret : NULL;
}

/* A mutating hook that is registered at /mutate makes no call, and its manifest owns that path. */
static bool needs_secret(Json hook, size_t kind)
{
    return json_present(service_of(hook)) &&
           (kind == VALIDATING || !json_is(json_get(service_of(hook), "path"), "/mutate"));
}

typedef struct Survey {
    bool any, lacking, old;
} Survey;

static Survey survey(Registration *registration, size_t kind, const Configuration *configuration)
{
    Survey found = {0};

    JSON_EACH (hook, configuration ? configuration->hooks : (Json){0}) {
        const char *secret = secret_of(hook.value, kind);

        found.any |= needs_secret(hook.value, kind);
        found.lacking |= needs_secret(hook.value, kind) && !secret;
        found.old |= secret && learn(registration, secret) >= LIFETIME;
    }
    return found;
}

/* On the watch's thread, so that a secret is known as soon as it can be. */
static void on_change(void *registration, const Kind *kind, const void *before, const void *after)
{
    (void)before;
    survey(registration, (size_t)(kind - kinds), after);
}

static void renew(Registration *registration, size_t kind, const Configuration *configuration)
{
    unsigned char random[SECRET_SIZE];
    cJSON *hooks = cJSON_CreateArray();

    if (RAND_priv_bytes(random, sizeof random) != 1)
        return;
    const char *secret = text_slice(sha256_hex(random, sizeof random), SECRET_SIZE);
    JSON_EACH (hook, configuration->hooks) {
        cJSON *edited = tree_from(hook.value);

        if (needs_secret(hook.value, kind))
            tree_set(TREE_AT(edited, "clientConfig", "service"), "path", STRF("%s%s", prefixes[kind], secret));
        tree_append(hooks, edited);
    }
    Bounded api = bounded(client_outside(registration->client), HTTP_DEFAULT_TIMEOUT, registration->ticker.stop);
    ApiReply reply = api_patch(
        &api.outside, &kinds[kind], NULL, registration->name,
        OBJ({"metadata", OBJ({"resourceVersion", STR(configuration->meta.resource_version)})}, {"webhooks", hooks}));
    if (reply.outcome == API_OK)
        learn(registration, secret);
    if (reply.outcome == API_FORBIDDEN && !registration->refused)
        log_error("may not patch the %s %s, and so cannot tell the API server from a stranger", kinds[kind].name,
                  registration->name);
    registration->refused = reply.outcome == API_FORBIDDEN;
    registration->renewed[kind] |= reply.outcome == API_OK;
    registration->retry_at =
        reply.outcome == API_OK || reply.outcome == API_CONFLICT ? 0 : clock_steady() + RETRY_PERIOD;
}

static void look(void *context)
{
    ARENA_SCOPE();
    Registration *registration = context;
    bool complete = true;

    for (size_t kind = 0; kind < KINDS; kind++) {
        const Configuration *configuration = cache_get(registration->caches[kind], NULL, registration->name);
        Survey found = survey(registration, kind, configuration);

        complete &=
            cache_filled(registration->caches[kind]) && !found.lacking && (!found.any || registration->renewed[kind]);
        if (found.any && (found.lacking || found.old || !registration->renewed[kind]) &&
            clock_steady() >= registration->retry_at)
            renew(registration, kind, configuration);
    }
    if (complete)
        registration->ready = true;
}

Registration *registration_start(Client *client, const char *name)
{
    ARENA_SCOPE();
    Registration *registration = heap_alloc(sizeof *registration);

    registration->client = client;
    registration->name = name;
    pthread_mutex_init(&registration->mutex, NULL);
    for (size_t kind = 0; kind < KINDS; kind++) {
        registration->caches[kind] = cache_new(&kinds[kind]);
        cache_listen(registration->caches[kind], on_change, registration);
        registration->watches[kind] = watch_start(
            client, registration->caches[kind], (WatchScope){.field_selector = text_format("metadata.name=%s", name)});
    }
    ticker_start(&registration->ticker, "registration", LOOK_PERIOD, look, registration);
    return registration;
}

void registration_stop(Registration *registration)
{
    if (!registration)
        return;
    ticker_stop(&registration->ticker);
    for (size_t kind = 0; kind < KINDS; kind++) {
        watch_stop(registration->watches[kind]);
        cache_free(registration->caches[kind]);
    }
    pthread_mutex_destroy(&registration->mutex);
    free(registration);
}

const char *registration_pending(Registration *registration)
{
    return registration->ready
               ? NULL
               : text_format(
                     "the webhook configurations %s have no secret path yet. That takes the rights list, watch and patch on them",
                     registration->name);
}

bool registration_knows(Registration *registration, const char *secret)
{
    if (!secret || strlen(secret) != SECRET_SIZE)
        return false;
    LOCKED(&registration->mutex);
    Millis now = clock_steady();

    for (const KnownSecret *known = registration->known; known < registration->known + SECRETS_KEPT; known++)
        if (CRYPTO_memcmp(known->text, secret, SECRET_SIZE) == 0 && now - known->last_seen < OVERLAP)
            return true;
    return false;
}
