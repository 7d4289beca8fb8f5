/* The routes besides an edit of the spec: the StatefulSet, its partition, and deletions. */
#include "api/protection.h"
#include "base/log.h"
#include "tests/support/reviews.h"

#define UPSTREAM "system:serviceaccount:tidb-admin:tidb-controller-manager"
#define PARTITION(n) "'updateStrategy':{'type':'RollingUpdate','rollingUpdate':{'partition':" #n "}}"
#define TEMPLATE(version) "'template':{'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:" version "'}]}}"
#define ANNOTATED(key, value) "{'metadata':{'annotations':{'" key "':'" value "'}}}"
#define CANARY(n) ANNOTATED("tidb.pingcap.com/tikv-partition", #n)
#define PROTECTED ANNOTATED(ANNOTATION_PROTECTION, "true")
#define TERMINATING "{'metadata':{'deletionTimestamp':'2025-01-01T00:00:00Z'}}"
#define CRASHING "{'status':{'conditions':null,'containerStatuses':[{'name':'tikv','restartCount':3}]}}"

/* Two of five Pods are upgraded from v8.5.2 to v8.5.3. */
static Json rolling_set(void)
{
    return merged(idle_set("tikv", 5, "v8.5.3"),
                  "{'spec':{" PARTITION(3) "},'status':{'updateRevision':'r2','updatedReplicas':2}}");
}

static Json pod_of(const char *component, int ordinal, bool upgraded)
{
    return merged(JSON_AT(idle_set(component, 5, upgraded ? "v8.5.3" : "v8.5.2"), "spec", "template"),
                  "{'kind':'Pod','metadata':{'name':'orders-%s-%d','namespace':'db','labels':{'" LABEL_REVISION
                  "':'%s'}},'status':{'conditions':[{'type':'Ready','status':'True'}]}}",
                  component, ordinal, upgraded ? "r2" : "r1");
}

static Json claim_of(const char *template, const char *component, int ordinal)
{
    return merged(pod_of(component, ordinal, false),
                  "{'kind':'PersistentVolumeClaim','metadata':{'name':'%s-orders-%s-%d','labels':{'" LABEL_STORE_ID
                  "':'4'}},'spec':null,'status':{'phase':'Bound','conditions':null}}",
                  template, component, ordinal);
}

/* Each text is a merge patch of what the caches hold: "orders" in the middle of that upgrade. */
typedef struct Scene {
    const char *cluster, *set, *upgraded_pods;
    bool reconciled, without_pods;
} Scene;

static const WebhookOptions *in(Scene scene)
{
    WebhookOptions *options = NEW(WebhookOptions);
    Json pods[6] = {[5] = pod_of("pd", 0, false)};

    for (int i = 0; i < 5; i++)
        pods[i] = merged(pod_of("tikv", i, i >= 3), "%s", i >= 3 ? text_or(scene.upgraded_pods, "{}") : "{}");
    options->clusters = CACHE(&cluster_kind, merged(upgrading_cluster(), "%s", text_or(scene.cluster, "{}")));
    options->sets = CACHE(&stateful_set_kind, merged(rolling_set(), "%s", text_or(scene.set, "{}")));
    options->pods = cache_holding(&pod_kind, pods, scene.without_pods ? 0 : COUNT(pods));
    options->reconciled = scene.reconciled;
    return options;
}

static Outcome edit_set(Scene scene, const char *patch)
{
    Json before = merged(rolling_set(), "%s", text_or(scene.set, "{}"));

    return validated(in(scene), before, merged(before, "%s", patch));
}

static Outcome deleting(Scene scene, Json object)
{
    return validated(in(scene), object, (Json){0});
}

static void a_person_may_not_raise_the_partition_above_upgraded_pods(void **state)
{
    assert_refused(edit_set((Scene){0}, "{'spec':{" PARTITION(4) "}}"),
                   "cannot rise from 3 to 4: orders-tikv-3 is already upgraded, and if lost would go back to "
                   "pingcap/tikv:v8.5.2.");
    assert_refused(edit_set((Scene){.without_pods = true}, "{'spec':{" PARTITION(5) "}}"), "[partition-raised]");
    assert_refused(edit_set((Scene){0}, "{'spec':{" PARTITION(5) "," TEMPLATE("v8.5.4") "}}"), "[partition-raised]");
    assert_admitted(edit_set((Scene){.set = "{'spec':{" PARTITION(1) "}}"}, "{'spec':{" PARTITION(3) "}}"));
    assert_admitted(edit_set((Scene){.upgraded_pods = CRASHING}, "{'spec':{" PARTITION(5) "}}"));
    assert_admitted(edit_set((Scene){.set = "{'status':{'updateRevision':'r1'}}"}, "{'spec':{" PARTITION(5) "}}"));
}

static void lowering_it_respects_the_canary_and_the_reconciler(void **state)
{
    const char *on_delete = "{'spec':{'updateStrategy':{'type':'OnDelete','rollingUpdate':null}}}";
    Outcome freed = edit_set((Scene){0}, "{'spec':{" PARTITION(2) "}}");

    assert_admitted(freed);
    assert_contains(freed.warnings, "would restart the TiKV Pods from 2 up");
    assert_refused(edit_set((Scene){CANARY(3)}, "{'spec':{" PARTITION(2) "}}"), "[partition-below-canary]");
    assert_refused(edit_set((Scene){CANARY(3)}, "{'spec':{'updateStrategy':null}}"), "[partition-below-canary]");
    assert_admitted(edit_set((Scene){CANARY(2)}, "{'spec':{" PARTITION(2) "}}"));
    assert_refused(edit_set((Scene){.set = on_delete, .reconciled = true}, "{'spec':{" PARTITION(0) "}}"),
                   "[set-rolls-unguarded]");
}

static void the_canary_does_not_rise_above_upgraded_pods(void **state)
{
    Json before = upgrading_cluster(), raised = merged(before, CANARY(4));
    Outcome ours = validated(in((Scene){.reconciled = true}), before, raised);
    Outcome level = validated(in((Scene){0}), before, merged(before, CANARY(3)));

    assert_refused(validated(in((Scene){0}), before, raised),
                   "rises from 0 to 4, but orders-tikv-3 is already upgraded");
    assert_refused(validated(NULL, before, raised), "[canary-above-upgraded]");
    assert_admitted(ours);
    assert_contains(ours.warnings, "The rollout stops where it is");
    assert_admitted(level);
    assert_contains(level.warnings, "[canary-needs-stock-webhook]");
    assert_admitted(validated(NULL, merged(before, CANARY(5)), raised));
    assert_admitted(validated(NULL, idle_cluster(), merged(idle_cluster(), CANARY(4))));
}

static void edits_that_wedge_the_operator_or_lose_data_are_refused(void **state)
{
    static const Pair cases[] = {
        {"{'spec':{'ordinals':{'start':1}}}", "[set-renumbered]"},
        {"{'spec':{'persistentVolumeClaimRetentionPolicy':{'whenDeleted':'Delete'}}}", "[set-deletes-claims]"},
        {"{'spec':{'persistentVolumeClaimRetentionPolicy':{'whenScaled':'Delete'}}}", "[set-deletes-claims]"},
        {"{'metadata':{'labels':{'" LABEL_MANAGED_BY "':null}}}", "[set-disowned]"},
        {"{'metadata':{'annotations':null}}", "[set-disowned]"},
    };
    Scene scene = {.set = ANNOTATED(ANNOTATION_UPSTREAM_APPLIED, "{}")}, going = {TERMINATING, .set = scene.set};

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_refused(edit_set(scene, cases[i].key), cases[i].value);
        assert_admitted(edit_set(going, cases[i].key));
    }
    assert_string_equal(edit_set(scene, "{'metadata':{'labels':{'team':'db'},'finalizers':[]}}").warnings, "");
    assert_contains(edit_set(scene, "{'spec':{'replicas':7}}").warnings,
                    "spec.tikv.replicas of TidbCluster orders is 5");
    assert_contains(edit_set(scene, "{'spec':{" TEMPLATE("v8.5.4") "}}").warnings, "[set-edit-undone]");
}

static void an_upgraded_pod_below_the_partition_stays(void **state)
{
    const char *raised = "{'spec':{" PARTITION(5) "}}";
    Json upgraded = pod_of("tikv", 4, true);
    Outcome refused = deleting((Scene){.set = raised}, upgraded);

    assert_refused(refused, "would go back to pingcap/tikv:v8.5.2");
    assert_refused(refused, "annotate --overwrite tidbclusters orders 'tidegate.io/allow=upgraded-pod-deleted until");
    assert_refused(deleting((Scene){.set = raised}, merged(upgraded, CRASHING)), "[upgraded-pod-deleted]");
    assert_admitted(deleting((Scene){0}, upgraded));
    assert_admitted(deleting((Scene){.set = raised}, pod_of("tikv", 0, false)));
    assert_admitted(deleting((Scene){.set = raised}, merged(upgraded, TERMINATING)));
    assert_admitted(deleting((Scene){TERMINATING, raised}, upgraded));
    /* The repairs: of an image that works nowhere, and of what a revert leaves behind. */
    assert_admitted(deleting((Scene){.set = raised, .upgraded_pods = CRASHING}, merged(upgraded, CRASHING)));
    assert_admitted(deleting((Scene){.set = "{'spec':{" PARTITION(5) "},'status':{'updateRevision':'r1'}}"}, upgraded));
    /* A rollout of config. */
    const char *old_image = "{'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:v8.5.2'}]}}";
    assert_admitted(deleting((Scene){.set = raised, .upgraded_pods = old_image}, merged(upgraded, "%s", old_image)));
}

#define STORE_4(patch) "{'status':{'tikv':{'stores':{'4':" patch "}}}}"

static void the_claim_of_a_live_store_stays(void **state)
{
    Json claim = claim_of("tikv", "tikv", 1);
    Outcome down = deleting((Scene){STORE_4("{'state':'Down'}")}, claim);

    assert_refused(deleting((Scene){0}, claim), "tikv-orders-tikv-1: holds the data of store 4 of orders-tikv-1");
    assert_refused(deleting((Scene){0}, claim_of("tikv-raft-log", "tikv", 1)), "[live-claim-deleted]");
    assert_refused(deleting((Scene){STORE_4("{'state':'Offline'}")}, claim), "which is Offline");
    assert_refused(deleting((Scene){"{'status':null}"}, claim), "is not known to be removed");
    assert_admitted(down);
    assert_contains(down.warnings, "which is Down");
    assert_admitted(deleting((Scene){STORE_4("null")}, claim));
    assert_admitted(deleting((Scene){0}, claim_of("tikv", "tikv", 5)));
    assert_admitted(deleting((Scene){0}, claim_of("logs", "tidb", 0)));
    assert_admitted(deleting((Scene){0}, merged(claim, ANNOTATED(ANNOTATION_DEFER_DELETING, "now"))));
    assert_admitted(deleting((Scene){0}, merged(claim, "{'status':{'phase':'Pending'}}")));
    assert_admitted(deleting((Scene){TERMINATING}, claim));
    assert_admitted(deleting((Scene){"{'metadata':{'name':'other'}}"}, claim));
    assert_admitted(validated(NULL, claim, (Json){0}));
    assert_admitted(
        deleting((Scene){ANNOTATED("tidegate.io/allow", "live-claim-deleted until 2999-01-01T00:00:00Z")}, claim));
}

static void the_claim_of_a_pd_goes_only_once_it_is_lost(void **state)
{
    Json claim = claim_of("pd", "pd", 0);

    assert_refused(deleting((Scene){0}, claim), "the PD member orders-pd-0, which is live");
    assert_refused(deleting((Scene){"{'status':null}"}, claim), "which is live");
    assert_refused(
        deleting((Scene){"{'spec':{'suspendAction':{'suspendStatefulSet':true}},'status':null}", .without_pods = true},
                 claim),
        "only suspended");
    assert_admitted(deleting((Scene){"{'status':{'pd':{'members':{'orders-pd-0':{'health':false}}}}}"}, claim));
    assert_admitted(deleting((Scene){"{'status':{'pd':{'synced':false}}}", .without_pods = true}, claim));
    assert_admitted(deleting((Scene){"{'spec':{'pd':{'replicas':0}}}", .without_pods = true}, claim));
}

static void protection_is_opt_in_and_never_holds_up_a_teardown(void **state)
{
    static const char *const kinds[] = {"TidbCluster", "Backup", "Restore", "BackupSchedule"};
    const char *namespace_controller = "system:serviceaccount:kube-system:namespace-controller";

    for (size_t i = 0; i < COUNT(kinds); i++) {
        Json object = json_literal("{'kind':'%s','metadata':{'name':'orders'},'spec':{'invalid':1}}", kinds[i]);
        Json protected = merged(object, PROTECTED);

        assert_admitted(deleting((Scene){0}, object));
        assert_admitted(deleting((Scene){0}, merged(object, ANNOTATED(ANNOTATION_PROTECTION, "false"))));
        assert_refused(deleting((Scene){0}, protected), " orders " ANNOTATION_PROTECTION "- [deletion-protected]");
        assert_admitted(deleting((Scene){0}, merged(protected, TERMINATING)));
        assert_admitted(submit(NULL, ROUTE_VALIDATE, review_of((Write){protected, .user = namespace_controller})));
        assert_admitted(deleting(
            (Scene){0},
            merged(protected, ANNOTATED("tidegate.io/allow", "deletion-protected until 2999-01-01T00:00:00Z"))));
    }
    assert_admitted(deleting((Scene){0}, rolling_set()));
    assert_refused(deleting((Scene){PROTECTED}, rolling_set()), "belongs to TidbCluster orders, which is protected");
    assert_refused(deleting((Scene){PROTECTED}, claim_of("tikv", "tikv", 5)), "[deletion-protected]");
    assert_admitted(deleting((Scene){PROTECTED}, pod_of("tikv", 0, false)));
    assert_admitted(
        deleting((Scene){PROTECTED}, merged(claim_of("tikv", "tikv", 5), ANNOTATED(ANNOTATION_DEFER_DELETING, "now"))));
}

static Json upstreams_patch(const WebhookOptions *options, const char *stored, const char *edit)
{
    Json before = merged(rolling_set(), "%s", stored);
    const char *review = review_of((Write){before, merged(before, "%s", edit), .user = UPSTREAM});

    assert_admitted(submit(options, ROUTE_VALIDATE, review));
    return submit(options, ROUTE_MUTATE, review).patch;
}

static void upstream_keeps_its_partition_when_it_scales_during_a_rollout(void **state)
{
    const char *kept = "[{'op':'replace','path':'/spec/updateStrategy/rollingUpdate/partition','value':3}]";
    const char *scale_out = "{'spec':{'replicas':6," PARTITION(6) "}}";
    static const Pair untouched[] = {
        {"{}", "{'spec':{" PARTITION(2) "}}"},
        {"{}", "{'spec':{'replicas':6}}"}, /* its own result */
        {"{}", "{'spec':{'replicas':2," PARTITION(2) "}}"},
        {"{}", "{'spec':{" PARTITION(5) "," TEMPLATE("v8.5.4") "}}"},
        {"{'status':{'currentRevision':'r2'}}", "{'spec':{" PARTITION(5) "}}"},
        {"{'status':null}", "{'spec':{" PARTITION(5) "}}"},
        {"{'spec':{'updateStrategy':{'type':'OnDelete','rollingUpdate':null}}}", "{'spec':{" PARTITION(5) "}}"},
        {"{'metadata':{'labels':null}}", "{'spec':{" PARTITION(5) "}}"},
    };

    assert_json(upstreams_patch(NULL, "{}", scale_out), kept);
    assert_json(upstreams_patch(NULL, "{}", "{'spec':{'replicas':4," PARTITION(4) "}}"), kept);
    assert_json(upstreams_patch(in((Scene){CANARY(4)}), "{}", "{'spec':{" PARTITION(5) "}}"), kept);
    assert_json(upstreams_patch(&(WebhookOptions){.policy.warn_only = true}, "{}", scale_out), kept);
    assert_null(
        upstreams_patch(&(WebhookOptions){.policy.levels = text_split("partition-raised=off", ',')}, "{}", scale_out)
            .at);
    for (size_t i = 0; i < COUNT(untouched); i++)
        assert_null(upstreams_patch(NULL, untouched[i].key, untouched[i].value).at);
    assert_null(submit(NULL, ROUTE_MUTATE,
                       review_of((Write){rolling_set(), merged(rolling_set(), "%s", scale_out), .user = "alice"}))
                    .patch.at);
}

/* They run under an account that each user names, and Go's structs add empty maps to the spec that they send back. */
static void upstreams_jobs_write_status_even_on_a_faulty_object(void **state)
{
    static const char *const kinds[] = {"Backup", "Restore"};
    static const char *const phases[] = {"Scheduled", "Running", "Failed", "Complete"};

    for (size_t i = 0; i < COUNT(kinds); i++) {
        Json stored = json_literal("{'kind':'%s','metadata':{'name':'b'},'spec':{'br':{'cluster':'gone'},"
                                   "'s3':{'bucket':'','prefix':'p'}},'status':{'phase':'Scheduled'}}",
                                   kinds[i]);

        for (size_t j = 0; j < COUNT(phases); j++) {
            Json written = merged(stored,
                                  "{'spec':{'resources':{},'s3':{'bucket':null,'provider':''}},'status':{'phase':'%s',"
                                  "'timeStarted':null,'conditions':[{'type':'%s','status':'True'}]}}",
                                  phases[j], phases[j]);
            const char *review =
                review_of((Write){stored, written, .user = "system:serviceaccount:db:tidb-backup-manager"});

            assert_admitted(submit(in((Scene){0}), ROUTE_VALIDATE, review));
            assert_null(submit(NULL, ROUTE_MUTATE, review).patch.at);
            stored = written;
        }
    }
}

static void a_down_stores_claim_stays_while_a_majority_of_copies_could_go_with_it(void **state)
{
    Json claim = claim_of("tikv", "tikv", 1);
    Buf down = {0};

    JSON_EACH (store, JSON_AT(upgrading_cluster(), "status", "tikv", "stores")) {
        if (json_is(store.key, "4"))
            continue;
        buf_format(&down, "'%s':{'state':'Down'},", json_text(store.key));
        assert_refused(
            deleting((Scene){text_format("{'status':{'tikv':{'stores':{%s'4':{'state':'Down'}}}}}", buf_text(&down))},
                     claim),
            "of a region's 3 copies would be gone with it");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_person_may_not_raise_the_partition_above_upgraded_pods),
        TEST(lowering_it_respects_the_canary_and_the_reconciler),
        TEST(the_canary_does_not_rise_above_upgraded_pods),
        TEST(edits_that_wedge_the_operator_or_lose_data_are_refused),
        TEST(an_upgraded_pod_below_the_partition_stays),
        TEST(the_claim_of_a_live_store_stays),
        TEST(the_claim_of_a_pd_goes_only_once_it_is_lost),
        TEST(protection_is_opt_in_and_never_holds_up_a_teardown),
        TEST(upstream_keeps_its_partition_when_it_scales_during_a_rollout),
        TEST(upstreams_jobs_write_status_even_on_a_faulty_object),
        TEST(a_down_stores_claim_stays_while_a_majority_of_copies_could_go_with_it),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
