/* The zones of the system's tz database. The C library knows only the process's own, so these come from GLib. */
#pragma once

#include "base/clock.h"

typedef struct TimeZone TimeZone;

/* "UTC", or a name such as "Europe/Berlin". NULL for any other. It lives as long as the current arena. */
TimeZone *time_zone_named(const char *name);

Millis time_zone_offset(TimeZone *zone, Millis instant); /* what its clocks are ahead of UTC */
