/* New volumes, the annotations that set a pace, TLS, and the refusals that no lifting helps. */
#include "api/pace.h"
#include "tests/support/edit_cases.h"

#define REPLACING(body) SPEC("'enablePVCReplace':true," body)
#define SMALLER "'tikv':{'requests':{'storage':'50Gi'}}"
#define ANNOTATED(key, value) "{'metadata':{'annotations':{'" key "':'" value "'}}}"
#define TLS(on) SPEC("'tlsCluster':{'enabled':" #on "}")

static void with_enable_pvc_replace_volumes_may_change(void **state)
{
    CASES("volumes-replaced", &reconciling, ON(NULL, REPLACING(SMALLER), WARNS, "replaced one at a time"),
          ON(NULL, REPLACING("'pd':{'storageClassName':'new'}"), WARNS, "spec.pd: gives PD new volumes"),
          ON(NULL, REPLACING("'tikv':{" RAFT("20Gi", "/raft") "}"), WARNS, NULL),
          ON(NULL, REPLACING("'tidb':{" RAFT("20Gi", "/raft") "}"), WARNS, "Its Pods restart"),
          ON(WITH_RAFT, REPLACING("'tikv':{'storageVolumes':null}"), WARNS, NULL),
          ON(WITH_FLASH, REPLACING("'tiflash':{'storageClaims':[" CLAIM("100Gi", "ssd") "]}"), WARNS, "TiFlash"),
          ON(BOTH("'tikv':{'storageClassName':'new'}", "'tikv':{'volumes':{'tikv':{'currentStorageClass':'old'}}}"),
             SPEC("'enablePVCReplace':true"), WARNS, "TiKV"),
          SILENT(NULL, SPEC("'enablePVCReplace':true")),
          SILENT(NULL, REPLACING("'tikv':{'requests':{'storage':'200Gi'}}")));
    CASES("storage-volumes-changed", &reconciling,
          ON(WITH_RAFT, REPLACING("'tikv':{" RAFT("20Gi", "/log") "}"), REFUSES, "a new name"));
    CASES("data-format-changed", &reconciling,
          SILENT(NULL, REPLACING("'tikv':{" RAFT("20Gi", "/raft") ",'config':{'raft-engine':{'dir':'/raft/log'}}}")),
          ON(WITH_RAFT, REPLACING("'tikv':{'config':{'raft-engine':{'dir':'/raft/log'}}}"), REFUSES, NULL));
}

static void without_it_the_answer_names_it(void **state)
{
    CASES("volume-shrunk", &reconciling, ON(NULL, SPEC(SMALLER), REFUSES, "spec.enablePVCReplace"));
    CASES("storage-class-changed", &reconciling,
          ON(NULL, TIKV_IS("'storageClassName':'new'"), WARNS, "spec.enablePVCReplace"),
          ON(TIKV_IS("'volumeAttributesClassName':'fast'"), TIKV_IS("'volumeAttributesClassName':null"), WARNS,
             "keep \"fast\""),
          SILENT(NULL, TIKV_IS("'volumeAttributesClassName':'fast'")));
    CASES("storage-volumes-changed", &reconciling,
          ON(NULL, TIKV_IS(RAFT("20Gi", "/raft")), REFUSES, "spec.enablePVCReplace"));
    CASES("storage-claims-changed", &reconciling,
          ON(WITH_FLASH, FLASH_IS("'storageClaims':[" CLAIM("100Gi", "ssd") "]"), REFUSES, "spec.enablePVCReplace"));
}

static void no_way_through_is_offered_where_the_reconciler_would_block(void **state)
{
    static const char *const edits[] = {
        SPEC(SMALLER),
        TIKV_IS(RAFT("20Gi", "/raft")),
        SPEC("'preferIPv6':true"),
        TIKV_IS("'dataSubDir':'new'"),
        SPEC("'version':'v7.5.1'"),
        TIKV_IS("'replicas':2"),
        PD_IS("'replicas':0"),
        SPEC("'tikv':null"),
        TIKV_IS("'config':'a = '"),
    };

    for (size_t i = 0; i < COUNT(edits); i++) {
        Outcome outcome = edited(&reconciling, idle_cluster(), edits[i]);

        assert_refused(outcome, "would not help");
        assert_lacks(outcome.refusal, "go ahead anyway");
        assert_refused(edited(NULL, idle_cluster(), edits[i]), "To go ahead anyway");
    }
    Json lifted = stored(ANNOTATED("tidegate.io/allow", "volume-shrunk until 2100-01-01T00:00:00Z"));
    assert_contains(edited(&reconciling, lifted, SPEC(SMALLER)).warnings, "the reconciler will not carry it out");
}

static void a_mistyped_annotation_is_refused(void **state)
{
    CASES("annotation-unusable", &reconciling,
          SILENT(NULL, ANNOTATED(ANNOTATION_WINDOW, "Sat,Sun 02:00-06:00 Europe/Berlin")),
          SILENT(NULL, ANNOTATED(ANNOTATION_CANARY_PERIOD, "30m")),
          SILENT(NULL, ANNOTATED(ANNOTATION_MAX_UNAVAILABLE, "11")),
          ON(NULL, ANNOTATED(ANNOTATION_WINDOW, "Sat 02:00-06:00 Berlin"), REFUSES, "\"Berlin\" is not a time zone"),
          ON(NULL, ANNOTATED(ANNOTATION_CANARY_PERIOD, "30"), REFUSES, "such as 30m"),
          ON(NULL, ANNOTATED(ANNOTATION_MAX_UNAVAILABLE, "33%"), REFUSES, "from 1 to 100"),
          ON(NULL, ANNOTATED("tidegate.io/maintainance-window", "x"), REFUSES, "Did you mean " ANNOTATION_WINDOW),
          ON(NULL, ANNOTATED("tidegate.io/maintenance-windows", "x"), REFUSES, "Did you mean " ANNOTATION_WINDOW),
          ON(NULL, ANNOTATED("tidb.pingcap.com/canary-period", "x"), REFUSES, "Did you mean " ANNOTATION_CANARY_PERIOD),
          ON(NULL, ANNOTATED("tidegate.io/max-unavailable", "2"), REFUSES, "Did you mean " ANNOTATION_MAX_UNAVAILABLE),
          ON(NULL, ANNOTATED("tidgate.io/deletion-protection", "true"), REFUSES, "tidegate.io/deletion-protection"),
          ON(NULL, TIKV_IS("'annotations':{'" ANNOTATION_MAX_UNAVAILABLE "':'2'}"), REFUSES,
             "Move it to the TidbCluster's"),
          ON(NULL, ANNOTATED("tidegate.io/owner", "x"), WARNS, "reads no such annotation"),
          SILENT(NULL, ANNOTATED("example.com/maintenance-window", "x")),
          SILENT(NULL, ANNOTATED("tidegate.io/emergency", "true")),
          SILENT(ANNOTATED("tidegate.io/window", "x"), TIKV_IS("'replicas':6")));
}

static void tls_needs_leave_for_its_outage(void **state)
{
    const char *switching =
        BOTH("'tlsCluster':{'enabled':true}", "'conditions':[{'type':'SwitchingTLS','status':'True'}]");

    CASES(
        "tls-switched", &reconciling, ON(NULL, TLS(true), REFUSES, "turning TLS on needs an outage of about"),
        ON(NULL, TLS(true), REFUSES, "To go ahead anyway"), ON(TLS(true), TLS(false), REFUSES, "turning TLS off"),
        ON(ANNOTATED("tidegate.io/allow", "tls-switched until 2100-01-01T00:00:00Z"), TLS(true), WARNS, "Admitted by"),
        SILENT(switching, TLS(false)), SILENT(NEVER_STARTED, TLS(true)));
    CASES("fixed-at-birth", &reconciling, ON(STATUS("'tikv':{" PEERS "}"), TLS(true), REFUSES, "would not help"));
    CASES("restarts-pods", &reconciling, SILENT(switching, TLS(false)),
          SILENT(NULL, REPLACING("'tikv':{" RAFT("20Gi", "/raft") "}")));
    CASES("fixed-at-birth", NULL, ON(NULL, TLS(true), REFUSES, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(with_enable_pvc_replace_volumes_may_change),
        TEST(without_it_the_answer_names_it),
        TEST(no_way_through_is_offered_where_the_reconciler_would_block),
        TEST(a_mistyped_annotation_is_refused),
        TEST(tls_needs_leave_for_its_outage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
