/* A review is read with shortcuts, and none may change its answer. */
#include "base/log.h"
#include "rules/facts/edits.h"
#include "tests/support/reviews.h"
#include "webhook/facts/cached_status.h"

#define SCALE_IN "{'spec':{'tikv':{'replicas':4}}}"

static Outcome scaled_in_beside(Json cached, Json stored)
{
    return validated(&(WebhookOptions){.clusters = CACHE(&cluster_kind, cached)}, stored, merged(stored, SCALE_IN));
}

static void the_status_in_the_review_counts_and_not_the_cached_one(void **state)
{
    Json idle = merged(idle_cluster(), "{}"), upgrading = merged(upgrading_cluster(), "{}");

    assert_admitted(scaled_in_beside(idle, idle));
    assert_admitted(scaled_in_beside(upgrading, idle));
    assert_refused(scaled_in_beside(upgrading, upgrading), "(2 of 5 stores done)");
    assert_refused(scaled_in_beside(idle, upgrading), "(2 of 5 stores done)");
}

static void a_component_inherits_from_the_review_and_not_from_the_cache(void **state)
{
    Json idle = merged(idle_cluster(), "{}");
    WebhookOptions options = {.clusters = CACHE(&cluster_kind, idle)};

    assert_contains(validated(&options, idle, merged(idle, "{'spec':{'version':'v8.5.3'}}")).warnings,
                    "restarts 3 PD, 5 TiKV and 2 TiDB Pods");
}

static void a_recorded_review_finds_its_status_in_the_cache(void **state)
{
    const char *body = project_file("tests/cases/review-33-stores.json");
    Json stored = JSON_AT(json_of(body), "request", "oldObject");
    Cache *clusters = CACHE(&cluster_kind, stored);

    assert_true(json_identical(cached_status_text(clusters, body, strlen(body)), json_get(stored, "status")));
    assert_int_equal(cached_status_twin(clusters, "default", "db")->status.component[TIKV].stores.count, 33);
    assert_null(cached_status_twin(clusters, "default", "other"));
    for (size_t cut = 0; cut < 480; cut++) {
        Json guess = cached_status_text(clusters, text_slice(body, cut), cut);

        assert_int_equal(guess.at != NULL, text_contains(text_slice(body, cut), "\"namespace\":\"default\""));
    }
}

/* Its faults would go unreported. */
static void a_faulty_status_is_no_twin(void **state)
{
    Cache *clusters = CACHE(&cluster_kind, merged(idle_cluster(), "{'status':{'clusterID':7}}"));

    assert_null(cached_status_twin(clusters, "db", "orders"));
}

static void a_common_start_hides_no_edit(void **state)
{
    static const struct {
        const char *before, *after, *keys;
    } cases[] = {
        {"{'a':1,'b':3}", "{'a':1,'b':33}", "b"},
        {"{'a':1,'b':33}", "{'a':1,'b':3}", "b"},
        {"{'a':1}", "{'a':1,'b':2}", "b"},
        {"{'a':1,'b':2}", "{'a':1}", "b"},
        {"{'a':1,'b':2,'c':3}", "{'a':1,'c':4,'b':2}", "c"},
        {"{'a':{'x':1},'b':2}", "{ 'a': {'x':1}, 'b': 2 }", ""},
        {"{}", "{'a':1}", "a"},
        {"[1]", "{'a':1}", "a"},
        {"{'a':1}", "null", "a"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        EditedMembers edits = edited_members(json_literal("%s", cases[i].before), json_literal("%s", cases[i].after));
        Texts keys = {0};

        EACH (edit, edits)
            PUSH(keys, edit->key);
        assert_string_equal(texts_join(keys, " "), cases[i].keys);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_status_in_the_review_counts_and_not_the_cached_one),
        TEST(a_component_inherits_from_the_review_and_not_from_the_cache),
        TEST(a_recorded_review_finds_its_status_in_the_cache),
        TEST(a_faulty_status_is_no_twin),
        TEST(a_common_start_hides_no_edit),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
