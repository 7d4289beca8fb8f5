/* The eviction hook where it needs no call, and the planner's side of a drain. */
#include "api/drain.h"
#include "base/log.h"
#include "reconcile/member/leaders.h"
#include "reconcile/operation/restart.h"
#include "tests/support/reviews.h"

#define DOWN "{'status':{'conditions':null}}"
#define NEW_POD                               \
    "{'metadata':{'labels':{'" LABEL_REVISION \
    "':'r2'}},'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:v8.5.3'}]}}"

typedef struct Scene {
    const char *component, *cluster, *set, *pods[5]; /* all but the first are merge patches */
    const char *options;                             /* the Eviction's deleteOptions */
    bool reconciled;
} Scene;

/* Evicts ordinal 0 of "orders". */
static Outcome evict(Scene scene)
{
    const char *component = text_or(scene.component, "tikv");
    int replicas = text_equal(component, "pd") ? 3 : 5;
    Json set = merged(idle_set(component, replicas, "v8.5.2"), "%s", text_or(scene.set, "{}")), pods[5];
    Json template = JSON_AT(idle_set(component, replicas, "v8.5.2"), "spec", "template");

    for (int i = 0; i < replicas; i++) {
        Json pod = merged(template,
                          "{'metadata':{'name':'orders-%s-%d','namespace':'db','uid':'u','labels':{'" LABEL_REVISION
                          "':'r1'}},'status':{'conditions':[{'type':'Ready','status':'True'}]}}",
                          component, i);
        pods[i] = merged(pod, "%s", text_or(scene.pods[i], "{}"));
    }
    WebhookOptions options = {.clusters =
                                  CACHE(&cluster_kind, merged(idle_cluster(), "%s", text_or(scene.cluster, "{}"))),
                              .sets = CACHE(&stateful_set_kind, set),
                              .pods = cache_holding(&pod_kind, pods, (size_t)replicas),
                              .reconciled = scene.reconciled};
    Json review = json_literal("{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview','request':{'uid':'1',"
                               "'operation':'CREATE','resource':{'resource':'pods'},'subResource':'eviction',"
                               "'namespace':'db','name':'orders-%s-0','userInfo':{'username':'alice'},"
                               "'object':{'kind':'Eviction','deleteOptions':%s}}}",
                               component, text_or(scene.options, "{}"));
    return submit(&options, ROUTE_VALIDATE, json_source(review));
}

static void with_no_reconciler_only_the_quorum_counts(void **state)
{
    (void)state;
    assert_admitted(evict((Scene){0}));
    assert_admitted(evict((Scene){"pd"}));
    Outcome outcome = evict((Scene){.pods[3] = DOWN});
    assert_refused(outcome, "orders-tikv-3 is not ready");
    assert_refused(outcome, "annotate --overwrite tidbclusters orders");
    assert_json(JSON_AT(outcome.response, "status", "code"), "429");
    assert_refused(evict((Scene){"pd", .pods[1] = DOWN}), "[eviction-breaks-quorum]");
    assert_refused(evict((Scene){.cluster = "{'status':{'tikv':{'stores':{'4':{'state':'Disconnected'}}}}}"}),
                   "is Disconnected");
    assert_refused(evict((Scene){.cluster = "{'status':null}", .pods[3] = DOWN}), "orders-tikv-3");
}

static void what_costs_nothing_may_go(void **state)
{
    (void)state;
    assert_admitted(evict((Scene){.pods = {DOWN, DOWN}, .reconciled = true}));
    assert_admitted(evict((Scene){.cluster = "{'status':{'tikv':{'stores':{'13':null}}}}", .pods[4] = DOWN}));
    assert_admitted(evict((Scene){"tidb", .pods[1] = DOWN, .reconciled = true}));
}

static void a_drain_changes_no_version_out_of_turn(void **state)
{
    const char *canary = "{'metadata':{'annotations':{'tidb.pingcap.com/tikv-partition':'4'}}}";
    const char *rolling = "{'status':{'updateRevision':'r2'}}";
    const char *partitioned =
        "{'spec':{'updateStrategy':{'rollingUpdate':{'partition':4}}},'status':{'updateRevision':'r2'}}";

    (void)state;
    assert_refused(evict((Scene){.cluster = canary, .set = rolling, .reconciled = true}), "outside the canary");
    assert_admitted(evict((Scene){.cluster = canary}));
    assert_admitted(evict((Scene){.cluster = canary, .set = partitioned}));
    assert_refused(evict((Scene){.set = partitioned, .pods[0] = NEW_POD}), "go back to pingcap/tikv:v8.5.2");
}

/* submit() fails on any call, so neither of these leaves a request. */
static void dry_runs_and_allowances_need_no_turn(void **state)
{
    (void)state;
    Outcome outcome = evict((Scene){.options = "{'dryRun':['All']}", .reconciled = true});
    assert_admitted(outcome);
    assert_contains(outcome.warnings, "would first wait for its turn");
    assert_admitted(
        evict((Scene){.cluster = "{'metadata':{'annotations':{'tidegate.io/allow':"
                                 "'eviction-awaits-turn,eviction-breaks-quorum until 2999-01-01T00:00:00Z'}}}",
                      .pods[1] = DOWN,
                      .reconciled = true}));
}

/* One store that has kept its leaders for 11 minutes, on a Pod with these annotations. */
static ComponentPlan *stuck_store(const char *annotations)
{
    static const Settings settings = DEFAULT_SETTINGS;
    Snapshot *s = NEW(Snapshot);
    ComponentPlan *w = NEW(ComponentPlan);
    Plan *plan = NEW(Plan);

    *s = (Snapshot){.now = DAY, .settings = &settings, .cluster = kind_decode(&cluster_kind, idle_cluster())};
    PUSH(s->database.pd.stores, (PdStore){.id = 4, .state = STORE_UP});
    PUSH(s->database.pd.evicted, 1);
    PUSH(s->group[TIKV].members,
         (Member){.name = "orders-tikv-0",
                  .pod =
                      kind_decode(&pod_kind, json_literal("{'metadata':{'uid':'u','annotations':{%s}}}", annotations)),
                  .id = 1,
                  .store = PUSH(s->database.pd.stores, (PdStore){.id = 1, .state = STORE_UP, .leaders = 9})});
    s->group[TIKV].known = true;
    plan->ledger.component[TIKV] =
        (ComponentLedger){.replicas = 1, .restart = {"orders-tikv-0", "u", DAY - 11 * MINUTE}};
    *w = (ComponentPlan){TIKV,
                         "TiKV",
                         s,
                         &s->cluster->spec.component[TIKV],
                         &s->group[TIKV],
                         plan,
                         .ledger = &plan->ledger.component[TIKV]};
    return w;
}

#define ASKED "'" ANNOTATION_DRAIN_UNTIL "':'1970-01-03T00:00:00Z'"
#define GRANTED "'" ANNOTATION_DRAIN_GRANTED "':'u'"

static void a_drain_waits_less_for_leaders_than_a_rollout(void **state)
{
    ComponentPlan *rollout = stuck_store(""), *drain = stuck_store(ASKED);

    (void)state;
    assert_false(drain_store(rollout, rollout->group->members.items));
    assert_true(drain_store(drain, drain->group->members.items));
}

static const char *restart_reasons(ComponentPlan *w)
{
    Texts reasons = {0};

    plan_restarts(w);
    EACH (step, w->plan->steps)
        PUSH(reasons, step->reason);
    return texts_join(reasons, " ");
}

static void the_mark_goes_before_the_restart_lock(void **state)
{
    ComponentPlan *abandoned = stuck_store(GRANTED), *forgotten = stuck_store(ASKED "," GRANTED);

    (void)state;
    assert_string_equal(restart_reasons(stuck_store(ASKED "," GRANTED)), "AwaitingEviction");
    assert_string_equal(restart_reasons(abandoned), "DrainWithdrawn");
    assert_non_null(abandoned->ledger->restart.pod);
    forgotten->ledger->restart = (Restart){0};
    assert_string_equal(restart_reasons(forgotten), "DrainWithdrawn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(with_no_reconciler_only_the_quorum_counts),     TEST(what_costs_nothing_may_go),
        TEST(a_drain_changes_no_version_out_of_turn),        TEST(dry_runs_and_allowances_need_no_turn),
        TEST(a_drain_waits_less_for_leaders_than_a_rollout), TEST(the_mark_goes_before_the_restart_lock),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
