#include "api/pace.h"

/* Without the line end that a YAML block leaves. */
static const char *word_in(const char *value)
{
    Texts lines = text_split(value, '\n');

    return lines.count == 1 ? lines.items[0] : "";
}

Pace pace_of(const Meta *cluster)
{
    const char *window = pairs_get(cluster->annotations, ANNOTATION_WINDOW),
               *period = pairs_get(cluster->annotations, ANNOTATION_CANARY_PERIOD),
               *stores = pairs_get(cluster->annotations, ANNOTATION_MAX_UNAVAILABLE);
    Pace pace = {0};
    uint64_t count = 0;
    Error err;

    pace.window_unreadable = window && !window_parse(window, &pace.window, &err);
    if (pace.window_unreadable)
        PUSH(pace.problems, (Pair){ANNOTATION_WINDOW, text_format("is not a window, since %s", err.message)});
    pace.period_unreadable = period && (!duration_parse(word_in(period), &pace.canary_period) ||
                                        pace.canary_period < 0 || pace.canary_period > LONGEST_CANARY_PERIOD);
    if (pace.period_unreadable) {
        pace.canary_period = LONGEST_CANARY_PERIOD;
        PUSH(pace.problems, (Pair){ANNOTATION_CANARY_PERIOD, "is not a duration such as 30m or 2h, of at most 720h"});
    }
    if (stores && text_to_uint(word_in(stores), WAVE_LIMIT, &count) && count > 0)
        pace.stores_at_once = (int)count;
    else if (stores)
        PUSH(pace.problems, (Pair){ANNOTATION_MAX_UNAVAILABLE,
                                   text_format("is not a whole number of stores from 1 to %d", WAVE_LIMIT)});
    return pace;
}
