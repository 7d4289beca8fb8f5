/* The guard beside TiDB Operator, whose writes the tests make under its account, with the real StatefulSet controller.
 */
#include "base/encode.h"
#include "tests/sandbox/harness/upstream.h"
#include "tests/support/reviews.h"

#define OLD_IMAGE "pingcap/tikv:v7.5.0"
#define NEW_IMAGE "pingcap/tikv:v7.5.1"
#define PARTITION(n) "'updateStrategy':{'rollingUpdate':{'partition':" #n "}}"
#define PROTECTION "tidegate.io/deletion-protection"

static int install(void **state)
{
    ARENA_SCOPE();

    install_crds();
    /* Stored before tidegate came, so that only the audit can find their faults. */
    create_namespace("earlier");
    apply("earlier",
          json_source(merged(idle_cluster(), "{'metadata':{'namespace':null,'uid':null,'resourceVersion':null},"
                                             "'spec':{'tidb':{'config':'level = info'}}}")));
    apply("earlier",
          json_source(json_literal("{'apiVersion':'pingcap.com/v1alpha1','kind':'BackupSchedule','metadata':{"
                                   "'name':'nightly'},'spec':{'schedule':'at night','backupTemplate':{}}}")));
    install_tidegate("guard", "--shutdown-delay=0s --audit-period=1s --rule-level=set-edit-undone=deny");
    return 0;
}

static size_t count_events(const char *namespace, const char *reason, const char *part)
{
    size_t count = 0;

    JSON_EACH (event, list_objects(namespace, "events", NULL))
        count += json_is(json_get(event.value, "reason"), reason) &&
                 text_contains(json_text(json_get(event.value, "message")), part);
    return count;
}

static bool all_replicas_see(const char *rule, int count)
{
    return tidegate_metric(text_format("tidegate_audit_findings{rule=\"%s\"", rule)) ==
           (double)count * (double)json_count(tidegate_pods());
}

static void stored_objects_are_audited_once_for_all_replicas(void **state)
{
    WAIT_UNTIL(all_replicas_see("config-not-toml", 1) && all_replicas_see("schedule-cron-unreadable", 1));
    WAIT_UNTIL(count_events("earlier", "Audited", "[config-not-toml]") &&
               count_events("earlier", "Audited", "[schedule-cron-unreadable]"));
    kubectl_ok("-n earlier patch tc orders --type=merge -p '{\"spec\":{\"tidb\":{\"config\":null}}}'");
    WAIT_UNTIL(all_replicas_see("config-not-toml", 0));
    assert_int_equal(count_events("earlier", "Audited", "[config-not-toml]"), 1);
    assert_int_equal(count_events("earlier", "Audited", "[schedule-cron-unreadable]"), 1);
}

static void a_protected_object_goes_only_with_its_namespace(void **state)
{
    kubectl_ok("-n earlier annotate tc/orders backupschedule/nightly " PROTECTION "=true");
    assert_contains(kubectl_refused("-n earlier delete backupschedule nightly"), "[deletion-protected]");
    assert_contains(kubectl_refused("delete --raw /apis/pingcap.com/v1alpha1/namespaces/earlier/tidbclusters"),
                    "annotate tidbclusters orders " PROTECTION "-");
    /* The API server's own policy has no clock, so this one is the webhook's. */
    kubectl_ok("-n earlier annotate tc/orders 'tidegate.io/allow=deletion-protected until 2020-01-01T00:00:00Z'");
    assert_contains(kubectl_refused("-n earlier delete tc orders"), "[deletion-protected]");
    WAIT_UNTIL(count_events("earlier", "Refused", "[deletion-protected] DELETE of TidbCluster earlier/orders by "));
    kubectl_ok("delete namespace earlier --wait=false");
}

static void the_namespace_is_not_wedged(void **state)
{
    WAIT_UNTIL(!get_object("earlier", "tidbclusters", "orders").at);
}

static int64_t partition(void)
{
    int64_t value = -1;

    json_int(
        JSON_AT(get_object("db", "statefulsets", "db-tikv"), "spec", "updateStrategy", "rollingUpdate", "partition"),
        &value);
    return value;
}

static bool runs(const char *pod, const char *image)
{
    return text_equal(pod_image("db", pod), image) && is_ready(get_object("db", "pods", pod));
}

static const char *image_after_loss(const char *pod)
{
    delete_and_wait("-n db pod %s", pod);
    WAIT_UNTIL(*pod_image("db", pod));
    return pod_image("db", pod);
}

/* Caches lag, so a dry run waits for the webhook to have seen the last write. */
static bool would_be_refused(const char *command, const char *rule)
{
    return text_contains(kubectl("-n db %s --dry-run=server", command).err, rule);
}

static void a_lost_upgraded_pod_returns_on_the_new_binary(void **state)
{
    create_upstream_cluster("db");
    upstream_updates_set("db", "tikv",
                         "{'template':{'spec':{'containers':[{'name':'tikv','image':'" NEW_IMAGE "'}]}}}");
    upstream_updates_set("db", "tikv", "{" PARTITION(2) "}");
    WAIT_UNTIL(runs("db-tikv-2", NEW_IMAGE));

    /* TiDB Operator scales out, and in again, each time with the partition on top. */
    upstream_updates_set("db", "tikv", "{'replicas':4," PARTITION(4) "}");
    assert_int_equal(partition(), 2);
    upstream_updates_set("db", "tikv", "{'replicas':3," PARTITION(3) "}");
    assert_int_equal(partition(), 2);
    assert_string_equal(image_after_loss("db-tikv-2"), NEW_IMAGE);
    WAIT_UNTIL(runs("db-tikv-2", NEW_IMAGE) && count_events("db", "PartitionKept", "at 2 instead of 3"));
    WAIT_UNTIL(would_be_refused(
        text_format("patch sts db-tikv -p %s", shell_quote(json_source(json_literal("{'spec':{" PARTITION(3) "}}")))),
        "[partition-raised]"));
    assert_contains(kubectl_refused("-n db scale sts db-tidb --replicas=5"), "[set-edit-undone]");
    assert_contains(kubectl_refused("-n db delete pvc tikv-db-tikv-0"), "[live-claim-deleted]");
    assert_contains(kubectl_refused("-n db delete pvc pd-db-pd-0"), "[live-claim-deleted]");

    /* A second template is not patched. It shows what the patch prevents, and the routes that then shut. */
    upstream_updates_set("db", "tikv", "{'template':{'metadata':{'annotations':{'edit':'2'}}}," PARTITION(3) "}");
    assert_int_equal(partition(), 3);
    WAIT_UNTIL(would_be_refused("delete pod db-tikv-2", "[upgraded-pod-deleted]"));
    assert_contains(
        kubectl_with(json_source(json_literal("{'apiVersion':'policy/v1','kind':'Eviction','metadata':{'name':"
                                              "'db-tikv-2'},'deleteOptions':{'dryRun':['All']}}")),
                     "create --raw /api/v1/namespaces/db/pods/db-tikv-2/eviction -f -")
            .err,
        "[eviction-changes-version]");
    kubectl_ok("-n db annotate tc db 'tidegate.io/allow=upgraded-pod-deleted until 2999-01-01T00:00:00Z'");
    WAIT_UNTIL(would_be_refused("delete pod db-tikv-2", "Admitted by tidegate.io/allow"));
    assert_string_equal(image_after_loss("db-tikv-2"), OLD_IMAGE);
}

int main(int argc, char **argv)
{
    sandbox_enter(argv);
    const struct CMUnitTest tests[] = {
        SANDBOX_TEST(stored_objects_are_audited_once_for_all_replicas),
        SANDBOX_TEST(a_protected_object_goes_only_with_its_namespace),
        SANDBOX_TEST(a_lost_upgraded_pod_returns_on_the_new_binary),
        SANDBOX_TEST(the_namespace_is_not_wedged), /* last, since its controller waits some seconds before it begins */
    };

    return cmocka_run_group_tests(tests, install, NULL);
}
