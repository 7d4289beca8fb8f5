/* A maintenance window, such as "Sat,Sun 02:00-06:00 Europe/Berlin". It is open while that zone's clocks show such a
 * time. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/time_zone.h"

enum { WINDOW_TEXT_LIMIT = 1024, WINDOW_SPAN_LIMIT = 16 };

typedef struct WindowSpan {
    unsigned days; /* on which it begins: a bit for each, from Monday */
    Millis start, length;
    const char *zone_name;
    TimeZone *zone;
} WindowSpan;

/* With no span it is always open. */
typedef LIST(WindowSpan) Window;

bool window_parse(const char *text, Window *out, Error *err);
bool window_is_open(Window window, Millis instant);

/* When it next opens or closes, and when it last did. 0 if that is more than two weeks away. */
Millis window_next_change(Window window, Millis instant);
Millis window_last_change(Window window, Millis instant);

/* "2027-01-02T01:00:00Z (Sat 02:00 Europe/Berlin)" */
const char *window_time(Window window, Millis instant);
