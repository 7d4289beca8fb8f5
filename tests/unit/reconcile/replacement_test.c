/* A replacement of volumes: its spares, and its end after the old store has left. */
#include "reconcile/operation/new_volumes.h"
#include "reconcile/operation/replace.h"
#include "reconcile/safety/volumes.h"
#include "tests/support/test.h"

enum { OLD_STORE = 4, NEW_STORE = 9 };

/* Its one member has a fresh claim and keeps exiting, while PD has had a new store at its address for an hour. */
static ComponentPlan *replacing(ComponentId id, const char *claim_labels)
{
    static const Settings settings = DEFAULT_SETTINGS;
    static const ContainerStatus exited = {.terminated = true};
    static const PdStore store = {.id = NEW_STORE, .state = STORE_DISCONNECTED};
    Snapshot *s = NEW(Snapshot);
    Plan *plan = NEW(Plan);
    ComponentPlan *all = NEW_ARRAY(ComponentPlan, COMPONENT_COUNT);

    *s = (Snapshot){.now = DAY, .settings = &settings};
    s->cluster = kind_decode(
        &cluster_kind, json_literal("{'metadata':{'name':'db'},'spec':{'%s':{'replicas':1}}}", components[id].name));
    Member *member = PUSH(s->group[id].members, (Member){0, pod_name(s->cluster, id, 0), .container = &exited,
                                                         .id = NEW_STORE, .store = &store, .started = true});
    member->pod = kind_decode(&pod_kind, json_literal("{'metadata':{'name':'%s'}}", member->name));
    member->data = kind_decode(&claim_kind, json_literal("{'metadata':{'name':'data','labels':{%s}}}", claim_labels));
    member->seen.failing_since = DAY - HOUR;
    s->group[id].known = true;
    plan->ledger.component[id] = (ComponentLedger){.replicas = 1, .replacement = {member->name, OLD_STORE}};
    begin_component_plans(all, s, plan);
    return &all[id];
}

static uint64_t store_to_go(ComponentPlan *w)
{
    plan_replacement(w);
    return w->ledger->replacement.id;
}

static Member *member_of(const ComponentPlan *w)
{
    return w->group->members.items;
}

static void a_store_that_registered_on_the_deleted_volume_goes_too(void **state)
{
    assert_int_equal(store_to_go(replacing(TIKV, "")), NEW_STORE);
    assert_int_equal(store_to_go(replacing(TIFLASH, "")), NEW_STORE);
}

static void but_only_once(void **state)
{
    ComponentPlan *w = replacing(TIKV, "");

    assert_int_equal(store_to_go(w), NEW_STORE);
    member_of(w)->id = NEW_STORE + 1;
    assert_int_equal(store_to_go(w), NEW_STORE);
}

static void one_that_has_served_or_still_may_stays(void **state)
{
    ComponentPlan *running = replacing(TIKV, ""), *recent = replacing(TIKV, ""), *serving = replacing(TIKV, "");

    member_of(running)->running = true;
    member_of(recent)->seen.failing_since = DAY - SECOND;
    member_of(serving)->running = member_of(serving)->serving = true;
    assert_int_equal(store_to_go(replacing(TIKV, "'" LABEL_STORE_ID "':'9'")), OLD_STORE);
    assert_int_equal(store_to_go(running), OLD_STORE);
    assert_int_equal(store_to_go(recent), OLD_STORE);
    assert_int_equal(store_to_go(serving), 0);
}

static void one_that_serves_from_a_deleted_claim_goes_too(void **state)
{
    ComponentPlan *w = replacing(TIKV, "");

    member_of(w)->running = member_of(w)->serving = true;
    ((Claim *)member_of(w)->data)->meta.deleted_at = DAY;
    assert_int_equal(store_to_go(w), NEW_STORE);
}

static void a_store_that_has_run_is_not_taken_for_unused_because_pd_lacks_it(void **state)
{
    ComponentPlan *w = replacing(TIFLASH, "");
    Member *member = member_of(w);

    member->id = 0;
    member->store = NULL;
    PUSH(((Snapshot *)w->s)->database.pd.stores, (PdStore){.id = OLD_STORE, .state = STORE_UP});
    assert_false(may_have_joined_unseen(w, member));
    member->data =
        kind_decode(&claim_kind, json_literal("{'metadata':{'name':'data','annotations':{'" ANNOTATION_STARTED_VERSION
                                              "':'v8.5.1'}}}"));
    assert_true(may_have_joined_unseen(w, member));
}

/* It was made for volumes that the spec has since taken back, and its Pod cannot be made again with them. */
static void a_spare_that_never_joined_gets_the_volumes_of_the_spec(void **state)
{
    ComponentPlan *w = replacing(PD, "");
    Snapshot *s = (Snapshot *)w->s;
    Member *spare = PUSH(s->group[PD].members, (Member){1, "db-pd-1"});

    ((TidbCluster *)s->cluster)->spec.replace_claims = true;
    *w->ledger = (ComponentLedger){.replicas = 2, .spares = 1};
    s->group[PD].set = kind_decode(&stateful_set_kind, json_literal("{'metadata':{'name':'db-pd'}}"));
    w->set_current = true;
    spare->data = kind_decode(
        &claim_kind, json_literal("{'metadata':{'name':'pd-db-pd-1','annotations':{'" ANNOTATION_VOLUMES "':'log'}}}"));
    PUSH(spare->claims, spare->data);
    plan_replacement(w);
    assert_int_not_equal(w->plan->steps.count, 0);
    assert_contains(w->plan->steps.items[0].message, "db-pd-1");
}

static int64_t spares_added(bool copies_known, int64_t copies)
{
    ComponentPlan *w = replacing(TIKV, "");
    Snapshot *s = (Snapshot *)w->s;
    Member *member = member_of(w);

    ((TidbCluster *)s->cluster)->spec.replace_claims = true;
    *w->ledger = (ComponentLedger){.replicas = 1};
    s->group[TIKV].set = kind_decode(&stateful_set_kind, json_literal("{'metadata':{'name':'db-tikv'}}"));
    w->set_current = true;
    member->data = kind_decode(
        &claim_kind, json_literal("{'metadata':{'name':'data','annotations':{'" ANNOTATION_VOLUMES "':'log'}}}"));
    member->running = member->up = member->serving = true;
    member->seen.failing_since = 0;
    s->database.pd = (PdView){.answered[PD_REPLICATION] = copies_known, .max_replicas = copies};
    plan_new_volumes(w);
    return w->ledger->spares;
}

static void no_spare_is_added_until_pd_says_that_a_store_could_leave_again(void **state)
{
    assert_int_equal(spares_added(true, 1), 1);
    assert_int_equal(spares_added(true, 3), 0);
    assert_int_equal(spares_added(false, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_store_that_registered_on_the_deleted_volume_goes_too),
        TEST(but_only_once),
        TEST(a_spare_that_never_joined_gets_the_volumes_of_the_spec),
        TEST(no_spare_is_added_until_pd_says_that_a_store_could_leave_again),
        TEST(one_that_serves_from_a_deleted_claim_goes_too),
        TEST(a_store_that_has_run_is_not_taken_for_unused_because_pd_lacks_it),
        TEST(one_that_has_served_or_still_may_stays),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
