/* A BackupSchedule's `schedule`, in TiDB Operator's dialect. Times of day are in the process's zone, TZ. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

enum { CRON_TEXT_LIMIT = 1024 };

typedef enum CronField { CRON_MINUTE, CRON_HOUR, CRON_DAY, CRON_MONTH, CRON_WEEKDAY, CRON_FIELD_COUNT } CronField;

typedef struct Cron {
    uint64_t values[CRON_FIELD_COUNT]; /* a bit for each */
    bool both_days;                    /* day and weekday must both match; otherwise either will do */
    Millis every;                      /* of "@every", which has no fields */
} Cron;

/* Also fails on a date that never occurs. */
bool cron_parse(const char *text, Cron *out, Error *err);

/* The first tick after that instant. */
Millis cron_next(const Cron *cron, Millis after);

/* The last tick that is after `base` and not after `now`, or 0. However many were missed, it takes little time. */
Millis cron_latest(const Cron *cron, Millis base, Millis now);
