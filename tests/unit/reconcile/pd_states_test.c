/* What the planner makes of a PD that is new, silent about its stores, without a region, or recovered. */
#include "reconcile/observe/survey.h"
#include "reconcile/plan.h"
#include "reconcile/safety/availability.h"
#include "reconcile/status.h"
#include "tests/support/test.h"

#define OLD "1970-01-01T01:00:00Z"

/* Three PD, three TiKV and one TiDB, whose Pods have run for long. A test changes it between passes. */
typedef struct Stage {
    Inventory inventory;
    Database database;
    History history;
    Ledger ledger;
    Millis now;
    const Snapshot *snapshot;
    ComponentPlan work[COMPONENT_COUNT];
} Stage;

static const char *host_of(ComponentId id, int ordinal)
{
    return text_format("db-%s-%d.db-%s-peer.ns.svc:1", components[id].name, ordinal, components[id].name);
}

static void add_pod(Stage *stage, ComponentId id, int ordinal, uint64_t identity)
{
    const char *name = components[id].name;

    PUSH(stage->inventory.pods,
         kind_decode(&pod_kind,
                     json_literal("{'metadata':{'name':'db-%s-%d','uid':'%s%d','creationTimestamp':'" OLD "'},"
                                  "'spec':{'nodeName':'n'},'status':{'containerStatuses':[{'name':'%s','state':"
                                  "{'running':{'startedAt':'" OLD "'}}}]}}",
                                  name, ordinal, name, ordinal, name)));
    if (components[id].holds_data)
        PUSH(stage->inventory.claims,
             kind_decode(&claim_kind,
                         json_literal("{'metadata':{'name':'%s-db-%s-%d','labels':{%s}}}", name, name, ordinal,
                                      identity ? text_format("'" LABEL_CLUSTER_ID "':'9','%s':'%d'",
                                                             id == PD ? LABEL_MEMBER_ID : LABEL_STORE_ID, (int)identity)
                                               : "")));
}

static void list_member(Stage *stage, int ordinal)
{
    PdMember *member =
        PUSH(stage->database.pd.members, (PdMember){"pd", .id = 100 + (uint64_t)ordinal, .healthy = true});

    PUSH(member->peer_urls, host_of(PD, ordinal));
    PUSH(member->client_urls, host_of(PD, ordinal));
}

static PdStore *list_store(Stage *stage, int ordinal)
{
    return PUSH(stage->database.pd.stores, (PdStore){1 + (uint64_t)ordinal, host_of(TIKV, ordinal), "8.5.1", STORE_UP,
                                                     .reported = true, .heartbeat = 1, .leaders = 3, .regions = 9});
}

static void record(Stage *stage, ComponentId id, int replicas)
{
    stage->ledger.component[id] =
        (ComponentLedger){.present = true, .replicas = replicas, .current.template = json_literal("{}")};
}

static Stage *new_cluster(int members)
{
    Stage *stage = NEW(Stage);

    stage->now = DAY;
    stage->ledger = (Ledger){LEDGER_FORMAT, 9, .immutable.instance = "db"};
    stage->inventory.cluster = kind_decode(
        &cluster_kind, json_literal("{'metadata':{'name':'db','namespace':'ns','uid':'u'},'spec':{'version':'v8.5.1',"
                                    "'pd':{'replicas':3,'requests':{'storage':'1Gi'}},'tidb':{'replicas':1},"
                                    "'tikv':{'replicas':3,'requests':{'storage':'1Gi'}}}}"));
    stage->database = (Database){.pd = {.cluster_id = 9, .leader_id = 100, .max_replicas = 3}, .pd_pod = "db-pd-0"};
    PdView *pd = &stage->database.pd;
    pd->answered[PD_MEMBERS] = pd->answered[PD_HEALTH] = pd->runs_no_cluster = pd->no_bootstrap_time = true;
    record(stage, PD, 3);
    for (int i = 0; i < 3; i++) {
        add_pod(stage, PD, i, i < members ? 100 + (uint64_t)i : 0);
        if (i < members)
            list_member(stage, i);
    }
    return stage;
}

static Stage *bootstrapped_cluster(bool served)
{
    Stage *stage = new_cluster(3);
    PdView *pd = &stage->database.pd;

    for (PdQuery query = PD_MEMBERS; query < PD_QUERY_COUNT; query++)
        pd->answered[query] = true;
    pd->runs_no_cluster = pd->no_bootstrap_time = false;
    pd->regions = served ? 9 : 0;
    record(stage, TIKV, 3);
    record(stage, TIDB, 1);
    add_pod(stage, TIDB, 0, 0);
    for (int i = 0; i < 3; i++) {
        add_pod(stage, TIKV, i, served ? 1 + (uint64_t)i : 0);
        list_store(stage, i)->heartbeat = served;
    }
    return stage;
}

/* One pass, this much later. Returns every step as "Reason: message", and keeps the records of a recovery. */
static const char *pass_after(Stage *stage, Millis time)
{
    static const Settings settings = DEFAULT_SETTINGS;
    ConfigMap *map = kind_decode(&config_map_kind, json_literal("{'metadata':{'name':'db-tidegate-ledger'}}"));
    Texts steps = {0};

    pairs_set(&map->data, LEDGER_KEY, ledger_write(&stage->ledger));
    stage->inventory.ledger = map;
    Snapshot *s = snapshot_of(&stage->inventory, &settings);
    snapshot_add_database(s, &stage->database, &stage->history, stage->now += time);
    const Plan *plan = plan_with(stage->snapshot = s, stage->work);
    stage->history = s->history;
    stage->ledger.rejoin = plan->ledger.rejoin;
    stage->ledger.hidden_evictions = plan->ledger.hidden_evictions;
    EACH (step, plan->steps)
        PUSH(steps, text_format("%s: %s", step->reason, step->message));
    return texts_join(steps, "\n");
}

static void no_store_starts_until_a_new_pd_has_its_members(void **state)
{
    const char *growing = pass_after(new_cluster(2), 0);

    assert_contains(growing, "TiKV waits to be created: the first store needs all of PD, which has 2 of its 3");
    assert_contains(growing, "db-pd-2 has not joined the cluster yet. To start with fewer, lower spec.pd.replicas");
    assert_contains(pass_after(new_cluster(3), 0), "creating the StatefulSet db-tikv");

    Stage *joined_late = new_cluster(2);
    joined_late->database.pd.answered[PD_STORES] = true;
    list_store(joined_late, 7);
    assert_contains(pass_after(joined_late, 0), "creating the StatefulSet db-tikv");
}

static void pd_does_not_grow_under_a_bootstrap_nor_wait_for_ever(void **state)
{
    Stage *stage = new_cluster(1);

    record(stage, TIKV, 3);
    assert_contains(pass_after(stage, 0), "db-pd-1 waits to join: the first store may be bootstrapping");
    assert_lacks(pass_after(stage, MINUTE), "may join");
    assert_contains(pass_after(stage, MINUTE), "db-pd-1 may join");
}

static void a_join_waits_until_etcd_counts_the_last_one(void **state)
{
    Stage *stage = new_cluster(2);

    assert_lacks(pass_after(stage, 0), "may join");
    assert_lacks(pass_after(stage, 5 * SECOND), "may join");
    assert_contains(pass_after(stage, SECOND), "db-pd-2 may join");
}

static void a_failed_list_of_stores_is_unknown_whatever_the_bootstrap_time(void **state)
{
    for (int stepping_down = 0; stepping_down <= 1; stepping_down++) {
        Stage *stage = bootstrapped_cluster(true);
        PdView *pd = &stage->database.pd;

        pd->answered[PD_STORES] = false;
        pd->stores.count = 0;
        pd->no_bootstrap_time = true;
        pd->runs_no_cluster = stepping_down;
        assert_lacks(pass_after(stage, 0), "RecoveringPD");
        assert_false(stage->snapshot->group[TIKV].known);
    }
    Stage *fresh = new_cluster(3);
    pass_after(fresh, 0);
    assert_true(fresh->snapshot->group[TIKV].known);
    fresh->database.pd.runs_no_cluster = false;
    pass_after(fresh, 0);
    assert_false(fresh->snapshot->group[TIKV].known);
}

static bool says_no_region(Stage *stage)
{
    assert_lacks(pass_after(stage, 0), "NoFirstRegion");
    return text_contains(pass_after(stage, 2 * MINUTE), "NoFirstRegion: PD is bootstrapped but has no region");
}

static void only_a_lost_bootstrap_is_named_as_one(void **state)
{
    Stage *marked = bootstrapped_cluster(false), *unasked = bootstrapped_cluster(false);
    Stage *recovered = bootstrapped_cluster(true), *elected = bootstrapped_cluster(false);

    assert_true(says_no_region(bootstrapped_cluster(false)));
    marked->database.pd.recovering = true;
    assert_false(says_no_region(marked));
    unasked->database.pd.answered[PD_REGION_COUNT] = false;
    assert_false(says_no_region(unasked));
    recovered->database.pd.regions = 0;
    EACH (store, recovered->database.pd.stores)
        store->heartbeat = 0;
    assert_false(says_no_region(recovered));
    assert_true(says_no_region(elected));
    elected->database.pd.leader_id = 101;
    assert_lacks(pass_after(elected, SECOND), "NoFirstRegion");
}

static void a_list_without_stores_begins_the_restarts_and_wipes_nothing(void **state)
{
    Stage *stage = bootstrapped_cluster(true);

    stage->database.pd.stores.count = 0;
    PUSH(stage->ledger.component[TIKV].removing, 3);
    const char *steps = pass_after(stage, 0);
    assert_int_equal(stage->ledger.rejoin.stage, REJOIN_TIKV);
    assert_string_equal(texts_join(stage->ledger.rejoin.pods, " "), "tikv0 tikv1 tikv2");
    assert_lacks(steps, "DeletingClaim");
    assert_lacks(steps, "replace-volume");
    assert_lacks(pass_after(stage, HOUR), "db-tidb-0 is to restart");

    for (int i = 0; i < 3; i++)
        list_store(stage, i);
    assert_contains(pass_after(stage, SECOND), "db-tidb-0 is to restart");
    stage->ledger.rejoin.pods.items[0] = "the Pod before";
    assert_lacks(pass_after(stage, SECOND), "RecoveringPD");
    assert_int_equal(stage->ledger.rejoin.stage, REJOIN_NONE);
}

/* A heartbeat between pd-recover and PD's restart saves that store's record again. */
static void a_short_list_counts_only_if_regions_lack_copies(void **state)
{
    Stage *recovered = bootstrapped_cluster(true), *removed = bootstrapped_cluster(true);

    recovered->database.pd.stores.count = removed->database.pd.stores.count = 2;
    list_store(removed, 7);
    assert_lacks(pass_after(recovered, 0), "RecoveringPD");
    assert_contains(pass_after(recovered, 30 * SECOND), "RecoveringPD");
    assert_string_equal(texts_join(recovered->ledger.rejoin.pods, " "), "tikv2");
    pass_after(removed, 0);
    assert_lacks(pass_after(removed, HOUR), "RecoveringPD");
}

static void an_eviction_that_a_recovered_pd_could_not_load_is_begun_again(void **state)
{
    Stage *stage = bootstrapped_cluster(true);

    stage->database.pd.scheduling = true;
    stage->database.pd.stores.count = 0;
    PUSH(stage->ledger.evictions, 2);
    pass_after(stage, 0);
    stage->ledger.evictions.count = 0;
    assert_lacks(pass_after(stage, SECOND), "EvictingLeaders");
    for (int i = 0; i < 3; i++)
        list_store(stage, i);
    assert_contains(pass_after(stage, SECOND), "moving the leaders off db-tikv-1");
    PUSH(stage->ledger.evictions, 2);
    PUSH(stage->database.pd.evicted, 2);
    assert_contains(pass_after(stage, SECOND), "letting leaders return to store 2");
    assert_int_equal(stage->ledger.hidden_evictions.count, 0);
}

static void a_suspension_is_not_counted_as_silence(void **state)
{
    Stage *stage = bootstrapped_cluster(true);

    stage->database = (Database){0};
    stage->ledger.component[PD].suspended = true;
    pass_after(stage, 0);
    assert_lacks(pass_after(stage, HOUR), "PDUnavailable");
    stage->ledger.component[PD].suspended = false;
    assert_lacks(pass_after(stage, SECOND), "PDUnavailable");
    assert_contains(pass_after(stage, 2 * MINUTE), "PDUnavailable");
}

static void a_member_whose_health_is_unknown_is_not_removed_as_unhealthy(void **state)
{
    for (int answered = 0; answered <= 1; answered++) {
        Stage *stage = bootstrapped_cluster(true);

        ((TidbCluster *)stage->inventory.cluster)->spec.component[PD].replicas = 2;
        stage->database.pd.answered[PD_HEALTH] = answered;
        EACH (member, stage->database.pd.members)
            member->healthy = answered && member->id != 102;
        const char *steps = pass_after(stage, 0);
        assert_int_equal(text_contains(steps, "removing db-pd-2 from the cluster"), answered);
        assert_int_equal(text_contains(steps, "db-pd-2 cannot leave the cluster"), !answered);
    }
}

static void a_silent_pd_with_members_elsewhere_is_stopped_only_once_declared_lost(void **state)
{
    static const struct {
        const char *annotation, *peers;
        bool stopped;
    } cases[] = {
        {"null", "null", true},
        {"null", "{'other-pd-0':{'health':true}}", false},
        {"'8'", "{'other-pd-0':{'health':true}}", false},
        {"'9'", "{'other-pd-0':{'health':true}}", true},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Stage *stage = new_cluster(3);

        stage->database = (Database){0};
        stage->inventory.cluster = kind_decode(
            &cluster_kind, json_literal("{'metadata':{'name':'db','namespace':'ns','uid':'u','annotations':"
                                        "{'tidegate.io/refound-pd':%s}},'status':{'pd':{'peerMembers':%s}},"
                                        "'spec':{'version':'v8.5.1','pd':{'replicas':0,'requests':{'storage':'1Gi'}}}}",
                                        cases[i].annotation, cases[i].peers));
        assert_lacks(pass_after(stage, 0), "scaling PD in from 3 to 0");
        const char *steps = pass_after(stage, 2 * MINUTE);
        assert_int_equal(text_contains(steps, "scaling PD in from 3 to 0"), cases[i].stopped);
        assert_int_equal(text_contains(steps, "may need the votes of these"), !cases[i].stopped);
    }
}

static Stage *sharing_pd_with_four(void)
{
    Stage *stage = new_cluster(3);

    stage->inventory.cluster = kind_decode(
        &cluster_kind, json_literal("{'metadata':{'name':'db','namespace':'ns','uid':'u'},"
                                    "'spec':{'version':'v8.5.1','pd':{'replicas':3,'requests':{'storage':'1Gi'}}},"
                                    "'status':{'pd':{'peerMembers':{'a':{},'b':{},'c':{},'d':{}}}}}"));
    return stage;
}

static Millis time_for_health(Stage *stage)
{
    HttpBatch batch = {0};

    pass_after(stage, 0);
    assert_true(survey_next(survey_begin(stage->snapshot, &stage->history, stage->now), &batch));
    EACH (call, batch.calls)
        if (text_ends_with((*call)->url, "/health"))
            return (*call)->timeout;
    return 0;
}

static void pd_has_time_to_probe_the_members_of_other_clusters(void **state)
{
    assert_int_equal(time_for_health(new_cluster(3)), 8 * SECOND);
    assert_int_equal(time_for_health(sharing_pd_with_four()), 14 * SECOND);
}

static void a_suspended_pd_keeps_its_peers_in_status(void **state)
{
    Stage *stage = sharing_pd_with_four();

    pass_after(stage, 0);
    Plan *plan = stage->work[PD].plan;
    assert_contains(tree_print(status_patch(stage->snapshot, plan, (Conditions){0})), "\"peerMembers\":null");
    plan->ledger.component[PD].suspended = true;
    assert_lacks(tree_print(status_patch(stage->snapshot, plan, (Conditions){0})), "peerMembers");
}

static void a_busy_store_holds_a_rollout_only_after_its_start(void **state)
{
    static const struct {
        const char *version;
        Millis run_time, up_time;
        bool busy, unreported, caught_up;
    } cases[] = {
        {"8.5.1", 15 * SECOND, .caught_up = true},
        {"8.5.1", 9 * MINUTE, .busy = true},
        {"8.5.1", 10 * MINUTE, .busy = true, .caught_up = true},
        {"8.5.1", MINUTE, .unreported = true},
        {"7.5.4", 15 * SECOND, .caught_up = true},
        {"7.5.3", MINUTE, 29 * SECOND},
        {"7.5.3", MINUTE, 30 * SECOND, .caught_up = true},
        {"8.0.0", 15 * SECOND},
        {"None", 15 * SECOND},
    };
    Stage *stage = bootstrapped_cluster(true);

    pass_after(stage, 0);
    for (size_t i = 0; i < COUNT(cases); i++) {
        Member member = {
            .container = &(ContainerStatus){.running_since = stage->now - cases[i].run_time},
            .store = &(PdStore){.version = cases[i].version, .busy = cases[i].busy, .reported = !cases[i].unreported},
            .seen.up_since = stage->now - cases[i].up_time};

        if (store_caught_up(&stage->work[TIKV], &member) != cases[i].caught_up)
            fail_msg("case %zu", i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_store_starts_until_a_new_pd_has_its_members),
        TEST(pd_does_not_grow_under_a_bootstrap_nor_wait_for_ever),
        TEST(a_join_waits_until_etcd_counts_the_last_one),
        TEST(a_failed_list_of_stores_is_unknown_whatever_the_bootstrap_time),
        TEST(only_a_lost_bootstrap_is_named_as_one),
        TEST(a_list_without_stores_begins_the_restarts_and_wipes_nothing),
        TEST(a_short_list_counts_only_if_regions_lack_copies),
        TEST(an_eviction_that_a_recovered_pd_could_not_load_is_begun_again),
        TEST(a_suspension_is_not_counted_as_silence),
        TEST(a_member_whose_health_is_unknown_is_not_removed_as_unhealthy),
        TEST(a_silent_pd_with_members_elsewhere_is_stopped_only_once_declared_lost),
        TEST(pd_has_time_to_probe_the_members_of_other_clusters),
        TEST(a_suspended_pd_keeps_its_peers_in_status),
        TEST(a_busy_store_holds_a_rollout_only_after_its_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
