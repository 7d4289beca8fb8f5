/* Scale-in against upgrade: every route, both orders, and the repairs that must pass. */
#include "base/log.h"
#include "tests/support/reviews.h"

#define SCALE_IN "{'spec':{'tikv':{'replicas':4}}}"
#define UPGRADE "{'spec':{'version':'v8.5.3'}}"
#define HALF_DONE "{'status':{'updatedReplicas':2,'updateRevision':'r2'}}"

static Outcome edited(Json cluster, const char *patch)
{
    return validated(NULL, cluster, merged(cluster, "%s", patch));
}

static Json with_tikv_status(Json cluster, const char *status)
{
    return merged(cluster, "{'status':{'tikv':%s}}", status);
}

static Json leaving_cluster(void)
{
    return with_tikv_status(merged(idle_cluster(), SCALE_IN), "{'phase':'Scale','stores':{'13':{'state':'Offline'}}}");
}

static Json tikv_pod(int ordinal, const char *version, const char *patch)
{
    Json set = idle_set("tikv", 1, version);

    return merged(
        merged(JSON_AT(set, "spec", "template"), "{'metadata':{'name':'orders-tikv-%d','namespace':'db'}}", ordinal),
        "%s", patch);
}

static Json scale(const char *name, const char *spec)
{
    return json_literal("{'kind':'Scale','metadata':{'name':'%s'},'spec':%s}", name, spec);
}

static void the_refusal_says_what_why_and_how_far(void **state)
{
    Outcome outcome = edited(upgrading_cluster(), SCALE_IN);

    assert_refused(outcome, "spec.tikv.replicas: cannot scale in from 5 to 4 while TiKV is upgrading to v8.5.3 (2 of 5 "
                            "stores done). A departing store would be restarted and stall both. Wait for the upgrade, "
                            "then apply this again. [scale-in-during-upgrade]\n");
}

static void an_upgrade_starts_when_the_spec_differs_from_what_runs(void **state)
{
    assert_refused(edited(merged(idle_cluster(), UPGRADE), SCALE_IN), "upgrading to v8.5.3 (0 of 5 stores done)");
    assert_refused(edited(merged(idle_cluster(), "{'spec':{'tikv':{'version':'v8.5.4'}}}"), SCALE_IN), "to v8.5.4");
    assert_refused(edited(merged(idle_cluster(), "{'spec':{'tikv':{'baseImage':'x/tikv-fips'}}}"), SCALE_IN), "while");
}

static void a_pinned_component_is_not_part_of_the_upgrade(void **state)
{
    Json pinned = merged(idle_cluster(), "{'spec':{'tikv':{'version':'v8.5.2'}}}");

    assert_admitted(edited(merged(pinned, UPGRADE), SCALE_IN));
    assert_admitted(edited(pinned, "{'spec':{'version':'v8.5.3','tikv':{'replicas':4}}}"));
    assert_admitted(edited(merged(leaving_cluster(), "{'spec':{'tikv':{'version':'v8.5.2'}}}"), UPGRADE));
    assert_admitted(edited(leaving_cluster(), "{'spec':{'tidb':{'version':'v8.5.3'}}}"));
}

static void an_image_set_by_other_means_is_no_endless_upgrade(void **state)
{
    Json patched = merged(idle_cluster(), "{'spec':{'tikv':{'additionalContainers':[{'name':'tikv','image':'t:1'}]}}}");

    assert_admitted(edited(with_tikv_status(patched, "{'image':'t:1'}"), SCALE_IN));
    assert_admitted(
        edited(with_tikv_status(idle_cluster(), "{'image':'mirror:5000/p/tikv:v8.5.2@sha256:0'}"), SCALE_IN));
}

static void progress_is_the_count_of_updated_pods(void **state)
{
    /* OnDelete: the current revision stays behind for ever. */
    assert_admitted(edited(with_tikv_status(idle_cluster(), "{'statefulSet':{'currentRevision':'old'}}"), SCALE_IN));
    /* In TiDB Operator, the phase Scale hides Upgrade. */
    assert_refused(edited(with_tikv_status(upgrading_cluster(), "{'phase':'Scale'}"), SCALE_IN), "2 of 5");
    /* After a revert the revisions are equal while Pods still run the abandoned one. */
    assert_refused(
        edited(with_tikv_status(idle_cluster(), "{'phase':'Scale','statefulSet':{'updatedReplicas':3}}"), SCALE_IN),
        "3 of 5");
    assert_admitted(edited(with_tikv_status(idle_cluster(), "{'statefulSet':{'updatedReplicas':4}}"), SCALE_IN));
}

static void a_terminating_pod_is_not_an_outdated_one(void **state)
{
    Json cluster = with_tikv_status(idle_cluster(), "{'statefulSet':{'updatedReplicas':4,'updateRevision':'r2'}}");
    WebhookOptions options = {.pods =
                                  CACHE(&pod_kind, tikv_pod(1, "v8.5.2",
                                                            "{'metadata':{'deletionTimestamp':'2025-01-01T00:00:00Z',"
                                                            "'labels':{'controller-revision-hash':'r2'}}}"))};

    assert_false(edited(cluster, SCALE_IN).allowed);
    assert_admitted(validated(&options, cluster, merged(cluster, SCALE_IN)));
}

static void state_is_read_from_the_old_object_and_the_caches(void **state)
{
    Json erased = merged(upgrading_cluster(), "{'status':null}");
    WebhookOptions options = {.sets = CACHE(&stateful_set_kind, merged(idle_set("tikv", 5, "v8.5.3"), HALF_DONE))};

    assert_false(validated(NULL, upgrading_cluster(), merged(erased, SCALE_IN)).allowed);
    assert_admitted(
        validated(NULL, idle_cluster(), with_tikv_status(merged(idle_cluster(), SCALE_IN), "{'phase':'Upgrade'}")));
    assert_refused(validated(&options, erased, merged(erased, SCALE_IN)), "2 of 5");

    /* The set of another cluster with the same instance label. */
    options.sets = CACHE(&stateful_set_kind, merged(merged(idle_set("tikv", 5, "v8.5.3"), HALF_DONE),
                                                    "{'metadata':{'name':'orders-extra-tikv'}}"));
    assert_admitted(validated(&options, idle_cluster(), merged(idle_cluster(), SCALE_IN)));
}

static void a_rollout_of_the_same_image_is_not_called_a_new_version(void **state)
{
    WebhookOptions options = {.pods = CACHE(&pod_kind, tikv_pod(0, "v8.5.3", "{}"))};

    assert_refused(validated(&options, upgrading_cluster(), merged(upgrading_cluster(), SCALE_IN)), "new Pod template");
}

static void the_planners_reason_is_quoted(void **state)
{
    Json cluster = merged(upgrading_cluster(), "{'status':{'conditions':[{'type':'Progressing','status':'True',"
                                               "'message':'orders-tikv-2: 40 leaders still to move'}]}}");

    assert_refused(validated(&(WebhookOptions){.reconciled = true}, cluster, merged(cluster, SCALE_IN)),
                   "Status says: \"orders-tikv-2: 40 leaders still to move\".");
    assert_lacks(edited(cluster, SCALE_IN).refusal, "leaders");

    cluster = merged(cluster, "{'status':{'conditions':[{'type':'Progressing','status':'False','message':'idle'},"
                              "{'type':'Blocked','status':'True','message':'orders-tikv-3 is crashing'}]}}");
    assert_refused(validated(&(WebhookOptions){.reconciled = true}, cluster, merged(cluster, SCALE_IN)), "is crashing");
}

static void tiflash_is_judged_like_tikv(void **state)
{
    Json cluster = merged(idle_cluster(), "{'spec':{'tiflash':{'replicas':2}},'status':{'tiflash':{'phase':'Normal',"
                                          "'image':'pingcap/tiflash:v8.5.2','stores':{"
                                          "'80':{'podName':'orders-tiflash-0','state':'Up'},"
                                          "'81':{'podName':'orders-tiflash-1','state':'Up'}}}}}");
    const char *scale_in = "{'spec':{'tiflash':{'replicas':0}}}";

    assert_admitted(edited(cluster, scale_in));
    assert_refused(edited(merged(cluster, UPGRADE), scale_in), "spec.tiflash.replicas: cannot scale in from 2 to 0");
    assert_refused(edited(merged(cluster, "%s", scale_in), UPGRADE), "while TiFlash is scaling in (store 80 of");
}

static void what_holds_no_store_scales_freely(void **state)
{
    Json grown = merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':8}}}");
    Json newcomer = with_tikv_status(merged(idle_cluster(), UPGRADE),
                                     "{'stores':null,'bootStrapped':null,'statefulSet':{'readyReplicas':0}}");

    assert_admitted(edited(upgrading_cluster(), "{'spec':{'tidb':{'replicas':0},'tikv':{'replicas':9}}}"));
    assert_admitted(edited(grown, "{'spec':{'tikv':{'replicas':5}}}"));
    assert_false(edited(grown, SCALE_IN).allowed);
    assert_admitted(edited(newcomer, SCALE_IN));
    assert_admitted(
        edited(merged(idle_cluster(), "{'status':null}"), "{'spec':{'version':'v9','tikv':{'replicas':1}}}"));
}

static void a_store_is_assumed_unless_there_is_evidence(void **state)
{
    Json grown = merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':6}}}");
    WebhookOptions options = {
        .pods = CACHE(&pod_kind, tikv_pod(5, "v8.5.3", "{'metadata':{'labels':{'" LABEL_STORE_ID "':'16'}}}"))};

    assert_false(edited(with_tikv_status(upgrading_cluster(), "{'stores':null,'synced':false}"), SCALE_IN).allowed);
    assert_false(validated(&options, grown, upgrading_cluster()).allowed);
}

static void the_version_waits_for_leaving_stores(void **state)
{
    assert_refused(edited(leaving_cluster(), UPGRADE),
                   "spec.version: cannot change from v8.5.2 to v8.5.3 while TiKV is scaling in (store 13 of "
                   "orders-tikv-4 is Offline).");
    assert_refused(edited(merged(idle_cluster(), SCALE_IN), UPGRADE), "is still to be removed");
    assert_refused(edited(leaving_cluster(), "{'spec':{'tikv':{'version':'v8.5.3'}}}"), "spec.tikv.version: cannot");
    assert_refused(edited(leaving_cluster(), "{'spec':{'tikv':{'baseImage':'m/tikv'}}}"),
                   "spec.tikv.baseImage: cannot change from pingcap/tikv:v8.5.2 to m/tikv:v8.5.2");
    assert_refused(edited(merged(leaving_cluster(), "{'spec':{'version':'v8.5.3','tikv':{'version':'v8.5.2'}}}"),
                          "{'spec':{'tikv':{'version':null}}}"),
                   "spec.tikv.version: cannot change from v8.5.2 to v8.5.3");
}

static void a_failover_extra_is_not_leaving(void **state)
{
    Json cluster =
        with_tikv_status(merged(idle_cluster(), SCALE_IN), "{'failureStores':{'4':{'podName':'orders-tikv-1'}}}");

    assert_admitted(edited(cluster, UPGRADE));
}

static void repairs_pass_during_a_scale_in(void **state)
{
    Json mistyped = merged(leaving_cluster(), "{'spec':{'version':'v8.55.3'}}");
    Json stuck = with_tikv_status(mistyped, "{'image':'pingcap/tikv:v8.55.3','statefulSet':{'updatedReplicas':1,"
                                            "'readyReplicas':4,'updateRevision':'r2'}}");
    const char *back = "{'spec':{'version':'v8.5.2'}}";

    assert_admitted(edited(leaving_cluster(), "{'spec':{'tikv':{'replicas':5}}}"));
    assert_admitted(edited(leaving_cluster(), "{'spec':{'tikv':{'replicas':3,'config':''}}}"));
    assert_admitted(edited(merged(idle_cluster(), SCALE_IN), "{'spec':{'version':'v8.5.3','tikv':{'replicas':5}}}"));
    assert_admitted(edited(mistyped, back));
    assert_admitted(edited(mistyped, UPGRADE));
    assert_admitted(edited(stuck, back));
    assert_admitted(edited(stuck, UPGRADE));
    assert_false(edited(with_tikv_status(stuck, "{'statefulSet':{'readyReplicas':5}}"), back).allowed);
}

static void both_in_one_edit_says_which_half_goes_first(void **state)
{
    const char *both = "{'spec':{'version':'v8.5.4','tikv':{'replicas':4}}}";
    Outcome idle = edited(idle_cluster(), both);

    assert_refused(idle, "cannot scale in from 5 to 4 in the edit that changes spec.version from v8.5.2 to v8.5.4.");
    assert_refused(idle, "Apply the scale-in first, wait until its stores are gone, then change spec.version.");
    assert_lacks(idle.refusal, "upgrade-during-scale-in");
    assert_refused(edited(upgrading_cluster(), both), "Apply the change of spec.version first");
    /* Taking back an upgrade that has not reached TiKV leaves a plain scale-in. */
    assert_admitted(edited(merged(idle_cluster(), UPGRADE), "{'spec':{'version':'v8.5.2','tikv':{'replicas':4}}}"));
}

static void the_stateful_set_is_a_route_too(void **state)
{
    const char *smaller = "{'spec':{'replicas':4}}";
    const char *newer = "{'spec':{'template':{'spec':{'containers':[{'name':'tikv','image':'pingcap/tikv:v8.5.3'}]}}}}";
    Json idle = idle_set("tikv", 5, "v8.5.2"), rolling = merged(idle_set("tikv", 5, "v8.5.3"), HALF_DONE);
    Json tidb = merged(idle_set("tidb", 5, "v8.5.3"), HALF_DONE);
    WebhookOptions at_rest = {.clusters = CACHE(&cluster_kind, idle_cluster())};
    WebhookOptions pending = {.clusters = CACHE(&cluster_kind, merged(idle_cluster(), UPGRADE))};
    WebhookOptions leaving = {.clusters = CACHE(&cluster_kind, merged(idle_cluster(), SCALE_IN))};

    assert_refused(edited(rolling, smaller), "spec.replicas: cannot scale in from 5 to 4 while TiKV is upgrading to "
                                             "v8.5.3 (2 of 5 stores done)");
    assert_refused(validated(&pending, idle, merged(idle, "%s", smaller)), "annotate --overwrite tidbclusters orders");
    assert_refused(validated(&leaving, idle, merged(idle, "%s", newer)), "[upgrade-during-scale-in]");
    assert_refused(validated(&at_rest, idle, merged(merged(idle, "%s", newer), "%s", smaller)), "scale-in first");
    assert_admitted(validated(&at_rest, idle, merged(idle, "%s", smaller)));
    assert_admitted(validated(&at_rest, idle, merged(idle, "%s", newer)));
    assert_admitted(edited(rolling, "{'spec':{'replicas':6}}"));
    assert_admitted(edited(tidb, smaller));
    assert_admitted(edited(merged(rolling, "{'metadata':{'labels':null}}"), smaller));
}

static void and_so_is_its_scale(void **state)
{
    WebhookOptions options = {.clusters = CACHE(&cluster_kind, upgrading_cluster()),
                              .sets = CACHE(&stateful_set_kind, idle_set("tikv", 5, "v8.5.3"))};
    Json five = scale("orders-tikv", "{'replicas':5}");

    assert_refused(validated(&options, five, scale("orders-tikv", "{'replicas':4}")), "from 5 to 4 while TiKV");
    assert_refused(validated(&options, five, scale("orders-tikv", "{}")), "from 5 to 0");
    assert_admitted(validated(&options, five, scale("orders-tikv", "{'replicas':6}")));
    assert_admitted(validated(&options, scale("other-tikv", "{'replicas':5}"), scale("other-tikv", "{}")));
    assert_admitted(validated(NULL, five, scale("orders-tikv", "{}")));

    options.clusters =
        CACHE(&cluster_kind, merged(upgrading_cluster(), "{'metadata':{'annotations':{'tidegate.io/allow':"
                                                         "'scale-in-during-upgrade until 2999-01-01T00:00:00Z'}}}"));
    assert_admitted(validated(&options, five, scale("orders-tikv", "{'replicas':4}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_refusal_says_what_why_and_how_far),
        TEST(an_upgrade_starts_when_the_spec_differs_from_what_runs),
        TEST(a_pinned_component_is_not_part_of_the_upgrade),
        TEST(an_image_set_by_other_means_is_no_endless_upgrade),
        TEST(progress_is_the_count_of_updated_pods),
        TEST(a_terminating_pod_is_not_an_outdated_one),
        TEST(state_is_read_from_the_old_object_and_the_caches),
        TEST(a_rollout_of_the_same_image_is_not_called_a_new_version),
        TEST(the_planners_reason_is_quoted),
        TEST(tiflash_is_judged_like_tikv),
        TEST(what_holds_no_store_scales_freely),
        TEST(a_store_is_assumed_unless_there_is_evidence),
        TEST(the_version_waits_for_leaving_stores),
        TEST(a_failover_extra_is_not_leaving),
        TEST(repairs_pass_during_a_scale_in),
        TEST(both_in_one_edit_says_which_half_goes_first),
        TEST(the_stateful_set_is_a_route_too),
        TEST(and_so_is_its_scale),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
