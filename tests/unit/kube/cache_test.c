/* A cache keeps most objects as packed text, and must give back what it was given. */
#include "base/phrasebook.h"
#include "kube/cache.h"
#include "tests/model/dice.h"
#include "tests/support/test.h"

static const char *random_text(Dice *dice)
{
    static const char *const phrases[] = {"\"app.kubernetes.io/instance\":", "{\"name\":\"tikv\"}", "aaaaaaaaa", "é"};
    Buf text = {0};

    for (int64_t left = dice_between(dice, 0, dice_one_in(dice, 500) ? 20000 : 60); left > 0; left--)
        if (dice_one_in(dice, 3))
            buf_format(&text, "%ld", (long)dice_between(dice, 0, INT32_MAX));
        else
            buf_add(&text, phrases[dice_index(dice, COUNT(phrases))]);
    return buf_text(&text);
}

static void packed_texts_come_back_whole_after_the_book_has_grown(void **state)
{
    Phrasebook book = {0};
    Dice dice = {1};
    Pairs packed = {0};

    for (int i = 0; i < 3000; i++) {
        const char *text = random_text(&dice);

        PUSH(packed, (Pair){text, phrasebook_pack(&book, text, strlen(text)).data});
    }
    EACH (pair, packed)
        assert_string_equal(phrasebook_unpack(&book, pair->value, strlen(pair->key)), pair->key);
    phrasebook_free(&book);
}

static Json pod(int number, int version)
{
    return json_literal(
        "{'metadata': {'name': 'pod-%d', 'namespace': 'ns-%d', 'resourceVersion': '%d',"
        " 'labels': {'" LABEL_INSTANCE "': 'db-%d'}, 'managedFields': [{'manager': 'kubelet'}]},"
        " 'spec': {'containers': [{'name': 'tikv', 'env': [], 'image': 'tikv:%d'}, {}], 'priority': 0}}",
        number, number % 2, version, number % 10, version);
}

static void a_like_text_packs_to_little(void **state)
{
    Phrasebook book = {0};
    Json first = pod(1, 1), second = pod(2, 2);

    phrasebook_pack(&book, first.at, first.size);
    assert_true(phrasebook_pack(&book, second.at, second.size).size < second.size / 4);
    phrasebook_free(&book);
}

static void trimming_drops_only_what_is_not_read(void **state)
{
    assert_true(json_same(json_of(json_source(decode_trim(pod(1, 2), pod_kind.fields))),
                          json_literal("{'metadata': {'name': 'pod-1', 'namespace': 'ns-1', 'resourceVersion': '2',"
                                       " 'labels': {'" LABEL_INSTANCE "': 'db-1'}},"
                                       " 'spec': {'containers': [{'name': 'tikv', 'image': 'tikv:2'}, {}]}}")));

    Json whole = json_literal("{'metadata': 3, 'spec': {'template': {'other': [1]}, 'volumeClaimTemplates': [7]}}");
    assert_true(json_same(json_of(json_source(decode_trim(whole, stateful_set_kind.fields))), whole));
}

static void note_versions(void *changes, const Kind *kind, const void *before, const void *after)
{
    const Meta *old = before, *new = after;

    (void)kind;
    if (old)
        *(int *)changes += text_equal(old->resource_version, "1") && (!new || text_equal(new->resource_version, "2"));
}

static void more_objects_than_stay_decoded_are_all_found(void **state)
{
    enum { PODS = 2000 };
    Cache *cache = cache_new(&pod_kind);
    int changes = 0;

    cache_listen(cache, note_versions, &changes);
    cache_put(cache, pod(0, 1));
    const Pod *pinned = cache_get(cache, "ns-0", "pod-0");
    for (int i = 0; i < PODS; i++)
        cache_put(cache, pod(i, 1));
    cache_put(cache, pod(0, 2));
    cache_remove(cache, "ns-1", "pod-1");
    assert_int_equal(changes, 2);
    assert_string_equal(pod_spec_image(&pinned->spec, "tikv"), "tikv:1");
    assert_null(cache_get(cache, "ns-1", "pod-1"));
    for (int i = 2; i < PODS; i++) {
        const Pod *found = cache_get(cache, text_format("ns-%d", i % 2), text_format("pod-%d", i));

        assert_string_equal(pairs_get(found->meta.labels, LABEL_INSTANCE), text_format("db-%d", i % 10));
    }
    assert_int_equal(cache_instance(cache, "ns-0", "db-4").count, PODS / 10);
    assert_int_equal(cache_instance(cache, "ns-1", "db-4").count, 0);
    assert_int_equal(cache_all(cache, "ns-0").count, PODS / 2);
    assert_int_equal(cache_all(cache, NULL).count, PODS - 1);
    assert_int_equal(cache_names(cache).count, PODS - 1);
    cache_free(cache);
}

static void a_budget_is_found_by_the_instance_that_it_selects(void **state)
{
    Cache *cache = cache_new(&budget_kind);

    cache_put(cache,
              json_literal("{'metadata': {'name': 'one', 'namespace': 'ns', 'labels': {'" LABEL_INSTANCE
                           "': 'chart'}}, 'spec': {'selector': {'matchLabels': {'" LABEL_INSTANCE "': 'db'}}}}"));
    cache_put(cache, json_literal("{'metadata': {'name': 'all', 'namespace': 'ns', 'labels': {'" LABEL_INSTANCE
                                  "': 'chart'}}, 'spec': {'selector': {}}}"));
    assert_int_equal(cache_instance(cache, "ns", "chart").count, 0);
    assert_string_equal(((const Meta *)cache_instance(cache, "ns", "db").items[0])->name, "one");
    assert_string_equal(((const Meta *)cache_instance(cache, "ns", NULL).items[0])->name, "all");
    cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(packed_texts_come_back_whole_after_the_book_has_grown),
        TEST(a_like_text_packs_to_little),
        TEST(trimming_drops_only_what_is_not_read),
        TEST(more_objects_than_stay_decoded_are_all_found),
        TEST(a_budget_is_found_by_the_instance_that_it_selects),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
