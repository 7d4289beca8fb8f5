/* `tidegate serve`: starts the parts in order, waits for a signal, and stops them in reverse. */
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "addons/pass.h"
#include "api/cluster.h"
#include "backup/pass.h"
#include "certs/keeper.h"
#include "cli/commands.h"
#include "cli/serve/footprint.h"
#include "cli/serve/options.h"
#include "cli/serve/own_image.h"
#include "cli/terminal/flags.h"
#include "controller/upstream_lease.h"
#include "kube/selector.h"
#include "kube/watch.h"
#include "reconcile/pass.h"
#include "webhook/audit.h"
#include "webhook/recheck.h"

static const Controller *const controllers[] = {&cluster_controller, &task_controller, &addon_controller};

/* A cache that the webhook reads. It has a watch of its own unless it is the runtime's. */
typedef struct WebhookCache {
    WatchedId id;
    Cache *cache;
    Watch *watch;
} WebhookCache;

typedef struct Server {
    ServeOptions options;
    HttpPool *pool;
    Client *client;
    Events *events;
    Identity *identity;
    Ownership ownership;
    UpstreamWatch *upstream_watch;
    Runtime *runtime;
    LIST(WebhookCache) caches;
    Certs *certs;
    Keeper *keeper;
    Registration *registration;
    Webhook *webhook;
    Audit *audit;
    Recheck *recheck;
    Probes *probes;
    atomic_bool stopping;
} Server;

static const char *not_ready(void *context)
{
    Server *server = context;
    if (server->stopping)
        return "shutting down";
    if (server->certs && !certs_generation(server->certs))
        return "no certificate yet";
    if (server->registration && registration_pending(server->registration))
        return registration_pending(server->registration);
    EACH (used, server->caches)
        if (!cache_filled(used->cache))
            return text_format("%s have not been listed yet", cache_kind(used->cache)->plural);
    if (upstream_watch_pending(server->upstream_watch))
        return "TiDB Operator's Lease has not been looked for yet";
    if (server->runtime && !runtime_ready(server->runtime))
        return "the reconciler has not listed all its objects yet";
    return NULL;
}

static const char *process_name(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return text_copy(text_or(getenv("POD_NAME"), text_or(host, "tidegate")));
}

/* A webhook whose reconciler is another process looks for TiDB Operator too, and so comes to the same answer. */
static bool start_ownership(Server *server, Error *err)
{
    ServeOptions *options = &server->options;
    options->reconciler.ownership = options->webhook.ownership = &server->ownership;
    if (!selector_parse(options->selector, &server->ownership.selector, err))
        return failed_in(err, "--selector");
    if (options->mode != SERVE_WEBHOOK || (options->webhook.reconciled && !server->ownership.selector.present))
        server->upstream_watch =
            upstream_watch_start(server->client, &server->ownership, options->reconciler.lease_retry_period,
                                 options->upstream_lease_patience);
    return true;
}

static void start_reconciler(Server *server)
{
    /* Two processes of one Pod or one machine must not take each other's Lease for their own. */
    uint32_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        unique = (uint32_t)getpid();

    RuntimeOptions *options = &server->options.reconciler;
    options->client = server->client;
    options->events = server->events;
    options->namespace = server->options.namespace;
    options->identity = text_format("%s_%08x", process_name(), unique);
    options->settings.storage = (StorageOptions){server->options.webhook.storage_hosts, server->identity};
    options->settings.own_namespace = options->namespace;
    find_own_image(client_outside(server->client), getenv("POD_NAME"), &options->settings);
    server->runtime = runtime_start(options, controllers, COUNT(controllers));
}

static Cache *cache_of(Server *server, WatchedId id)
{
    EACH (known, server->caches)
        if (known->id == id)
            return known->cache;
    WebhookCache used = {id, .cache = server->runtime ? runtime_cache(server->runtime, id) : NULL};
    if (!used.cache) {
        used.cache = cache_new(watched[id].kind);
        used.watch =
            watch_start(server->client, used.cache, (WatchScope){.label_selector = watched[id].label_selector});
    }
    return PUSH(server->caches, used)->cache;
}

static void start_audit(Server *server)
{
    const WebhookOptions *webhook = &server->options.webhook;
    AuditOptions audit = {webhook, .period = server->options.audit_period};

    EACH_SERVED (subject)
        EACH_WATCHED (id, ~0U)
            if (watched[id].kind == subject_kinds[subject])
                audit.stored[subject] = cache_of(server, id);
    server->audit = audit_new(&audit);
    audit_start(server->audit);
    server->recheck = recheck_new(webhook, server->options.reconciler.settings.backupmeta_timeout);
    recheck_start(server->recheck);
}

static bool start_certificate(Server *server, Error *err)
{
    ServeOptions *options = &server->options;
    options->certificate.namespace = options->namespace;
    server->certs = certs_new();
    server->keeper = options->certificate_file
                         ? keeper_follow_files(server->certs, options->certificate_file, options->key_file,
                                               options->reload_period, err)
                         : keeper_manage(server->certs, server->client, options->client.timeout, &options->certificate);
    return server->keeper != NULL;
}

static bool start_webhook(Server *server, Error *err)
{
    WebhookOptions *options = &server->options.webhook;
    options->certs = server->certs;
    options->client = server->client;
    options->pool = server->pool;
    options->identity = server->identity;
    options->events = server->events;
    options->clusters = cache_of(server, WATCHED_CLUSTERS);
    options->sets = cache_of(server, WATCHED_SETS);
    options->pods = cache_of(server, WATCHED_PODS);
    options->claims = cache_of(server, WATCHED_CLAIMS);
    options->classes = cache_of(server, WATCHED_STORAGE_CLASSES);
    options->volumes = cache_of(server, WATCHED_VOLUMES);
    options->backups = cache_of(server, WATCHED_BACKUPS);
    options->restores = cache_of(server, WATCHED_RESTORES);
    options->own_account =
        text_format("system:serviceaccount:%s:%s", server->options.namespace, server->options.service_account);
    server->registration = registration_start(server->client, server->options.certificate.configuration);
    /* With a client certificate, every caller that gets as far as a review is the API server. */
    options->registration = options->client_ca_file ? NULL : server->registration;
    server->webhook = webhook_start(options, err);
    if (!server->webhook)
        return failed_in(err, "%s", options->client_ca_file ? "--listen or --client-ca-file" : "--listen");
    log_info("the webhook listens on port %d", webhook_port(server->webhook));
    if (server->options.audit_period > 0)
        start_audit(server);
    return true;
}

static bool start(Server *server, Error *err)
{
    ServeOptions *options = &server->options;
    bool admits = options->mode != SERVE_RECONCILE;

    options->client.pool = server->pool = http_pool_start(REPLY_BUDGET);
    server->client = client_open(&options->client, err);
    if (!server->client)
        return false;
    options->namespace =
        text_or(options->namespace, text_or(getenv("POD_NAMESPACE"), client_namespace(server->client)));
    server->events = events_start(client_outside(server->client), process_name());
    AwsEnvironment aws = aws_environment();
    server->identity = identity_start(&aws, options->client.timeout);
    if (!start_ownership(server, err) || (admits && !start_certificate(server, err)))
        return false;
    if (options->mode != SERVE_WEBHOOK)
        start_reconciler(server);
    if (admits && !start_webhook(server, err))
        return false;

    /* Last, so that its thread sees every part. */
    ProbeOptions *probes = NEW(ProbeOptions);
    *probes = (ProbeOptions){options->metrics_listen, not_ready, server};
    server->probes = probes_start(probes, err);
    if (!server->probes)
        return failed_in(err, "--metrics-listen");
    log_info("tidegate %s started in namespace %s; probes and metrics are on port %d", TIDEGATE_VERSION,
             options->namespace, probes_port(server->probes));
    return true;
}

/* Takes a Server that started only in part. */
static void stop(Server *server)
{
    probes_stop(server->probes);
    audit_free(server->audit);
    recheck_free(server->recheck);
    webhook_stop(server->webhook);
    registration_stop(server->registration);
    http_pool_stop(server->pool);
    runtime_stop(server->runtime);
    upstream_watch_stop(server->upstream_watch);
    keeper_stop(server->keeper);
    EACH (used, server->caches) {
        if (used->watch) {
            watch_stop(used->watch);
            cache_free(used->cache);
        }
    }
    identity_stop(server->identity);
    certs_free(server->certs);
    events_stop(server->events);
    client_close(server->client);
    http_pool_free(server->pool);
}

/* Meanwhile it gives back what a burst of work has left free, and once, the code that only the start needed. */
static void await_signal(Server *server, const sigset_t *signals)
{
    for (bool started = false; sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1}) < 0;) {
        ARENA_SCOPE();

        heap_give_back();
        if (!started && !not_ready(server)) {
            started = true;
            release_loaded_pages();
        }
    }
}

/* API servers go on calling until they hear that this Pod has left the Service. A second signal cuts it short. */
static void drain(Server *server, const sigset_t *signals)
{
    Millis delay = server->webhook ? server->options.shutdown_delay : 0;
    server->stopping = true;
    webhook_wind_down(server->webhook);
    log_info("shutting down in %s", duration_format(delay));
    for (Millis until = clock_steady() + delay; delay > 0; delay = until - clock_steady()) {
        struct timespec left = {delay / SECOND, delay % SECOND * 1000000};
        if (sigtimedwait(signals, NULL, &left) > 0)
            return;
    }
}

/* Some container runtimes start a process with room for 1024, which is fewer than the connections that we allow. */
static void allow_more_open_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int serve_command(Texts arguments)
{
    if (flags_want_help(arguments)) {
        fputs(serve_options_help(), stdout);
        return EXIT_SUCCESS;
    }
    Server server = {0};
    Error err;
    if (!serve_options_parse(arguments, &server.options, &err)) {
        fprintf(stderr, "tidegate serve: %s\nSee tidegate serve --help.\n", err.message);
        return EXIT_USAGE;
    }
    log_configure(server.options.log_level, server.options.log_format);
    heap_tune_for_serving();
    release_loaded_pages();
    rules_prepare(); /* first, so that what it frees serves the rest */

    /* Before any thread starts, so that each inherits the mask and only this one takes a signal. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    allow_more_open_files();

    if (!start(&server, &err)) {
        log_error("cannot start: %s", err.message);
        stop(&server);
        return EXIT_FAILURE;
    }
    await_signal(&server, &signals);
    drain(&server, &signals);
    stop(&server);
    log_info("stopped");
    return EXIT_SUCCESS;
}
