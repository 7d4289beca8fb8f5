/* Prometheus metrics. A Metric is a static variable of the file that updates it; any thread may do so. */
#pragma once

#include "base/text.h"

/* A longer label value is cut. An update that needs one series more is dropped, and counted. */
enum { METRIC_LABEL_LIMIT = 4, METRIC_LABEL_SIZE_LIMIT = 256, METRIC_SERIES_LIMIT = 10000 };

typedef enum MetricType { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM /* of seconds */ } MetricType;

typedef struct Metric {
    const char *name, *help;
    MetricType type;
    const char *labels[METRIC_LABEL_LIMIT];
    struct MetricState *state; /* made at first use */
} Metric;

/* Values in the order of Metric.labels. A metric without labels takes NULL. */
#define LABELS(...) ((const char *const[METRIC_LABEL_LIMIT]){__VA_ARGS__})

void metric_add(Metric *metric, const char *const *labels, double amount);
void metric_set(Metric *metric, const char *const *labels, double value);
void metric_observe(Metric *metric, const char *const *labels, double seconds);

/* Drops every series that matches; a NULL value matches anything. */
void metric_forget(Metric *metric, const char *const *labels);

/* All metrics used so far, in the text format. */
const char *metrics_text(void);
