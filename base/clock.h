/* Time, in milliseconds: since 1970 for an instant, where 0 means "never". */
#pragma once

#include "base/macros.h"

typedef int64_t Millis;

#define SECOND ((Millis)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

Millis clock_wall(void);
Millis clock_steady(void); /* never jumps, and counts while the machine sleeps */

bool time_parse(const char *rfc3339, Millis *out);
bool time_parse_utc(const char *text, size_t size, Millis *out); /* only Kubernetes' form: 2006-01-02T15:04:05Z */
char *time_format(Millis instant);                               /* 2025-03-01T12:00:00Z */
char *time_format_micros(Millis instant);                        /* with the six decimals that Leases and Events need */

/* Go's syntax, such as 1h30m or 500ms. */
bool duration_parse(const char *text, Millis *out);
char *duration_format(Millis duration);
