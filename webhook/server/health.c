/* The plain port. It has a thread of its own, so a busy webhook still looks alive. */
#include <stdlib.h>

#include "base/metrics.h"
#include "webhook/server/daemon.h"
#include "webhook/webhook.h"

enum { CONNECTION_LIMIT = 256, IDLE_SECONDS = 10 };

struct Probes {
    ProbeOptions options;
    struct MHD_Daemon *daemon;
    int port;
};

static Reply answer(const Probes *probes, const char *method, const char *path)
{
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return (Reply){MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT, "use GET\n", .allow = "GET, HEAD"};
    if (text_equal(path, "/metrics"))
        return (Reply){MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", .body = metrics_text()};
    if (text_equal(path, "/readyz")) {
        const char *missing = probes->options.not_ready ? probes->options.not_ready(probes->options.context) : NULL;

        if (missing)
            return (Reply){MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT, .body = text_format("not ready: %s\n", missing)};
    } else if (!text_equal(path, "/healthz")) {
        return (Reply){MHD_HTTP_NOT_FOUND, PLAIN_TEXT, .body = "the paths are /healthz, /readyz and /metrics\n"};
    }
    return (Reply){MHD_HTTP_OK, PLAIN_TEXT, .body = "ok\n"};
}

static enum MHD_Result handle(void *probes, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *data, size_t *size, void **request)
{
    ARENA_SCOPE();

    (void)version, (void)data, (void)size, (void)request;
    return daemon_reply(connection, answer(probes, method, path));
}

Probes *probes_start(const ProbeOptions *options, Error *err)
{
    static const struct MHD_OptionItem limits[] = {
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    Probes *probes = heap_alloc(sizeof *probes);

    probes->options = *options;
    probes->daemon = daemon_start(
        &(DaemonOptions){.listen = options->listen, .handler = handle, .context = probes, .options = limits},
        &probes->port, err);
    if (probes->daemon)
        return probes;
    free(probes);
    return NULL;
}

int probes_port(const Probes *probes)
{
    return probes->port;
}

void probes_stop(Probes *probes)
{
    if (!probes)
        return;
    MHD_stop_daemon(probes->daemon);
    free(probes);
}
