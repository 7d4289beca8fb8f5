/* The webhook against stored edits: the model-labelled cases, TiDB Operator's examples, and what TiDB Operator itself
 * writes. */
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/json/yaml.h"
#include "base/log.h"
#include "tests/support/reviews.h"

static Pairs read_files(const char *pattern)
{
    Pairs files = {0};
    glob_t found;

    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        Buf content = {0};

        assert_true(file_read(found.gl_pathv[i], MIB, &content, NULL));
        PUSH(files, (Pair){text_slice(name, strcspn(name, ".")), buf_text(&content)});
    }
    globfree(&found);
    return files;
}

static bool meets_expectation(Json sample, const Outcome *outcome)
{
    bool deny = json_is(json_get(sample, "expect"), "deny");

    JSON_EACH (mention, json_get(sample, "mentions"))
        if (!text_contains(deny ? outcome->refusal : outcome->warnings, json_text(mention.value)))
            return false;
    return outcome->allowed != deny;
}

static void each_case_gets_its_verdict(void **state)
{
    Pairs files = read_files(SOURCE_DIR "/tests/cases/admission/*.json");

    EACH (file, files) {
        Json sample = json_of(file->value);
        Outcome outcome = validated(NULL, json_get(sample, "oldObject"), json_get(sample, "object"));

        if (!meets_expectation(sample, &outcome))
            fail_msg("%s: %s %s", file->key, text_or(outcome.refusal, "admitted"), outcome.warnings);
    }
    assert_true(files.count > 40);
}

static void allowed_cases_are_also_admitted_where_tidegate_reconciles(void **state)
{
    Pairs files = read_files(SOURCE_DIR "/tests/cases/admission/*.json");

    EACH (file, files) {
        Json sample = json_of(file->value);

        if (json_is(json_get(sample, "expect"), "allow"))
            assert_admitted(validated(&(WebhookOptions){.reconciled = true}, json_get(sample, "oldObject"),
                                      json_get(sample, "object")));
    }
}

static void upstreams_examples_are_admitted_beside_upstream(void **state)
{
    Pairs files = read_files(text_format("%s/*.yaml", shared_path("stock-examples")));
    size_t judged = 0;

    EACH (file, files) {
        JsonList documents = {0};
        Error err;

        if (!yaml_to_json(file->value, strlen(file->value), &documents, &err))
            fail_msg("%s: %s", file->key, err.message);
        EACH (document, documents) {
            Json kind = json_get(*document, "kind");

            if (!json_is(kind, "TidbCluster") && !json_is(kind, "Restore"))
                continue;
            Outcome outcome = validated(NULL, (Json){0}, *document);
            Texts warnings = text_split(outcome.warnings, '\n');
            bool expected = outcome.allowed;

            /* Some examples do misspell a field or a key, and several are as small as a test cluster. */
            EACH (warning, warnings)
                expected &= text_contains(*warning, "[unknown-field]") || text_contains(*warning, "[pd-single]") ||
                            text_contains(*warning, "[pd-even]") || text_contains(*warning, "[store-needs]") ||
                            text_contains(*warning, "cert-verify-cn") || text_contains(*warning, "titan.dirname");
            if (!expected)
                fail_msg("%s: %s%s", file->key, outcome.refusal, outcome.warnings);
            judged++;
        }
    }
    assert_true(judged > 40);
}

static void upstreams_backups_and_schedules_are_admitted_unless_they_are_invalid(void **state)
{
    static const Pair invalid[] = {
        {"advanced-backup-schedule", "names none of s3"},       /* its template is left to the reader */
        {"backup-backup-schedule-gcs-br", "gcs.projectId: is"}, /* its own CRD requires that field */
    };
    Pairs files = read_files(text_format("%s/*backup*.yaml", shared_path("stock-examples")));

    EACH (file, files) {
        const char *fault = pairs_get((Pairs){(Pair *)invalid, COUNT(invalid), 0}, file->key);
        JsonList documents = {0};

        assert_true(yaml_to_json(file->value, strlen(file->value), &documents, NULL));
        Outcome outcome = validated(NULL, (Json){0}, documents.items[0]);

        if (fault)
            assert_refused(outcome, fault);
        else
            assert_admitted(outcome);
    }
    assert_true(files.count > 20);
}

/* Every one is valid. Some ask for what the reconciler does not do, and are refused for that alone. */
static void upstreams_clusters_are_admitted_where_tidegate_reconciles(void **state)
{
    Pairs files = read_files(text_format("%s/*.yaml", shared_path("stock-examples")));
    size_t admitted = 0;

    EACH (file, files) {
        JsonList documents = {0};

        assert_true(yaml_to_json(file->value, strlen(file->value), &documents, NULL));
        EACH (document, documents) {
            if (!json_is(json_get(*document, "kind"), "TidbCluster"))
                continue;
            Outcome outcome = validated(&(WebhookOptions){.reconciled = true}, (Json){0}, *document);

            admitted += outcome.allowed;
            if (!outcome.allowed) {
                assert_refused(outcome, "Lifting unsupported-field would not help");
                print_message("%s: %.70s\n", file->key, outcome.refusal);
            }
        }
    }
    assert_true(admitted > 30);
}

static void what_upstream_and_kubernetes_write_passes_untouched(void **state)
{
    Texts reviews = text_split(shared_file("recorded/stock-writes.jsonl"), '\n');
    /* Against an upgrade under way, TiDB Operator's own scale-in of its StatefulSet would be refused to anyone else. */
    WebhookOptions options = {
        .clusters = CACHE(&cluster_kind, merged(upgrading_cluster(), "{'metadata':{'name':'db','namespace':'default'},"
                                                                     "'status':{'tikv':{'stores':null}}}")),
    };
    size_t refused_to_others = 0;

    assert_true(reviews.count > 50);
    EACH (review, reviews) {
        for (int turn = 0; turn < 2 * ROUTE_COUNT; turn++) {
            options.reconciled = turn >= ROUTE_COUNT;
            Outcome outcome = submit(&options, (Route)(turn % ROUTE_COUNT), *review);

            assert_admitted(outcome);
            assert_string_equal(outcome.warnings, "");
            assert_null(outcome.patch.at);
            assert_true(json_same(json_get(outcome.response, "uid"), JSON_AT(json_of(*review), "request", "uid")));
        }
        Json by_alice = merged(json_of(*review), "{'request':{'userInfo':{'username':'alice'}}}");
        refused_to_others += !submit(&options, ROUTE_VALIDATE, json_source(by_alice)).allowed;
    }
    assert_true(refused_to_others > 0);
}

static void the_recorded_upgrade_of_33_stores_is_admitted(void **state)
{
    Outcome outcome = submit(&(WebhookOptions){.reconciled = true}, ROUTE_VALIDATE,
                             project_file("tests/cases/review-33-stores.json"));

    assert_admitted(outcome);
    assert_string_equal(outcome.warnings, "spec.version: restarts 3 PD, 33 TiKV and 2 TiDB Pods, one at a time. "
                                          "`tidegate plan` shows the order. [restarts-pods]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_case_gets_its_verdict),
        TEST(allowed_cases_are_also_admitted_where_tidegate_reconciles),
        TEST(upstreams_examples_are_admitted_beside_upstream),
        TEST(upstreams_backups_and_schedules_are_admitted_unless_they_are_invalid),
        TEST(upstreams_clusters_are_admitted_where_tidegate_reconciles),
        TEST(what_upstream_and_kubernetes_write_passes_untouched),
        TEST(the_recorded_upgrade_of_33_stores_is_admitted),
    };

    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
