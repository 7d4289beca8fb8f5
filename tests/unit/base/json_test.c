#include "api/cluster.h"
#include "base/json/decode.h"
#include "base/json/landmarks.h"
#include "base/json/plain_map.h"
#include "tests/model/dice.h"
#include "tests/support/test.h"

static const char *problem_with(const char *text)
{
    Json json;
    Error err;

    assert_false(json_check(text, strlen(text), &json, &err));
    return text_copy(err.message);
}

static void what_is_not_json_is_refused_with_its_place(void **state)
{
    static const Pair cases[] = {
        {"", "it is empty"},
        {"{\"a\": 1,\n \"b\" 2}", "colon after the key, at line 2, column 6"},
        {"{\"a\": 1} x", "more text follows"},
        {"[1, 2", "ends too early"},
        {"[1,]", "expected a value"},
        {"{a: 1}", "double quotes"},
        {"01", "more text follows"},
        {"1.", "ends too early"},
        {"\"\\x\"", "unknown escape"},
        {"\"\\u12g4\"", "four hex digits"},
        {"\"a\nb\"", "control character"},
        {"\"\xc0\xaf\"", "not UTF-8"},
        {"\"\xed\xa0\x80\"", "not UTF-8"},
        {"nul", "ends too early"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(problem_with(cases[i].key), cases[i].value);
}

static const char *nested(int depth)
{
    Buf text = {0};

    for (int i = 0; i < 2 * depth; i++)
        buf_add(&text, i < depth ? "[" : "]");
    return text.data;
}

static void nesting_has_a_limit(void **state)
{
    assert_int_equal(json_count(json_of(nested(JSON_DEPTH_LIMIT))), 1);
    assert_contains(problem_with(nested(JSON_DEPTH_LIMIT + 1)), "limit of 100 levels");
    assert_contains(problem_with(nested(100000)), "limit of 100 levels");
}

/* A large value that was checked before is only compared. */
static void a_repeated_value_hides_no_fault(void **state)
{
    const char *large = text_format("[\"%02000d\",%s]", 0, nested(JSON_DEPTH_LIMIT - 2));
    int most = (int)strlen(large) - 1;

    assert_int_equal(json_count(json_of(text_format("[%s,%s]", large, large))), 2);
    assert_contains(problem_with(text_format("[%s,[%s]]", large, large)), "limit of 100 levels");
    assert_contains(problem_with(text_format("[%s,%.*s}]", large, most, large)), "expected a comma");
    assert_contains(problem_with(text_format("[%s,%.*s", large, most, large)), "ends too early");
}

static const char *random_plain_map(Dice *dice, int depth)
{
    static const char *const scalars[] = {"0", "-12.5e3", "true", "false", "null", "\"\"", "\"{,:}[\""};
    Texts members = {0};

    for (int64_t left = dice_between(dice, 0, 4); left > 0; left--) {
        int64_t shape = dice_between(dice, 0, depth < 3 ? 4 : 2);
        const char *value = shape > 2    ? random_plain_map(dice, depth + 1)
                            : shape == 0 ? text_format("\"%0*d\"", (int)dice_between(dice, 1, 140), 0)
                                         : scalars[dice_index(dice, COUNT(scalars))];

        PUSH(members, text_format("\"%.*s\":%s", (int)dice_between(dice, 0, 5), "f:k,}", value));
    }
    return CONCAT("{", texts_join(members, ","), "}");
}

/* The checker reads a plain map by strides within four lists, and byte by byte within six. */
static bool passes_within(int lists, const char *map)
{
    const char *text = text_format("%.*s%s%64s%.*s", lists, "[[[[[[", map, "", lists, "]]]]]]");

    return json_check(text, strlen(text), &(Json){0}, NULL);
}

static const char *any_scalar(void *unused, const char *at)
{
    return at + strcspn(at, ",}");
}

/* Every processor must find the same. */
static const char *end_of_plain_map(const char *text)
{
    const char *end = text + strlen(text), *found = plain_map_end(text, end, any_scalar, NULL);

    assert_ptr_equal(plain_map_end_portably(text, end, any_scalar, NULL), found);
    return found;
}

static void a_plain_map_hides_no_fault(void **state)
{
    static const char *const slips[] = {"", "{", "}", "[", ":", ",", "\"", "\\", " ", "\n", "1", "\xff", "{}", "\"\""};
    Dice dice = {1};

    for (int round = 0; round < 60; round++) {
        const char *map = random_plain_map(&dice, 0), *padded = text_format("%s%64s", map, "");
        int size = (int)strlen(map);

        assert_ptr_equal(end_of_plain_map(padded), padded + size);
        for (int at = 0; at < size; at++) {
            ARENA_SCOPE();

            for (size_t i = 0; i < 2 * COUNT(slips); i++) {
                const char *spoilt = text_format("%.*s%s%s", at, map, slips[i / 2], map + at + i % 2);

                if (*spoilt == '{')
                    end_of_plain_map(text_format("%s%64s", spoilt, ""));
                if (passes_within(4, spoilt) != passes_within(6, spoilt))
                    fail_msg("the two ways differ on %s", spoilt);
            }
        }
    }
}

static void a_plain_map_keeps_to_the_limit_of_nesting(void **state)
{
    const char *map = "{}";

    for (int depth = 4 + 1; depth < JSON_DEPTH_LIMIT; depth++)
        map = CONCAT("{\"\":", map, "}");
    assert_true(passes_within(4, map));
    assert_false(passes_within(4, CONCAT("{\"\":", map, "}")));
}

static void landmarks_change_no_result(void **state)
{
    Buf text = {0};
    Landmarks landmarks;
    Json json;

    /* More than there is room for, and every other one is a repeat. */
    for (int i = 0; i < 2 * LANDMARK_LIMIT; i++)
        buf_format(&text, "%s[[\"]%02000d\"],%d]", i ? "," : "[", 0, i / 2);
    buf_add(&text, "]");
    const char *plain = tree_print(tree_from(json_of(text.data)));

    assert_true(json_check_and_mark(text.data, text.size, (Json){0}, &json, &landmarks, NULL));
    assert_int_equal(landmarks.count, LANDMARK_LIMIT);
    USE_LANDMARKS(&landmarks);
    assert_string_equal(tree_print(tree_from(json)), plain);
}

static void a_known_container_hides_no_fault(void **state)
{
    Json known = json_of(text_format("{\"a\":\"%02000d\"}", 0)), json;
    const char *const spoilt[] = {text_format("[%.*s]]", (int)known.size - 1, known.at),
                                  text_format("[%.*s", (int)known.size - 1, known.at), text_format("[%s}]", known.at)};
    const char *sound = text_format("[%s,{\"b\":%s}]", known.at, known.at);
    Landmarks landmarks;

    for (size_t i = 0; i < COUNT(spoilt); i++)
        assert_false(json_check_and_mark(spoilt[i], strlen(spoilt[i]), known, &json, &landmarks, NULL));
    assert_true(json_check_and_mark(sound, strlen(sound), known, &json, &landmarks, NULL));
    USE_LANDMARKS(&landmarks);
    assert_string_equal(tree_print(tree_from(json)), sound);
}

static void times_agree_with_the_c_library(void **state)
{
    Millis parsed;

    for (Millis day = -30000; day < 170000; day += 13)
        assert_true(time_parse(time_format(day * DAY + HOUR), &parsed) && parsed == day * DAY + HOUR);
    assert_true(time_parse("2000-02-29T00:00:00Z", &parsed));
    assert_false(time_parse("2100-02-29T00:00:00Z", &parsed) || time_parse("2026-12-00T00:00:00Z", &parsed) ||
                 time_parse("2026-00-10T00:00:00Z", &parsed) || time_parse("2026-04-31T00:00:00Z", &parsed));
}

static void integers_of_64_bits_survive_both_ways(void **state)
{
    const char *text =
        "{\"member\":18446744073709551615,\"low\":-9223372036854775808,\"ts\":456348244409843719,\"r\":1.50}";
    Json json = json_of(text);
    uint64_t member = 0;
    int64_t low = 0;

    assert_true(json_uint(json_get(json, "member"), &member) && member == UINT64_MAX);
    assert_true(json_int(json_get(json, "low"), &low) && low == INT64_MIN);
    assert_false(json_int(json_get(json, "member"), &low));
    assert_false(json_uint(json_of("18446744073709551616"), &member));
    assert_false(json_int(json_get(json, "r"), &low));
    assert_string_equal(tree_print(tree_copy(tree_from(json))), text);
    assert_string_equal(tree_print(ARR(UINT(UINT64_MAX), INT(1000000000000000))),
                        "[18446744073709551615,1000000000000000]");
}

static void strings_are_unescaped_and_never_cut(void **state)
{
    assert_string_equal(json_text(json_of("\"a\\n\\\"\\\\\\/\\u00e9\\ud83d\\ude00\"")), "a\n\"\\/é😀");
    assert_string_equal(json_text(json_of("\"a\\u0000b\\ud800c\"")), "a\uFFFDb\uFFFDc");
    assert_true(json_true(json_get(json_of("{\"Key\":false,\"k\\u0065y\":true}"), "key")));
    assert_null(json_text(json_of("1")));
}

static cJSON *random_tree(Dice *dice, int depth)
{
    static const char *const pieces[] = {"\\", "\"", "{", "}", "[", "]", "é", "plain text ", "\n", ",", ":", "\\\\"};
    int64_t shape = dice_between(dice, 0, depth > 3 ? 2 : 4), count = dice_between(dice, 0, 6);
    cJSON *container = shape == 3 ? cJSON_CreateArray() : cJSON_CreateObject();
    Buf text = {0};

    for (int i = 0; i < count; i++) {
        buf_add(&text, pieces[dice_index(dice, COUNT(pieces))]);
        if (shape == 3)
            tree_append(container, random_tree(dice, depth + 1));
        else if (shape == 4)
            tree_set(container, buf_text(&text), random_tree(dice, depth + 1));
    }
    return shape == 0 ? INT(dice_between(dice, -1000, 1000)) : shape < 3 ? STR(buf_text(&text)) : container;
}

/* Brackets, quotes and backslashes land on every place of the scanner's blocks. */
static void the_scanner_agrees_with_cjson_on_random_texts(void **state)
{
    Dice dice = {1};

    for (int round = 0; round < 3000; round++) {
        ARENA_SCOPE();
        cJSON *tree = random_tree(&dice, 0), *other = random_tree(&dice, 0);
        const char *compact = tree_print(tree);

        assert_string_equal(tree_print(tree_from(json_of(round % 2 ? compact : cJSON_Print(tree)))), compact);
        cJSON *patch = tree_diff(tree, other);
        assert_string_equal(tree_canonical(patch ? tree_merge(tree_copy(tree), patch) : tree), tree_canonical(other));
        if (cJSON_IsObject(tree) || cJSON_IsArray(tree))
            assert_false(
                json_check(compact, (size_t)dice_between(&dice, 0, (int64_t)strlen(compact) - 1), &(Json){0}, NULL));
    }
}

static void covering_ignores_defaults_but_not_items(void **state)
{
    cJSON *live = tree_from(json_literal("{'ports': [{'port': 1, 'protocol': 'TCP'}], 'ip': 'x'}"));

    assert_true(tree_covers(live, tree_from(json_literal("{'ports': [{'port': 1}]}"))));
    assert_false(tree_covers(live, tree_from(json_literal("{'ports': [{'port': '1'}]}"))));
    assert_false(tree_covers(live, tree_from(json_literal("{'ports': []}"))));
    assert_true(json_same(json_literal("{'a': 1, 'b': [2]}"), json_literal("{'b':[2],'a':1}")));
}

typedef struct Part {
    const char *key;
    MaybeInt count;
} Part;

typedef struct Whole {
    const char *name;
    uint64_t id;
    LIST(Part) listed, keyed;
    Pairs labels;
} Whole;

static const Field part_fields[] = {FIELD("count", MAYBE_INT, Part, count), END_FIELDS};
static const Field whole_fields[] = {
    WITHIN("meta", FIELD("name", TEXT, Whole, name), FIELD("labels", PAIRS, Whole, labels)),
    FIELD("id", ID, Whole, id),
    ITEMS("listed", LIST, part_fields, Whole, listed),
    ITEMS("keyed", MAP, part_fields, Whole, keyed),
    END_FIELDS,
};

static void decoding_keeps_absent_apart_from_zero(void **state)
{
    Whole whole = {0};

    assert_true(decode(
        json_literal("{'other': [{}], 'meta': {'name': 'a', 'labels': {'k': null}}, 'id': '18446744073709551615',"
                     " 'listed': [{'count': 0}, {'count': null}], 'keyed': {'x': {'count': 2}}}"),
        whole_fields, &whole, NULL));
    assert_string_equal(whole.name, "a");
    assert_true(whole.id == UINT64_MAX);
    assert_int_equal(int_or(whole.listed.items[0].count, 7), 0);
    assert_int_equal(int_or(whole.listed.items[1].count, 7), 7);
    assert_string_equal(whole.keyed.items[0].key, "x");
    assert_string_equal(pairs_get(whole.labels, "k"), "");
}

static void every_fault_is_named_and_the_rest_is_read(void **state)
{
    Whole whole = {0};
    Faults faults = {0};
    Texts sentences = {0};

    assert_false(decode(json_literal("{'meta': {'name': 3}, 'listed': [{}, {'count': '2'}], 'keyed': [], 'id': 5}"),
                        whole_fields, &whole, &faults));
    EACH (fault, faults)
        PUSH(sentences, text_format("%s %s", fault->path, fault->problem));
    assert_string_equal(texts_join(sentences, "; "), "meta.name must be a string, not a number; "
                                                     "listed[1].count must be a whole number, not a string; "
                                                     "keyed must be a map, not a list");
    assert_int_equal(whole.id, 5);
}

static void a_twin_lends_only_what_is_the_same(void **state)
{
    Json now = json_literal("{'spec': {'version': 'v8.5.0', 'pd': {'baseImage': 'pd'}, 'tikv': {'replicas': 3}},"
                            " 'status': {'clusterID': '1'}}");
    Versions edit = kind_decode_versions(
        &cluster_kind, now,
        json_literal("{'status': {'clusterID': '1'},"
                     " 'spec': {'pd': {'baseImage': 'pd'}, 'tikv': {'replicas': 33}, 'version': 'v8.1.0'}}"),
        NULL);
    const TidbCluster *after = edit.now, *before = edit.was;
    Json faulty = json_literal("{'status': {'clusterID': 1}}");

    assert_ptr_equal(before->status.cluster_id, after->status.cluster_id);
    assert_ptr_equal(before->spec.component[PD].base_image, after->spec.component[PD].base_image);
    assert_string_equal(component_image(before, PD), "pd:v8.1.0");
    assert_string_equal(component_image(after, PD), "pd:v8.5.0");
    assert_int_equal(before->spec.component[TIKV].replicas, 33);
    before = kind_decode_versions(&cluster_kind, now, json_literal("{'status': {'clusterID': '12'}}"), NULL).was;
    assert_string_equal(before->status.cluster_id, "12");
    before = kind_decode_versions(&cluster_kind, faulty, faulty, NULL).was;
    assert_int_equal(before->faults.count, 1);
    assert_null(kind_decode_versions(&cluster_kind, now, (Json){0}, NULL).was);
}

static void items_need_not_have_the_same_keys(void **state)
{
    const TidbCluster *cluster = kind_decode(
        &cluster_kind,
        json_literal(
            "{'status': {'tikv': {'stores': {"
            "'1': {'ip': 'a', 'podName': 'p1', 'leaderCount': 1, 'lastTransitionTime': '1970-01-01T00:00:01Z'},"
            "'2': {'podName' : 'p2', 'podNames': 'x', 'leaderCount': 12345678901 ,"
            " 'lastTransitionTime': '1970-01-01T01:00:02+01:00'},"
            "'3': {'pod\\u004eame': 'p3', '': 1, 'leaderCount': -3, 'state': 'U\\u0070'},"
            "'4': {'pod\\u004eame': 'p4', 'leaderCount': 1.5, 'lastTransitionTime': '1970-02-30T00:00:00Z'},"
            "'5': {}}}}}"));
    const StoreStatus *store = cluster->status.component[TIKV].stores.items;

    assert_int_equal(cluster->status.component[TIKV].stores.count, 5);
    for (int i = 0; i < 4; i++)
        assert_string_equal(store[i].pod, text_format("p%d", i + 1));
    assert_true(store[0].leaders == 1 && store[1].leaders == 12345678901 && store[2].leaders == -3);
    assert_true(store[0].changed_at == SECOND && store[1].changed_at == 2 * SECOND && store[3].changed_at == 0);
    assert_string_equal(store[2].state, "Up");
    assert_int_equal(cluster->faults.count, 2);
    assert_string_equal(cluster->faults.items[0].path, "status.tikv.stores.4.leaderCount");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_is_not_json_is_refused_with_its_place),
        TEST(nesting_has_a_limit),
        TEST(integers_of_64_bits_survive_both_ways),
        TEST(strings_are_unescaped_and_never_cut),
        TEST(the_scanner_agrees_with_cjson_on_random_texts),
        TEST(covering_ignores_defaults_but_not_items),
        TEST(decoding_keeps_absent_apart_from_zero),
        TEST(every_fault_is_named_and_the_rest_is_read),
        TEST(a_repeated_value_hides_no_fault),
        TEST(a_plain_map_hides_no_fault),
        TEST(a_plain_map_keeps_to_the_limit_of_nesting),
        TEST(landmarks_change_no_result),
        TEST(a_known_container_hides_no_fault),
        TEST(a_twin_lends_only_what_is_the_same),
        TEST(items_need_not_have_the_same_keys),
        TEST(times_agree_with_the_c_library),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
