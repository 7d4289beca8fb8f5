/* A ledger that is too large for one ConfigMap. */
#include "reconcile/observe/ledger_parts.h"

#include "reconcile/observe/ledger.h"
#include "tests/support/test.h"

static const ConfigMap *map_of(const char *name, const char *key, const char *text)
{
    return kind_decode(&config_map_kind,
                       tree_json(OBJ({"metadata", OBJ({"name", STR(name)})}, {"data", OBJ({key, STR(text)})})));
}

static const char *ledger_with_configs_of(size_t size)
{
    char *current = arena_alloc(size + 1), *previous = arena_alloc(size + 1);

    memset(current, '"', size);
    memset(previous, '\n', size);
    return tree_print(
        OBJ({"format", INT(LEDGER_FORMAT)}, {"later", STR("unknown to this release")},
            {"tikv", OBJ({"current", OBJ({"config", STR(current)})}, {"previous", OBJ({"config", STR(previous)})})}));
}

static void one_that_fits_keeps_the_first_format(void **state)
{
    const char *whole = ledger_with_configs_of(100 * KIB);
    Pairs parts = {0};

    assert_string_equal(ledger_split("db", whole, &parts), whole);
    assert_int_equal(parts.count, 0);
    assert_string_equal(ledger_joined(map_of("ledger", LEDGER_KEY, whole), (Objects){0}), whole);
}

static void a_large_one_comes_back_whole_or_not_at_all(void **state)
{
    const char *whole = ledger_with_configs_of(900 * KIB);
    Pairs parts = {0};
    Objects maps = {0};
    const char *stored = ledger_split("db", whole, &parts);
    const ConfigMap *ledger = map_of("ledger", LEDGER_KEY, stored);

    assert_in_range(strlen(stored), 1, KIB);
    assert_int_equal(parts.count, 2);
    assert_false(ledger_read(stored, NEW(Ledger), NULL));
    EACH (part, parts) {
        assert_null(ledger_joined(ledger, maps));
        assert_int_equal(strlen(part->value), 900 * KIB);
        PUSH(maps, map_of(part->key, LEDGER_PART, part->value));
    }
    assert_true(json_same(json_of(ledger_joined(ledger, maps)), json_of(whole)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_that_fits_keeps_the_first_format),
        TEST(a_large_one_comes_back_whole_or_not_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
