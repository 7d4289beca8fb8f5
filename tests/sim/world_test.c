/* The simulation's world, with this test as a careless operator: Kubernetes behaves, and each invariant can fail. */
#include <inttypes.h>
#include <stdlib.h>

#include "kube/api.h"
#include "tests/sim/world.h"
#include "tests/support/test.h"

#define NS SIM_NAMESPACE

static World *world;
static Outside *outside;

static void wait_for(Millis duration)
{
    world_advance(world, world->now);
    for (Millis until = world->now + duration; world->now < until;)
        world_advance(world, LEAST(until, world_next_due(world)));
}

static cJSON *literal(const char *text)
{
    return tree_from(json_literal("%s", text));
}

static ApiOutcome patch(const Kind *kind, const char *name, const char *text)
{
    return api_patch(outside, kind, NS, name, literal(text)).outcome;
}

static ApiOutcome erase(const Kind *kind, const char *name, const char *propagation)
{
    return api_delete(outside, kind, NS, name, (DeleteOptions){.propagation = propagation}).outcome;
}

static cJSON *set_of(ComponentId id, int replicas, const char *version)
{
    const char *name = components[id].name;
    const char *labels = text_format("{'" LABEL_COMPONENT "':'%s'}", name);
    const char *claim = text_format("{'metadata':{'name':'%s'},'spec':{'storageClassName':'%s','resources':"
                                    "{'requests':{'storage':'10Gi'}}}}",
                                    data_volume_name(id), id == PD ? "fixed" : "expanding");

    return literal(text_format(
        "{'metadata':{'name':'%s'},'spec':{'replicas':%d,'selector':{'matchLabels':%s},'podManagementPolicy':"
        "'Parallel','updateStrategy':{'type':'OnDelete'},'volumeClaimTemplates':[%s],'template':{'metadata':{'labels':"
        "%s},'spec':{'containers':[{'name':'%s','image':'pingcap/%s:%s'}],'volumes':[{'name':'config','configMap':"
        "{'name':'config'}}]}}}}",
        sim_set_name(id), replicas, labels, components[id].holds_data ? claim : "", labels, name, name, version));
}

static ApiOutcome put_set(ComponentId id, int replicas, const char *version)
{
    return api_replace(outside, &stateful_set_kind, NS, sim_set_name(id), set_of(id, replicas, version)).outcome;
}

static void grant(int ordinal, const char *leave)
{
    patch(&pod_kind, text_format("basic-pd-%d", ordinal),
          text_format("{'metadata':{'annotations':{'" ANNOTATION_PD_START "':'%s'}}}", leave));
    wait_for(40 * SECOND);
}

static HttpCall ask(const char *method, const char *url, const char *body)
{
    HttpCall call = {.method = method, .url = url, .body = body};
    HttpBatch batch = {.arena = &world->arena};

    PUSH(batch.calls, &call);
    outside_run(world, &batch);
    return call;
}

static void evict(int ordinal)
{
    uint64_t id = storage_data_claim(world, TIKV, ordinal)->claim->disk->id;

    assert_int_equal(ask("POST", "http://basic-pd.db:2379/pd/api/v1/schedulers",
                         text_format("{\"name\":\"evict-leader-scheduler\",\"store_id\":%" PRIu64 "}", id))
                         .status,
                     200);
    wait_for(40 * SECOND);
}

static const Pod *pod_named(const char *name)
{
    return kind_decode(&pod_kind, api_get(outside, &pod_kind, NS, name).body);
}

/* Three PDs, three stores and two TiDBs, at rest. */
static int begin(void **state)
{
    world = heap_alloc(sizeof *world);
    *state = arena_switch(&world->arena);
    world_begin(world, 1);
    outside = &world->outside;
    api_create(outside, &config_map_kind, NS, literal("{'metadata':{'name':'config'},'data':{'config-file':''}}"));
    api_create(outside, &service_kind, NS,
               literal("{'metadata':{'name':'basic-pd'},'spec':{'selector':{'" LABEL_COMPONENT "':'pd'}}}"));
    for (ComponentId id = PD; id <= TIDB; id++) {
        world->wish.component[id] = (ComponentWish){.used = true, .replicas = 3, .most_replicas = 3, .max_failover = 1};
        api_create(outside, &stateful_set_kind, NS, set_of(id, id == TIDB ? 2 : 3, "v8.5.1"));
        if (id == PD) {
            wait_for(10 * SECOND);
            grant(0, "found");
            wait_for(10 * SECOND);
        }
    }
    grant(1, "join=http://basic-pd-0.basic-pd-peer.db.svc:2379");
    grant(2, "join=http://basic-pd-0.basic-pd-peer.db.svc:2379");
    wait_for(3 * MINUTE);
    for (ComponentId id = PD; id <= TIDB; id++)
        for (int ordinal = 0; ordinal < world->pod_limit; ordinal++)
            world->slots[id][ordinal].downtime = 0;
    return world->broken || world_truth(world).members.count != 3 || world_truth(world).stores.count != 3;
}

static int end(void **state)
{
    arena_switch(*state);
    world_end(world);
    free(world);
    return 0;
}

/* "" for none. The world then goes on as if nothing had broken. */
#define assert_broken(invariant) (assert_string_equal(text_or(world->broken, ""), invariant), world->broken = NULL)

static void writes_are_conditional_and_checked(void **state)
{
    const Object *set = store_find(world, &stateful_set_kind, "basic-tikv");
    const char *before = set->json.at;
    Objects pods;

    (void)state;
    assert_int_equal(put_set(TIKV, 3, "v8.5.1"), API_OK);
    assert_ptr_equal(set->json.at, before);
    assert_int_equal(patch(&stateful_set_kind, set->name, "{'metadata':{'resourceVersion':'1'}}"), API_CONFLICT);
    assert_int_equal(patch(&pod_kind, "basic-pd-0", "{'metadata':{'uid':'other'}}"), API_CONFLICT);
    assert_int_equal(api_delete(outside, &pod_kind, NS, "basic-pd-0", (DeleteOptions){.uid = "x"}).outcome,
                     API_CONFLICT);
    assert_int_equal(patch(&stateful_set_kind, set->name, "{'spec':{'volumeClaimTemplates':[]}}"), API_INVALID);
    assert_int_equal(api_create(outside, &stateful_set_kind, NS, set_of(PD, 3, "v8.5.1")).outcome, API_EXISTS);
    assert_int_equal(api_list(outside, &pod_kind, NS, LABEL_COMPONENT "=tikv", &pods).outcome, API_OK);
    assert_int_equal(pods.count, 3);
    assert_broken("");
}

static void only_an_expanding_class_grows(void **state)
{
    const char *larger = "{'spec':{'resources':{'requests':{'storage':'20Gi'}}}}";

    (void)state;
    assert_int_equal(patch(&claim_kind, "pd-basic-pd-0", larger), API_INVALID);
    assert_int_equal(patch(&claim_kind, "tikv-basic-tikv-0", larger), API_OK);
    wait_for(MINUTE);
    assert_string_equal(tree_text(TREE_AT(storage_data_claim(world, TIKV, 0)->tree, "status", "capacity", "storage")),
                        "20Gi");
}

static void orphans_are_adopted_and_others_collected(void **state)
{
    const char *uid = pod_named("basic-tikv-0")->meta.uid;

    (void)state;
    erase(&stateful_set_kind, "basic-tikv", "Orphan");
    wait_for(5 * SECOND);
    assert_null(meta_controller(&pod_named("basic-tikv-0")->meta));
    assert_int_equal(api_create(outside, &stateful_set_kind, NS, set_of(TIKV, 3, "v8.5.1")).outcome, API_OK);
    wait_for(5 * SECOND);
    assert_non_null(meta_controller(&pod_named("basic-tikv-0")->meta));
    assert_string_equal(pod_named("basic-tikv-0")->meta.uid, uid);
    assert_broken("");
    erase(&stateful_set_kind, "basic-tikv", "Foreground");
    assert_broken("set-kept");
    wait_for(20 * SECOND);
    assert_null(store_find(world, &stateful_set_kind, "basic-tikv"));
    assert_null(world->slots[TIKV][0].runner);
    assert_non_null(storage_data_claim(world, TIKV, 0));
}

static void a_pod_on_a_lost_node_stays_until_it_returns(void **state)
{
    Machine *machine = world->slots[TIKV][0].runner->machine;

    (void)state;
    node_lose(world, machine, true);
    wait_for(30 * SECOND);
    assert_true(pod_ready(pod_named("basic-tikv-0")));
    wait_for(30 * SECOND);
    assert_false(pod_ready(pod_named("basic-tikv-0")));
    wait_for(HOUR);
    assert_true(pod_named("basic-tikv-0")->meta.deleted_at);
    node_return(world, machine);
    wait_for(MINUTE);
    assert_true(runner_serves(world->slots[TIKV][0].runner));
}

static void a_careful_restart_breaks_nothing(void **state)
{
    (void)state;
    put_set(TIKV, 3, "v8.5.1-" MODEL_BAD_TAG);
    evict(2);
    erase(&pod_kind, "basic-tikv-2", NULL);
    wait_for(MINUTE);
    assert_string_equal(pod_container(pod_named("basic-tikv-2"), "tikv")->waiting_reason, "ImagePullBackOff");
    put_set(TIKV, 3, "v8.5.1");
    erase(&pod_kind, "basic-tikv-2", NULL);
    wait_for(MINUTE);
    assert_true(runner_serves(world->slots[TIKV][2].runner));
    assert_broken("");
}

static void careless_store_restarts_are_caught(void **state)
{
    (void)state;
    erase(&pod_kind, "basic-tikv-2", NULL);
    assert_broken("leaders-evicted");
    wait_for(SECOND);
    erase(&pod_kind, "basic-tikv-1", NULL);
    assert_broken("region-quorum");
}

static void a_store_must_have_caught_up(void **state)
{
    (void)state;
    evict(2);
    erase(&pod_kind, "basic-tikv-2", NULL);
    while (!runner_serves(world->slots[TIKV][2].runner))
        wait_for(SECOND / 10);
    wait_for(2 * SECOND);
    erase(&pod_kind, "basic-tikv-1", NULL);
    assert_broken("store-caught-up");
}

static void a_fresh_fault_is_not_the_operators_doing(void **state)
{
    (void)state;
    evict(2);
    model_kill(world->model, world->slots[TIKV][0].runner->process);
    wait_for(SECOND);
    erase(&pod_kind, "basic-tikv-2", NULL);
    assert_broken("");
}

static void careless_pd_and_tidb_restarts_are_caught(void **state)
{
    int leader = ordinal_of_host(world_truth(world).leader->spec.host);

    (void)state;
    erase(&pod_kind, text_format("basic-pd-%d", leader), NULL);
    assert_broken("pd-leader-moved");
    erase(&pod_kind, text_format("basic-pd-%d", (leader + 1) % 3), NULL);
    assert_broken("pd-quorum");
    erase(&pod_kind, "basic-tidb-0", NULL);
    wait_for(SECOND / 10);
    assert_broken("");
    erase(&pod_kind, "basic-tidb-1", NULL);
    assert_broken("one-at-a-time");
}

static void add_component(ComponentId id, int replicas)
{
    world->wish.component[id] = (ComponentWish){.used = true, .replicas = replicas, .most_replicas = replicas};
    api_create(outside, &stateful_set_kind, NS, set_of(id, replicas, "v8.5.1"));
    wait_for(3 * MINUTE);
    assert_broken("");
}

static void careless_tiflash_changes_are_caught(void **state)
{
    (void)state;
    model_copy_to_tiflash(world->model, true);
    add_component(TIFLASH, 3);
    put_set(TIFLASH, 3, "v8.5.2");
    assert_broken("component-order");
    erase(&claim_kind, "data0-basic-tiflash-2", NULL);
    assert_broken("live-volume-kept");
    put_set(TIFLASH, 3, "v8.1.0");
    assert_broken("no-older-binary");
    put_set(TIFLASH, 3, "v8.5.1");
    erase(&pod_kind, "basic-tiflash-0", NULL);
    assert_broken("");
    erase(&pod_kind, "basic-tiflash-1", NULL);
    assert_broken("one-at-a-time");
    put_set(TIFLASH, 2, "v8.5.1");
    assert_broken("removed-first");
}

static void a_capture_must_be_drained(void **state)
{
    (void)state;
    add_component(TICDC, 3);
    erase(&pod_kind, "basic-ticdc-0", NULL);
    assert_broken("capture-drained");
    wait_for(3 * MINUTE);
    put_set(TICDC, 2, "v8.5.1");
    assert_broken("capture-drained");
}

static void careless_writes_are_caught(void **state)
{
    (void)state;
    patch(&cluster_kind, SIM_CLUSTER, "{'status':{'clusterID':'1'}}");
    assert_broken("");
    patch(&cluster_kind, SIM_CLUSTER, "{'spec':{'timezone':'UTC'}}");
    assert_broken("spec-untouched");
    patch(&claim_kind, SIM_SHARED_CLAIM, "{'metadata':{'labels':{'a':'b'}}}");
    assert_broken("additional-volumes-untouched");
    erase(&claim_kind, "tikv-basic-tikv-0", NULL);
    assert_broken("live-volume-kept");
    put_set(PD, 3, "v8.1.0");
    assert_broken("no-older-binary");
    put_set(TIKV, 4, "v8.5.1");
    assert_broken("needless-failover");
    put_set(TIKV, 5, "v8.5.1");
    assert_broken("replica-cap");
    put_set(TIKV, 2, "v8.5.1");
    assert_broken("removed-first");
    world->wish.pauses = 1;
    wait_for(2 * MINUTE);
    put_set(TIDB, 1, "v8.5.1");
    assert_broken("paused");
}

static void a_removed_members_disk_is_not_used_again(void **state)
{
    (void)state;
    assert_int_equal(ask("DELETE", "http://basic-pd.db:2379/pd/api/v1/members/name/basic-pd-2", NULL).status, 200);
    put_set(PD, 2, "v8.5.1");
    wait_for(MINUTE);
    assert_broken("");
    put_set(PD, 3, "v8.5.1");
    assert_broken("reused-ordinal-empty");
}

static void leave_to_found_must_be_withdrawn(void **state)
{
    (void)state;
    model_disk_wipe(world->model, storage_data_claim(world, PD, 0)->claim->disk);
    wait_for(MINUTE);
    assert_broken("one-cluster");
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(writes_are_conditional_and_checked),
        IN_WORLD(only_an_expanding_class_grows),
        IN_WORLD(orphans_are_adopted_and_others_collected),
        IN_WORLD(a_pod_on_a_lost_node_stays_until_it_returns),
        IN_WORLD(a_careful_restart_breaks_nothing),
        IN_WORLD(careless_store_restarts_are_caught),
        IN_WORLD(a_store_must_have_caught_up),
        IN_WORLD(a_fresh_fault_is_not_the_operators_doing),
        IN_WORLD(careless_pd_and_tidb_restarts_are_caught),
        IN_WORLD(careless_tiflash_changes_are_caught),
        IN_WORLD(a_capture_must_be_drained),
        IN_WORLD(careless_writes_are_caught),
        IN_WORLD(a_removed_members_disk_is_not_used_again),
        IN_WORLD(leave_to_found_must_be_withdrawn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
