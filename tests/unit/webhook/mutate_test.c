#include "base/log.h"
#include "tests/support/reviews.h"

#define ROLLED_OUT(status) \
    "{'status':{'conditions':[{'type':'Ready','status':'True'},{'type':'RolledOut','status':'" status "'}]}}"

static const Json nothing;

static Json cluster_with(const char *spec)
{
    return json_literal("{'kind':'TidbCluster','metadata':{'name':'orders'},'spec':%s}", spec);
}

static Json patch_for(Json before, Json after)
{
    Outcome outcome = submit(NULL, ROUTE_MUTATE, review_of((Write){before, after}));

    assert_admitted(outcome);
    return outcome.patch;
}

/* Applies the patch as the API server would, which fails on a missing parent. A second pass must add nothing. */
static Json mutated(Json before, Json after)
{
    cJSON *object = tree_from(after);
    Json patch = patch_for(before, after);

    JSON_EACH (operation, patch) {
        Texts path = text_split(json_text(json_get(operation.value, "path")), '/');
        cJSON *parent = object;
        uint64_t index;

        assert_true(json_is(json_get(operation.value, "op"), "add"));
        for (size_t i = 0; i + 1 < path.count; i++)
            parent = text_to_uint(path.items[i], 99, &index) ? cJSON_GetArrayItem(parent, (int)index)
                                                             : TREE_AT(parent, path.items[i]);
        assert_true(cJSON_IsObject(parent));
        tree_set(parent, path.items[path.count - 1], tree_from(json_get(operation.value, "value")));
    }
    assert_null(patch_for(before, tree_json(object)).at);
    return tree_json(object);
}

static void upstreams_defaults_are_filled_in(void **state)
{
    Json cluster = cluster_with("{'version':'v8.5.2','cluster':{'name':'main'},'pd':{},'tikv':{'scalePolicy':{}},"
                                "'tidb':{'maxFailoverCount':null},'tiflash':{},'ticdc':{},'tiproxy':{}}");

    assert_json(
        json_get(mutated(nothing, cluster), "spec"),
        "{'version':'v8.5.2','imagePullPolicy':'IfNotPresent','pvReclaimPolicy':'Retain','enablePVReclaim':false,"
        "'tlsCluster':{},'cluster':{'name':'main','namespace':'db'},"
        "'pd':{'baseImage':'pingcap/pd','maxFailoverCount':3,'spareVolReplaceReplicas':1,'startTimeout':30,"
        "'initWaitTime':0},"
        "'tikv':{'baseImage':'pingcap/tikv','maxFailoverCount':3,'spareVolReplaceReplicas':1,"
        "'scalePolicy':{'scaleInParallelism':1,'scaleOutParallelism':1}},"
        "'tidb':{'baseImage':'pingcap/tidb','maxFailoverCount':3},"
        "'tiflash':{'baseImage':'pingcap/tiflash','maxFailoverCount':3},"
        "'ticdc':{'baseImage':'pingcap/ticdc'},'tiproxy':{'baseImage':'pingcap/tiproxy'}}");
}

static void what_is_written_is_kept(void **state)
{
    Json cluster = cluster_with("{'imagePullPolicy':'Always','pvReclaimPolicy':'Delete','enablePVReclaim':true,"
                                "'tlsCluster':{'enabled':true},'tikv':{'baseImage':'','maxFailoverCount':0,"
                                "'spareVolReplaceReplicas':0,'config':{'log':{}}},'tidb':'wrong','pd':null}");

    assert_null(patch_for(nothing, cluster).at);
    assert_null(patch_for(nothing, cluster_with("[]")).at);
    assert_null(patch_for(cluster, nothing).at);
    assert_null(patch_for(nothing, volume_restore("", "p")).at);
}

static void no_default_changes_an_image(void **state)
{
    static const char *const specs[] = {
        "{'%s':{'image':'own/db:1'}}",
        "{'version':'v8.5.2','%s':{'image':'own/db:1'}}",
        "{'%s':{'image':'own/db:1','version':'v8.5.2'}}",
        "{'version':'v8.5.2','%s':{}}",
        "{'%s':{}}",
    };

    EACH_COMPONENT (id) {
        for (size_t i = 0; i < COUNT(specs); i++) {
            Json cluster = cluster_with(text_format(specs[i], components[id].name)), result = mutated(cluster, cluster);

            assert_string_equal(component_image(kind_decode(&cluster_kind, result), id),
                                component_image(kind_decode(&cluster_kind, cluster), id));
            assert_int_equal(json_present(JSON_AT(result, "spec", components[id].name, "baseImage")),
                             !text_contains(specs[i], "own/db"));
        }
    }
}

static void no_default_draws_a_warning(void **state)
{
    Json defaulted = mutated(nothing, idle_cluster());

    assert_string_equal(validated(&(WebhookOptions){.reconciled = true}, nothing, defaulted).warnings, "");
}

static const char *rolled_out_after(Json stored, const char *patch)
{
    const TidbCluster *result = kind_decode(&cluster_kind, mutated(stored, merged(stored, "%s", patch)));
    const Condition *condition = condition_find(result->status.conditions, "RolledOut");

    assert_true(condition_true(result->status.conditions, "Ready"));
    return text_format("%s %s", condition->status, text_or(condition->reason, "-"));
}

static void a_changed_spec_is_no_longer_rolled_out(void **state)
{
    Json stored = merged(mutated(nothing, idle_cluster()), ROLLED_OUT("True"));

    assert_string_equal(rolled_out_after(stored, "{'spec':{'version':'v8.5.3'}}"), "False SpecChanged");
    assert_string_equal(rolled_out_after(stored, "{'spec':{'tidb':{'config':null}}}"), "False SpecChanged");
    assert_string_equal(rolled_out_after(stored, "{'spec':{'tikv':{'maxFailoverCount':0}}}"), "False SpecChanged");
    assert_string_equal(rolled_out_after(stored, "{'spec':{'pd':{'requests':{'cpu':'2001m'}}}}"), "False SpecChanged");
    assert_string_equal(rolled_out_after(merged(stored, ROLLED_OUT("False")), "{'spec':{'paused':true}}"), "False -");
    assert_null(patch_for(stored, merged(stored, "{'spec':{'paused':true},'status':null}")).at);
    assert_null(patch_for(nothing, stored).at);
}

static void the_same_meaning_stays_rolled_out(void **state)
{
    static const char *const edits[] = {
        "{'metadata':{'labels':{'team':'db'}}}",
        "{'spec':{'pvReclaimPolicy':null,'tlsCluster':null,'tikv':{'maxFailoverCount':null,'baseImage':null}}}",
        "{'spec':{'tikv':{'requests':{'storage':'102400Mi','cpu':8}}}}",
        "{'spec':{'tidb':{'config':{'log':{'level':'info'}}}}}",
        "{'spec':{'tidb':{'config':'log.level = \\\"info\\\" # as before'}}}",
    };
    Json stored = merged(idle_cluster(), ROLLED_OUT("True"));

    for (size_t i = 0; i < COUNT(edits); i++) {
        assert_string_equal(rolled_out_after(stored, edits[i]), "True -");
        assert_string_equal(rolled_out_after(mutated(nothing, stored), edits[i]), "True -");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(upstreams_defaults_are_filled_in),
        TEST(what_is_written_is_kept),
        TEST(no_default_changes_an_image),
        TEST(no_default_draws_a_warning),
        TEST(a_changed_spec_is_no_longer_rolled_out),
        TEST(the_same_meaning_stays_rolled_out),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
