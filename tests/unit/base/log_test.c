#include "base/log.h"

#include <string.h>

#include "tests/support/fixture.h"

static void a_message_cannot_forge_a_line(void **state)
{
    (void)state;
    log_configure(LOG_LEVEL_INFO, LOG_FORMAT_TEXT);
    log_capture();
    log_debug("hidden");
    log_warn("%s", "a\nb\r\x1B[0m \xC2\x9B \xE2\x80\xA8 \xFF é \"q\"");
    assert_string_equal(strchr(log_captured(), ' '), " warn  a\\nb\\u000d\\u001b[0m \\u009b \\u2028 \\ufffd é \"q\"\n");
}

static void a_json_line_reads_back(void **state)
{
    (void)state;
    Millis when;

    log_configure(LOG_LEVEL_DEBUG, LOG_FORMAT_JSON);
    log_capture();
    log_debug("%s", "\"a\\\n\x01é");
    Json line = json_of(log_captured());
    assert_string_equal(json_text(json_get(line, "message")), "\"a\\\n\x01é");
    assert_true(json_is(json_get(line, "level"), "debug"));
    assert_true(time_parse(json_text(json_get(line, "time")), &when));
}

static void a_long_message_is_cut_between_characters(void **state)
{
    (void)state;
    log_configure(LOG_LEVEL_INFO, LOG_FORMAT_JSON);
    log_capture();
    log_error("%s", repeated("é", 5000));
    assert_string_equal(json_text(json_get(json_of(log_captured()), "message")),
                        text_format("%s...", repeated("é", 2046)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_message_cannot_forge_a_line),
        TEST(a_json_line_reads_back),
        TEST(a_long_message_is_cut_between_characters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
