/* The supported releases and PingCAP's upgrade paths, and the repairs of an old cluster that must pass. */
#include "base/log.h"
#include "tests/support/edit_cases.h"

#define TO(version) SPEC("'version':'" version "'")
#define SET_OF_ONE "'statefulSet':{'replicas':1,'readyReplicas':1,'updatedReplicas':1}"
#define STOPPED_FLASH \
    BOTH("'tiflash':{'suspendAction':{'suspendStatefulSet':true}}", "'tiflash':{'phase':'Suspend','statefulSet':null}")

/* A cluster at rest on that release, and then a merge patch. */
static const char *running(const char *version, bool with_all, const char *patch)
{
    Json cluster =
        merged(stored(with_all ? WITH_FLASH : NULL),
               "{'spec':{'version':'%s','enableDynamicConfiguration':null},'status':{'pd':{'image':'pingcap/pd:%s'},"
               "'tikv':{'image':'pingcap/tikv:%s'},'tidb':{'image':'pingcap/tidb:%s'}}}",
               version, version, version, version);

    if (with_all)
        cluster = merged(cluster,
                         "{'spec':{'ticdc':{'replicas':1}},'status':{'tiflash':{'image':'pingcap/tiflash:%s'},"
                         "'ticdc':{" SET_OF_ONE ",'captures':{'a':{'version':'%s'}}}}}",
                         version, version);
    return json_source(merged(cluster, "%s", text_or(patch, "{}")));
}

static Outcome upgraded(const char *from, bool with_all, const char *patch, const char *edit)
{
    return edited(NULL, json_of(running(from, with_all, patch)), edit);
}

typedef struct Upgrade {
    const char *from;
    bool with_all; /* TiFlash and TiCDC too */
    Case c;
} Upgrade;

static void expect_upgrades(const char *rule, const Upgrade *cases, size_t count)
{
    for (const Upgrade *one = cases; one < cases + count; one++)
        expect(rule, upgraded(one->from, one->with_all, one->c.stored, one->c.edit), &one->c);
}

static void only_what_pingcap_rules_out_is_refused(void **state)
{
    static const Upgrade cases[] = {
        {"v5.2.4", true, ON(NULL, TO("v8.5.2"), REFUSES, "spec.version: cannot go from v5.2.4 to v8.5.2, as TiFlash")},
        {"v5.2.4", true, ON(NULL, TO("v5.3.0"), REFUSES, "suspendStatefulSet")},
        {"v5.2.4", true, ON(NULL, FLASH_IS("'version':'v5.4.3'"), REFUSES, "spec.tiflash.version")},
        {"v5.2.4", true, ON(NO_STATUS, TO("v8.5.2"), WARNS, "no status")},
        {"v5.2.4", true, SILENT(STOPPED_FLASH, TO("v8.5.2"))},
        {"v5.2.4", false, SILENT(NULL, TO("v8.5.2"))},
        {"v5.1.4", true, SILENT(NULL, TO("v5.2.4"))},
        {"v5.3.0", true, SILENT(NULL, TO("v8.5.2"))},
        {"v3.1.2", false, ON(NULL, TO("v5.0.0"), REFUSES, "Upgrade to v4.0 first")},
        {"v3.1.2", false, ON(TO("v4.0.16"), TO("v6.5.0"), REFUSES, "from v3.1.2")},
        {"v3.1.2", false, SILENT(NULL, TO("v4.0.16"))},
        {"v4.0.0", false, SILENT(NULL, TO("v8.1.2"))},
        {"v1.2.0", false, SILENT(NULL, TO("v8.5.2"))},
        {"v5.2.4", true, SILENT(NULL, TO("nightly"))},
    };

    expect_upgrades("upgrade-path", cases, COUNT(cases));
}

static void the_rest_is_warned_of(void **state)
{
    static const Upgrade cases[] = {
        {"v5.4.3", false, ON(NULL, TO("v8.5.2"), WARNS, "only from v6.1, v6.5")},
        {"v8.0.0", false, ON(NULL, TO("v8.4.0"), WARNS, "only from v6.1, v6.5")},
        {"v6.5.9", true, ON(NULL, TO("v8.1.2"), WARNS, "skipping a major release")},
        {"v6.1.7", true, ON(NULL, TO("v6.5.9"), WARNS, "AVX2")},
        {"v6.1.7", true, ON(NULL, TO("v6.5.9"), WARNS, "TiCDC has no rolling upgrade")},
        {"v6.1.7", false, ON(NULL, TO("v6.2.0"), WARNS, "queue of DDL jobs")},
        {"v6.5.9", false, ON(NULL, TO("v7.1.0"), WARNS, "ADMIN SHOW DDL")},
        {"v7.1.0", true, SILENT(NULL, TO("v8.5.2"))},
        {"v7.6.0", true, SILENT(NULL, TO("v8.1.2"))},
        {"v8.2.0", true, SILENT(NULL, TO("v8.5.2"))},
        {"v8.5.2", true, SILENT(NULL, TO("v26.3.0"))},
    };

    expect_upgrades("upgrade-caveat", cases, COUNT(cases));
    Texts warnings = text_split(upgraded("v7.6.0", true, NULL, TO("v8.5.2")).warnings, '\n');
    size_t caveats = 0;
    EACH (warning, warnings)
        caveats += text_contains(*warning, "[upgrade-caveat]");
    assert_int_equal(caveats, 1);
}

static void a_release_outside_the_table_is_only_warned_of(void **state)
{
    static const Upgrade cases[] = {
        {"v8.5.2", true, ON(NULL, TO("v9.0.0"), WARNS, "asks for v9.0.0, and tidegate supports v6.1 to v8.5")},
        {"v8.5.2", false, ON(NULL, TO("v8.55.2"), WARNS, "Check the tag")},
        {"v5.3.0", false, ON(NULL, TO("v6.0.0"), WARNS, "Go on to a supported release")},
        {"v5.4.3", false, SILENT(NULL, TO("v6.1.0"))},
        {"v8.5.2", false, SILENT(NULL, TO("v8.5.99"))},
        {"v9.0.0", false, SILENT(NULL, TO("v9.0.1"))},
        {"v8.5.2", false, SILENT(NULL, SPEC("'tiproxy':{'replicas':1,'version':'v2.0.0'}"))},
    };

    expect_upgrades("release-unsupported", cases, COUNT(cases));
    expect("release-unsupported", validated(NULL, (Json){0}, stored("{'spec':{'version':'v5.4.3'},'status':null}")),
           &(Case)ON(NULL, "a creation", WARNS, "v5.4.3"));
}

static void an_old_cluster_can_be_edited_and_repaired(void **state)
{
    static const Upgrade cases[] = {
        {"v5.2.4", true, SILENT(NULL, TIKV_IS("'replicas':6"))},
        {"v5.2.4", true, SILENT(NULL, SPEC("'paused':true"))},
        {"v5.2.4", true, SILENT(NULL, FLASH_IS("'baseImage':'mirror/tiflash'"))},
        {"v5.2.3", true, SILENT(NULL, TO("v5.2.4"))},
        {"v5.2.4", true, SILENT(TO("v8.5.2"), TO("v5.2.4"))},
        {"v5.2.4", true, SILENT(TO("v5.44.3"), TO("v5.2.4"))},
        {"v8.5.2", true, SILENT(TO("v3.5.2"), TO("v8.5.2"))},
        {"v3.5.2", false, SILENT(NEVER_STARTED, TO("v8.5.2"))},
    };
    static const char *const rules[] = {"upgrade-path", "upgrade-caveat", "release-unsupported"};

    for (size_t i = 0; i < COUNT(rules); i++)
        expect_upgrades(rules[i], cases, COUNT(cases));
    /* The step was let through before, and only its target is corrected. */
    expect_upgrades("upgrade-path", &(Upgrade){"v5.2.4", true, SILENT(TO("v6.55.0"), TO("v6.5.0"))}, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_what_pingcap_rules_out_is_refused),
        TEST(the_rest_is_warned_of),
        TEST(a_release_outside_the_table_is_only_warned_of),
        TEST(an_old_cluster_can_be_edited_and_repaired),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
