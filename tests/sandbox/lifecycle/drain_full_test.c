/* Node drains with the real kubectl. */
#include "api/drain.h"
#include "base/file.h"
#include "tests/sandbox/harness/clusters.h"

static int install(void **state)
{
    (void)state;
    install_crds();
    install_tidegate("operator", QUICK_PASSES " --drain-request-timeout=8s");
    return 0;
}

static bool rolled_out(void)
{
    return json_is(json_get(condition_of(get_cluster("drain"), "RolledOut"), "status"), "True") &&
           cluster_ready("drain");
}

static Json pod(const char *name)
{
    return get_object("drain", "pods", name);
}

static bool annotated(const char *name, const char *annotation)
{
    return json_present(JSON_AT(pod(name), "metadata", "annotations", annotation));
}

static Run evict(const char *name, const char *query, const char *options)
{
    Json body =
        json_literal("{'apiVersion': 'policy/v1', 'kind': 'Eviction', 'metadata': {'name': '%s'}, 'deleteOptions': %s}",
                     name, options);

    return kubectl_with(json_source(body), "create --raw '/api/v1/namespaces/drain/pods/%s/eviction%s' -f -", name,
                        query);
}

static void dry_runs_write_nothing(void **state)
{
    (void)state;
    create_cluster("drain", NULL);
    WAIT_UNTIL(rolled_out());
    assert_contains(evict("db-tikv-0", "?dryRun=All", "{}").err, "would first wait for its turn");
    assert_contains(evict("db-tikv-0", "", "{'dryRun': ['All']}").err, "would first wait for its turn");
    assert_false(annotated("db-tikv-0", ANNOTATION_DRAIN_UNTIL));
}

static bool evicting_leaders(void)
{
    JSON_EACH (store, json_get(cluster_truth("drain"), "stores"))
        if (json_true(json_get(store.value, "evicted")))
            return true;
    return false;
}

/* Of the audited evictions that went through. */
static size_t evictions_of(const char *component)
{
    AuditedWrites writes = writes_by("admin");
    size_t count = 0;

    EACH (write, writes)
        count +=
            text_equal(write->subresource, "eviction") && write->status < 300 && text_contains(write->name, component);
    return count;
}

static void an_abandoned_drain_gives_the_leaders_back(void **state)
{
    (void)state;
    const char *lives = pod_lives("drain");

    /* Another's budget stands in for a drain that is granted and never comes back for it. */
    kubectl_ok("create pdb -n drain never --selector=statefulset.kubernetes.io/pod-name=db-tikv-1 --min-available=1");
    Run run = evict("db-tikv-1", "", "{}");
    assert_contains(run.err, "TooManyRequests");
    assert_contains(run.err, "[eviction-awaits-turn]");
    WAIT_UNTIL(evict("db-tikv-1", "", "{}").status != 0 && annotated("db-tikv-1", ANNOTATION_DRAIN_GRANTED));
    assert_true(evicting_leaders());

    WAIT_UNTIL(!evicting_leaders());
    assert_false(annotated("db-tikv-1", ANNOTATION_DRAIN_GRANTED));
    WAIT_UNTIL(!annotated("db-tikv-1", ANNOTATION_DRAIN_UNTIL) && rolled_out());
    assert_string_equal(pod_lives("drain"), lives);
    kubectl_ok("delete pdb -n drain never");
}

static const char *content_of(const char *path)
{
    Buf content = {0};

    file_read(path, MIB, &content, NULL);
    return buf_text(&content);
}

static void three_nodes_drain_at_once(void **state)
{
    (void)state;
    Texts nodes = {0};
    size_t before = evictions_of("-tikv-");

    for (int ordinal = 0; ordinal < 3; ordinal++)
        PUSH(nodes, json_text(JSON_AT(pod(text_format("db-tikv-%d", ordinal)), "spec", "nodeName")));
    const char *all = texts_join(nodes, " ");
    /* Without the budgets, only the grant keeps two members from stopping together. */
    kubectl_ok("patch -n drain tc db --type=merge -p '{\"spec\": {\"paused\": true}}'");
    await_passes(3);
    delete_and_wait("pdb -n drain --all");
    kubectl_ok("cordon %s", all);
    node_inject("hold", "drain/db-tikv-*");
    const char *result = sandbox_path("drained");
    shell(NULL,
          "(echo %s | xargs -n1 -P3 kubectl drain --delete-emptydir-data --timeout=240s "
          "--pod-selector=app.kubernetes.io/instance=db; echo exit $?) >%s 2>&1 &",
          all, result);

    /* While the first cannot come back, no second store gets its turn. */
    WAIT_UNTIL(evictions_of("-tikv-") > before);
    await_passes(10);
    for (int ordinal = 0; ordinal < 3; ordinal++)
        assert_false(annotated(text_format("db-tikv-%d", ordinal), ANNOTATION_DRAIN_GRANTED));
    assert_int_equal(evictions_of("-tikv-"), before + 1);
    node_release("hold", "drain/db-tikv-*");
    WAIT_WITHIN(4 * MINUTE, text_contains(content_of(result), "\nexit "));
    assert_contains(content_of(result), "\nexit 0\n");

    kubectl_ok("patch -n drain tc db --type=merge -p '{\"spec\": {\"paused\": false}}'");
    WAIT_UNTIL(rolled_out() && !evicting_leaders());
    JSON_EACH (moved, list_objects("drain", "pods", NULL))
        assert_false(texts_have(nodes, json_text(JSON_AT(moved.value, "spec", "nodeName"))));
    assert_int_equal(json_count(json_get(node_truth(), "storeStops")), 3);
    JSON_EACH (stop, json_get(node_truth(), "storeStops"))
        assert_json(json_get(stop.value, "leaders"), "0");
    assert_int_equal(evictions_of("-tikv-"), before + 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(dry_runs_write_nothing),
        SANDBOX_TEST(an_abandoned_drain_gives_the_leaders_back),
        SANDBOX_TEST(three_nodes_drain_at_once),
    };

    (void)argc;
    sandbox_enter(argv);
    return cmocka_run_group_tests(tests, install, NULL);
}
