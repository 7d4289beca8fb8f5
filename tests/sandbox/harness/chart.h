/* For tests of the chart, and of what ships beside it. None of this needs a sandbox. */
#pragma once

#include "base/json/yaml.h"
#include "tests/sandbox/harness/harness.h"

#define CHART SOURCE_DIR "/manifests/chart"

const char *output_of(Run run);     /* it must have succeeded */
const char *tool(const char *name); /* the path of helm or promtool, quoted for the shell */
JsonList documents_of(const char *yaml);
Run render_chart(const char *folder, const char *values);

/* An object in some state, and its health in Argo CD's words. Flux has no Suspended, and goes on waiting. */
typedef struct HealthCase {
    cJSON *object;
    const char *kind, *health;
} HealthCase;
typedef LIST(HealthCase) HealthCases;

HealthCases health_cases(void);
