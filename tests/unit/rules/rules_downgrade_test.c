/* Going back to an older release: each hazard in its several spellings, and the repairs that look like it. */
#include "base/log.h"
#include "tests/support/edit_cases.h"

static void a_release_that_has_run_is_the_floor(void **state)
{
    const char *older = SPEC("'version':'v8.1.2'");

    CASES(
        "downgrade", NULL,
        ON(NULL, older, REFUSES, "spec.version: cannot change from v8.5.2 to v8.1.2, as PD has run v8.5.2"),
        ON(NULL, SPEC("'tidb':{'version':'v7.10.0'}"), REFUSES, "spec.tidb.version"),
        ON(SPEC("'version':'v8.1.2','pd':{'version':'v8.5.2'},'tikv':{'version':'v8.5.2'},'tidb':{'version':'v8.5.2'}"),
           TIKV_IS("'version':null"), REFUSES, "spec.tikv.version"),
        ON(NULL, TIKV_IS("'additionalContainers':[{'name':'tikv','image':'t:v8.1.0'}]"), REFUSES,
           "additionalContainers"),
        ON(SPEC("'version':null,'tikv':{'baseImage':'t:v8.5.2'}"), TIKV_IS("'baseImage':'t:v8.1.0'"), REFUSES,
           "spec.tikv.baseImage"),
        ON(SPEC("'version':null,'tikv':{'baseImage':null,'image':'t:v8.5.2'}"), TIKV_IS("'image':'t:v8.1.0'"), REFUSES,
           "spec.tikv.image"),
        ON(SPEC("'version':'nightly'"), older, REFUSES, NULL),
        ON(NULL, FLASH_IS("'replicas':1,'version':'v8.1.0','storageClaims':[" TWO_CLAIMS "]"), REFUSES, "turns away"),
        ON(NO_STATUS, older, WARNS, "no status"), SILENT(NEVER_STARTED, older),
        SILENT(NULL, SPEC("'version':'v8.10.0'")), SILENT(NULL, SPEC("'version':'nightly'")),
        SILENT(SPEC("'version':'v7.5.0'"), older), SILENT(older, SPEC("'paused':true")));
    CASES("lower-patch", NULL, ON(NULL, SPEC("'version':'v8.5.1'"), WARNS, NULL),
          SILENT(SPEC("'version':'v8.5.9'"), SPEC("'version':'v8.5.2'")));
    CASES("version-removed", NULL, ON(NULL, SPEC("'version':null"), REFUSES, "spec.version"),
          SILENT(SPEC("'pd':{'version':'v8.5.2'},'tikv':{'version':'v8.5.2'},'tidb':{'version':'v8.5.2'}"),
                 SPEC("'version':null")));
}

static void a_release_that_never_ran_can_be_taken_back(void **state)
{
#define TRIED(status) BOTH("'tikv':{'version':'v9.0.0'}", "'tikv':{'image':'pingcap/tikv:v9.0.0'," status "}")
    const char *back = TIKV_IS("'version':'v8.5.2'");
    WebhookOptions started = {.claims = CACHE(&claim_kind, noted_claim(ANNOTATION_STARTED_VERSION, "v9.0.0"))};

    CASES("downgrade", NULL, SILENT(TRIED(ROLLING(1, 4)), back), SILENT(TRIED("'phase':'Upgrade'"), back),
          SILENT(TRIED(ROLLING(1, 5) ",'stores':{'13':{'state':'Disconnected'}}"), back),
          SILENT(SPEC("'version':'v9.0.0'"), SPEC("'version':'v8.5.2'")),
          ON(TRIED(ROLLING(2, 4)), back, REFUSES, "has run v9.0.0"),
          ON(TRIED(ROLLING(1, 4) ",'stores':{'1':{'state':'Down'}}"), back, REFUSES, NULL),
          ON(BOTH("'version':'v9.0.0'", "'pd':{'image':'pd:v9.0.0'},'tikv':{'image':'tikv:v9.0.0'," ROLLING(1, 4) "}"),
             back, REFUSES, "other components run"),
          SILENT(BOTH("'version':'v9.0.0'", "'pd':{'image':'pd:v9.0.0'}"), back));
    CASES("downgrade", &started, ON(TRIED(ROLLING(1, 4)), back, REFUSES, NULL));
}

static void a_rollout_does_not_hide_the_floor(void **state)
{
    const char *mistyped = BOTH("'version':'v8.55.2'", "'pd':{'image':'pingcap/pd:v8.55.2'," ROLLING(1, 2) "}");

    CASES("downgrade", NULL,
          ON(mistyped, PD_IS("'version':'v8.1.0'"), REFUSES, "TiKV runs v8.5.2, and is upgraded after PD"),
          ON(STATUS("'tikv':{" ROLLING(0, 5) "}"), TIKV_IS("'version':'v7.5.0'"), REFUSES, "TiDB runs v8.5.2"),
          SILENT(mistyped, PD_IS("'version':'v8.5.2'")), SILENT(mistyped, SPEC("'version':'v8.5.3'")));
}

static void what_holds_no_data_is_judged_by_what_it_leaves_behind(void **state)
{
    const char *capturing =
        BOTH("'ticdc':{'replicas':1}", "'ticdc':{'captures':{'orders-ticdc-0':{'version':'v8.5.2'}}}");
    const char *proxying =
        BOTH("'tiproxy':{'replicas':1,'version':'v1.3.2'}", "'tiproxy':{'members':{'a':{'health':true}}}");
    const struct {
        const char *rule;
        Case c;
    } cases[] = {
        {"downgrade", SILENT(proxying, SPEC("'tiproxy':{'version':'v1.2.0'}"))},
        {"lower-patch", SILENT(proxying, SPEC("'tiproxy':{'version':'v1.3.0'}"))},
        {"downgrade", ON(capturing, SPEC("'ticdc':{'version':'v8.1.0'}"), WARNS, "takes TiCDC back from v8.5.2")},
        {"downgrade", ON(capturing, SPEC("'ticdc':{'version':'v6.2.0'}"), WARNS, NULL)},
        {"downgrade", ON(capturing, SPEC("'ticdc':{'version':'v6.1.7'}"), REFUSES, "cannot find its changefeeds")},
        {"downgrade", ON(NULL, SPEC("'tidb':{'version':'v8.1.0'}"), REFUSES, "upgraded the system tables")},
        {"downgrade", ON(NO_STATUS, SPEC("'tidb':{'version':'v8.1.0'}"), WARNS, "upgraded the system tables")},
        {"lower-patch", ON(NULL, SPEC("'tidb':{'version':'v8.5.1'}"), WARNS, NULL)},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        Outcome outcome = edited(NULL, stored(cases[i].c.stored), cases[i].c.edit);

        expect(cases[i].rule, outcome, &cases[i].c);
        assert_false(text_contains(outcome.refusal, "backup") || text_contains(outcome.warnings, "backup"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_release_that_has_run_is_the_floor),
        TEST(a_release_that_never_ran_can_be_taken_back),
        TEST(a_rollout_does_not_hide_the_floor),
        TEST(what_holds_no_data_is_judged_by_what_it_leaves_behind),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
