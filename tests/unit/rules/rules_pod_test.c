/* Manifests that an API server takes and that cannot work, in each component. */
#include "tests/support/edit_cases.h"

static const char *const sections[] = {"pd", "tikv", "tidb", "tiflash", "ticdc", "tiproxy"};

static void expect_in_each(const char *rule, const char *body, Expected expected, const char *words)
{
    Json all = merged(stored(WITH_FLASH), SPEC("'ticdc':{'replicas':1},'tiproxy':{'replicas':1,'version':'v1.3.0'}"));

    for (size_t i = 0; i < COUNT(sections); i++) {
        Case c = ON(NULL, text_format(SPEC("'%s':{%s}"), sections[i], body), expected, words);

        expect(rule, edited(&reconciling, all, c.edit), &c);
    }
}

static void a_value_of_the_wrong_shape_is_refused(void **state)
{
    static const Pair faults[] = {
        {"'affinity':{'podAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{}}}", "must be a list of maps"},
        {"'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[]}}", "must be a map"},
        {"'tolerations':['dedicated']", "tolerations[0]: must be a map"},
        {"'tolerations':[{'key':'a','value':true}]", "Put it in quotes."},
        {"'initContainers':[{'name':'a','image':'i','command':'sleep 1'}]", "must be a list of strings"},
        {"'additionalContainers':[{'name':'a','image':'i','args':[1]}]", "args[0]: must be a string"},
        {"'additionalContainers':[{'name':'a','image':'i','ports':[{'containerPort':'80'}]}]", "a whole number"},
        {"'podSecurityContext':{'runAsNonRoot':'yes'}", "true or false"},
    };

    for (size_t i = 0; i < COUNT(faults); i++)
        expect_in_each("wrong-shape", faults[i].key, REFUSES, faults[i].value);
    expect_in_each("wrong-shape", "'additionalVolumes':[{'name':'v','image':{'reference':'i'}}]", QUIET, NULL);
    expect_in_each("wrong-shape",
                   "'initContainers':[{'name':'a','image':'i','restartPolicyRules':[{'exitCodes':{'values':[1]}}]}]",
                   QUIET, NULL);
    expect_in_each("wrong-shape",
                   "'labels':{'env':'prod'},'nodeSelector':{'lifecycle':'spot'},'annotations':{'env':'a'}", QUIET,
                   NULL);
    CASES("wrong-shape", NULL,
          SILENT(NULL, SPEC("'labels':{'env':'prod'},'tidb':{'service':{'labels':{'env':'prod'}}}")),
          ON(NULL, SPEC("'affinity':{'podAffinity':[]}"), REFUSES, "spec.affinity.podAffinity: "));
}

static void a_unit_that_cannot_be_meant_is_refused(void **state)
{
    expect_in_each("unit-mistaken", "'requests':{'memory':'512m'}", REFUSES, "thousandths of a byte");
    expect_in_each("unit-mistaken", "'requests':{'memory':null},'limits':{'memory':16}", REFUSES, "is in bytes");
    expect_in_each("unit-mistaken", "'requests':{'cpu':'500M'},'limits':{'cpu':null}", REFUSES, "whole cores");
    expect_in_each("unit-mistaken", "'requests':{'memory':'1181116006400m'}", QUIET, NULL);
}

static void what_a_kubelet_rejects_or_the_operator_overrides_is_named(void **state)
{
    expect_in_each("kubelet-rejects", "'podSecurityContext':{'runAsNonRoot':true,'runAsUser':0}", REFUSES,
                   "runAsUser 0");
    expect_in_each("kubelet-rejects", "'podSecurityContext':{'runAsNonRoot':true}", WARNS, "run as root");
    expect_in_each("kubelet-rejects", "'podSecurityContext':{'sysctls':[{'name':'vm.swappiness','value':'0'}]}",
                   REFUSES, NULL);
    expect_in_each("kubelet-rejects", "'podSecurityContext':{'sysctls':[{'name':'net.core.somaxconn','value':'9'}]}",
                   WARNS, NULL);
    expect_in_each("kubelet-rejects", "'hostNetwork':true,'dnsPolicy':'ClusterFirst'", WARNS, "resolver");
    expect_in_each("value-overridden", "'env':[{'name':'TZ','value':'Asia/Tokyo'}]", WARNS, "spec.timezone");
    expect_in_each("restarts-pods", "'env':[{'name':'TZ','value':'Asia/Tokyo'}]", QUIET, NULL);
    expect_in_each("value-overridden", "'labels':{'app.kubernetes.io/name':'mine'}", WARNS, "selects its Pods");
    expect_in_each("scheduler-goes-away", "'schedulerName':'tidb-scheduler'", WARNS, "Pending");
    CASES("user-changed", NULL, ON(NULL, TIKV_IS("'podSecurityContext':{'runAsUser':1000}"), WARNS, "written by root"),
          SILENT(NULL, TIKV_IS("'podSecurityContext':{'runAsUser':1000,'fsGroup':1000}")),
          SILENT(NULL, TIDB_IS("'podSecurityContext':{'runAsUser':1000}")));
    CASES("restarts-pods", NULL, SILENT(NEVER_STARTED, TIKV_IS("'annotations':{'a':'b'}")));
}

static void a_missing_dependency_or_image_is_named(void **state)
{
    CASES("dependency-missing", NULL, ON(NULL, TIDB_IS("'binlogEnabled':true"), REFUSES, "no Pump"),
          ON(NULL, TIDB_IS("'config':{'instance':{'tidb_enable_ddl':false}}"), WARNS, "would hang"),
          ON(NULL, TIDB_IS("'arguments':['--run-ddl=false']"), WARNS, "would hang"),
          SILENT(SPEC("'cluster':{'name':'other'}"), TIDB_IS("'arguments':['--run-ddl=false']")));
    assert_contains(validated(NULL, (Json){0}, stored(SPEC("'tikv':null"))).warnings,
                    "spec.tidb: cannot work without TiKV");
    CASES("image-impossible", NULL, ON(NULL, SPEC("'tiproxy':{'replicas':1}"), REFUSES, "spec.tiproxy.version"),
          ON(NULL, SPEC("'tiproxy':{'replicas':1,'baseImage':'me/proxy'}"), WARNS, NULL),
          ON(NULL, SPEC("'version':'8.5.3'"), REFUSES, "Write v8.5.3."),
          SILENT(NULL, SPEC("'tiproxy':{'replicas':1,'version':'v1.3.0'}")));
    expect_in_each("invalid-value", "'baseImage':'me/TiDB'", REFUSES, "capital");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_value_of_the_wrong_shape_is_refused),
        TEST(a_unit_that_cannot_be_meant_is_refused),
        TEST(what_a_kubelet_rejects_or_the_operator_overrides_is_named),
        TEST(a_missing_dependency_or_image_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
