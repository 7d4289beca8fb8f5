/* PD, the stores behind it, and the node. */
#include <signal.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/http/http.h"
#include "tests/node/br/br.h"
#include "tests/node/channel.h"
#include "tests/node/world.h"

#define PATIENCE (10 * SECOND)              /* the real one retries for minutes */
#define TIFLASH_PATIENCE (10 * MINUTE / 20) /* at the model's pace */
#define RETRY_PERIOD (SECOND / 4)

uint64_t number_at(Json object, const char *key)
{
    uint64_t number = 0;

    json_uint(json_get(object, key), &number);
    return number;
}

bool br_terminated(Millis wait)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    return sigtimedwait(&signals, NULL, &(struct timespec){wait / SECOND, wait % SECOND * 1000000}) == SIGTERM;
}

static void pause_for(const Br *br, Millis wait)
{
    if (br_terminated(wait))
        br_fail(br, "context canceled");
}

static const char *pem(const Br *br, const char *flag)
{
    Buf text = {0};

    if (!br_flag(br, "ca") || !br_flag(br, flag))
        return NULL;
    if (!file_read(br_flag(br, flag), 64 * KIB, &text, NULL))
        br_fail(br, "open %s: no such file or directory", br_flag(br, flag));
    return buf_text(&text);
}

Json br_ask_pd(const Br *br, const char *call, const cJSON *arguments)
{
    const char *address = br_flag(br, "pd"), *scheme = br_flag(br, "ca") ? "https" : "http";
    Json answer;

    /* The real default is 127.0.0.1:2379, where a Pod has nothing and the sandbox has Kubernetes' etcd. */
    if (!address)
        br_fail(br, "pd address not available, dial tcp 127.0.0.1:2379: connect: connection refused");
    address = text_or(text_after(address, text_format("%s://", scheme)), address);
    for (Millis deadline = clock_steady() + PATIENCE;; pause_for(br, RETRY_PERIOD)) {
        HttpCall http = {.method = "POST",
                         .url = text_format("%s://%s/pd/api/v1/in-place-of-grpc/%s", scheme, address, call),
                         .body = tree_print(arguments),
                         .tls = {.ca = pem(br, "ca"), .certificate = pem(br, "cert"), .key = pem(br, "key")}};

        http_do(&http);
        if (http.status == 200 && json_check(http.reply, http.reply_size, &answer, NULL))
            return answer;
        if (http.status == 400)
            br_fail(br, "%s", http.reply);
        if (clock_steady() > deadline)
            br_fail(br,
                    "pd address (%s) not available, error is %s, please check network: "
                    "[BR:PD:ErrPDUpdateFailed]failed to update PD",
                    address, http.status ? http.reply : http.error.message);
    }
}

static Version own_version(void)
{
    return version_parse(text_or(getenv(BR_VERSION_VARIABLE), ""));
}

bool br_is_before(Version release)
{
    return version_compare(own_version(), release) < 0;
}

static void check_version(const Br *br, const char *of_stores)
{
    Version own = own_version(), theirs = version_parse(of_stores);

    if (own.known && (own.major < theirs.major || own.major > theirs.major + 2) &&
        br_switch(br, "check-requirements", true))
        br_fail(
            br,
            "running BR in incompatible version of cluster, if you believe it's OK, use --check-requirements=false "
            "to skip.: TiKV version %s and BR %s major version mismatch: [BR:Common:ErrVersionMismatch]version mismatch",
            of_stores, version_format(own));
}

Json br_reach_stores(const Br *br, bool all)
{
    for (Millis deadline = clock_steady() + PATIENCE;; pause_for(br, RETRY_PERIOD)) {
        Json cluster = br_ask_pd(br, "look", NULL);
        const char *problem = json_true(json_get(cluster, "serves")) ? NULL : "[tikv:9005]Region is unavailable";

        JSON_EACH (store, json_get(cluster, "stores"))
            if (all && !json_true(json_get(store.value, "alive")))
                problem = text_format("failed to make connection to store %" PRIu64 ": [BR:Common:ErrFailedToConnect]"
                                      "failed to make gRPC channels",
                                      number_at(store.value, "id"));
        if (json_count(json_get(cluster, "stores")) == 0)
            br_fail(br, "[PD:cluster:ErrNotBootstrapped]TiKV cluster not bootstrapped, please start TiKV first");
        check_version(br, json_text(json_get(cluster, "version")));
        if (!problem)
            return cluster;
        if (clock_steady() > deadline)
            br_fail(br, "%s", problem);
    }
}

void br_await_tiflash(const Br *br, uint64_t stores)
{
    Millis deadline = clock_steady() + TIFLASH_PATIENCE;

    while (number_at(br_ask_pd(br, "look", NULL), "tiflashStores") < stores) {
        if (clock_steady() > deadline)
            br_fail(br, "tiflash store count is less than expected");
        pause_for(br, RETRY_PERIOD);
    }
}

const char *br_ask_node(const Br *br, const char *question, const char *subject)
{
    if (!getenv(BR_POD_VARIABLE))
        br_fail(br, "this is a stand-in, and runs only on the sandbox's node");

    HttpCall http = {.method = "POST",
                     .url = text_format("http://%s:%d/br/%s", HOST_ADDRESS, CONTROL_PORT, question),
                     .content_type = "text/plain",
                     .body = text_or(subject, ""),
                     .timeout = MINUTE};
    http_do(&http);
    if (!http.status)
        br_fail(br, "the sandbox's node does not answer: %s", http.error.message);
    return http.status == 200 ? http.reply : NULL;
}

void br_midway(const Br *br)
{
    const char *fault;

    pause_for(br, 0);
    br_info(
        br, "progress",
        text_format("[step=\"%s\"] [progress=12.50%%] [count=\"1 / 8\"] [speed=\"? p/s\"]", text_or(br->title, "")));
    while (text_equal(fault = br_ask_node(br, "fault", getenv(BR_POD_VARIABLE)), "br-hangs"))
        pause_for(br, RETRY_PERIOD);
    if (!text_empty(fault))
        br_fail(br, "injected fault: No space left on device: [BR:KV:ErrKVStorage]tikv storage occur I/O error");
}
