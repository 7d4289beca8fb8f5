/* The chart, and what ships for Prometheus, Grafana and Argo CD, as far as files show it. It starts no sandbox. */
#include <string.h>

#include "base/encode.h"
#include "tests/sandbox/harness/chart.h"

/* Every object of that kind, as JSON. */
static const char *rendered(JsonList objects, const char *kind)
{
    Buf all = {0};

    EACH (object, objects)
        if (json_is(json_get(*object, "kind"), kind))
            buf_add(&all, tree_print(tree_from(*object)));
    return buf_text(&all);
}

static JsonList objects_for(const char *folder, const char *values)
{
    return documents_of(output_of(render_chart(folder, values)));
}

static void helm_lint_passes(void **state)
{
    (void)state;
    output_of(shell(NULL, "%s lint --strict --kube-version 1.30.0 " CHART, tool("helm")));
    output_of(shell(
        NULL, "%s lint --strict --kube-version 1.30.0 " CHART " -f " SOURCE_DIR "/tests/cases/chart/every-value.yaml",
        tool("helm")));
}

static void bad_values_are_refused(void **state)
{
    static const Pair cases[] = {
        {"mode: both", "must be one of"},
        {"namespace: db", "namespace"},
        {"namespaces: ['a,b']", "namespaces"},
        {"webhook: {port: 70000}", "port"},
        {"webhook: {port: https}", "port"},
        {"policy: {rules: {downgrade: ignore}}", "downgrade"},
        {"{mode: sidecar, webhook: {port: 8081}}", "must differ"},
        {"{hostNetwork: true, webhook: {port: 10250}}", "the kubelet's"},
        {"{hostNetwork: true, webhook: {port: 443}}", "below 1024"},
        {"{certManager: {enabled: true}, tls: {existingSecret: ours}}", "either"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        Run run = render_chart(CHART, cases[i].key);

        assert_contains(run.err, cases[i].value);
        assert_int_not_equal(run.status, 0);
    }
}

static void each_value_reaches_its_object(void **state)
{
    static const Pair wanted[] = {
        {"Deployment", "\"hostNetwork\":true"},
        {"Deployment", "ClusterFirstWithHostNet"},
        {"Deployment", "--own-image=example.test/tidegate:v1"},
        {"Deployment", "--listen=:8443"},
        {"Deployment", "--metrics-listen=:9091"},
        {"Deployment", "--namespaces=default"},
        {"Deployment", "--client-ca-file=/etc/tidegate/client-ca/ca.crt"},
        {"Deployment", "\"secretName\":\"tidegate-tls\""},
        {"Deployment", "--rule-level=unknown-field=off"},
        {"Deployment", "--warn-only"},
        {"Deployment", "--log-format=json"},
        {"Deployment", "\"topologyKey\":\"zone\""},
        {"Deployment", "DoNotSchedule"},
        {"Deployment", "\"memory\":\"1Gi\""},
        {"Deployment", "\"CET\""},
        {"Deployment", "\"team\":\"db\""},
        {"Deployment", "nodeAffinity"},
        {"Service", "\"targetPort\":8443"},
        {"ServiceAccount", "\"role\":\"ours\""},
        {"PodDisruptionBudget", "50%"},
        {"NetworkPolicy", "10.0.0.0/28\"}}],\"ports\":[{\"port\":8443}]"},
        {"Certificate", "tidegate.default.svc"},
        {"ValidatingWebhookConfiguration", "\"cert-manager.io/inject-ca-from\":\"default/tidegate\""},
        {"MutatingWebhookConfiguration", "\"values\":[\"default\"]"},
        {"PodMonitor", "metrics-sidecar"},
        {"PrometheusRule", "{{ $labels.reason }}"},
        {"PodMonitoring", "metrics-sidecar"},
        {"Rules", "TidegateBackupOld"},
        {"ValidatingWebhookConfiguration", "\"admissions.enforcer/disabled\":\"true\""},
        {"MutatingWebhookConfiguration", "\"admissions.enforcer/disabled\":\"true\""},
        {"ConfigMap", "grafana_dashboard"},
    };
    JsonList objects = objects_for(CHART, project_file("tests/cases/chart/every-value.yaml"));

    (void)state;
    for (size_t i = 0; i < COUNT(wanted); i++)
        assert_contains(rendered(objects, wanted[i].key), wanted[i].value);
    assert_lacks(rendered(objects, "Role"), "tidegate-certificate");
    assert_contains(rendered(objects, "Role"), "\"resourceNames\":[\"registry\"]");
    assert_lacks(rendered(objects, "ClusterRoleBinding"), "tidegate-secrets");
    assert_string_equal(rendered(objects_for(CHART, "podDisruptionBudget: {enabled: false}"), "PodDisruptionBudget"),
                        "");
}

/* A server-side apply refuses a variable that is listed twice. */
static void the_allocators_setting_gives_way_to_the_users(void **state)
{
    const char *own = output_of(render_chart(CHART, "extraEnv: [{name: GLIBC_TUNABLES, value: theirs}]"));

    (void)state;
    assert_contains(output_of(render_chart(CHART, "extraEnv: [{name: TZ, value: CET}]")), "tcache_count=1");
    assert_contains(own, "theirs");
    assert_lacks(own, "tcache_count");
}

/* `helm upgrade --reuse-values` puts the earlier values in the place of values.yaml. */
static void the_first_releases_values_still_work(void **state)
{
    const char *values = project_file("tests/cases/chart/0.3.0-values.yaml");
    const char *today = output_of(render_chart(CHART, "{}"));

    (void)state;
    assert_string_equal(output_of(render_chart(CHART, values)), today);
    output_of(render_chart(CHART, "{image: {tag: 1.5}, replicas: '1', webhook: {port: '443', timeoutSeconds: '5'}}"));

    const char *copy = text_split(output_of(shell(NULL, "mktemp -d")), '\n').items[0];
    output_of(shell(values, "cp -R " CHART "/. %s && cat >%s/values.yaml", copy, copy));
    Run reused = render_chart(copy, "{}");
    Run extended =
        render_chart(copy, "{networkPolicy: {enabled: true}, monitoring: {alerts: true}, log: {format: json}}");
    output_of(shell(NULL, "rm -r %s", copy));

    JsonList objects = documents_of(output_of(reused));
    assert_contains(rendered(objects, "PodDisruptionBudget"), "\"maxUnavailable\":1");
    assert_contains(rendered(objects, "Deployment"), "kubernetes.io/hostname");
    assert_contains(output_of(extended), "kind: NetworkPolicy");
}

static void the_crds_are_marked_against_pruning(void **state)
{
    Json crds = json_get(documents_of(project_file("manifests/crds.yaml")).items[0], "items");

    (void)state;
    assert_int_equal(json_count(crds), 8);
    JSON_EACH (crd, crds)
        assert_json(JSON_AT(crd.value, "metadata", "annotations"),
                    "{'helm.sh/resource-policy': 'keep', 'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',"
                    " 'kustomize.toolkit.fluxcd.io/prune': 'disabled'}");
}

static Texts lines_of(const char *command)
{
    Texts lines = text_split(output_of(shell(NULL, "cd %s && %s", shell_quote(SOURCE_DIR), command)), '\n');

    assert_true(lines.count > 5);
    return lines;
}

static Texts metrics_of_the_program(void)
{
    return lines_of("grep -roh --include='*.c' --exclude-dir=tests '\"tidegate_[a-z_]*\"' . | tr -d '\"'");
}

static void alerts_and_panels_ask_for_metrics_that_exist(void **state)
{
    Texts known = metrics_of_the_program();
    Texts asked = lines_of("grep -oh 'tidegate_[a-z_]*' manifests/chart/monitoring/* | sed 's/_bucket$//'");

    (void)state;
    EACH (name, asked)
        if (!texts_have(known, *name))
            fail_msg("there is no metric %s", *name);
}

static void each_alert_fires_when_it_should(void **state)
{
    (void)state;
    output_of(shell(NULL, "%s test rules " SOURCE_DIR "/tests/dev/alerts_test.yaml", tool("promtool")));
}

static void each_panels_query_parses(void **state)
{
    cJSON *rules = cJSON_CreateArray();

    (void)state;
    JSON_EACH (panel, json_get(json_of(project_file("manifests/chart/monitoring/dashboard.json")), "panels"))
        JSON_EACH (target, json_get(panel.value, "targets"))
            tree_append(rules, OBJ({"record", STRF("query%d", cJSON_GetArraySize(rules))},
                                   {"expr", RAW(json_get(target.value, "expr"))}));
    assert_true(cJSON_GetArraySize(rules) > 0);
    output_of(shell(tree_print(OBJ({"groups", ARR(OBJ({"name", STR("panels")}, {"rules", rules}))})),
                    "sed 's/$__rate_interval/5m/g' | %s check rules /dev/stdin", tool("promtool")));
}

/* The databases db/a and db/b, which the panel must show apart, and other/a, which it must leave out. */
static cJSON *panel_test(Json panel, const char *labels)
{
    static const Pair databases[] = {{"db", "a"}, {"db", "b"}, {"other", "a"}};
    const char *query = "";
    cJSON *series = cJSON_CreateArray();

    JSON_EACH (target, json_get(panel, "targets"))
        query = text_or(json_text(json_get(target.value, "expr")), "");
    if (!text_contains(query, "$namespace"))
        return NULL;
    const char *metric = strstr(query, "tidegate_");
    for (const Pair *database = databases; database < databases + COUNT(databases); database++)
        tree_append(series,
                    OBJ({"series", STRF("%.*s{%snamespace=\"%s\",%scluster=\"%s\"}", (int)strcspn(metric, "{"), metric,
                                        labels, database->key, *labels ? "exported_" : "", database->value)},
                        {"values", STR("0x5")}));
    if (!json_is(json_get(panel, "type"), "stat"))
        query = text_format("count(count by (database) (%s))", query);
    return OBJ({"interval", STR("1m")}, {"input_series", series},
               {"promql_expr_test", ARR(OBJ({"expr", STR(query)}, {"eval_time", STR("5m")},
                                            {"exp_samples", ARR(OBJ({"labels", STR("{}")}, {"value", INT(2)}))}))});
}

static void panels_tell_databases_apart_under_googles_labels_too(void **state)
{
    cJSON *tests = cJSON_CreateArray();

    (void)state;
    JSON_EACH (panel, json_get(json_of(project_file("manifests/chart/monitoring/dashboard.json")), "panels")) {
        tree_append(tests, panel_test(panel.value, ""));
        tree_append(tests, panel_test(panel.value, "namespace=\"tidegate\",cluster=\"gke\",exported_"));
    }
    assert_true(cJSON_GetArraySize(tests) > 0);
    output_of(shell(tree_print(OBJ({"tests", tests})), "sed 's/$namespace/db/g' | %s test rules /dev/stdin",
                    tool("promtool")));
}

static void check_documented(const char *page, Texts names)
{
    const char *text = project_file(page);

    EACH (name, names)
        if (!text_contains(text, text_format("`%s`", *name)))
            fail_msg("%s does not name `%s`", page, *name);
}

static void list_values(Json values, const char *prefix, Texts *out)
{
    JSON_EACH (value, values) {
        const char *path = text_format("%s%s", prefix, json_text(value.key));

        if (!*prefix && json_type(value.value) == JSON_OBJECT && json_count(value.value) > 0 &&
            !text_equal(path, "resources"))
            list_values(value.value, text_format("%s.", path), out);
        else
            PUSH(*out, path);
    }
}

static void the_manual_has_every_value_metric_and_alert(void **state)
{
    Texts values = {0}, alerts = lines_of("sed -n 's/.*- alert: //p' manifests/chart/monitoring/alerts.yaml");

    (void)state;
    list_values(documents_of(project_file("manifests/chart/values.yaml")).items[0], "", &values);
    check_documented("docs/chart.md", values);
    check_documented("docs/metrics.md", metrics_of_the_program());
    check_documented("docs/alerts.md", alerts);
    EACH (alert, alerts)
        assert_contains(project_file("tests/dev/alerts_test.yaml"), *alert);
}

static const char *as_lua(const cJSON *value)
{
    Texts parts = {0};

    if (!cJSON_IsObject(value) && !cJSON_IsArray(value))
        return tree_print(value);
    for (const cJSON *item = value->child; item; item = item->next)
        PUSH(parts, cJSON_IsObject(value) ? text_format("%s = %s", item->string, as_lua(item)) : as_lua(item));
    return text_format("{%s}", texts_join(parts, ", "));
}

static void argo_cd_tells_each_state(void **state)
{
    Json scripts = json_get(documents_of(project_file("manifests/gitops/argocd.yaml")).items[0], "data");
    HealthCases cases = health_cases();

    (void)state;
    EACH (example, cases) {
        Json script = json_get(scripts, text_format("resource.customizations.health.pingcap.com_%s", example->kind));
        const char *program = text_format("obj = %s\nio.write((function()\n%s\nend)().status)", as_lua(example->object),
                                          json_text(script));

        assert_string_equal(output_of(shell(program, "lua5.1 -")), example->health);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(helm_lint_passes),
        TEST(bad_values_are_refused),
        TEST(each_value_reaches_its_object),
        TEST(the_allocators_setting_gives_way_to_the_users),
        TEST(the_first_releases_values_still_work),
        TEST(the_crds_are_marked_against_pruning),
        TEST(alerts_and_panels_ask_for_metrics_that_exist),
        TEST(each_alert_fires_when_it_should),
        TEST(each_panels_query_parses),
        TEST(panels_tell_databases_apart_under_googles_labels_too),
        TEST(the_manual_has_every_value_metric_and_alert),
        TEST(argo_cd_tells_each_state),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
