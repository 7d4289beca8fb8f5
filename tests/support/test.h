/* What every test includes: cmocka, an arena for each test, and the project's own assertions. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json/json.h"
#include "base/json/tree.h"
#include "base/text.h"

/* A cmocka test that runs in an arena of its own. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_arena_begin, test_arena_end)
int test_arena_begin(void **state);
int test_arena_end(void **state);

/* JSON from a C literal, with ' standing for " so that it stays readable. Fails the test if it is not JSON. */
Json json_literal(const char *format, ...) PRINTF_LIKE(1, 2);

/* A file of this repository, by its path from the root. */
const char *project_file(const char *path);

/* The path of a file in ../shared, which holds other people's data. Skips the test where that folder is absent. */
const char *shared_path(const char *path);
const char *shared_file(const char *path);

Json json_of(const char *text);

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);

/* Equal in meaning: the order of keys and white space do not count. */
#define assert_json(actual, expected) \
    assert_string_equal(tree_canonical(tree_from(actual)), tree_canonical(tree_from(json_literal("%s", expected))))
