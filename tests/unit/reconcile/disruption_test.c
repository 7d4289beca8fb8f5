/* The checks of the one gate that depend on what the sandbox cannot easily arrange. */
#include "reconcile/safety/disruption.h"

#include "kube/references.h"
#include "reconcile/config/trial.h"
#include "reconcile/observe/inventory.h"
#include "reconcile/safety/leaving.h"
#include "reconcile/safety/sets.h"
#include "reconcile/safety/turn.h"
#include "tests/support/test.h"

#define OWN_NAME "db-tikv-peer.ns.svc"

static Member *member(const ComponentPlan *w, int ordinal)
{
    return &w->group->members.items[ordinal];
}

static Snapshot *snapshot(const ComponentPlan *w)
{
    return (Snapshot *)w->s;
}

/* Stores that have served for an hour, one in each of these zones. */
static ComponentPlan *tikv_in(const char *zones, int replicas)
{
    static const Settings settings = DEFAULT_SETTINGS;
    static const ContainerStatus running = {.running_since = DAY - HOUR};
    Snapshot *s = NEW(Snapshot);
    ComponentPlan *w = NEW(ComponentPlan);
    PdView *pd = &s->database.pd;

    *s = (Snapshot){.now = DAY, .settings = &settings, .leaders_known = true, .group[TIKV].known = true};
    s->cluster = kind_decode(
        &cluster_kind,
        json_literal("{'metadata':{'name':'db','namespace':'ns'},'spec':{'tikv':{'replicas':%d}}}", replicas));
    *pd = (PdView){.answered[PD_REPLICATION] = true, .max_replicas = 3, .location_labels = text_split("zone", ',')};
    pd->answered[PD_REGION_COUNT] = true;
    for (int i = 0; zones[i]; i++) {
        PdStore *store = PUSH(pd->stores, (PdStore){(uint64_t)i + 1, text_format("db-tikv-%d." OWN_NAME ":1", i),
                                                    .state = STORE_UP, .node_state = 1});

        PUSH(store->labels, (Pair){"zone", text_slice(zones + i, 1)});
    }
    for (int i = 0; zones[i]; i++) {
        Member *one = PUSH(s->group[TIKV].members, (Member){i, pod_name(s->cluster, TIKV, i), .container = &running,
                                                            .id = (uint64_t)i + 1, .store = &pd->stores.items[i]});

        one->pod =
            kind_decode(&pod_kind, json_literal("{'metadata':{'uid':'u','creationTimestamp':'1970-01-01T01:00:00Z'}}"));
        one->running = one->up = one->ready = one->serving = true;
    }
    *w = (ComponentPlan){
        TIKV, "TiKV", s, &s->cluster->spec.component[TIKV], &s->group[TIKV], NEW(Plan), NEW(ComponentLedger)};
    w->ledger->replicas = (int64_t)strlen(zones);
    return w;
}

static const char *obstacle(const ComponentPlan *w, int ordinal, Disruption why)
{
    return disruption_obstacle(w, member(w, ordinal), why).text;
}

static void a_new_pod_that_finds_no_node_holds_up_no_rollout_but_a_replacement(void **state)
{
    ComponentPlan *w = tikv_in("abcde", 5);
    Member *added = member(w, 4);

    added->running = added->up = added->ready = added->serving = false;
    assert_contains(obstacle(w, 0, FOR_RESTART), "db-tikv-4");
    added->id = 0;
    added->store = NULL;
    assert_null(obstacle(w, 0, FOR_RESTART));
    assert_contains(obstacle(w, 0, FOR_REPLACEMENT), "db-tikv-4");
    /* With two stores left it stands for one that was removed, and none can be spared. */
    for (int i = 2; i < 5; i++)
        snapshot(w)->database.pd.stores.items[i].state = STORE_TOMBSTONE;
    assert_contains(obstacle(w, 0, FOR_RESTART), "db-tikv-4");
}

static void a_replacement_waits_until_the_last_is_filled(void **state)
{
    ComponentPlan *w = tikv_in("abcde", 5);

    assert_null(obstacle(w, 1, FOR_REPLACEMENT));
    member(w, 0)->serving = false;
    assert_contains(obstacle(w, 1, FOR_REPLACEMENT), "db-tikv-0");
    member(w, 0)->serving = true;
    snapshot(w)->database.pd.stores.items[0].node_state = 0;
    assert_contains(obstacle(w, 1, FOR_REPLACEMENT), "still filling the new store on db-tikv-0");
    /* An older PD tells of no store's filling. */
    EACH (store, snapshot(w)->database.pd.stores)
        store->node_state = 0;
    assert_null(obstacle(w, 1, FOR_REPLACEMENT));
}

static void a_member_without_a_pod_is_held_until_the_template_is_written(void **state)
{
    ComponentPlan *w = tikv_in("abc", 3);
    TidbCluster *cluster = (TidbCluster *)w->s->cluster;
    const char *set = "{'spec':{'template':{'spec':{'containers':[{'name':'tikv','image':'tikv:%s'}]}}}}";

    pairs_set(&cluster->meta.annotations, "tidb.pingcap.com/tikv-partition", "1");
    member(w, 0)->pod = NULL;
    snapshot(w)->database.pd.stores.items[0].version = "8.1.1";
    w->ledger->current.image = "tikv:v8.5.1";
    snapshot(w)->group[TIKV].set = kind_decode(&stateful_set_kind, json_literal(set, "v8.1.1"));
    assert_string_equal(held_images(w), "0=tikv:v8.1.1");
    snapshot(w)->group[TIKV].set = kind_decode(&stateful_set_kind, json_literal(set, "v8.5.1"));
    assert_null(held_images(w));
}

static void the_last_store_of_an_isolated_zone_stays(void **state)
{
    ComponentPlan *last = tikv_in("aabc", 3), *one_of_two = tikv_in("abcc", 3);

    assert_null(obstacle(last, 3, FOR_SCALE_IN));
    snapshot(last)->database.pd.isolation_level = snapshot(one_of_two)->database.pd.isolation_level = "zone";
    assert_contains(obstacle(last, 3, FOR_SCALE_IN), "no store would remain in zone=c");
    assert_null(obstacle(one_of_two, 3, FOR_SCALE_IN));
}

static void a_store_of_another_cluster_must_have_caught_up(void **state)
{
    ComponentPlan *w = tikv_in("abc", 3);
    PdStore *peer = NEW(PdStore);

    *peer = (PdStore){9,
                      "other-tikv-0.other-tikv-peer.ns.svc:1",
                      "8.5.1",
                      STORE_UP,
                      .busy = true,
                      .started = (DAY - MINUTE) / SECOND};
    peer = PUSH(snapshot(w)->database.pd.stores, *peer);
    assert_contains(obstacle(w, 0, FOR_RESTART), "store 9 of another cluster is still catching up");
    peer->started = (DAY - HOUR) / SECOND;
    assert_null(obstacle(w, 0, FOR_RESTART));
}

static void a_tombstone_is_named_as_one(void **state)
{
    ComponentPlan *w = tikv_in("abcd", 4);
    Member *buried = member(w, 3);

    snapshot(w)->database.pd.stores.items[3].state = STORE_TOMBSTONE;
    *buried = (Member){3, buried->name, buried->pod, buried->container, .running = true};
    buried->data = kind_decode(&claim_kind, json_literal("{'metadata':{'labels':{'" LABEL_STORE_ID "':'4'}}}"));
    assert_contains(obstacle(w, 0, FOR_RESTART), "db-tikv-3 has the data of a store that is a Tombstone");
}

static void the_turn_is_taken_renewed_and_given_up(void **state)
{
    static const struct {
        Turn found;
        bool asks, permitted;
        const char *written; /* the holder; "" frees the turn */
    } cases[] = {
        {{0}, true, false, OWN_NAME},
        {{"other", DAY + MINUTE, 7}, true, false, NULL},
        {{"other", DAY - MINUTE, 7}, true, false, OWN_NAME},
        {{OWN_NAME, DAY + 9 * MINUTE, 7}, true, true, NULL},
        {{OWN_NAME, DAY + 4 * MINUTE, 7}, true, true, OWN_NAME},
        {{OWN_NAME, DAY + MINUTE, 7}, true, false, OWN_NAME},
        {{OWN_NAME, DAY + MINUTE, 7}, false, false, ""},
        {{"other", DAY - MINUTE, 7}, false, false, NULL},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        ComponentPlan *w = tikv_in("abc", 3);

        snapshot(w)->group[TIKV].shared = true;
        snapshot(w)->database.turns = (Turns){.answered = true, .of[TIKV] = cases[i].found};
        assert_int_equal(cases[i].asks && request_disruption(w, member(w, 0), FOR_RESTART, ""), cases[i].permitted);
        w->plan->steps.count = 0;
        plan_turn(w);
        assert_int_equal(w->plan->steps.count, cases[i].written != NULL);
        EACH (step, w->plan->steps) {
            assert_string_equal(text_or(step->turn.value.holder, ""), cases[i].written);
            assert_int_equal(step->turn.value.revision, cases[i].found.revision);
        }
    }
}

static void a_turn_that_cannot_be_read_is_not_free(void **state)
{
    static const char *const replies[] = {"", "<html>", "{}", "{\"kvs\":[]}"};
    ComponentPlan *w = tikv_in("abc", 3);

    snapshot(w)->group[TIKV].shared = true;
    for (size_t i = 0; i < COUNT(replies); i++) {
        snapshot(w)->database.turns =
            turns_read(&(HttpCall){.status = 200, .reply = replies[i], .reply_size = strlen(replies[i])});
        assert_false(w->s->database.turns.answered);
        assert_contains(obstacle(w, 0, FOR_RESTART), "has yet to get the turn");
    }
    snapshot(w)->database.turns = turns_read(&(HttpCall){.status = 404, .reply = ""});
    assert_contains(obstacle(w, 0, FOR_RESTART), "enable-grpc-gateway");
}

static void no_store_leaves_on_an_answer_that_did_not_come(void **state)
{
    ComponentPlan *uncounted = tikv_in("abcd", 3), *joined = tikv_in("abcd", 3);

    assert_null(obstacle(uncounted, 3, FOR_SCALE_IN));
    snapshot(uncounted)->database.pd.answered[PD_REGION_COUNT] = false;
    assert_non_null(obstacle(uncounted, 3, FOR_SCALE_IN));

    snapshot(joined)->group[TIKV].shared = true;
    assert_contains(obstacle(joined, 3, FOR_SCALE_IN), "needs 3 other stores that serve, and 2 do");
    snapshot(joined)->database.turns.answered = true;
    assert_null(obstacle(joined, 3, FOR_SCALE_IN));
}

static void a_store_that_a_new_leader_has_not_heard_from_still_holds_its_zone(void **state)
{
    ComponentPlan *w = tikv_in("aabc", 4);

    snapshot(w)->database.pd.isolation_level = "zone";
    member(w, 3)->up = member(w, 3)->serving = false;
    assert_contains(obstacle(w, 3, FOR_REPLACEMENT), "no store would remain in zone=c");
    snapshot(w)->pd_trusted = true;
    assert_null(obstacle(w, 3, FOR_REPLACEMENT));
}

static void such_a_store_is_not_given_up_for_a_storage_class_that_does_not_exist(void **state)
{
    ComponentPlan *w = tikv_in("abcd", 4);

    ((ComponentSpec *)w->spec)->storage_class = "absent";
    member(w, 3)->up = member(w, 3)->serving = false;
    assert_contains(new_volumes_can_be_made(w, member(w, 3)).text, "no StorageClass \"absent\"");
    snapshot(w)->pd_trusted = true;
    assert_null(new_volumes_can_be_made(w, member(w, 3)).text);
}

/* Two Ready TiDBs that are due for an upgrade. The probe of the second has just gone unanswered. */
static ComponentPlan *tidb_with_a_missed_probe(void)
{
    ComponentPlan *w = tikv_in("ab", 2);
    Member *unheard = member(w, 1);

    w->id = TIDB;
    snapshot(w)->group[TIDB] = *w->group;
    w->ledger->current.image = "tidb:v8.5.2";
    EACH_MEMBER (one, w) {
        Member *server = member(w, one->ordinal);

        server->id = 0;
        server->store = NULL;
        server->pod = kind_decode(
            &pod_kind,
            json_literal("{'metadata':{'uid':'u'},'spec':{'containers':[{'name':'tidb','image':'tidb:v8.5.1'}]},"
                         "'status':{'conditions':[{'type':'Ready','status':'True'}]}}"));
    }
    unheard->up = unheard->ready = unheard->serving = false;
    unheard->seen.failing_since = DAY;
    return w;
}

static void a_missed_probe_skips_no_pause_of_ddl_until_it_lasts(void **state)
{
    ComponentPlan *w = tidb_with_a_missed_probe();

    assert_contains(obstacle(w, 1, FOR_RESTART), "must first pause user DDL");
    snapshot(w)->now += 2 * MINUTE;
    assert_lacks(text_or(obstacle(w, 1, FOR_RESTART), ""), "must first pause user DDL");
}

static void a_missed_probe_wipes_no_last_server(void **state)
{
    ComponentPlan *w = tidb_with_a_missed_probe();

    member(w, 0)->running = member(w, 0)->up = member(w, 0)->ready = member(w, 0)->serving = false;
    assert_non_null(volumes_hold_nothing(w, member(w, 1)).text);
    member(w, 1)->probe.answered = true;
    assert_null(volumes_hold_nothing(w, member(w, 1)).text);
}

static void missed_probes_skip_no_trial_of_an_online_key(void **state)
{
    ComponentPlan *w = tidb_with_a_missed_probe();
    ConfigEdit edit =
        config_edit(w, &(Rendering){.image = w->ledger->current.image, .config = "[log]\nlevel = \"info\"\n"},
                    &(Rendering){.image = w->ledger->current.image, .config = "[log]\nlevel = \"warn\"\n"});

    member(w, 0)->outdated = true;
    snapshot(w)->now += HOUR;
    assert_false(passes_trial(w, &edit));
    member(w, 1)->probe.answered = true;
    assert_true(passes_trial(w, &edit));
}

static void pd_gets_half_a_minute_between_removals_and_to_elect_a_leader(void **state)
{
    static const PdMember healthy = {.healthy = true};
    ComponentPlan *w = tikv_in("abc", 1);
    ComponentPlan all[COMPONENT_COUNT] = {[TIKV] = *w};

    w->id = PD;
    w->all = all;
    snapshot(w)->history.bootstrapped = true;
    for (int i = 0; i < 3; i++) {
        member(w, i)->store = NULL;
        member(w, i)->peer = &healthy;
    }
    snapshot(w)->group[PD] = *w->group;
    w->ledger->departure = (Departure){"u", DAY - 29 * SECOND};
    snapshot(w)->history.pd_silent_since = w->ledger->departure.at;
    assert_contains(obstacle(w, 1, FOR_SCALE_IN), "PD is settling");
    assert_contains(obstacle(w, 2, FOR_DEPARTURE), "may yet elect");

    snapshot(w)->now += SECOND;
    assert_lacks(text_or(obstacle(w, 1, FOR_SCALE_IN), ""), "PD is settling");
    assert_null(obstacle(w, 2, FOR_DEPARTURE));
}

static void a_pod_needs_all_that_it_names_but_the_optional(void **state)
{
    References found = pod_references(json_literal(
        "{'volumes': [{'secret': {'secretName': 'a'}}, {'configMap': {'name': 'a'}}, {'secret': {'secretName': 'x', 'optional': true}},"
        " {'persistentVolumeClaim': {'claimName': 'b'}}, {'projected': {'sources': [{'secret': {'name': 'c'}}]}}],"
        " 'initContainers': [{'envFrom': [{'configMapRef': {'name': 'd'}}, {'secretRef': {'name': 'a'}}]}],"
        " 'containers': [{'env': [{'value': 'e'}, {'valueFrom': {'secretKeyRef': {'name': 'f'}}}]}], 'imagePullSecrets': [{'name': 'y'}]}"));
    Texts names = {0};

    EACH (reference, found)
        PUSH(names, text_format("%s/%s", reference->kind->plural, reference->name));
    assert_string_equal(texts_join(names, " "),
                        "secrets/a configmaps/a persistentvolumeclaims/b secrets/c configmaps/d secrets/f");
}

static int secret_status;

static void answer_for_secret(Outside *outside, HttpCall *call)
{
    call->status = secret_status;
    call->reply = "{}";
    call->reply_size = 2;
}

static void a_secret_counts_as_there_only_if_it_is_or_may_not_be_read(void **state)
{
    static const int statuses[] = {200, 403, 404, 400, 401, 408, 500};
    const StatefulSet set = {.template = json_literal("{'spec':{'volumes':[{'secret':{'secretName':'a'}}]}}")};
    Buf verdicts = {0};

    for (size_t i = 0; i < COUNT(statuses); i++) {
        secret_status = statuses[i];
        MissingReference missing =
            missing_reference_of(&(Outside){.call_api = answer_for_secret}, &(Inventory){0}, &set);

        buf_add(&verdicts, missing.unanswered ? "?" : missing.title ? "n" : "y");
    }
    assert_string_equal(buf_text(&verdicts), "yyn????");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_new_pod_that_finds_no_node_holds_up_no_rollout_but_a_replacement),
        TEST(a_replacement_waits_until_the_last_is_filled),
        TEST(a_member_without_a_pod_is_held_until_the_template_is_written),
        TEST(the_last_store_of_an_isolated_zone_stays),
        TEST(a_store_of_another_cluster_must_have_caught_up),
        TEST(a_tombstone_is_named_as_one),
        TEST(the_turn_is_taken_renewed_and_given_up),
        TEST(a_turn_that_cannot_be_read_is_not_free),
        TEST(no_store_leaves_on_an_answer_that_did_not_come),
        TEST(a_store_that_a_new_leader_has_not_heard_from_still_holds_its_zone),
        TEST(such_a_store_is_not_given_up_for_a_storage_class_that_does_not_exist),
        TEST(a_missed_probe_skips_no_pause_of_ddl_until_it_lasts),
        TEST(a_missed_probe_wipes_no_last_server),
        TEST(missed_probes_skip_no_trial_of_an_online_key),
        TEST(pd_gets_half_a_minute_between_removals_and_to_elect_a_leader),
        TEST(a_pod_needs_all_that_it_names_but_the_optional),
        TEST(a_secret_counts_as_there_only_if_it_is_or_may_not_be_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
