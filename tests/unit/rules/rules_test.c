/* The frame that all rules share, and the rules about specs and volumes. */
#include <string.h>

#include "base/log.h"
#include "rules/rules.h"
#include "tests/support/fixture.h"
#include "tests/support/reviews.h"

#define EPHEMERAL(resources) "{'name':'v','ephemeral':{'volumeClaimTemplate':{'spec':{'resources':" resources "}}}}"
#define REQUESTS(size) EPHEMERAL("{'requests':{'storage':" size "}}")
#define EMPTY_DIR(name, size) "{'name':'" name "','emptyDir':{'sizeLimit':'" size "'}}"
#define SCALE_IN "{'spec':{'tikv':{'replicas':4}}}"

static const Json nothing;
static const WebhookOptions reconciling = {.reconciled = true};

static Json with_volumes(const char *section, const char *volumes)
{
    if (text_equal(section, "pdms"))
        return merged(idle_cluster(), "{'spec':{'pdms':[{'name':'tso','additionalVolumes':[%s]}]}}", volumes);
    return merged(idle_cluster(), "{'spec':{'%s':{'additionalVolumes':[%s]}}}", section, volumes);
}

static Json set_with_volumes(const char *volumes)
{
    return merged(idle_set("tidb", 2, "v8.5.2"), "{'spec':{'template':{'spec':{'volumes':[%s]}}}}", volumes);
}

static Json allowing(Json object, const char *value)
{
    return merged(object, "{'metadata':{'annotations':{'tidegate.io/allow':'%s'}}}", value);
}

static void every_rule_is_whole(void **state)
{

    EACH_RULE (rule) {
        assert_ptr_equal(rule_named(rule->id), rule);
        assert_int_equal(strspn(rule->id, "abcdefghijklmnopqrstuvwxyz-"), strlen(rule->id));
        assert_true(text_ends_with(rule->summary, ".") && text_ends_with(rule->fix, "."));
    }
}

static void a_size_may_not_change_anywhere(void **state)
{
    static const char *const sections[] = {"pd",      "tikv", "tidb",      "tiflash", "ticdc",
                                           "tiproxy", "pump", "discovery", "pdms"};
    static const struct {
        const char *before, *after, *says;
    } edits[] = {
        {REQUESTS("'1Gi'"), REQUESTS("'2Gi'"),
         ".requests.storage: cannot change the size of additional volume \"v\" from 1Gi to 2Gi."},
        {REQUESTS("'1Gi'"), REQUESTS("'1G'"), "from 1Gi to 1G."},
        {EPHEMERAL("{'limits':{'storage':'1Gi'}}"), EPHEMERAL("{'limits':{'storage':'2Gi'}}"), ".limits.storage: "},
        {EMPTY_DIR("v", "2Gi"), EMPTY_DIR("v", "1Gi"), "[0].emptyDir.sizeLimit: "},
        {EMPTY_DIR("v", "1Gi"), "{'name':'v','emptyDir':{}}", "from 1Gi to none."},
        {"{'name':'v','emptyDir':{}}", EMPTY_DIR("v", "1Gi"), "from none to 1Gi."},
        {EMPTY_DIR("a", "1Gi") "," EMPTY_DIR("b", "2Gi"), EMPTY_DIR("b", "1Gi") "," EMPTY_DIR("a", "1Gi"),
         "[0].emptyDir.sizeLimit: cannot change the size of additional volume \"b\" from 2Gi to 1Gi."},
    };

    for (size_t i = 0; i < COUNT(edits); i++) {
        for (size_t s = 0; s < COUNT(sections); s++) {
            Outcome outcome =
                validated(NULL, with_volumes(sections[s], edits[i].before), with_volumes(sections[s], edits[i].after));

            assert_refused(outcome, edits[i].says);
            assert_non_null(text_after(outcome.refusal, text_format("spec.%s", sections[s])));
        }
        Outcome outcome = validated(NULL, set_with_volumes(edits[i].before), set_with_volumes(edits[i].after));
        assert_refused(outcome, edits[i].says);
        assert_refused(outcome, "spec.template.spec.volumes[0]");
    }
}

static void other_edits_of_additional_volumes_pass(void **state)
{
    static const Pair edits[] = {
        {REQUESTS("'1Gi'"), REQUESTS("'1024Mi'")},
        {REQUESTS("'1Gi'"), REQUESTS("1073741824")},
        {"", "{'name':'v','persistentVolumeClaim':{'claimName':'shared'}}"},
        {REQUESTS("'1Gi'"), "{'name':'v','persistentVolumeClaim':{'claimName':'shared'}}"},
        {EMPTY_DIR("a", "1Gi") "," EMPTY_DIR("b", "2Gi"), EMPTY_DIR("b", "2Gi") "," EMPTY_DIR("a", "1Gi")},
        {EMPTY_DIR("a", "1Gi"), EMPTY_DIR("new", "9Gi") "," EMPTY_DIR("a", "1Gi")},
        {EMPTY_DIR("a", "1Gi"), ""},
    };

    for (const Pair *edit = edits; edit < edits + COUNT(edits); edit++) {
        assert_admitted(validated(NULL, with_volumes("tikv", edit->key), with_volumes("tikv", edit->value)));
        assert_admitted(validated(NULL, set_with_volumes(edit->key), set_with_volumes(edit->value)));
    }
}

static void a_size_can_go_back_to_what_runs_or_is_specified(void **state)
{
    const char *small = EMPTY_DIR("v", "1Gi"), *large = EMPTY_DIR("v", "2Gi");
    WebhookOptions options = {.sets = CACHE(&stateful_set_kind, set_with_volumes(small)),
                              .clusters = CACHE(&cluster_kind, with_volumes("tidb", small))};

    assert_admitted(validated(&options, with_volumes("tidb", large), with_volumes("tidb", small)));
    assert_false(validated(&options, with_volumes("tidb", small), with_volumes("tidb", large)).allowed);
    assert_admitted(validated(&options, set_with_volumes(large), set_with_volumes(small)));
    assert_false(validated(&options, set_with_volumes(small), set_with_volumes(large)).allowed);
}

static void a_wrong_type_is_named_and_causes_no_other_finding(void **state)
{
    Outcome outcome =
        validated(NULL, upgrading_cluster(),
                  merged(upgrading_cluster(), "{'spec':{'paused':1,'tikv':{'replicas':'5','config':7}}}"));

    assert_refused(outcome,
                   "spec.tikv.replicas: must be a whole number, not a string. Correct the value. [wrong-type]");
    assert_refused(outcome, "spec.paused: must be true or false, not a number.");
    assert_int_equal(json_count(JSON_AT(outcome.response, "status", "details", "causes")), 3);

    outcome = validated(NULL, idle_cluster(), merged(idle_cluster(), "{'spec':{'version':8.5,'tikv':{'replicas':4}}}"));
    assert_int_equal(json_count(JSON_AT(outcome.response, "status", "details", "causes")), 1);
    assert_refused(validated(NULL, nothing, merged(idle_cluster(), "{'spec':[]}")), "spec: must be a map, not a list.");
    assert_refused(validated(NULL, nothing, merged(volume_restore("", "p"), "{'spec':{'s3':{'bucket':5}}}")),
                   "spec.s3.bucket: must be a string, not a number.");
    assert_admitted(validated(NULL, idle_cluster(), merged(idle_cluster(), "{'status':{'tikv':{'stores':3}}}")));
}

static void config_must_be_toml_in_every_component(void **state)
{
    static const char *const sections[] = {"pd", "tikv", "tidb", "ticdc", "tiproxy", "pump"};

    for (size_t i = 0; i < COUNT(sections); i++) {
        Outcome outcome =
            validated(NULL, nothing, merged(idle_cluster(), "{'spec':{'%s':{'config':'a = 1\\nb = c'}}}", sections[i]));

        assert_refused(outcome, text_format("spec.%s.config: ", sections[i]));
        assert_refused(outcome, "line 2");
    }
    Outcome outcome =
        validated(NULL, nothing, merged(idle_cluster(), "{'spec':{'tiflash':{'config':{'config':'[','proxy':4}}}}"));
    assert_refused(outcome, "spec.tiflash.config.config: ");
    assert_refused(outcome, "spec.tiflash.config.proxy: must be TOML text or a map, not a number.");
}

static void only_new_faults_are_refused(void **state)
{
    Json broken = merged(idle_cluster(), "{'spec':{'tidb':{'config':'a =','plugins':['x',1]}}}");
    Outcome paused = validated(NULL, broken, merged(broken, "{'spec':{'paused':true}}"));
    Outcome worse = validated(NULL, broken, merged(broken, "{'spec':{'pd':{'config':'a ='}}}"));

    assert_admitted(paused);
    assert_contains(paused.warnings, "spec.tidb.plugins");
    Json stuck = merged(broken, "{'status':{'conditions':[{'type':'Blocked','status':'True'}]}}");
    assert_contains(validated(NULL, stuck, merged(stuck, "{'spec':{'paused':true}}")).warnings, "spec.tidb.config: ");
    assert_string_equal(validated(NULL, broken, merged(broken, "{'metadata':{'labels':{'a':'b'}}}")).warnings, "");
    assert_lacks(validated(NULL, broken, idle_cluster()).warnings, "spec.tidb.config: ");
    assert_refused(worse, "spec.pd.config: ");
    assert_lacks(worse.refusal, "spec.tidb");
    assert_admitted(validated(NULL, broken, merged(broken, "{'spec':{'tidb':{'plugins':[1]}}}")));
    assert_false(validated(NULL, broken, merged(broken, "{'spec':{'tidb':{'plugins':[1,1]}}}")).allowed);
}

static void unsupported_fields_matter_only_where_tidegate_reconciles(void **state)
{
    Json harmful = merged(idle_cluster(), "{'spec':{'pump':{'replicas':1,'requests':{'storage':'1Gi'}}}}");
    Json harmless = merged(idle_cluster(), "{'spec':{'startScriptVersion':'v2'}}");
    Outcome stored = validated(&reconciling, harmful, merged(harmful, "{'spec':{'pump':{'replicas':2}}}"));

    assert_refused(validated(&reconciling, idle_cluster(), harmful), "spec.pump: tidegate does not run Pump");
    assert_refused(validated(&reconciling, nothing, harmful), "[unsupported-field]");
    assert_admitted(stored);
    assert_contains(stored.warnings, "spec.pump: ");
    assert_admitted(validated(&reconciling, nothing, harmless));
    assert_contains(validated(&reconciling, nothing, harmless).warnings, "spec.startScriptVersion: ");
    assert_admitted(validated(NULL, nothing, harmful));
    assert_string_equal(validated(NULL, nothing, harmless).warnings, "");
}

static void all_faults_come_at_once_in_both_places(void **state)
{
    Outcome outcome = validated(NULL, upgrading_cluster(),
                                merged(upgrading_cluster(), "{'spec':{'tikv':{'replicas':4,'config':'='}}}"));
    Json status = json_get(outcome.response, "status");
    Texts lines = {0};

    JSON_EACH (cause, JSON_AT(status, "details", "causes"))
        PUSH(lines, text_format("%s: %s", json_text(json_get(cause.value, "field")),
                                json_text(json_get(cause.value, "message"))));
    assert_int_equal(lines.count, 2);
    assert_string_equal(texts_join(lines, "\n"), outcome.refusal);
    assert_json(merged(status, "{'message':null,'details':{'causes':null}}"),
                "{'status':'Failure','code':422,'reason':'Invalid','details':{'kind':'TidbCluster','name':'orders'}}");
    assert_refused(outcome, "\nTo go ahead anyway: kubectl -n db annotate --overwrite tidbclusters orders "
                            "'tidegate.io/allow=config-not-toml,scale-in-during-upgrade until 2");
}

static void the_annotation_lifts_the_rules_it_names_until_its_time(void **state)
{
    Json before = upgrading_cluster(), after = merged(before, SCALE_IN);
    const char *valid = "wrong-type, scale-in-during-upgrade until 2999-01-01T00:00:00+02:00";
    Outcome lifted = validated(NULL, before, allowing(after, valid));

    assert_admitted(lifted);
    assert_contains(lifted.warnings, "Admitted by tidegate.io/allow until 2998-12-31T22:00:00Z. [scale-in-during");
    assert_admitted(validated(NULL, allowing(before, valid), after));
    assert_refused(validated(NULL, before, allowing(after, "scale-in-during-upgrade until 2020-01-01T00:00:00Z")),
                   "Its tidegate.io/allow ran out at 2020-01-01T00:00:00Z.");
    assert_false(validated(NULL, before, allowing(after, "wrong-type until 2999-01-01T00:00:00Z")).allowed);
    assert_refused(validated(NULL, before, merged(allowing(after, valid), "{'spec':{'pd':{'config':'='}}}")),
                   "allow=config-not-toml,scale-in-during-upgrade until");
    assert_refused(validated(NULL, nothing, merged(before, "{'spec':{'pd':{'config':'='}}}")),
                   "add to metadata.annotations: tidegate.io/allow: \"config-not-toml until 2");
}

static void an_annotation_that_lifts_nothing_is_pointed_out_once(void **state)
{
    static const char *const values[] = {"scale-in-during-upgrade", "scale-in-during-upgrade until tomorrow",
                                         " until 2999-01-01T00:00:00Z", "* until 2999-01-01T00:00:00Z"};

    for (size_t i = 0; i < COUNT(values); i++) {
        Json annotated = allowing(upgrading_cluster(), values[i]);
        Outcome later = validated(NULL, annotated, merged(annotated, SCALE_IN));

        assert_contains(validated(NULL, upgrading_cluster(), annotated).warnings, "[allow-malformed]");
        assert_false(later.allowed);
        assert_string_equal(later.warnings, "");
    }
}

static void users_text_stays_on_one_line(void **state)
{
    Outcome outcome = validated(NULL, nothing, allowing(idle_cluster(), "a\\r\\nb\\u001b[2J\\u0085c"));

    assert_contains(outcome.warnings, "\"a  b [2J  c\"");
}

static void only_operators_and_controllers_are_exempt(void **state)
{
    static const struct {
        const char *user;
        bool exempt;
    } users[] = {
        {"system:serviceaccount:tidegate:tidegate", true},
        {"system:serviceaccount:any:tidb-controller-manager", true},
        {"system:serviceaccount:any:tidb-controller-manager-blue", true},
        {"system:serviceaccount:kube-system:generic-garbage-collector", true},
        {"system:kube-controller-manager", true},
        {"system:serviceaccount:other:tidegate", false},
        {"system:serviceaccount:kube-system:admin-user", false},
        {"system:serviceaccount:db:statefulset-controller", false},
        {"system:serviceaccount:tidb-controller-manager:ci", false},
        {"tidb-controller-manager", false},
    };
    WebhookOptions options = {.own_account = users[0].user};
    Json before = upgrading_cluster(), after = merged(before, SCALE_IN);

    for (size_t i = 0; i < COUNT(users); i++) {
        const char *review = review_of((Write){before, after, users[i].user});

        assert_int_equal(submit(&options, ROUTE_VALIDATE, review).allowed, users[i].exempt);
        assert_int_equal(submit(&options, ROUTE_MUTATE, review).patch.at == NULL, users[i].exempt);
    }
    options.upstream_account = ":ops:db-operator$";
    assert_admitted(
        submit(&options, ROUTE_VALIDATE, review_of((Write){before, after, "system:serviceaccount:ops:db-operator"})));
}

static void findings_are_bounded(void **state)
{
    Texts small = {0}, large = {0};

    for (int i = 0; i < 500; i++) {
        PUSH(small, text_format(EMPTY_DIR("v%d", "1Gi"), i));
        PUSH(large, text_format(EMPTY_DIR("v%d", "2Gi"), i));
    }
    Outcome outcome =
        validated(NULL, with_volumes("pd", texts_join(small, ",")), with_volumes("pd", texts_join(large, ",")));
    assert_int_equal(json_count(JSON_AT(outcome.response, "status", "details", "causes")), RULE_FINDING_LIMIT);
}

/* Unbounded, each of these would hold a thread for minutes or take hundreds of megabytes. */
static void a_huge_list_is_refused_by_name_in_little_memory(void **state)
{
    const char *maps = repeated("{},", 500000);
    const Pair specs[] = {
        {text_format("{'tikv':{'labels':{%s'b':''}}}", repeated("'a':'',", 200000)), "spec.tikv.labels"},
        {text_format("{'pd':{'additionalVolumes':[%s{}]}}", maps), "spec.pd.additionalVolumes"},
        {text_format("{'pd':{'storageVolumes':[%s{}]}}", maps), "spec.pd.storageVolumes"},
        {text_format("{'pdms':[%s{}]}", maps), "spec.pdms"},
    };

    for (const Pair *spec = specs; spec < specs + COUNT(specs); spec++) {
        Json after = json_literal("{'kind':'TidbCluster','spec':%s,'status':{'conditions':"
                                  "[{'type':'RolledOut','status':'True'}]}}",
                                  spec->key);
        const char *review = review_of((Write){idle_cluster(), after});
        scoped(arena_free) Arena arena = {0};
        ARENA_USE(&arena);

        assert_refused(submit(NULL, ROUTE_VALIDATE, review), text_format("%s: has more entries than", spec->value));
        assert_contains(json_source(submit(NULL, ROUTE_MUTATE, review).patch), "SpecChanged");
        assert_true(arena.size < 16 * MIB);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_rule_is_whole),
        TEST(a_size_may_not_change_anywhere),
        TEST(other_edits_of_additional_volumes_pass),
        TEST(a_size_can_go_back_to_what_runs_or_is_specified),
        TEST(a_wrong_type_is_named_and_causes_no_other_finding),
        TEST(config_must_be_toml_in_every_component),
        TEST(only_new_faults_are_refused),
        TEST(unsupported_fields_matter_only_where_tidegate_reconciles),
        TEST(all_faults_come_at_once_in_both_places),
        TEST(the_annotation_lifts_the_rules_it_names_until_its_time),
        TEST(an_annotation_that_lifts_nothing_is_pointed_out_once),
        TEST(users_text_stays_on_one_line),
        TEST(only_operators_and_controllers_are_exempt),
        TEST(findings_are_bounded),
        TEST(a_huge_list_is_refused_by_name_in_little_memory),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
