/* Startup, readiness and liveness probes. */
#include <unistd.h>

#include "base/log.h"
#include "tests/node/node.h"
#include "tests/node/system.h"

/* A probe that kills keeps its real patience, since a sandbox on a busy machine is no faster than a cluster. */
static const struct {
    const char *key;
    bool kills;
} probe_kinds[PROBE_KIND_COUNT] = {
    [STARTUP_PROBE] = {"startupProbe", true},
    [READINESS_PROBE] = {"readinessProbe", false},
    [LIVENESS_PROBE] = {"livenessProbe", true},
};

#define SHORTEST_PERIOD (SECOND / 4)
#define SHORTEST_TIMEOUT (3 * SECOND)

static Millis seconds_of(const Probe *probe, const char *key, int64_t otherwise)
{
    return json_int_or(json_get(probe->spec, key), otherwise) * SECOND;
}

void probes_reset(NodeContainer *container)
{
    for (ProbeKind kind = 0; kind < PROBE_KIND_COUNT; kind++) {
        Probe *probe = &container->probes[kind];

        *probe = (Probe){.spec = container->image ? json_get(container->spec, probe_kinds[kind].key) : (Json){0}};
        probe->passed = !json_present(probe->spec);
        probe->next_at =
            container->life.started_at + seconds_of(probe, "initialDelaySeconds", 0) / container_speedup(container);
    }
}

static bool succeeds(const Kubelet *kubelet, const NodePod *pod, const NodeContainer *container, const Probe *probe)
{
    Json http = json_get(probe->spec, "httpGet"), tcp = json_get(probe->spec, "tcpSocket");
    Millis timeout = MOST(seconds_of(probe, "timeoutSeconds", 1), SHORTEST_TIMEOUT);

    if (json_present(json_get(probe->spec, "exec")) && !image_is_modelled(container->image))
        return container_exec(kubelet, container, JSON_AT(probe->spec, "exec", "command"), timeout);
    if (json_present(tcp)) {
        int connection = connect_to(pod->ip, pod_port(pod->spec, json_get(tcp, "port")));

        return connection >= 0 && close(connection) == 0;
    }

    /* A stand-in server has no port on 127.0.0.1. TiDB's command asks for /status there, so that is asked for it. */
    int port = json_present(http) ? pod_port(pod->spec, json_get(http, "port"))
                                  : components[container->image->component].status_port;
    HttpTls tls = json_present(http) ? (HttpTls){0} : server_tls(container->server);
    HttpCall call = {.url = text_format("%s://%s:%d%s",
                                        json_is(json_get(http, "scheme"), "HTTPS") || tls.key ? "https" : "http",
                                        pod->ip, port, text_or(json_text(json_get(http, "path")), "/status")),
                     .tls = {.certificate = tls.certificate, .key = tls.key, .insecure = true},
                     .timeout = timeout};
    PUSH(call.headers, "Connection: close");
    http_do(&call);
    return call.status >= 200 && call.status < 400;
}

static void run_probe(Kubelet *kubelet, NodePod *pod, NodeContainer *container, ProbeKind kind)
{
    Probe *probe = &container->probes[kind];
    Millis period = seconds_of(probe, "periodSeconds", 10);
    Millis patience = period * (json_int_or(json_get(probe->spec, "failureThreshold"), 3) - 1);
    bool passed = probe->passed;

    probe->next_at = kubelet->now + MOST(period / container_speedup(container), SHORTEST_PERIOD);
    if (!passed)
        patience += seconds_of(probe, "initialDelaySeconds", 0);
    /* What is frozen is meant to wake, so no probe kills it. Nor is it asked, which would hold up this thread. */
    if (container->frozen ? probe_kinds[kind].kills && passed : succeeds(kubelet, pod, container, probe)) {
        probe->failing_since = 0;
        passed = true;
    } else if (!probe->failing_since) {
        probe->failing_since = kubelet->now;
    } else if (kubelet->now - probe->failing_since >=
               patience / (probe_kinds[kind].kills ? 1 : container_speedup(container))) {
        passed = false;
        if (probe_kinds[kind].kills) {
            log_info("%s: %s failed its %s", pod->key, container->name, probe_kinds[kind].key);
            container_stop(kubelet, pod, container);
        }
    }
    pod->status_stale |= passed != probe->passed && kind != LIVENESS_PROBE;
    probe->passed = passed;
}

void probes_run(Kubelet *kubelet, NodePod *pod, NodeContainer *container)
{
    for (ProbeKind kind = 0; kind < PROBE_KIND_COUNT && !container->kill_at; kind++) {
        const Probe *probe = &container->probes[kind];
        bool its_turn = container_started(container) == (kind != STARTUP_PROBE);

        if (its_turn && json_present(probe->spec) && kubelet->now >= probe->next_at)
            run_probe(kubelet, pod, container, kind);
    }
}

bool container_started(const NodeContainer *container)
{
    return container->running && container->probes[STARTUP_PROBE].passed;
}

bool container_ready(const NodeContainer *container)
{
    return container_started(container) && container->probes[READINESS_PROBE].passed;
}
