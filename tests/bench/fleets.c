/* One process with the webhook and the reconciler, over copies of a few clusters at rest. */
#include <stdio.h>

#include "api/backup/backup.h"
#include "api/backup/schedule.h"
#include "tests/bench/bench.h"
#include "tests/support/test.h"

/* Between passes and between audits. Shorter than the defaults, so that a whole round takes less waiting. */
#define ROUND (10 * SECOND)
#define PASSES "tidegate_reconcile_passes_total{result=\"done\"}"

enum { SPECIMENS = 5, SETTLING_ROUNDS = 8, EDITED_CLUSTERS = 100, EDIT_ROUNDS = 10, REVIEWS_A_ROUND = 10000 };

static const Kind namespace_kind = {"v1", "Namespace", .plural = "namespaces"};
static const Kind configuration_kinds[] = {
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", .plural = "validatingwebhookconfigurations"},
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", .plural = "mutatingwebhookconfigurations"},
};

static Specimen *specimens[SPECIMENS]; /* cluster n is a copy of specimen n % SPECIMENS */
static Millis copied_at;

void add_namespace(const Api *api, const char *name)
{
    api->add(&namespace_kind,
             json_source(json_literal("{'metadata': {'name': '%s'}, 'status': {'phase': 'Active'}}", name)));
}

/* What tidegate's certificate keeper looks after. The hooks match nothing. */
void add_installation(const Api *api)
{
    add_namespace(api, "tidegate");
    for (size_t i = 0; i < COUNT(configuration_kinds); i++)
        api->add(&configuration_kinds[i],
                 json_source(json_literal(
                     "{'metadata': {'name': 'tidegate', 'resourceVersion': '1', 'uid': '1'}, 'webhooks': [{"
                     " 'name': 'none.tidegate.io', 'sideEffects': 'None', 'admissionReviewVersions': ['v1'],"
                     " 'clientConfig': {'service': {'namespace': 'tidegate', 'name': 'tidegate'}}}]}")));
}

/* A daily schedule that is not due for hours, and one complete Backup. */
static void add_backups(const Api *api, size_t cluster)
{
    const char *name = fleet_name(cluster), *namespace = fleet_namespace(cluster), *now = time_format(clock_wall());
    const char *spec = text_format("{'br': {'cluster': '%s'}, 's3': {'provider': 'aws', 'bucket': 'backups',"
                                   " 'prefix': '%s', 'endpoint': 'http://127.0.0.1:1', 'secretName': 's3'}}",
                                   name, name);
    const char *meta = text_format("'name': '%s', 'namespace': '%s', 'resourceVersion': '1', 'generation': 1,"
                                   " 'creationTimestamp': '%s'",
                                   name, namespace, now);

    api->add(&schedule_kind,
             json_source(json_literal("{'metadata': {%s, 'uid': 'schedule-%zu'},"
                                      " 'spec': {'schedule': '0 %d * * *', 'maxBackups': 7, 'backupTemplate': %s}}",
                                      meta, cluster, (int)((clock_wall() / HOUR + 12) % 24), spec)));
    api->add(&backup_kind,
             json_source(json_literal("{'metadata': {%s, 'uid': 'backup-%zu'}, 'spec': %s, 'status': {"
                                      " 'phase': 'Complete', 'timeStarted': '%s', 'timeCompleted': '%s', 'conditions':"
                                      " [{'type': 'Complete', 'status': 'True', 'lastTransitionTime': '%s'}]}}",
                                      meta, cluster, spec, now, now, now)));
}

static void add_clusters(const Api *api, size_t from, size_t to)
{
    if (from == 0)
        add_installation(api);
    for (size_t i = from; i < to; i++) {
        ARENA_SCOPE();
        const Specimen *specimen = specimens[i % SPECIMENS];
        Pairs renaming = specimen_renaming(specimen, fleet_namespace(i), fleet_name(i));

        if (i == 0 || !text_equal(fleet_namespace(i), fleet_namespace(i - 1)))
            add_namespace(api, fleet_namespace(i));
        EACH (object, specimen->objects)
            if (i == 0 || (object->kind != &node_kind && object->kind != &storage_class_kind))
                api->add(object->kind, renamed(object->text, renaming, i));
        add_backups(api, i);
    }
}

/* Copies of the first object of that kind, without tidegate's labels and under names of their own. */
static void add_others(const Kind *kind, size_t count)
{
    const char *text = NULL;

    EACH (object, specimens[0]->objects)
        text = !text && object->kind == kind ? object->text : text;
    for (size_t i = 0; i < count; i++) {
        ARENA_SCOPE();
        Pairs renaming = {0};

        PUSH(renaming, (Pair){SIM_CLUSTER, text_format("web%zu", i)});
        PUSH(renaming, (Pair){"node-", text_format("other-%zu-", i)});
        PUSH(renaming, (Pair){"tidb-cluster", "web"});
        PUSH(renaming, (Pair){"tidb-operator", "helm"});
        apiserver_add(kind, renamed(text, renaming, i));
    }
}

static Server start(const Api *api, const char *name)
{
    const char *period = duration_format(ROUND);

    return tidegate_start(api, name, text_format("--resync-period=%s --audit-period=%s", period, period));
}

typedef struct Round {
    double cpu, passes;
    long writes;
} Round;

static Round watch_round(const Api *api, Server server)
{
    Round before = {server_cpu(server), server_metric(server, PASSES), api->writes()};

    latch_wait(NULL, ROUND);
    return (Round){server_cpu(server) - before.cpu, server_metric(server, PASSES) - before.passes,
                   api->writes() - before.writes};
}

typedef struct Fleet {
    const Api *api;
    size_t clusters;
    const char *label;
    double most_mib; /* 0 where another fleet has the row */
    long writes;     /* in a round at rest */
    double cpu;      /* of one round of passes */
} Fleet;

/* A new process knows nothing of the stores, and says so in status. The round that counts follows the first quiet one.
 */
static Server measure_rest(Fleet *fleet)
{
    Server server = start(fleet->api, text_format("%s-%zu", fleet->api->name, fleet->clusters));
    double clusters = (double)fleet->clusters;

    AWAIT(server_metric(server, PASSES) >= clusters);
    for (int settling = 0; settling < SETTLING_ROUNDS; settling++) {
        Round round = watch_round(fleet->api, server);

        /* A cluster that is changing gets more than one pass. */
        if (round.writes == 0 && round.passes <= 1.2 * clusters)
            break;
    }
    Round round = watch_round(fleet->api, server);
    if (round.passes < clusters / 2)
        fprintf(stderr,
                "bench: only %.0f of %.0f clusters had a pass in a round, so the CPU figure is too high. "
                "Is the machine busy?\n",
                round.passes, clusters);
    fleet->writes = round.writes;
    fleet->cpu = round.cpu * clusters / LEAST(MOST(round.passes, 1), clusters);
    double peak = process_memory(server.pid, "VmHWM");
    if (fleet->most_mib)
        row(text_format("Peak memory at rest, %s", fleet->label), fleet->api->name,
            text_format("at most %.0f MiB", fleet->most_mib), graded(peak <= fleet->most_mib),
            "%.1f MiB, %.1f of it code", peak, process_memory(server.pid, "RssFile"));
    return server;
}

/* Each edit reaches a Service, so it takes a live read, a write and an Event. */
static void edit_and_review(Server server, int round, int reviews)
{
    ARENA_SCOPE();
    long written = apiserver_writes(service_kind.plural);
    cJSON *service = OBJ({"annotations", OBJ({"example.com/edit", STRF("%d", round)})});

    for (size_t i = 0; i < EDITED_CLUSTERS; i++)
        apiserver_patch(cluster_kind.plural, fleet_namespace(i), fleet_name(i),
                        OBJ({"spec", OBJ({"tidb", OBJ({"service", tree_copy(service)})})}));
    send_reviews(server, recorded_review(), reviews);
    AWAIT(apiserver_writes(service_kind.plural) >= written + EDITED_CLUSTERS);
}

static void measure_growth(Server server)
{
    for (int round = -2; round < 0; round++)
        edit_and_review(server, round, REVIEWS_A_ROUND / 10);
    double before = process_memory(server.pid, "VmRSS");
    for (int round = 0; round < EDIT_ROUNDS; round++)
        edit_and_review(server, round, REVIEWS_A_ROUND);
    double after = process_memory(server.pid, "VmRSS");
    row("Memory before and after 100,000 reviews and 1,000 edits", stand_in_api.name, "flat, within 5%",
        graded(after <= before * 1.05), "%.1f and %.1f MiB", before, after);
}

static double memory_beside_others(const char *name, const Kind *one, const Kind *other, size_t count)
{
    apiserver_clear();
    add_clusters(&stand_in_api, 0, 1);
    add_others(one, count);
    add_others(other, count);
    Server server = start(&stand_in_api, name);
    AWAIT(server_metric(server, PASSES) >= 1);
    latch_wait(NULL, 3 * SECOND); /* for the first audit */
    /* Not the peak, which includes code. How much of that the start maps varies by more than is being looked for. */
    double held = process_memory(server.pid, "RssAnon");
    server_stop(server);
    return held;
}

static Response answer_as_specimen(size_t cluster, const Request *request)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the models */
    World *world = &specimens[cluster % SPECIMENS]->world;
    Pairs outward = {0};

    PUSH(outward, (Pair){SIM_CLUSTER, fleet_name(cluster)});
    PUSH(outward, (Pair){"-peer." SIM_NAMESPACE, text_format("-peer.%s", fleet_namespace(cluster))});
    LOCKED(&lock);
    model_advance(world->model, world->now + clock_steady() - copied_at);
    Process *process = model_find(world->model, renamed(host_of(request), reversed(outward), 0));
    if (!process)
        abandon("tidegate calls %s, which no cluster has", host_of(request));
    ModelReply reply = model_http(world->model, process, request->method, request->target, request->body);
    return (Response){reply.status, reply.content_type, renamed(text_or(reply.body, ""), outward, 0)};
}

static void make_specimens(void)
{
    database_serve(answer_as_specimen);
    if (specimens[0])
        return;
    for (size_t i = 0; i < SPECIMENS; i++)
        specimens[i] = specimen_new(i);
    copied_at = clock_steady();
}

void bench_small_fleets(void)
{
    Fleet one = {&real_api, 1, "1 cluster", .most_mib = 20}, hundred = {&real_api, 100, "100 clusters", .most_mib = 28};
    Fleet monitored = {&real_api, 100, "100 clusters, each with a monitor", .most_mib = 28};

    make_specimens();
    control_plane_start();
    add_clusters(&real_api, 0, one.clusters);
    server_stop(measure_rest(&one));
    add_clusters(&real_api, one.clusters, hundred.clusters);
    server_stop(measure_rest(&hundred));
    for (size_t i = 0; i < monitored.clusters; i++)
        add_monitor(&real_api, i);
    server_stop(measure_rest(&monitored));
    control_plane_stop();
    row("Writes in a round at rest but the Lease, in those three", real_api.name, "0",
        graded(one.writes + hundred.writes + monitored.writes == 0), "%ld, %ld and %ld", one.writes, hundred.writes,
        monitored.writes);
}

void bench_large_fleets(void)
{
    Fleet hundred = {&stand_in_api, .clusters = EDITED_CLUSTERS};
    Fleet thousand = {&stand_in_api, 1000, "1,000 clusters", .most_mib = 64};

    make_specimens();
    apiserver_clear();
    add_clusters(&stand_in_api, 0, thousand.clusters);
    server_stop(measure_rest(&thousand));
    row("Writes in a round at rest but the Lease, 1,000 clusters", stand_in_api.name, "0", graded(thousand.writes == 0),
        "%ld", thousand.writes);

    apiserver_clear();
    add_clusters(&stand_in_api, 0, hundred.clusters);
    Server server = measure_rest(&hundred);
    double ratio = thousand.cpu / hundred.cpu;
    row("CPU for a round at rest, 1,000 clusters to 100", stand_in_api.name, "at most 10, within 10%",
        graded(ratio <= 11), "%.1f (%.0f and %.0f ms)", ratio, thousand.cpu * 1e3, hundred.cpu * 1e3);
    measure_growth(server);
    server_stop(server);
}

void bench_others(void)
{
    make_specimens();
    double alone = memory_beside_others("alone", &pod_kind, &volume_kind, 0);
    double more = memory_beside_others("other-pods", &pod_kind, &volume_kind, 10000) - alone;
    row("Memory for 10,000 Pods and 10,000 volumes of others", stand_in_api.name, "0, within 0.5 MiB",
        graded(more <= 0.5), "%+.1f MiB", more);
    more = memory_beside_others("other-nodes", &node_kind, &budget_kind, 1000) - alone;
    row("Memory for 1,000 Nodes and 1,000 disruption budgets of others", stand_in_api.name, "", UNGRADED, "%+.1f MiB",
        more);
}
