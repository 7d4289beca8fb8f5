/* The small parsers and encoders: quantities, times, durations, versions and text. */
#include <stdio.h>

#include "api/component.h"
#include "api/version.h"
#include "base/clock.h"
#include "base/encode.h"
#include "kube/quantity.h"
#include "tests/support/test.h"

static Quantity quantity(const char *text)
{
    Quantity parsed = {0};

    if (!quantity_parse(text, &parsed))
        fail_msg("%s is not read as a quantity", text);
    return parsed;
}

static void quantities_are_compared_by_value(void **state)
{
    static const Pair equal[] = {{"1Gi", "1024Mi"}, {"1.5Gi", "1536Mi"}, {"1E3", "1k"},      {"1E", "1e18"},
                                 {".5", "500m"},    {"1.", "+1"},        {"12e-1", "1200m"}, {"0.1n", "1n"},
                                 {"9Ei", "1e30"},   {"-0", "0"}};
    static const Pair rising[] = {
        {"1G", "1Gi"}, {"999m", "1"}, {"-1500m", "-1"}, {"9007199254740992", "9007199254740993"}};
    static const char *const invalid[] = {"", "Gi", "1K", "1GB", "1gi", "1 Gi", "1.2.3", "1e", "1Gi1", ".", "--1"};

    for (size_t i = 0; i < COUNT(equal); i++)
        assert_int_equal(quantity_compare(quantity(equal[i].key), quantity(equal[i].value)), 0);
    for (size_t i = 0; i < COUNT(rising); i++)
        assert_true(quantity_compare(quantity(rising[i].key), quantity(rising[i].value)) < 0);
    for (size_t i = 0; i < COUNT(invalid); i++)
        assert_false(quantity_parse(invalid[i], &(Quantity){0}));
    assert_int_equal(quantity("100Gi").whole, 107374182400);
    assert_null(quantity_read(json_of("1024"), &(Quantity){0}));
    assert_contains(quantity_read(json_of("\"10GB\""), &(Quantity){0}), "such as 10Gi, not \"10GB\"");
}

static void times_follow_rfc_3339(void **state)
{
    static const char *const invalid[] = {"2025-02-30T00:00:00Z",
                                          "2025-03-01 12:00:00Z",
                                          "2025-03-01T12:00:00",
                                          "2025-13-01T12:00:00Z",
                                          "2025-03-01T24:00:00Z",
                                          "2025-03-01T12:00:00Zx",
                                          ""};
    Millis instant = 0;

    assert_true(time_parse("2025-03-01T14:30:00.123456789+02:30", &instant));
    assert_int_equal(instant, 1740830400123);
    assert_string_equal(time_format(instant), "2025-03-01T12:00:00Z");
    assert_string_equal(time_format_micros(instant), "2025-03-01T12:00:00.123000Z");
    for (size_t i = 0; i < COUNT(invalid); i++)
        assert_false(time_parse(invalid[i], &instant));
}

static void durations_follow_go(void **state)
{
    static const Pair valid[] = {{"1500m", "25h"}, {"1.5h", "1h30m"}, {"1m30s500ms", "1m30s500ms"},
                                 {"0", "0s"},      {"-2s", "-2s"},    {"2000us", "2ms"}};
    static const char *const invalid[] = {"", "5", "1d", "m", "1h 2m", "-", "9999999h"};
    Millis duration = 0;

    for (size_t i = 0; i < COUNT(valid); i++) {
        assert_true(duration_parse(valid[i].key, &duration));
        assert_string_equal(duration_format(duration), valid[i].value);
    }
    for (size_t i = 0; i < COUNT(invalid); i++)
        assert_false(duration_parse(invalid[i], &duration));
}

static void versions_are_numbers_and_other_tags_are_unknown(void **state)
{
    assert_true(version_compare(version_parse("v7.10.0"), version_parse("v7.9.9")) > 0);
    assert_int_equal(version_compare_minor(version_parse("8.5"), version_parse("v8.5.3-hotfix")), 0);
    assert_false(version_parse("nightly").known || version_parse("v8").known || version_parse("2024.10.1").known ||
                 version_parse("v8.5.x").known);
    assert_int_equal(version_compare(version_parse("latest"), version_parse("v1.0.0")), 0);
    assert_string_equal(image_tag("mirror:5000/pingcap/tikv:v8.5.1@sha256:ab"), "v8.5.1");
    assert_string_equal(image_tag("mirror:5000/pingcap/tikv"), "");
    assert_int_equal(ordinal_of("tikv-db-1-tikv-12"), 12);
    assert_int_equal(ordinal_of("db-tikv"), -1);
}

/* Formats that only join texts have a path of their own, up to a length. */
static void formats_agree_with_the_c_library(void **state)
{
    char expected[1024];

    for (int length = 500; length < 520; length++) {
        const char *part = text_format("%0*d", length, 0);

        snprintf(expected, sizeof expected, "a%sb%s", part, "%s");
        assert_string_equal(text_format("a%sb%s", part, "%s"), expected);
        snprintf(expected, sizeof expected, "%s and then %d%%", part, length);
        assert_string_equal(text_format("%s and then %d%%", part, length), expected);
    }
    assert_string_equal(text_format("%s%s", "", ""), "");
}

static void text_stays_text(void **state)
{
    Buf decoded = {0};

    assert_string_equal(shell_quote("it's $(x)"), "'it'\\''s $(x)'");
    assert_string_equal(url_escape("a b/c?d=é"), "a%20b%2Fc%3Fd%3D%C3%A9");
    assert_string_equal(text_shorten("ééééé", 8), "éé...");
    assert_true(base64_decode(base64_encode("a\0b", 3), &decoded));
    assert_memory_equal(decoded.data, "a\0b", 3);
    assert_int_equal(decoded.size, 3);
    assert_false(base64_decode("not base64!", &decoded));
    assert_string_equal(digest("abc"), "ba7816bf8f01cfea");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(quantities_are_compared_by_value),
        TEST(times_follow_rfc_3339),
        TEST(durations_follow_go),
        TEST(versions_are_numbers_and_other_tags_are_unknown),
        TEST(formats_agree_with_the_c_library),
        TEST(text_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
