#include "tests/sandbox/harness/faults.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "tests/sandbox/harness/internal.h"
#include "tests/support/wire.h"

#define API_ADDRESS "10.96.0.1"
#define ETCD_API "http://127.0.0.1:2379/v3/kv/"

Texts replicas(void)
{
    Texts names = {0};

    JSON_EACH (pod, tidegate_pods())
        PUSH(names, json_text(JSON_AT(pod.value, "metadata", "name")));
    return names;
}

const char *replica_address(const char *replica)
{
    return json_text(JSON_AT(get_object(tidegate_namespace(), "pods", replica), "status", "podIP"));
}

const char *replica_log(const char *replica)
{
    return container_log(tidegate_namespace(), replica, "tidegate");
}

const char *lease_holder(void)
{
    Json lease = get_object(tidegate_namespace(), "leases", "tidegate");
    const char *identity = text_or(json_text(JSON_AT(lease, "spec", "holderIdentity")), "");

    return text_slice(identity, strcspn(identity, "_"));
}

/* A Pod's token names the Pod, and so does the audit log. */
const char *writes_from(const char *replica)
{
    Texts lines = text_split(read_or_empty(sandbox_path("logs/audit.jsonl")), '\n');
    const char *mark = text_format("/pod-name\":[\"%s\"]", replica), *address = replica_address(replica);
    Buf writes = {0};
    Json event;

    EACH (line, lines)
        if (text_contains(*line, mark) && json_check(*line, strlen(*line), &event, NULL))
            buf_format(&writes, "%s %s\n", json_text(json_get(event, "verb")),
                       json_text(json_get(event, "requestURI")));
    JSON_EACH (command, json_get(node_truth(), "commands"))
        if (json_is(json_get(command.value, "from"), address))
            buf_format(&writes, "%s\n", json_text(json_get(command.value, "request")));
    return buf_text(&writes);
}

static size_t peak_memory(void)
{
    size_t peak = 0;
    glob_t files;

    assert_int_equal(glob("/proc/[0-9]*/status", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *status = read_or_empty(files.gl_pathv[i]), *line = strstr(status, "VmHWM:");

        if (line && text_after(status, "Name:\ttidegate\n"))
            peak = MOST(peak, strtoul(line + strlen("VmHWM:"), NULL, 10) * KIB);
    }
    globfree(&files);
    return peak;
}

void assert_within_memory_limit(void)
{
    const char *limit =
        kubectl_ok("-n %s get deployment tidegate -o 'jsonpath={..limits.memory}'", tidegate_namespace());
    size_t peak = peak_memory();

    print_message("the largest tidegate has taken %zu MiB, of %s\n", peak / MIB, limit);
    assert_true(peak > 0 && text_ends_with(limit, "Mi"));
#ifndef __SANITIZE_ADDRESS__
    assert_true(peak < strtoul(limit, NULL, 10) * MIB);
#endif
}

static const char *output_of(Run run)
{
    if (run.status != 0)
        fail_msg("%.900s", run.err);
    return run.out;
}

void restart_api_server(const char *flags)
{
    output_of(shell(NULL, "%s --restart-api-server %s", shell_quote(SOURCE_DIR "/tests/sandbox/run"), flags));
}

static Json ask_etcd(const char *route, Json request)
{
    return json_of(output_of(shell(json_source(request), "curl -fsS --max-time 60 --data @- " ETCD_API "%s", route)));
}

void compact_history(void)
{
    Json revision = JSON_AT(ask_etcd("range", json_literal("{'key': 'AA=='}")), "header", "revision");

    ask_etcd("compaction", json_literal("{'revision': %s, 'physical': true}", json_source(revision)));
}

/* Holds the connection that holds the seat. */
static Arena squatter;

/* The API server asks for a body only once the request has its seat, and this one's never comes. */
static bool take_the_seat(void)
{
    arena_free(&squatter);
    ARENA_USE(&squatter);
    const char *token = text_split(read_or_empty(sandbox_path("tokens.csv")), ',').items[0];
    CURL *wire = wire_open(API_ADDRESS, 443, CURL_SSLVERSION_DEFAULT, read_or_empty(sandbox_path("api.crt")));

    assert_non_null(wire);
    wire_send(wire, text_format("POST /apis/authentication.k8s.io/v1/selfsubjectreviews HTTP/1.1\r\nHost: x\r\n"
                                "Authorization: Bearer %s\r\nImpersonate-User: squatter\r\nExpect: 100-continue\r\n"
                                "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n",
                                token));
    return text_after(wire_receive_until(wire, "\r\n"), "HTTP/1.1 100");
}

static const char *flow_rule(const char *user, const char *verbs, const char *resources)
{
    return text_format("{'subjects': [{'kind': 'User', 'user': {'name': '%s'}}], 'resourceRules': [{'verbs': [%s],"
                       " 'resources': [%s], 'apiGroups': ['*'], 'namespaces': ['*'], 'clusterScope': true}]}",
                       user, verbs, resources);
}

static void apply_flow_control(const char *kind, const char *spec)
{
    apply(NULL, json_source(json_literal("{'apiVersion': 'flowcontrol.apiserver.k8s.io/v1', 'kind': '%s',"
                                         " 'metadata': {'name': 'throttled'}, 'spec': %s}",
                                         kind, spec)));
}

/* Even a level with no share lets one request in at a time, so another user sits in it. */
void throttle(const char *verbs, const char *resources)
{
    apply_flow_control("PriorityLevelConfiguration",
                       "{'type': 'Limited', 'limited': {'nominalConcurrencyShares': 0, 'borrowingLimitPercent': 0,"
                       " 'limitResponse': {'type': 'Reject'}}}");
    apply_flow_control("FlowSchema",
                       text_format("{'priorityLevelConfiguration': {'name': 'throttled'}, 'matchingPrecedence': 50,"
                                   " 'rules': [%s, %s]}",
                                   flow_rule(tidegate_user(), verbs, resources), flow_rule("squatter", "'*'", "'*'")));
    kubectl_ok("wait flowschema/throttled --for=condition=Dangling=False --timeout=90s");
    WAIT_UNTIL(take_the_seat());
}

void end_throttling(void)
{
    kubectl_ok("delete flowschema throttled --ignore-not-found");
    arena_free(&squatter);
}
