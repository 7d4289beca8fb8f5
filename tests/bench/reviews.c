/* What a review costs. The two sides of each ratio take turns, so that both meet the same noise. */
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/node/system.h"
#include "tests/support/test.h"
#include "webhook/server/cpus.h"

#define FLAGS "--mode=webhook --with-reconciler --lookup-timeout=1m --tls-cert-file=tls.crt --tls-key-file=tls.key"
#define WAITING_METRIC "tidegate_admission_waiting_reviews"
#define CPU_LIMIT_FILE "/sys/fs/cgroup/cpu.max"

enum {
    ROUNDS = 200,
    TURN = 1000,
    REVIEWS = 2000,
    STORES = 33,
    MANY_STORES = 330,
    WAITING = 200,
    WAVE = 10,
    SILENT_PORT = 8333
};
enum { ROUNDS_OF_WAITING = 5, SPECIMEN_ON_V7_5_1 = 1 };

/* The recorded review's object, under another name and with more stores. */
static void add_stores(cJSON *cluster, const char *name, int count)
{
    static const char *const counts[] = {"replicas", "readyReplicas", "availableReplicas", "currentReplicas",
                                         "updatedReplicas"};
    cJSON *tikv = TREE_AT(cluster, "status", "tikv"), *stores = TREE_AT(tikv, "stores"), *owned = NULL, *manager;

    cJSON_ArrayForEach (manager, TREE_AT(cluster, "metadata", "managedFields"))
        owned = owned ? owned : TREE_AT(manager, "fieldsV1", "f:status", "f:tikv", "f:stores");
    for (int ordinal = STORES; ordinal < count; ordinal++) {
        const char *id = text_format("%d", 3 * ordinal + 1), *pod = text_format("%s-tikv-%d", name, ordinal);

        tree_set(stores, id,
                 tree_merge(tree_copy(stores->child), OBJ({"id", STR(id)}, {"podName", STR(pod)},
                                                          {"ip", STRF("%s.%s-tikv-peer.default.svc", pod, name)})));
        tree_set(owned, text_format("f:%s", id), tree_copy(TREE_AT(owned, "f:1")));
    }
    tree_set(TREE_AT(cluster, "spec", "tikv"), "replicas", INT(count));
    for (size_t i = 0; i < COUNT(counts); i++)
        tree_set(TREE_AT(tikv, "statefulSet"), counts[i], INT(count));
}

static const char *larger_review(const char *name, int stores)
{
    Pairs renaming = {0};

    PUSH(renaming, (Pair){"db-", text_format("%s-", name)});
    PUSH(renaming, (Pair){"\"db\"", text_format("\"%s\"", name)});
    PUSH(renaming, (Pair){"tidb-", "tidb-"});
    cJSON *review = tree_from(json_of(renamed(recorded_review(), renaming, 0)));
    add_stores(TREE_AT(review, "request", "object"), name, stores);
    add_stores(TREE_AT(review, "request", "oldObject"), name, stores);
    return tree_print(review);
}

/* Stores the cluster that the review is about, with a Pod and a claim for each store. */
static void add_cluster(const Specimen *specimen, const char *review, int stores)
{
    Json cluster = JSON_AT(json_of(review), "request", "oldObject");
    Pairs renaming = specimen_renaming(specimen, "default", json_text(JSON_AT(cluster, "metadata", "name")));

    apiserver_add(&cluster_kind, json_source(cluster));
    PUSH(renaming, (Pair){"v7.5.1", json_text(JSON_AT(cluster, "spec", "version"))});
    PUSH(renaming, (Pair){"20Gi", "10Gi"});
    EACH (object, specimen->objects) {
        const char *name = json_text(JSON_AT(json_of(object->text), "metadata", "name"));
        int copies = text_ends_with(name, "-tikv-0") ? stores : !text_contains(name, "-tikv-");

        if (object->kind == &cluster_kind || (!object->kind->namespaced && stores != STORES))
            continue;
        for (int ordinal = 0; ordinal < copies; ordinal++) {
            Pairs own = renaming;

            UNSHARE(own);
            PUSH(own, (Pair){"-tikv-0", text_format("-tikv-%d", ordinal)});
            if (text_contains(name, "-tikv")) {
                pairs_set(&own, "20Gi", "100Gi");
                PUSH(own, (Pair){"eplicas\":3", text_format("eplicas\":%d", stores)});
            }
            apiserver_add(object->kind, renamed(object->text, own, (uint64_t)ordinal));
        }
    }
}

/* A shared processor is fast and slow by spells, so the turns are short and many, and their costs are added up. */
static void measure_cost(Server tidegate, const char *review, const char *large_review)
{
    Server baseline = baseline_start();
    double theirs = 0, ours = 0;
    Samples growths = {0};

    for (int round = 0; round < ROUNDS; round++) {
        theirs += send_reviews(baseline, review, TURN).cpu / ROUNDS;
        double cost = send_reviews(tidegate, review, TURN).cpu;

        ours += cost / ROUNDS;
        if (round % 10 == 0)
            PUSH(growths, send_reviews(tidegate, large_review, TURN / 2).cpu / cost);
    }
    server_stop(baseline);
    double share = theirs / ours, growth = percentile(growths, 50);
    row("Reviews a CPU-second: null webhook", "none", "", UNGRADED, "%.0f", 1 / theirs);
    row("Reviews a CPU-second: tidegate", stand_in_api.name, "", UNGRADED, "%.0f", 1 / ours);
    row("The same, tidegate to null webhook", stand_in_api.name, "at least 0.4, aim 0.6", graded(share >= 0.4), "%.3f",
        share);
    row("Cost with 330 stores to cost with 33", stand_in_api.name, "at most 10", graded(growth <= 10), "%.1f", growth);
}

static void count_ended(HttpBatch *batch)
{
    ++*(atomic_size_t *)batch->owner;
}

/* The object store takes connections and never reads them. Closing it ends the reviews that wait. */
static double p99_beside_waiting_reviews(Server tidegate, const char *review)
{
    int silent = bound_socket(SOCK_STREAM, "127.0.0.1", SILENT_PORT);
    const char *restore = json_source(json_literal(
        "{'apiVersion': 'admission.k8s.io/v1', 'kind': 'AdmissionReview', 'request': {'uid': '1', 'operation': 'CREATE',"
        " 'resource': {'group': 'pingcap.com', 'resource': 'restores'}, 'namespace': 'default', 'object': {"
        " 'metadata': {'name': 'again'}, 'spec': {'restoreMode': 'volume-snapshot', 'br': {'cluster': 'db'},"
        " 's3': {'provider': 'aws', 'endpoint': 'http://127.0.0.1:%d', 'bucket': 'backups', 'secretName': 's3'}}}}}",
        SILENT_PORT));
    HttpPool *pool = http_pool_start(16 * MIB);
    HttpBatch waves[WAITING / WAVE];
    atomic_size_t ended = 0;

    /* A few at a time, since on a busy machine 200 handshakes at once would outlast the server's patience. */
    for (size_t wave = 0; wave < COUNT(waves); wave++) {
        waves[wave] = (HttpBatch){.arena = NEW(Arena), .done = count_ended, .owner = &ended};
        for (int i = 0; i < WAVE; i++)
            **PUSH(waves[wave].calls, NEW(HttpCall)) = review_call(tidegate, restore);
        http_pool_submit(pool, &waves[wave]);
        AWAIT(server_metric(tidegate, WAITING_METRIC) == (double)((wave + 1) * WAVE) || ended > 0);
    }
    send_reviews(tidegate, review, REVIEWS / 4); /* while the last of them reach the store */
    double p99 = percentile(send_reviews(tidegate, review, REVIEWS).latencies, 99);
    if (server_metric(tidegate, WAITING_METRIC) != WAITING)
        abandon("the reviews of Restores did not wait for the object store");
    close(silent);
    AWAIT(ended == COUNT(waves));
    http_pool_stop(pool);
    for (size_t wave = 0; wave < COUNT(waves); wave++)
        arena_free(waves[wave].arena);
    http_pool_free(pool);
    return p99;
}

static void measure_waiting(Server tidegate, const char *review)
{
    Samples usual = {0}, ratios = {0};

    apiserver_add(&secret_kind, json_source(json_literal("{'metadata': {'name': 's3', 'namespace': 'default'},"
                                                         " 'data': {'access_key': 'YQ==', 'secret_key': 'Yg=='}}")));
    for (int round = 0; round < ROUNDS_OF_WAITING; round++) {
        double alone = *PUSH(usual, percentile(send_reviews(tidegate, review, REVIEWS).latencies, 99));

        PUSH(ratios, p99_beside_waiting_reviews(tidegate, review) / alone);
    }
    double ratio = percentile(ratios, 50);
    row("p99 while 200 reviews wait on a silent object store, to usual", stand_in_api.name, "at most 2",
        graded(ratio <= 2), "%.2f (usually %.1f ms)", ratio, percentile(usual, 50) * 1e3);
}

/* libmicrohttpd names a thread by whether it is one of a pool. The probes' server has a single one too. */
static int threads_under(const char *limit)
{
    write_file(CPU_LIMIT_FILE, limit, strlen(limit), 0644);
    Server server = tidegate_start(&stand_in_api, "threads", FLAGS);
    int threads = server_threads(server, "MHD-") - 1;
    server_stop(server);
    remove(CPU_LIMIT_FILE);
    return threads;
}

static Server start_beside(const char *name, const char *review, const char *large_review)
{
    const Specimen *specimen = specimen_new(SPECIMEN_ON_V7_5_1);

    apiserver_clear();
    add_cluster(specimen, review, STORES);
    if (large_review)
        add_cluster(specimen, large_review, MANY_STORES);
    apiserver_add(
        &(Kind){.plural = "validatingwebhookconfigurations"},
        json_source(json_literal(
            "{'metadata': {'name': 'tidegate', 'resourceVersion': '1'}, 'webhooks': [{'clientConfig': {'service': {}}}]}")));
    Server server = tidegate_start(&stand_in_api, name, FLAGS);

    /* Reviews come as the API server's do, by the secret path. */
    JSON_EACH (hook, json_get(apiserver_get("validatingwebhookconfigurations", NULL, "tidegate"), "webhooks"))
        server.url = text_format("%s%s", server.url,
                                 strrchr(json_text(JSON_AT(hook.value, "clientConfig", "service", "path")), '/'));
    return server;
}

void bench_reviews(void)
{
    const char *review = recorded_review(), *large_review = larger_review("xl", MANY_STORES);
    Server tidegate = start_beside("reviews", review, large_review);

    measure_cost(tidegate, review, large_review);
    server_stop(tidegate);
}

void bench_waiting(void)
{
    Server tidegate = start_beside("waiting", recorded_review(), NULL);

    measure_waiting(tidegate, recorded_review());
    server_stop(tidegate);
}

void bench_threads(void)
{
    int one = threads_under("100000 100000"), two = threads_under("200000 100000"), most = LEAST(usable_cpus(), 2);
    row("Webhook threads under a limit of 1 and of 2 CPUs", stand_in_api.name, text_format("1 and %d", most),
        graded(one == 1 && two == most), "%d and %d", one, two);
}
