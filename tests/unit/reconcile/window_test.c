/* The annotations that set a rollout's pace, as people type them, and a window across daylight saving. */
#include "api/pace.h"
#include "tests/support/test.h"

static Millis at(const char *text)
{
    Millis instant;

    assert_true(time_parse(text, &instant));
    return instant;
}

/* "<opens> <closes>" for the first window after that instant, at which it must be closed. */
static const char *next_window(const char *text, const char *after)
{
    Window window;
    Error err;

    if (!window_parse(text, &window, &err))
        fail_msg("%s: %s", text, err.message);
    assert_false(window_is_open(window, at(after)));
    Millis opens = window_next_change(window, at(after)), closes = window_next_change(window, opens);
    assert_true(window_is_open(window, opens) && window_is_open(window, closes - 1));
    assert_false(window_is_open(window, opens - 1) || window_is_open(window, closes));
    assert_int_equal(window_last_change(window, closes - 1), opens);
    return text_format("%.16s %.16s", time_format(opens), time_format(closes));
}

typedef struct Row {
    const char *window, *after, *next;
} Row;

static void expect_rows(const Row *rows, size_t count)
{
    for (const Row *row = rows; row < rows + count; row++)
        assert_string_equal(next_window(row->window, row->after), row->next);
}

#define FRIDAY "2027-01-01T12:00:00Z"

static void each_form_gives_its_next_window(void **state)
{
    static const Row rows[] = {
        {"Sat,Sun 02:00-06:00 Europe/Berlin", FRIDAY, "2027-01-02T01:00 2027-01-02T05:00"},
        {" saturday , SUN  2:00 \u2013 6:00  Europe/Berlin\r\n", FRIDAY, "2027-01-02T01:00 2027-01-02T05:00"},
        {"Mon-Sun 22:00-24:00", FRIDAY, "2027-01-01T22:00 2027-01-02T00:00"},
        {"22:07-01:00 UTC", FRIDAY, "2027-01-01T22:07 2027-01-02T01:00"},
        {"Sun 23:00-01:00", FRIDAY, "2027-01-03T23:00 2027-01-04T01:00"},
        {"Sat-Mon 00:00-24:00", FRIDAY, "2027-01-02T00:00 2027-01-05T00:00"},
        {"Wed 01:00-02:00; Tue 03:00-04:00;", FRIDAY, "2027-01-05T03:00 2027-01-05T04:00"},
        {"Sat 02:00-04:00 Asia/Kathmandu; Fri 22:00-23:00 UTC", FRIDAY, "2027-01-01T20:15 2027-01-01T23:00"},
        {"Thu 01:00-02:00 Pacific/Kiritimati", FRIDAY, "2027-01-06T11:00 2027-01-06T12:00"},
    };

    expect_rows(rows, COUNT(rows));
}

/* Berlin skips 02:00-03:00 on 28 March 2027, and has that hour twice on 31 October. */
static void a_window_follows_its_zones_clocks(void **state)
{
    static const Row rows[] = {
        {"Sun 02:00-06:00 Europe/Berlin", "2027-03-27T12:00:00Z", "2027-03-28T01:00 2027-03-28T04:00"},
        {"Sun 02:00-06:00 Europe/Berlin", "2027-03-28T12:00:00Z", "2027-04-04T00:00 2027-04-04T04:00"},
        {"Sun 02:00-06:00 Europe/Berlin", "2027-10-30T12:00:00Z", "2027-10-31T00:00 2027-10-31T05:00"},
        {"Sun 02:15-02:45 Europe/Berlin", "2027-03-21T02:00:00Z", "2027-04-04T00:15 2027-04-04T00:45"},
        {"Sun 02:15-02:45 Europe/Berlin", "2027-10-31T00:50:00Z", "2027-10-31T01:15 2027-10-31T01:45"},
        {"Sat 22:00-04:00 America/New_York", "2027-03-13T12:00:00Z", "2027-03-14T03:00 2027-03-14T08:00"},
        {"Sun 01:00-03:00 Australia/Lord_Howe", "2027-10-02T00:00:00Z", "2027-10-02T14:30 2027-10-02T16:00"},
        {"Sun 02:00-06:00 Europe/Berlin", "2050-07-01T12:00:00Z", "2050-07-03T00:00 2050-07-03T04:00"},
    };

    expect_rows(rows, COUNT(rows));
}

static Pace pace_with(const char *key, const char *value)
{
    Meta meta = {0};

    PUSH(meta.annotations, (Pair){key, value});
    return pace_of(&meta);
}

static void a_mistyped_window_is_explained(void **state)
{
    static const Pair mistakes[] = {
        {"", "from 1 to 16 windows"},
        {"Sa 02:00-06:00", "\"Sa\" is not a day"},
        {"Sat Sun 02:00-06:00", "a time from 00:00 to 24:00 is wanted at \"Sun"},
        {"Sat", "is wanted at its end"},
        {"Sat 2-6", "a time from 00:00"},
        {"Sat 02:00-24:01", "a time from 00:00"},
        {"Sat 02:60-06:00", "a time from 00:00"},
        {"Sat 02:00 06:00", "followed by a dash"},
        {"Sat 02:00-02:00", "00:00-24:00 for a whole day"},
        {"Sat 24:00-02:00", "cannot start at 24:00"},
        {"Sat 02:00-06:00 Europe/Berln", "\"Europe/Berln\" is not a time zone"},
        {"Sat 02:00-06:00 UTC+2", "is not a time zone"},
        {"Sat 02:00-06:00 CEST", "is not a time zone"},
        {"Sat 02:00-06:00 /etc/localtime", "is not a time zone"},
        {"Sat 02:00-06:00 Europe/../UTC", "is not a time zone"},
        {"Sat 02:00-06:00; Sun 02:00-06:00 Europe/Berlin", "only some of its windows name a time zone"},
    };

    for (size_t i = 0; i < COUNT(mistakes); i++) {
        Pace pace = pace_with(ANNOTATION_WINDOW, mistakes[i].key);

        assert_true(pace.window_unreadable);
        assert_contains(pairs_get(pace.problems, ANNOTATION_WINDOW), mistakes[i].value);
    }
}

static void a_period_and_a_wave_have_their_bounds(void **state)
{
    Texts periods = text_split("30,30 m,-5m,721h,1d,half an hour", ','),
          sizes = text_split("0,-1,101,33%,2.5,all", ',');

    assert_int_equal(pace_with(ANNOTATION_CANARY_PERIOD, "1h30m\n").canary_period, 90 * MINUTE);
    assert_int_equal(pace_with(ANNOTATION_MAX_UNAVAILABLE, " 100\r\n").stores_at_once, 100);
    EACH (period, periods)
        assert_true(pace_with(ANNOTATION_CANARY_PERIOD, *period).period_unreadable);
    EACH (size, sizes) {
        assert_int_equal(pace_with(ANNOTATION_MAX_UNAVAILABLE, *size).problems.count, 1);
        assert_int_equal(pace_with(ANNOTATION_MAX_UNAVAILABLE, *size).stores_at_once, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_form_gives_its_next_window),
        TEST(a_window_follows_its_zones_clocks),
        TEST(a_mistyped_window_is_explained),
        TEST(a_period_and_a_wave_have_their_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
