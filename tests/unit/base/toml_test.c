#include "base/toml/toml.h"

#include <string.h>

#include "tests/support/fixture.h"

static Toml *parse(const char *text)
{
    Toml *table = NULL;
    Error err;

    if (!toml_parse(text, strlen(text), &table, &err))
        fail_msg("%s in: %.200s", err.message, text);
    return table;
}

static const char *parse_error(const char *text)
{
    Toml *table;
    Error err;

    if (toml_parse(text, strlen(text), &table, &err))
        fail_msg("accepted: %.200s", text);
    return text_copy(err.message);
}

static const char *from_json(const char *json)
{
    Toml *table;
    Error err;

    return toml_from_json(json_literal("%s", json), &table, &err) ? toml_write(table) : text_copy(err.message);
}

static void each_value_has_one_spelling(void **state)
{
    (void)state;
    static const Pair cases[] = {
        {"+20_160", "20160"},
        {"0x4E_c0", "20160"},
        {"[0o640, 0b110, -0]", "[416, 6, 0]"},
        {"[9223372036854775807, -9223372036854775808]", "[9223372036854775807, -9223372036854775808]"},
        {"[4.0, 1E3, 0.80, -0.0, 2_5e-1, 3e30, 1e-9]", "[4.0, 1000.0, 0.8, -0.0, 2.5, 3e+30, 1e-09]"},
        {"[+inf, -inf, -nan, true]", "[inf, -inf, nan, true]"},
        {"'C:\\tikv \"x\"'", "\"C:\\\\tikv \\\"x\\\"\""},
        {"\"\\u00e9\\U0001F600\\u0000\\b\\u007f\t\"", "\"é😀\\u0000\\u0008\\u007F\\t\""},
        {"\"\"\"\r\nraft\r\nlog \\  \n\n   gc\"\"\"\"\"", "\"raft\\nlog gc\\\"\\\"\""},
        {"'''\n'x'\\n''''", "\"'x'\\\\n'\""},
        {"[2024-02-29 03:04:05.250z, 2024-02-29t03:04:05-08:00]",
         "[2024-02-29T03:04:05.250Z, 2024-02-29T03:04:05-08:00]"},
        {"[ # why\n 1, 'a', [],\n {z = 1, a.b = 2}, ]", "[1, \"a\", [], {a = {b = 2}, z = 1}]"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(toml_write_value(toml_get(parse(text_format("k = %s", cases[i].key)), "k")),
                            cases[i].value);
        const char *line = text_format("k = %s\n", cases[i].value);
        assert_string_equal(toml_write(parse(line)), line);
    }
}

static void dates_and_times_keep_their_kind(void **state)
{
    (void)state;
    const Toml *table = parse("a = 2025-03-01T12:00:00Z\nb = 2025-03-01 12:00:00\nc = 2025-03-01 # x\nd = 12:00:00.5");

    assert_int_equal(toml_get(table, "a")->type, TOML_DATETIME);
    assert_int_equal(toml_get(table, "b")->type, TOML_LOCAL_DATETIME);
    assert_int_equal(toml_get(table, "c")->type, TOML_LOCAL_DATE);
    assert_int_equal(toml_get(table, "d")->type, TOML_LOCAL_TIME);
}

static void equal_meanings_are_written_alike(void **state)
{
    (void)state;
    static const char canonical[] = "\"\" = 0\nname = \"x\"\n\n[[pd.rules]]\nid = 1\n\n[pd.rules.on]\nzone = \"a\"\n\n"
                                    "[[pd.rules]]\n\n[raft]\n\n[server.\"a.b\"]\nport = 1\n";

    assert_string_equal(toml_write(parse(canonical)), canonical);
    assert_string_equal(toml_write(parse("\xEF\xBB\xBFserver . 'a.b'.port=1\r\nraft={}\r\n\"name\"='x'\r\n''=0\r\n"
                                         "[ pd ]\r\nrules = [{on.zone = 'a', id = 1}, {}]")),
                        canonical);
    assert_string_equal(toml_write(parse("[a.b]\nx = 1\n[a]\nc.y = 2\n[a.c.d]")),
                        "[a.b]\nx = 1\n\n[a.c]\ny = 2\n\n[a.c.d]\n");
    assert_string_equal(toml_write(parse("# nothing")), "");
}

static void errors_give_the_cause_and_place(void **state)
{
    (void)state;
    static const Pair cases[] = {
        {"[log]\nlevel = info", "text needs quotes, at line 2, column 9"},
        {"size = 10GB", "text needs quotes"},
        {"'é' = 'x' y", "expected the end of the line, at line 1, column 11"},
        {"level: 'info'", "expected = after the key, at line 1, column 6"},
        {"a = 1\na = 2", "\"a\" is already defined, at line 2, column 1"},
        {"[log]\n[raft]\n[log]", "\"log\" is already defined, at line 3, column 1"},
        {"log.level = 1\n[log]", "already defined"},
        {"[log.file]\n[log]\nfile.size = 1", "already defined"},
        {"log = {}\nlog.level = 1", "already defined"},
        {"log = {}\n[log.file]", "already defined"},
        {"rules = []\n[[rules]]", "already defined"},
        {"[[rules]]\n[rules]", "already defined"},
        {"[log", "expected ]"},
        {"[[log] ]", "expected ]]"},
        {"a = \"x\nb = 1", "no closing quote, at line 1, column 5"},
        {"a = '''x", "no closing quote"},
        {"a = \"C:\\data\"", "unknown escape"},
        {"a = \"\\uD800\"", "not a Unicode character"},
        {"a = \"\\u12\"", "4 hex digits"},
        {"a = 'x\x01'", "control character"},
        {"# caf\xE9 x", "not UTF-8"},
        {"\xFF\xFEk", "UTF-16"},
        {"# x\ra = 1", "not CR alone"},
        {"a =\xC2\xA0 1", "no-break space"},
        {"a = “x”", "not curly"},
        {"```toml", "Markdown fence"},
        {"a = 0644", "cannot start with 0"},
        {"a = 1__0", "expected a value"},
        {"a = 1.", "expected a value"},
        {"a = 9223372036854775808", "64 bits"},
        {"a = 0x8000000000000000", "64 bits"},
        {"a = 1e999", "too large"},
        {"a = 2025-02-29", "not a valid date"},
        {"a = 12:00:00Z", "not a valid date"},
        {"a = [1 2]", "expected a comma"},
        {"a = {b = 1,\nc = 2}", "must stay on one line"},
        {"a = {b = 1,}", "expected a key"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(parse_error(cases[i].key), cases[i].value);
}

static void a_text_cut_anywhere_is_read_within_its_bounds(void **state)
{
    (void)state;
    static const char text[] =
        "[[a.'b']]\nc = \"\"\"\\u00e9é\\\n\"\"\"\r\nd = [{e = 2025-03-01 12:00:00Z}, -1.5e3] # x\n";

    for (size_t size = 0; size < sizeof text; size++) {
        Toml *table;
        Error err;

        if (toml_parse(memcpy(arena_alloc(size), text, size), size, &table, &err))
            assert_string_equal(toml_write(parse(toml_write(table))), toml_write(table));
        else
            assert_contains(err.message, ", column ");
    }
}

static void limits_hold(void **state)
{
    (void)state;
    Buf keys = {0};

    parse(text_format("a = %s%s", repeated("[", 64), repeated("]", 64)));
    assert_contains(parse_error(text_format("a = %s", repeated("[", 65))), "limit of 64 levels");
    assert_contains(parse_error(repeated("a={", 100000)), "limit of 64 levels");
    assert_contains(parse_error(repeated("a.", 100000)), "limit of 64 levels");
    assert_contains(parse_error(repeated(" ", TOML_SIZE_LIMIT + 1)), "limit of 1048576 bytes");
    assert_contains(parse_error(text_format("%s = [%s]", repeated("k", 100000), repeated("{},", 100))), "full names");
    for (int i = 0; i < TOML_VALUE_LIMIT; i++)
        buf_format(&keys, "%05d = 1\n", i);
    assert_true(text_equal(toml_write(parse(keys.data)), keys.data));
    assert_contains(parse_error(text_format("%sx = 1", keys.data)), "limit of 100000 values");
}

static void json_keeps_its_types(void **state)
{
    (void)state;
    assert_string_equal(
        from_json("{'i':4,'f':4.0,'e':1e3,'id':9007199254740993,'no':null,'a.b':true,'t':{'l':[{'s':'x'}]}}"),
        "\"a.b\" = true\ne = 1000.0\nf = 4.0\ni = 4\nid = 9007199254740993\n\n[[t.l]]\ns = \"x\"\n");
    assert_string_equal(from_json("{'a':{'b':[1,null]}}"), "TOML has no null, at a.b[1]");
    assert_string_equal(from_json("{'a':18446744073709551615}"), "the integer does not fit in 64 bits, at a");
    assert_string_equal(from_json("{'a':1,'a':2}"), "the key is given twice, at a");
    assert_string_equal(from_json("[]"), "must be a map, not a list");
    assert_contains(from_json(text_format("%s1%s", repeated("{'a':", 65), repeated("}", 65))), "limit of 64 levels");
}

static void setting_makes_tables_and_never_replaces_one_on_the_way(void **state)
{
    (void)state;
    Toml *table = parse("log = 'x'\n[a]\nb = 1");

    assert_true(toml_set(table, "a.b", toml_integer(2)));
    assert_true(toml_set(table, "c.d.e", toml_string("s")));
    assert_false(toml_set(table, "log.file.on", toml_bool(true)));
    assert_string_equal(toml_write(table), "log = \"x\"\n\n[a]\nb = 2\n\n[c.d]\ne = \"s\"\n");
    assert_null(toml_get(table, "log.file"));
    assert_null(toml_get(table, "a.bb"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_value_has_one_spelling),
        TEST(dates_and_times_keep_their_kind),
        TEST(equal_meanings_are_written_alike),
        TEST(errors_give_the_cause_and_place),
        TEST(a_text_cut_anywhere_is_read_within_its_bounds),
        TEST(limits_hold),
        TEST(json_keeps_its_types),
        TEST(setting_makes_tables_and_never_replaces_one_on_the_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
