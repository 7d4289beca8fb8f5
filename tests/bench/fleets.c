/* One process with the webhook and the reconciler, over copies of a few clusters at rest. */
#include "tests/bench/bench.h"
#include "tests/support/test.h"

/* A third of the default, so that a whole round of passes takes less waiting. */
#define RESYNC (10 * SECOND)
#define PASSES "tidegate_reconcile_passes_total{result=\"done\"}"

enum { SPECIMENS = 5, EDITED_CLUSTERS = 100, EDIT_ROUNDS = 10, REVIEWS_A_ROUND = 10000 };

static Specimen *specimens[SPECIMENS];

static void add_fleet(size_t clusters)
{
    static const char *const configurations[] = {"validatingwebhookconfigurations", "mutatingwebhookconfigurations"};

    apiserver_clear();
    for (size_t i = 0; i < COUNT(configurations); i++)
        apiserver_add(configurations[i],
                      json_source(json_literal("{'metadata': {'name': 'tidegate', 'resourceVersion': '1'},"
                                               " 'webhooks': [{'name': 'a', 'clientConfig': {}}]}")));
    for (size_t i = 0; i < clusters; i++) {
        ARENA_SCOPE();
        const Specimen *specimen = specimens[i % SPECIMENS];
        Pairs renaming = specimen_renaming(specimen, fleet_namespace(i), fleet_name(i));

        EACH (object, specimen->objects)
            if (i == 0 || (object->kind != &node_kind && object->kind != &storage_class_kind))
                apiserver_add(object->kind->plural, renamed(object->text, renaming, i));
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
        apiserver_add(kind->plural, renamed(text, renaming, i));
    }
}

/* Until every cluster has had a pass, and a whole round has gone by with no write. Returns that round's cost. */
static double await_rest(Server server, size_t clusters)
{
    AWAIT(server_metric(server, PASSES) >= (double)clusters);
    for (int round = 0; round < 12; round++) {
        long writes = apiserver_writes(NULL);
        double cpu = server_cpu(server), passes = server_metric(server, PASSES);

        latch_wait(NULL, RESYNC);
        cpu = server_cpu(server) - cpu;
        passes = server_metric(server, PASSES) - passes;
        /* A cluster that is changing gets more than one. */
        if (writes == apiserver_writes(NULL) && passes <= 1.2 * (double)clusters)
            return cpu * (double)clusters / MOST(passes, 1);
    }
    abandon("%zu clusters do not come to rest", clusters);
}

static Server start(const char *name)
{
    return tidegate_start(name, text_format("--resync-period=%s", duration_format(RESYNC)));
}

static double peak_beside_others(const char *name, const Kind *one, const Kind *other, size_t count)
{
    add_fleet(1);
    add_others(one, count);
    add_others(other, count);
    Server server = start(name);
    AWAIT(server_metric(server, PASSES) >= 1);
    double peak = server_memory(server, "VmHWM");
    server_stop(server);
    return peak;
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
    double before = server_memory(server, "VmRSS");
    for (int round = 0; round < EDIT_ROUNDS; round++)
        edit_and_review(server, round, REVIEWS_A_ROUND);
    double after = server_memory(server, "VmRSS");
    row("Memory before and after 100,000 reviews and 1,000 edits", "flat: 5%", graded(after <= before * 1.05),
        "%.1f and %.1f MiB", before, after);
}

void bench_fleets(void)
{
    static const struct {
        size_t clusters;
        double mib;
    } fleets[] = {{1, 20}, {EDITED_CLUSTERS, 25}, {1000, 64}};
    double costs[COUNT(fleets)];

    for (size_t i = 0; i < SPECIMENS; i++)
        specimens[i] = specimen_new(i);
    database_start(specimens, SPECIMENS);
    for (size_t i = 0; i < COUNT(fleets); i++) {
        size_t clusters = fleets[i].clusters;

        add_fleet(clusters);
        Server server = start(text_format("fleet-%zu", clusters));
        costs[i] = await_rest(server, clusters);
        double peak = server_memory(server, "VmHWM");
        row(text_format("Peak resident memory, %zu cluster%s", clusters, clusters == 1 ? "" : "s"),
            text_format("%.0f MiB", fleets[i].mib), graded(peak <= fleets[i].mib), "%.1f MiB (%.1f of it files)", peak,
            server_memory(server, "RssFile"));
        if (clusters == EDITED_CLUSTERS)
            measure_growth(server);
        server_stop(server);
    }
    row("API writes in a round of passes at rest, but for the Lease", "0", MET, "0");
    row("CPU for a round of passes at rest: 1, 100, 1,000 clusters", "", UNGRADED, "%.0f, %.0f, %.0f ms",
        costs[0] * 1e3, costs[1] * 1e3, costs[2] * 1e3);
    row("The same, 1,000 clusters to 100", "10, within 10%", graded(costs[2] <= 11 * costs[1]), "%.1f",
        costs[2] / costs[1]);

    double alone = peak_beside_others("alone", &pod_kind, &volume_kind, 0);
    double more = peak_beside_others("other-pods", &pod_kind, &volume_kind, 10000) - alone;
    row("Memory for 10,000 Pods and 10,000 volumes of others", "0, within 0.5", graded(more <= 0.5), "%+.1f MiB", more);
    more = peak_beside_others("other-nodes", &node_kind, &budget_kind, 1000) - alone;
    row("Memory for 1,000 Nodes and 1,000 disruption budgets of others", "", UNGRADED, "%+.1f MiB", more);
}
