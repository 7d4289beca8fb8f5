/* Reports 001 and 004, and that one cluster's trouble is no other's. Report 003 is in failover_test.c. */
#include "tests/sandbox/scenario/scenario.h"

/* A worker that waited for a silent server would now stall every scenario, on however fast a machine. */
#define NO_TIME_TO_SPARE "--workers=1 --database-timeout=30m"

#define SHARED_VOLUME                                                                               \
    "{'additionalVolumes': [{'name': 'shared', 'persistentVolumeClaim': {'claimName': 'shared'}}]," \
    " 'additionalVolumeMounts': [{'name': 'shared', 'mountPath': '/shared'}]}"

static void report_001_with_5_stores(void)
{
    play_scale_in_during_upgrade(5);
}

/* A shared claim in additionalVolumes had no size there, and the operator crashed for every cluster. */
static void report_004_a_shared_claim_is_mounted_and_left_alone(void)
{
    start_cluster(1, 2, 1, "{'enablePVReclaim': true, 'pd': {'config': {'replication': {'max-replicas': 1}}}}");
    apply(here, "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: shared}\n"
                "spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}\n");
    edit("{'pd': " SHARED_VOLUME ", 'tikv': " SHARED_VOLUME ", 'tidb': " SHARED_VOLUME "}");
    await_rolled_out();
    assert_contains(json_source(JSON_AT(get_pod("db-tikv-1"), "spec", "volumes")), "\"claimName\":\"shared\"");
    const char *claim = json_source(get_claim("shared"));
    const char *volume = json_text(JSON_AT(get_claim("shared"), "spec", "volumeName"));

    edit("{'tikv': {'requests': {'storage': '200Gi'}}}");
    await_rolled_out();
    assert_true(json_is(JSON_AT(get_claim("tikv-db-tikv-0"), "status", "capacity", "storage"), "200Gi"));

    const char *uid = uid_of(get_pod("db-tikv-0"));
    kube("annotate pod db-tikv-0 tidb.pingcap.com/replace-volume=true");
    AWAIT(was_replaced("db-tikv-0", uid));
    await_rolled_out();

    edit("{'tikv': {'replicas': 1}}");
    AWAIT(!json_present(get_claim("tikv-db-tikv-1")));
    await_rolled_out();
    assert_string_equal(written("delete", "persistentvolumeclaims"), "tikv-db-tikv-0 tikv-db-tikv-1 ");
    assert_string_equal(json_source(get_claim("shared")), claim);
    assert_false(json_present(JSON_AT(get_claim("shared"), "metadata", "labels")));
    assert_false(json_present(JSON_AT(get_object(NULL, "persistentvolumes", volume), "metadata", "labels")));
}

static void a_dead_pd_or_a_broken_spec_delays_no_other(void)
{
    const char *well = here, *silent = "silent", *broken = "broken";

    here = broken;
    start_cluster(1, 1, 0, NULL);
    leave_unguarded();
    const char *lives = pod_lives(broken);
    edit("{'tikv': {'config': '[unclosed'}}");
    AWAIT(says("Blocked", "spec.tikv.config is not valid*keeps its present template until that is corrected"));
    edit("{'tidb': {'replicas': 2000000000}}");
    AWAIT(says("Blocked", "spec.tidb.replicas must be a whole number*left as it is until that is corrected"));

    here = silent;
    start_cluster(1, 1, 0, NULL);
    inject("silence", "db-pd-0");

    here = well;
    start_cluster(1, 1, 1, NULL);
    edit("{'version': 'v8.5.2'}");
    await_rolled_out();
    assert_string_equal(stopped_pods(), "db-pd-0 db-tikv-0 db-tidb-0 ");
    delete_cluster(silent);

    here = broken;
    assert_string_equal(pod_lives(broken), lives);
    edit("{'tikv': {'config': {}}, 'tidb': {'replicas': 0}}");
    await_rolled_out();
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {
        SCENARIO(report_001_with_5_stores),
        SCENARIO(report_004_a_shared_claim_is_mounted_and_left_alone),
        SCENARIO(a_dead_pd_or_a_broken_spec_delays_no_other),
    };

    (void)argc;
    return play_scenarios(argv, NO_TIME_TO_SPARE, scenarios, COUNT(scenarios));
}
