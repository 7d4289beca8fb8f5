/* What the one gate keeps from happening. */
#include "tests/sandbox/scenario/scenario.h"

#define DISK "'requests': {'storage': '10Gi'}"

static void replacing_stops_while_new_volumes_do_not_work(void)
{
    start_cluster(1, 6, 0, NULL);
    leave_unguarded();
    edit("{'tikv': {'storageClassName': 'mistyped'}}");
    AWAIT(has_reason("Blocked", "VolumesNotReplaced") && !holds("Progressing"));
    kube("annotate pods -l app.kubernetes.io/component=tikv tidb.pingcap.com/replace-volume=true");
    AWAIT(says("Blocked", "there is no StorageClass \"mistyped\""));
    assert_int_equal(count_stores("Up"), 6);

    inject("hold", "db-tikv-*");
    edit("{'tikv': {'storageClassName': 'standard'}}");
    AWAIT(says("Blocked", "cannot leave the cluster to replace its volumes: db-tikv-* has not started"));
    give_it_a_chance();
    assert_int_equal(count_stores("Up"), 5);

    release("hold", "db-tikv-*");
    AWAIT(count_stores("Tombstone") == 6);
    await_rolled_out();
}

static Json clone_of_it(void)
{
    return get_object(here, "tidbclusters", "clone");
}

static bool clone_holds(const char *type)
{
    return json_is(json_get(condition_of(clone_of_it(), type), "status"), "True");
}

static void start_with_a_clone(void)
{
    start_cluster(3, 3, 0, NULL);
    apply(here,
          json_source(json_literal(
              "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'TidbCluster', 'metadata': {'name': 'clone'}, 'spec': {"
              " 'version': 'v8.5.1', 'cluster': {'name': 'db'}, 'pd': {'replicas': 3, " DISK
              "}, 'tikv': {'replicas': 3, " DISK "}}}")));
    AWAIT(clone_holds("RolledOut") && clone_holds("Ready"));
}

static void joined_clusters_restart_one_member_at_a_time(void)
{
    static const char *const restarted[] = {"pd", "tikv"};

    start_with_a_clone();
    for (size_t i = 0; i < COUNT(restarted); i++) {
        kube("patch tc db clone --type=merge -p '{\"spec\": {\"%s\": {\"annotations\": {\"again\": \"1\"}}}}'",
             restarted[i]);
        AWAIT(holds("RolledOut") && clone_holds("RolledOut"));
        assert_int_equal(text_split(stopped_pods(), ' ').count, 6 * (i + 1));
        assert_int_equal(most_stopped_at_once(restarted[i]), 1);
    }
    assert_true(once_said("Progressing", "the turn"));
    assert_string_equal(stopped_with_leaders(), "");
}

static void a_database_moves_to_its_clone(void)
{
    start_with_a_clone();
    AWAIT(json_count(json_get(cluster_status(here, "tikv"), "peerStores")) == 3);
    assert_contains(kubectl("-n %s delete tc db", here).err, "[joined-cluster-needs-it]");

    edit("{'pd': {'replicas': 0}}");
    AWAIT(says("Blocked", "Set spec.tikv.replicas to 0 first"));
    edit("{'tikv': {'replicas': 0}}");
    AWAIT(count_members() == 3 && holds("RolledOut"));
    assert_int_equal(count_stores("Tombstone"), 3);
    kube("delete tc db");
    AWAIT(count_pods("pd") == 3 && clone_holds("Ready"));
}

static void a_cluster_stays_while_another_has_only_tidb_on_it(void)
{
    start_cluster(1, 1, 0, NULL);
    apply(here, json_source(json_literal(
                    "{'apiVersion': 'pingcap.com/v1alpha1', 'kind': 'TidbCluster', 'metadata': {'name': 'clone'},"
                    " 'spec': {'version': 'v8.5.1', 'cluster': {'name': 'db'}, 'tidb': {'replicas': 1}}}")));
    AWAIT(clone_holds("Ready"));
    assert_contains(kubectl("-n %s delete tc db", here).err, "[joined-cluster-needs-it]");
    kube("delete tc clone");
    AWAIT(kubectl("-n %s delete tc db", here).status == 0);
}

static Run tidegate(const char *command)
{
    return shell(NULL, "timeout 120 " BUILD_DIR "/tidegate %s -n %s", command, here);
}

static void a_lost_pod_comes_back_on_the_release_that_it_ran(void)
{
    start_cluster(1, 3, 2, "{'version': 'v8.1.1'}");
    kube("annotate tc db tidb.pingcap.com/tikv-partition=2 tidb.pingcap.com/tidb-partition=1");
    const char *plan = shell(manifest_with("{'version': 'v8.5.1'}"), BUILD_DIR "/tidegate plan -n %s -f -", here).out;
    assert_contains(plan, "restart db-tikv-2");
    assert_contains(plan, "leave db-tikv-1 as it is: it is outside the canary");
    assert_contains(plan, "leave db-tidb-1 as it is: an earlier component's rollout is held");
    assert_contains(try_edit("{'version': 'v8.5.1'}").err, "[ddl-stays-paused]");
    AWAIT(says("Blocked", "TiKV is held at the canary (1 of 3") && !holds("Progressing"));

    for (int ordinal = 1; ordinal <= 2; ordinal++) {
        const char *pod = text_format("db-tikv-%d", ordinal), *uid = uid_of(get_pod(pod));

        kube("delete pod %s", pod);
        AWAIT(was_replaced(pod, uid));
        assert_contains(image_of(pod), ordinal == 1 ? ":v8.1.1" : ":v8.5.1");
    }
    kube("annotate pod db-tikv-0 tidb.pingcap.com/evict-leader=delete-pod");
    AWAIT(says("Blocked", "db-tikv-0 is next to restart*outside the canary"));
    assert_contains(image_of("db-tikv-0"), ":v8.1.1");

    kube("annotate tc db tidb.pingcap.com/tikv-partition-");
    AWAIT(says("Blocked", "TiDB is held at the canary (1 of 2") && says("DDLPaused", "tidb-partition") &&
          !holds("Progressing"));
    assert_true(json_true(json_get(cluster_truth(here), "ddlPaused")));
    assert_string_equal(versions_on("tikv-db-tikv-1"), "v8.1.1 v8.5.1");
    Run watch = tidegate("status db --watch");
    assert_int_equal(watch.status, 1);
    assert_contains(watch.err, "held at the canary");

    kube("annotate tc db tidb.pingcap.com/tidb-partition-");
    AWAIT(!holds("DDLPaused"));
    await_rolled_out();
}

static void no_pod_stops_for_a_template_that_cannot_start(void)
{
    start_cluster(3, 1, 1, NULL);
    edit("{'pd': {'env': [{'name': 'TOKEN', 'valueFrom': {'secretKeyRef': {'name': 'later', 'key': 'k'}}}]}}");
    AWAIT(says("Blocked", "needs the Secret later, which does not exist"));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), "");
    kube("create secret generic later --from-literal=k=v");
    await_rolled_out();
    assert_int_equal(text_split(stopped_pods(), ' ').count, 3);
}

static void a_capture_whose_reply_cannot_be_read_is_left_running(void)
{
    start_cluster(1, 1, 1, "{'ticdc': {'replicas': 2}}");
    inject("garbage", "db-ticdc-*");
    AWAIT(says("Progressing",
               "does not pass its health check (http://db-ticdc-*:8301/status: its reply cannot be read)"));
    give_it_a_chance();
    ask_for_restart("ticdc");
    AWAIT(says("Progressing", "is next to restart"));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), "");
    release("garbage", "db-ticdc-*");
    await_rolled_out();
}

static void the_planner_keeps_a_store_for_tiflashs_copies(void)
{
    start_cluster(1, 1, 1, "{'tiflash': {'replicas': 1, 'storageClaims': [{'resources': {" DISK "}}]}}");
    AWAIT(number_of(json_get(store_on("db-tiflash-0"), "learners")) > 0);
    leave_unguarded();
    edit("{'tiflash': {'replicas': 0}}");
    AWAIT(says("Blocked", "0 stores would remain, and a table has 1 TiFlash replicas"));
    assert_true(store_is("db-tiflash-0", "Up"));
}

static void an_evicted_store_reaches_zero_leaders_in_status(void)
{
    start_cluster(1, 3, 0, NULL);
    AWAIT(number_of(json_get(store_on("db-tikv-0"), "leaders")) > 0);
    kube("annotate pod db-tikv-0 tidb.pingcap.com/evict-leader=none");
    AWAIT(number_of(json_get(store_on("db-tikv-0"), "leaders")) == 0);
    AWAIT(number_of(JSON_AT(cluster_status(here, "tikv"), "stores", id_of(store_on("db-tikv-0")), "leaderCount")) == 0);
}

static void status_names_a_pause_and_a_lost_quorum(void)
{
    start_cluster(3, 1, 1, NULL);
    edit("{'paused': true}");
    AWAIT(has_reason("Progressing", "Paused"));
    assert_contains(tidegate("status db").out, "Paused: edits wait");
    edit("{'paused': false}");
    await_rolled_out();

    inject("crash-loop", "db-pd-[01]");
    AWAIT(!holds("Ready") && text_contains(tidegate("status db").out, "db: not rolled out"));
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(replacing_stops_while_new_volumes_do_not_work),
        SCENARIO(joined_clusters_restart_one_member_at_a_time),
        SCENARIO(a_database_moves_to_its_clone),
        SCENARIO(a_cluster_stays_while_another_has_only_tidb_on_it),
        SCENARIO(a_lost_pod_comes_back_on_the_release_that_it_ran),
        SCENARIO(no_pod_stops_for_a_template_that_cannot_start),
        SCENARIO(a_capture_whose_reply_cannot_be_read_is_left_running),
        SCENARIO(the_planner_keeps_a_store_for_tiflashs_copies),
        SCENARIO(status_names_a_pause_and_a_lost_quorum),
        SCENARIO(an_evicted_store_reaches_zero_leaders_in_status),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
