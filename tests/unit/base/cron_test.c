/* The cron dialect, and timestamps. */
#include <stdlib.h>
#include <time.h>

#include "base/cron.h"
#include "tests/support/test.h"
#include "tidb/tso.h"

static Millis at(const char *text)
{
    Millis instant;

    assert_true(time_parse(text, &instant));
    return instant;
}

static Cron cron_of(const char *text)
{
    Error err;
    Cron cron;

    if (!cron_parse(text, &cron, &err))
        fail_msg("%s: %s", text, err.message);
    return cron;
}

static const char *next(const char *text, const char *after)
{
    Cron cron = cron_of(text);

    return time_format(cron_next(&cron, at(after)));
}

static void use_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static void each_form_gives_its_next_tick(void **state)
{
    /* From Saturday 1 March 2025, 12:00:00. */
    static const Pair ticks[] = {
        {"* * * * *", "2025-03-01T12:01:00Z"},        {" 30\t2  * * ? ", "2025-03-02T02:30:00Z"},
        {"*/20 * * * *", "2025-03-01T12:20:00Z"},     {"7/25 * * * *", "2025-03-01T12:07:00Z"},
        {"0 3-9/4,22 * * *", "2025-03-01T22:00:00Z"}, {"0 0 * * MON-fri", "2025-03-03T00:00:00Z"},
        {"0 0 1 Jun *", "2025-06-01T00:00:00Z"},      {"0 0 29 2 *", "2028-02-29T00:00:00Z"},
        {"0 0 15 * 2", "2025-03-04T00:00:00Z"},       {"0 0 */2 * 2", "2025-03-11T00:00:00Z"},
        {"0 0 30 2 1", "2026-02-02T00:00:00Z"},       {"@hourly", "2025-03-01T13:00:00Z"},
        {"@daily", "2025-03-02T00:00:00Z"},           {"@midnight", "2025-03-02T00:00:00Z"},
        {"@weekly", "2025-03-02T00:00:00Z"},          {"@monthly", "2025-04-01T00:00:00Z"},
        {"@yearly", "2026-01-01T00:00:00Z"},          {"@annually", "2026-01-01T00:00:00Z"},
        {"@every 1h30m", "2025-03-01T13:30:00Z"},     {"@every 10ms", "2025-03-01T12:00:01Z"},
    };

    use_zone("UTC0");
    for (size_t i = 0; i < COUNT(ticks); i++)
        assert_string_equal(next(ticks[i].key, "2025-03-01T12:00:00Z"), ticks[i].value);
}

static void a_bad_line_is_explained(void **state)
{
    static const Pair faults[] = {
        {"", "it has 0 fields"},
        {"0 0 0 * * *", "it has 6 fields"},
        {"60 * * * *", "the minute must be from 0 to 59, not \"60\""},
        {"0 24 * * *", "the hour"},
        {"0 0 0 * *", "the day of the month must be from 1"},
        {"0 0 L * *", "not \"L\""},
        {"0 0 * 13 *", "the month"},
        {"0 0 * * 7", "the weekday must be from 0 to 6"},
        {"0 0 * * monday", "the weekday"},
        {"0 0 * * fri-mon", "ends before it begins"},
        {"*/0 * * * *", "the step"},
        {"1/2/3 * * * *", "the step"},
        {"1-2-3 * * * *", "the minute"},
        {"-1 * * * *", "the minute"},
        {", * * * *", "names no minute"},
        {"0 0 30 2 *", "none of its months has such a day"},
        {"0 0 31 apr,jun *", "none of its months"},
        {"CRON_TZ=UTC 0 0 * * *", "time zone"},
        {"@reboot", "the shorthands are"},
        {"@every 1d", "@every needs a duration"},
        {"@every -1h", "@every needs a duration"},
    };
    Error err;
    Cron cron;

    for (size_t i = 0; i < COUNT(faults); i++) {
        assert_false(cron_parse(faults[i].key, &cron, &err));
        assert_contains(err.message, faults[i].value);
    }
    assert_false(cron_parse(text_format("%*s * * * *", CRON_TEXT_LIMIT, "1"), &cron, &err));
    assert_contains(err.message, "longer than");
}

static void the_zone_counts_and_its_clock_may_change(void **state)
{
    use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    assert_string_equal(next("0 0 * * *", "2025-03-01T12:00:00Z"), "2025-03-01T23:00:00Z");
    assert_string_equal(next("0 0 31 3 *", "2025-03-01T12:00:00Z"), "2025-03-30T22:00:00Z");
    assert_string_equal(next("30 2 * * *", "2025-03-29T12:00:00Z"), "2025-03-31T00:30:00Z");
    use_zone("IST-5:30");
    assert_string_equal(next("@hourly", "2025-03-01T12:00:00Z"), "2025-03-01T12:30:00Z");
}

static void the_latest_tick_is_the_one_a_walk_would_reach(void **state)
{
    static const char *const lines[] = {"* * * * *", "7,8 */5 * * 1-3", "0 0 1 * *", "@every 7m", "@every 2s"};
    Millis base = at("2025-03-01T12:00:31Z");

    use_zone("UTC0");
    for (size_t i = 0; i < COUNT(lines); i++) {
        Cron cron = cron_of(lines[i]);
        Millis walked = 0;

        for (Millis span = SECOND; span < 40 * DAY; span = span * 3 / 2) {
            for (Millis tick; (tick = cron_next(&cron, walked ? walked : base)) <= base + span;)
                walked = tick;
            assert_int_equal(cron_latest(&cron, base, base + span), walked);
        }
    }
}

static void a_timestamp_has_three_forms(void **state)
{
    static const char *const bad[] = {"yesterday", "2025-03-01", "2025-02-30 00:00:00",  "2025-03-01 12:00:00+08:00",
                                      "-1",        "1e9",        "18446744073709551616", "1960-01-01T00:00:00Z"};
    Tso tso, noon = tso_at(at("2025-03-01T12:00:00Z"));

    use_zone("UTC0");
    assert_true(tso_parse("456348244409843719", &tso) && tso == 456348244409843719U);
    assert_true(tso_parse("2025-03-01 12:00:00", &tso) && tso == noon);
    assert_true(tso_parse("2025-03-01T20:00:00+08:00", &tso) && tso == noon);
    use_zone("CST-8");
    assert_true(tso_parse("2025-03-01 20:00:00", &tso) && tso == noon);
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(tso_parse(bad[i], &tso));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_form_gives_its_next_tick),
        TEST(a_bad_line_is_explained),
        TEST(the_zone_counts_and_its_clock_may_change),
        TEST(the_latest_tick_is_the_one_a_walk_would_reach),
        TEST(a_timestamp_has_three_forms),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
