#include "base/json/yaml.h"

#include <string.h>

#include "tests/support/fixture.h"

/* The documents as JSON, a line each, or the error. */
static const char *convert_bytes(const char *text, size_t size)
{
    JsonList documents = {0};
    Texts lines = {0};
    Error err;

    if (!yaml_to_json(text, size, &documents, &err))
        return text_copy(err.message);
    EACH (document, documents)
        PUSH(lines, json_source(json_of(json_source(*document))));
    return texts_join(lines, "\n");
}

static const char *convert(const char *text)
{
    return convert_bytes(text, strlen(text));
}

static void scalars_are_typed_as_kubectl_types_them(void **state)
{
    (void)state;
    static const Pair cases[] = {
        {"[y, Yes, ON, true, n, NO, off, False]", "[true,true,true,true,false,false,false,false]"},
        {"[yEs, 'no', ~, Null, nULL, '']", "[\"yEs\",\"no\",null,null,\"nULL\",\"\"]"},
        {"[0644, 0o17, 089, 0x1F, -0b11, 1_000, +5, -0]", "[420,15,89,31,-3,1000,5,0]"},
        {"[1e3, 3.0, .5, 0.10, 1e21, 1234567890123456789.0]", "[1000,3,0.5,0.1,1e+21,1234567890123456800]"},
        {"[9007199254740993, -9223372036854775808]", "[9007199254740993,-9223372036854775808]"},
        {"[18446744073709551615]", "[18446744073709551615]"},
        {"[1:30, 2001-01-01, 1.2.3, 10Gi, 0x, 1e, .]",
         "[\"1:30\",\"2001-01-01\",\"1.2.3\",\"10Gi\",\"0x\",\"1e\",\".\"]"},
        {"[!!str 5, !!int '5', !!binary aGk=, ! 5]", "[\"5\",5,\"hi\",\"5\"]"},
        {"{1: a, yes: b, 0x10: c}", "{\"1\":\"a\",\"16\":\"c\",\"true\":\"b\"}"},
        {"a: \"x\\0y\\t\\\"\"", "{\"a\":\"x\\u0000y\\t\\\"\"}"},
        {"a: |\n  yes\nb:", "{\"a\":\"yes\\n\",\"b\":null}"},
    };

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(convert(cases[i].key), cases[i].value);
}

static void anchors_and_merges_resolve(void **state)
{
    (void)state;
    assert_json(json_of(convert("- &b {a: 1, b: 2}\n- &o {a: 7}\n- {<<: *b, a: 0}\n- {a: 0, <<: *b}\n"
                                "- {<<: [*o, *b]}\n- {'<<': 1, k: 1, k: 2}\n- &o 5\n- *o\n")),
                "[{'a':1,'b':2}, {'a':7}, {'a':0,'b':2}, {'a':1,'b':2}, {'a':7,'b':2}, {'<<':1,'k':2}, 5, 5]");
}

static void empty_documents_are_left_out(void **state)
{
    (void)state;
    assert_string_equal(convert("---\n# nothing\n---\na: 1\n...\n---\nb: 2\n---\n"), "{\"a\":1}\n{\"b\":2}");
    assert_string_equal(convert_bytes(NULL, 0), "");
}

static void files_from_any_editor_read_alike(void **state)
{
    (void)state;
    static const char little[] = "\xFF\xFE"
                                 "a\0:\0 \0\xE9\0\r\0\n\0",
                      big[] = "\xFE\xFF\0a\0:\0 \0\xE9";

    assert_string_equal(convert("\xEF\xBB\xBFk: |\r\n  x\r\n  y\r\n"), "{\"k\":\"x\\ny\\n\"}");
    assert_string_equal(convert_bytes(little, sizeof little - 1), "{\"a\":\"é\"}");
    assert_string_equal(convert_bytes(big, sizeof big - 1), "{\"a\":\"é\"}");
    assert_string_equal(json_text(json_get(json_of(convert("{\n\t\"a\": \"\\ud83d\\ude00\"}")), "a")), "😀");
}

static void errors_give_the_cause_and_place_and_quote_nothing(void **state)
{
    (void)state;
    static const Pair cases[] = {
        {"a:\n\tb: secret", "(indent with spaces, not tabs), at line 2, column 1"},
        {"```yaml\na: secret", "(remove the Markdown fence), at line 1"},
        {"a:\xC2\xA0secret\nb: 1", "(line 1 holds a no-break space)"},
        {"a: 1\nb: secret\xE9 x\n", "(save the file as UTF-8), at line 2"},
        {"a: 'secret\n\n", "quoted scalar from line 1"},
        {"a: *secret", "names no earlier anchor; put a value that starts with * in quotes, at line 1, column 4"},
        {"a: &secret 1\n---\nb: *secret", "names no earlier anchor"},
        {"a: &secret [*secret]", "an alias of itself"},
        {"a: .inf", "no infinity"},
        {"a: !!int secret", "the type that its tag names"},
        {"a: !!binary /w==", "UTF-8 text in base64"},
        {"[secret]: 1", "a key must be text, not a list, at line 1, column 1"},
        {"<<: secret", "<< needs a map"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_contains(convert(cases[i].key), cases[i].value);
        assert_lacks(convert(cases[i].key), "secret");
    }
}

static void limits_hold(void **state)
{
    (void)state;
    const char *deepest = text_format("%s%s", repeated("[", 100), repeated("]", 100));
    Buf doubling = {0};

    assert_string_equal(convert(deepest), deepest);
    assert_contains(convert(repeated("[", 100000)), "limit of 100 levels");
    assert_contains(convert(text_format("- &a %.198s\n- [*a]", deepest + 1)), "limit of 100 levels");
    assert_contains(convert(repeated("#", YAML_SIZE_LIMIT + 1)), "limit of 16777216 bytes");
    buf_add(&doubling, "- &a0 x\n");
    for (int i = 0; i < 70; i++)
        buf_format(&doubling, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_contains(convert(doubling.data), "aliases expand to more than the limit");
    assert_contains(
        convert(text_format("- &a {%s}\n%s", "a,b,c,d,e,f,g,h,i,j,k,l,m,o,p,q,r,s,t,u", repeated("- <<: *a\n", 50000))),
        "limit of 1000000 values");
}

static void json_gives_whole_numbers_as_kubectl_sends_them(void **state)
{
    const char *text = "{\"a\": [3.00, 1.50, 1.0e2, \"2.0\"], \"b\": -1.0}";
    JsonList documents = {0};

    (void)state;
    assert_true(yaml_to_json(text, strlen(text), &documents, NULL));
    assert_string_equal(tree_print(tree_from(documents.items[0])), "{\"a\":[3,1.50,1.0e2,\"2.0\"],\"b\":-1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(json_gives_whole_numbers_as_kubectl_sends_them),
        TEST(scalars_are_typed_as_kubectl_types_them),
        TEST(anchors_and_merges_resolve),
        TEST(empty_documents_are_left_out),
        TEST(files_from_any_editor_read_alike),
        TEST(errors_give_the_cause_and_place_and_quote_nothing),
        TEST(limits_hold),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
