#include "tests/sandbox/harness/chart.h"

#include <string.h>

#include "base/encode.h"

const char *output_of(Run run)
{
    if (run.status != 0)
        fail_msg("%.900s%.900s", run.out, run.err);
    return run.out;
}

JsonList documents_of(const char *yaml)
{
    JsonList documents = {0};
    Error err;

    if (!yaml_to_json(yaml, strlen(yaml), &documents, &err))
        fail_msg("%s", err.message);
    return documents;
}

const char *tool(const char *name)
{
    Run found =
        shell(NULL, "bash -c '. \"$0\" && find_tool %s' %s", name, shell_quote(SOURCE_DIR "/tests/sandbox/tools.sh"));

    if (found.status != 0)
        fail_msg("%s is missing or too old: ./dev test installs it", name);
    return shell_quote(text_split(found.out, '\n').items[0]);
}

Run render_chart(const char *folder, const char *values)
{
    return shell(values, "%s template tidegate %s -n default --kube-version 1.30.0 -f -", tool("helm"),
                 shell_quote(folder));
}

/* `conditions` are such as "Ready=True Blocked=True/Canary". */
static const struct {
    const char *kind, *spec, *phase, *conditions, *health;
} states[] = {
    {"TidbCluster", "{}", NULL, "", "Progressing"},
    {"TidbCluster", "{}", NULL, "Ready=True", "Healthy"}, /* under TiDB Operator */
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=True Blocked=False", "Healthy"},
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=False", "Progressing"},
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=False Blocked=True/CannotGrow", "Degraded"},
    {"TidbCluster", "{}", NULL, "Ready=False RolledOut=False Blocked=True/Canary", "Suspended"},
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=False Progressing=True/OutsideWindow", "Suspended"},
    {"TidbCluster", "{'paused': true}", NULL, "Ready=True RolledOut=False", "Suspended"},
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=True Restored=False/Restoring", "Progressing"},
    {"TidbCluster", "{}", NULL, "Ready=True RolledOut=True Restored=False/RestoreFailed", "Degraded"},
    {"Backup", "{}", "Running", "Running=True", "Progressing"},
    {"Backup", "{'backupMode': 'log'}", "Running", "Running=True", "Healthy"},
    {"Backup", "{}", "Complete", "Running=True Complete=True", "Healthy"},
    {"Backup", "{}", "Invalid", "Invalid=True", "Degraded"},
    {"Restore", "{}", "VolumeComplete", "VolumeComplete=True Complete=False", "Progressing"},
    {"Restore", "{}", "Failed", "Running=True Failed=True", "Degraded"},
    {"Restore", "{}", "Complete", "Complete=True", "Healthy"},
};

static cJSON *object_in_state(size_t i)
{
    Texts words = text_split(states[i].conditions, ' ');
    cJSON *conditions = cJSON_CreateArray();

    EACH (word, words) {
        Texts parts = text_split(*word, '='), rest = text_split(parts.items[1], '/');

        tree_append(conditions, OBJ({"type", STR(parts.items[0])}, {"status", STR(rest.items[0])},
                                    {"reason", STR(rest.items[rest.count - 1])}));
    }
    return OBJ({"apiVersion", STR("pingcap.com/v1alpha1")}, {"kind", STR(states[i].kind)},
               {"metadata", OBJ({"name", STR("x")})}, {"spec", tree_from(json_literal("%s", states[i].spec))},
               {"status", OBJ({"phase", STR(states[i].phase)}, {"conditions", conditions})});
}

HealthCases health_cases(void)
{
    HealthCases cases = {0};

    for (size_t i = 0; i < COUNT(states); i++)
        PUSH(cases, (HealthCase){object_in_state(i), states[i].kind, states[i].health});
    return cases;
}
