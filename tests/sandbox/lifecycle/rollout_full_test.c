/* Steering restarts: the annotations of single Pods, canaries, pause and suspension, and edits that are not followed.
 */
#include "tests/sandbox/scenario/scenario.h"

static bool leads_nothing(const char *pod)
{
    return json_true(json_get(store_on(pod), "evicted")) && number_of(json_get(store_on(pod), "leaders")) == 0;
}

static bool leads_again(const char *pod)
{
    return !json_true(json_get(store_on(pod), "evicted")) && number_of(json_get(store_on(pod), "leaders")) > 0;
}

static bool has_request(const char *pod, const char *name)
{
    return json_present(JSON_AT(get_pod(pod), "metadata", "annotations", text_format("tidb.pingcap.com/%s", name)));
}

static void restart_by(const char *pod, const char *name)
{
    const char *uid = uid_of(get_pod(pod));

    kube("annotate pod %s tidb.pingcap.com/%s=delete-pod", pod, name);
    AWAIT(was_replaced(pod, uid));
    await_rolled_out();
    assert_false(has_request(pod, name));
}

static void leaders_are_evicted_on_request(void)
{
    start_cluster(1, 3, 0, NULL);
    kube("annotate pod db-tikv-1 tidb.pingcap.com/evict-leader=none");
    AWAIT(leads_nothing("db-tikv-1"));
    give_it_a_chance();
    assert_true(leads_nothing("db-tikv-1"));
    kube("annotate pod db-tikv-1 tidb.pingcap.com/evict-leader-");
    AWAIT(leads_again("db-tikv-1"));

    restart_by("db-tikv-0", "evict-leader");
    assert_string_equal(stopped_pods(), "db-tikv-0 ");
    assert_string_equal(stopped_with_leaders(), "");
    AWAIT(leads_again("db-tikv-0"));
}

static void a_request_ends_when_it_expires(void)
{
    start_cluster(1, 3, 0, NULL);
    kube(
        "annotate pod db-tikv-1 tidb.pingcap.com/evict-leader=none tidb.pingcap.com/tikv-evict-leader-expiration-time=%s",
        time_format(clock_wall() + 60 * MINUTE));
    AWAIT(leads_nothing("db-tikv-1"));
    kube("annotate pod db-tikv-1 --overwrite tidb.pingcap.com/tikv-evict-leader-expiration-time=%s",
         time_format(clock_wall() + 2 * SECOND));
    AWAIT(leads_again("db-tikv-1") && !has_request("db-tikv-1", "evict-leader"));

    kube("annotate pod db-tikv-0 tidb.pingcap.com/evict-leader=delete-pod "
         "tidb.pingcap.com/tikv-evict-leader-expiration-time=not-a-time");
    kube("annotate pod db-pd-0 tidb.pingcap.com/pd-transfer-leader=delete-pod "
         "tidb.pingcap.com/pd-evict-leader-expiration-time=2020-01-01T00:00:00Z");
    AWAIT(!has_request("db-tikv-0", "evict-leader") && !has_request("db-pd-0", "pd-transfer-leader"));
    await_rolled_out();
    assert_string_equal(stopped_pods(), "");
}

static void a_request_waits_while_another_store_is_down(void)
{
    start_cluster(1, 3, 0, NULL);
    const char *uid = uid_of(get_pod("db-tikv-2"));

    inject("crash-loop", "db-tikv-0");
    AWAIT(says("Progressing", "db-tikv-0 keeps exiting"));
    kube("annotate pod db-tikv-2 tidb.pingcap.com/evict-leader=delete-pod");
    AWAIT(says("Progressing", "db-tikv-2 is next to restart*but db-tikv-0 keeps exiting"));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), "");

    release("crash-loop", "db-tikv-0");
    AWAIT(was_replaced("db-tikv-2", uid));
    await_rolled_out();
    assert_string_equal(stopped_with_leaders(), "");
}

static void pd_and_tidb_step_aside_on_request(void)
{
    start_cluster(3, 1, 2, NULL);
    const char *first = pd_leader();

    kube("annotate pod %s tidb.pingcap.com/pd-transfer-leader=none", first);
    AWAIT(*pd_leader() && !text_equal(pd_leader(), first));
    const char *second = pd_leader();
    kube("annotate pod %s tidb.pingcap.com/pd-transfer-leader-", first);
    assert_string_equal(stopped_pods(), "");

    restart_by(second, "pd-transfer-leader");
    AWAIT(event_says(text_format("moving PD?s leadership from %s", second)));
    restart_by("db-tidb-0", "tidb-graceful-shutdown");
    assert_string_equal(stopped_pods(), text_format("%s db-tidb-0 ", second));
}

static void edits_wait_while_the_cluster_is_paused(void)
{
    start_cluster(1, 1, 1, NULL);
    const char *lives = pod_lives(here);

    edit("{'paused': true}");
    edit("{'version': 'v8.5.2', 'tidb': {'replicas': 2}}");
    AWAIT(has_reason("RolledOut", "Paused") && has_reason("Progressing", "Paused"));
    assert_contains(json_source(condition_of(get_cluster(here), "Progressing")), "until spec.paused is false");
    give_it_a_chance();
    assert_string_equal(pod_lives(here), lives);
    assert_lacks(kube("get statefulsets -o json"), "v8.5.2");

    /* Status goes on. */
    inject("crash-loop", "db-tidb-0");
    AWAIT(has_reason("Ready", "TiDBUnhealthy"));
    release("crash-loop", "db-tidb-0");

    edit("{'paused': false}");
    await_rolled_out();
    assert_string_equal(image_of("db-tidb-0"), "pingcap/tidb:v8.5.2");
    assert_string_equal(image_of("db-tidb-1"), "pingcap/tidb:v8.5.2");
    assert_string_equal(versions_on("tikv-db-tikv-0"), "v8.5.1 v8.5.2");
}

static void a_suspended_cluster_resumes_on_its_data(void)
{
    start_cluster(3, 1, 1, NULL);
    const char *store = id_of(store_on("db-tikv-0")), *member = id_of(member_on("db-pd-2"));

    edit("{'suspendAction': {'suspendStatefulSet': true}}");
    AWAIT(holds("RolledOut"));
    assert_string_equal(pod_lives(here), "");
    assert_string_equal(written("delete", "statefulsets"), "db-tidb db-tikv db-pd ");
    assert_true(once_said("Progressing", "PD waits to be suspended: * is suspended first"));
    assert_false(holds("Ready"));
    assert_true(json_is(json_get(cluster_status(here, "tikv"), "phase"), "Suspend"));

    inject("hold", "db-pd-*");
    edit("{'suspendAction': null}");
    AWAIT(says("Progressing", "TiKV waits to be resumed: no PD is running"));
    release("hold", "db-pd-*");
    await_rolled_out();
    assert_string_equal(id_of(store_on("db-tikv-0")), store);
    assert_string_equal(id_of(member_on("db-pd-2")), member);
    assert_string_equal(written("delete", "persistentvolumeclaims"), "");
}

static void a_canary_holds_until_its_annotation_goes(void)
{
    start_cluster(1, 3, 2, NULL);
    kube("annotate tc db tidb.pingcap.com/tikv-partition=2 tidb.pingcap.com/tidb-partition=1");
    edit("{'version': 'v8.5.2'}");
    AWAIT(says("Blocked", "TiKV is held at the canary (1 of 3 stores done)*tidb.pingcap.com/tikv-partition"));
    give_it_a_chance();
    assert_string_equal(stopped_pods(), "db-pd-0 db-tikv-2 ");
    assert_true(has_reason("RolledOut", "Canary"));

    kube("annotate tc db tidb.pingcap.com/tikv-partition-");
    AWAIT(says("Blocked", "TiDB is held at the canary (1 of 2 TiDB Pods done)*tidb.pingcap.com/tidb-partition"));
    assert_string_equal(image_of("db-tidb-0"), "pingcap/tidb:v8.5.1");

    kube("annotate tc db --overwrite tidb.pingcap.com/tidb-partition=0");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "db-pd-0 db-tikv-2 db-tikv-1 db-tikv-0 db-tidb-1 db-tidb-0 ");
}

static void a_downgrade_past_the_webhook_is_not_carried_out(void)
{
    start_cluster(1, 1, 1, NULL);
    leave_unguarded();
    edit("{'version': 'v7.5.1'}");
    AWAIT(says("Blocked", "PD cannot move to pingcap/pd:v7.5.1: db-pd-0 has run v8.5.1*restore a backup"));
    assert_true(says("Blocked", "TiKV cannot move to*TiDB cannot move to"));
    assert_true(has_reason("RolledOut", "Downgrade"));

    const char *uid = uid_of(get_pod("db-tikv-0"));
    delete_and_wait("-n %s pod db-tikv-0", here);
    AWAIT(was_replaced("db-tikv-0", uid));
    assert_string_equal(versions_on("tikv-db-tikv-0"), "v8.5.1");

    edit("{'version': 'v8.5.1'}");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "");
}

static void an_immutable_setting_changed_past_the_webhook_is_kept(void)
{
    start_cluster(1, 1, 1, NULL);
    leave_unguarded();
    const char *store = id_of(store_on("db-tikv-0")), *uid = uid_of(get_pod("db-tikv-0"));

    edit("{'clusterDomain': 'other.local', 'tikv': {'dataSubDir': 'moved'}}");
    AWAIT(says("Blocked", "spec.clusterDomain cannot change*spec.tikv.dataSubDir cannot change*moved*Put it back"));
    assert_true(has_reason("RolledOut", "FixedAtBirth"));

    /* Other edits go on, and the store finds its data where it was. */
    ask_for_restart("tikv");
    AWAIT(was_replaced("db-tikv-0", uid) && holds("Ready"));
    assert_string_equal(id_of(store_on("db-tikv-0")), store);

    edit("{'clusterDomain': null, 'tikv': {'dataSubDir': null}}");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "db-tikv-0 ");
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(a_canary_holds_until_its_annotation_goes),
        SCENARIO(a_downgrade_past_the_webhook_is_not_carried_out),
        SCENARIO(an_immutable_setting_changed_past_the_webhook_is_kept),
        SCENARIO(a_suspended_cluster_resumes_on_its_data),
        SCENARIO(pd_and_tidb_step_aside_on_request),
        SCENARIO(leaders_are_evicted_on_request),
        SCENARIO(a_request_waits_while_another_store_is_down),
        SCENARIO(edits_wait_while_the_cluster_is_paused),
        SCENARIO(a_request_ends_when_it_expires),
    };

    (void)argc;
    return play_scenarios(argv, NULL, scenarios, COUNT(scenarios));
}
