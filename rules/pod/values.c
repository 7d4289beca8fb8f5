/* Values that the CRD lets through and that Kubernetes or the operator then rejects, wherever in a spec they stand. */
#include <ctype.h>

#include "kube/syntax.h"
#include "rules/facts/edits.h"

/* Forms of text and ranges of numbers. */

static bool is_duration(const char *text)
{
    Millis duration;

    return duration_parse(text, &duration);
}

/* Capitals are allowed only in a registry's host and in a tag. */
static bool is_image_name(const char *text)
{
    const char *slash = strchr(text, '/'), *path = slash ? slash + 1 : text;

    return !strpbrk(text, " \t\r\n") && !strstr(text, "//") &&
           strcspn(path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= strcspn(path, ":@");
}

static bool is_cluster_ip(const char *text)
{
    return text_equal(text, "None") || is_ip_address(text);
}

static bool is_padded_cidr(const char *text)
{
    Texts parts = text_split(text, ',');

    return parts.count == 1 && !strchr(text, ',') && is_cidr(parts.items[0]);
}

/* It follows the component's name and a dash. */
static bool ends_volume_name(const char *text)
{
    return is_dns_label(text_format("tiproxy-%s", text));
}

static bool is_port_name(const char *text)
{
    return is_dns_label(text) && strlen(text) <= 15 && text[strspn(text, "0123456789-")] && !text_contains(text, "--");
}

static bool is_quantity(const char *text)
{
    Quantity amount;

    return quantity_parse(text, &amount) && quantity_compare(amount, (Quantity){0}) >= 0;
}

#define DNS_LABEL is_dns_label, "a name of at most 63 lower-case letters, digits and dashes"
#define OBJECT_NAME is_dns_subdomain, "an object's name, which has lower-case letters, digits, dashes and dots"
#define INNER_PATH stays_inside, "a relative path without \"..\""

static const struct {
    Where place;
    bool (*has_form)(const char *text);
    const char *form;
    bool even_empty; /* elsewhere, "" stands for absent */
} forms[] = {
    {{NULL, "version"}, is_image_tag, "an image's tag", false},
    {{NULL, "baseImage"}, is_image_name, "an image's name, which has no blank, capital or scheme", false},
    {{NULL, "image"}, is_image_name, "an image's name, which has no blank, capital or scheme", false},
    {{NULL, "gracefulShutdownTimeout"}, is_duration, "a duration, such as 10m", true},
    {{NULL, "subPath"}, INNER_PATH, false},
    {{NULL, "subPathExpr"}, INNER_PATH, false},
    {{"additionalContainers", "name"}, DNS_LABEL, false},
    {{"initContainers", "name"}, DNS_LABEL, false},
    {{"additionalVolumes", "name"}, DNS_LABEL, false},
    {{"additionalPorts", "name"}, DNS_LABEL, false},
    {{"service", "portName"}, DNS_LABEL, false},
    {{"ports", "name"}, is_port_name, "a port's name: at most 15 lower-case letters, digits and dashes", false},
    {{"storageVolumes", "name"}, ends_volume_name, "a name of at most 55 lower-case letters, digits and dashes", false},
    {{"emptyDir", "sizeLimit"}, is_quantity, "a size, such as 10Gi", false},
    {{NULL, "storageClassName"}, OBJECT_NAME, false},
    {{NULL, "volumeAttributesClassName"}, OBJECT_NAME, false},
    {{NULL, "priorityClassName"}, OBJECT_NAME, false},
    {{NULL, "serviceAccount"}, OBJECT_NAME, false},
    {{NULL, "bootstrapSQLConfigMapName"}, OBJECT_NAME, false},
    {{NULL, "tlsClientSecretName"}, OBJECT_NAME, false},
    {{"configMapKeyRef", "name"}, OBJECT_NAME, false},
    {{"secretKeyRef", "name"}, OBJECT_NAME, false},
    {{"configMapRef", "name"}, OBJECT_NAME, false},
    {{"secretRef", "name"}, OBJECT_NAME, false},
    {{"env", "name"}, is_variable_name, "a variable's name: letters, digits, _, - and ., and no digit first", false},
    {{NULL, "topologyKey"}, is_label_key, "a label's key", false},
    {{"tolerations", "key"}, is_label_key, "a taint's key", false},
    {{"matchExpressions", "key"}, is_label_key, "a label's key", false},
    {{"service", "loadBalancerSourceRanges"}, is_padded_cidr, "a range of addresses, such as 10.0.0.0/8", true},
    {{"service", "clusterIP"}, is_cluster_ip, "an IP address or None", false},
    {{"dnsConfig", "nameservers"}, is_ip_address, "an IP address", true},
};

enum { LAST_PORT = 65535 };

static const struct {
    Where place;
    int least, most;
} ranges[] = {
    {{"scalePolicy", "scaleInParallelism"}, 1, INT32_MAX},
    {{"scalePolicy", "scaleOutParallelism"}, 1, INT32_MAX},
    {{NULL, "maxFailoverCount"}, 0, INT32_MAX},
    {{NULL, "spareVolReplaceReplicas"}, 0, INT32_MAX},
    {{"pump", "replicas"}, 0, INT32_MAX},
    {{"pdms", "replicas"}, 0, INT32_MAX},
    {{NULL, "initialDelaySeconds"}, 0, INT32_MAX},
    {{NULL, "periodSeconds"}, 0, INT32_MAX},
    {{NULL, "timeoutSeconds"}, 0, INT32_MAX},
    {{NULL, "failureThreshold"}, 0, INT32_MAX},
    {{NULL, "runAsUser"}, 0, INT32_MAX},
    {{NULL, "runAsGroup"}, 0, INT32_MAX},
    {{NULL, "fsGroup"}, 0, INT32_MAX},
    {{NULL, "weight"}, 1, 100},
    {{"service", "port"}, 0, LAST_PORT},
    {{"service", "mysqlNodePort"}, 0, LAST_PORT},
    {{"service", "statusNodePort"}, 0, LAST_PORT},
    {{"additionalPorts", "port"}, 1, LAST_PORT},
    {{"additionalPorts", "nodePort"}, 0, LAST_PORT},
    {{"ports", "containerPort"}, 1, LAST_PORT},
    {{"ports", "hostPort"}, 0, LAST_PORT},
};

static void check_form(const Visit *visit)
{
    for (size_t i = 0; i < COUNT(forms); i++)
        if (is_at(visit->spot, forms[i].place) && (forms[i].even_empty || !json_is(visit->value, "")) &&
            !forms[i].has_form(json_text(visit->value)))
            complain_of(visit, text_format("is not %s", forms[i].form));
}

static void check_range(const Visit *visit)
{
    int64_t number;

    for (size_t i = 0; i < COUNT(ranges); i++) {
        if (!is_at(visit->spot, ranges[i].place) ||
            (json_int(visit->value, &number) && number >= ranges[i].least && number <= ranges[i].most))
            continue;
        complain_of(visit, ranges[i].most == INT32_MAX
                               ? text_format("is not a whole number of %d or more", ranges[i].least)
                               : text_format("is not a whole number from %d to %d", ranges[i].least, ranges[i].most));
    }
}

/* Maps whose members must agree. */

static void check_labels(const Visit *visit)
{
    JSON_EACH (label, visit->value) {
        const char *key = json_text(label.key), *value = json_text(label.value);

        if (!is_label_key(key))
            report(visit->out, spot_path(visit->spot), "%s is not a label's key, such as example.com/team.",
                   quoted(key));
        else if (value && !is_label_value(value))
            report(
                visit->out, member_path(visit, key),
                "%s is not a label's value: at most 63 letters, digits, _, - and ., with none of the signs at an end.",
                quoted(value));
    }
}

static void check_annotation_keys(const Visit *visit)
{
    JSON_EACH (annotation, visit->value) {
        char *key = json_text(annotation.key);

        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (!is_label_key(key))
            report(visit->out, spot_path(visit->spot), "%s is not an annotation's key, such as example.com/note.",
                   shown(annotation.key));
    }
}

static void check_amounts(const Visit *visit)
{
    static const char *names[] = {"cpu", "memory", "storage", "ephemeral-storage"};

    JSON_EACH (resource, visit->value) {
        const char *name = json_text(resource.key);
        Visit amount = {visit->change, visit->out, &(Spot){visit->spot, name, 0}, resource.value};

        if (!texts_have((Texts){names, COUNT(names), 0}, name) && !text_after(name, "hugepages-") && !strchr(name, '/'))
            report(visit->out, spot_path(amount.spot), "Kubernetes has no such resource.")->fix =
                "Use cpu, memory, storage, ephemeral-storage, hugepages-SIZE or a name with a domain.";
        else if (json_present(amount.value) &&
                 !is_quantity(text_or(json_text(amount.value), json_source(amount.value))))
            complain_of(&amount, "is not a quantity of zero or more, such as 500m or 2Gi");
    }
}

static void check_variable(const Visit *visit)
{
    static const char *const from_pod[] = {"fieldRef", "resourceFieldRef"};
    Json source = json_get(visit->value, "valueFrom");
    const char *holder = spot_name(visit->spot->parent->parent ? visit->spot->parent->parent : visit->spot);

    if (json_type(json_get(visit->value, "value")) > JSON_NULL && !member_text(visit, "value"))
        report(visit->out, member_path(visit, "value"), "%s is not a string.", shown(json_get(visit->value, "value")))
            ->fix = "Put it in quotes.";
    if (!json_present(source))
        return;
    if (!text_empty(member_text(visit, "value")) || json_count(source) != 1)
        report(visit->out, member_path(visit, "valueFrom"), "a variable takes a value, or else exactly one source.");
    for (size_t i = 0; i < COUNT(from_pod) && !text_ends_with(holder, "Containers"); i++) {
        if (!json_present(json_get(source, from_pod[i])))
            continue;
        Finding *finding = report(visit->out, text_format("%s.%s", member_path(visit, "valueFrom"), from_pod[i]),
                                  "TiDB Operator stops reconciling a cluster whose component has such a variable.");
        finding->fix = "Take it from a ConfigMap or a Secret, or set it in an additionalContainers entry.";
        finding->level = visit->change->facts.reconciled ? LEVEL_WARN : finding->level;
    }
}

static void check_toleration(const Visit *visit)
{
    bool exists = text_equal(member_text(visit, "operator"), "Exists");

    if (exists && !text_empty(member_text(visit, "value")))
        report(visit->out, member_path(visit, "value"), "must be empty when the operator is Exists.");
    if (!exists && text_empty(member_text(visit, "key")))
        report(visit->out, member_path(visit, "operator"), "must be Exists when there is no key.");
    if (json_present(json_get(visit->value, "tolerationSeconds")) &&
        !text_equal(member_text(visit, "effect"), "NoExecute"))
        report(visit->out, member_path(visit, "effect"), "must be NoExecute when tolerationSeconds is set.");
}

static void check_expression(const Visit *visit)
{
    const char *test = member_text(visit, "operator");
    bool has_values = json_count(json_get(visit->value, "values")) > 0;

    if (!has_values && (text_equal(test, "In") || text_equal(test, "NotIn")))
        report(visit->out, member_path(visit, "values"), "must not be empty when the operator is %s.", test);
    if (has_values && (text_equal(test, "Exists") || text_equal(test, "DoesNotExist")))
        report(visit->out, member_path(visit, "values"), "must be empty when the operator is %s.", test);
}

static void check_volume_source(const Visit *visit)
{
    Texts sources = {0};

    JSON_EACH (member, visit->value)
        if (json_type(member.value) == JSON_OBJECT)
            PUSH(sources, json_text(member.key));
    if (sources.count > 1)
        report(visit->out, spot_path(visit->spot), "a volume has one source, not both %s and %s.",
               quoted(sources.items[0]), quoted(sources.items[1]));
}

static void check_privileges(const Visit *visit)
{
    Json escalates = json_get(visit->value, "allowPrivilegeEscalation");

    if (json_true(json_get(visit->value, "privileged")) && json_present(escalates) && !json_true(escalates))
        report(visit->out, member_path(visit, "allowPrivilegeEscalation"),
               "cannot be false in a privileged container.");
}

static void check_service(const Visit *visit)
{
    static const char *const external[] = {"externalTrafficPolicy", "mysqlNodePort", "statusNodePort"};
    const char *type = text_or(member_text(visit, "type"), "ClusterIP");
    bool internal = text_equal(type, "ClusterIP");

    if (!internal && text_equal(member_text(visit, "clusterIP"), "None"))
        report(visit->out, member_path(visit, "clusterIP"), "cannot be None in a Service of type %s.", quoted(type));
    for (size_t i = 0; internal && i < COUNT(external); i++) {
        const char *value = shown(json_get(visit->value, external[i]));

        if (!value || text_equal(value, "0") || text_equal(value, "\"\""))
            continue;
        Finding *finding = report(visit->out, member_path(visit, external[i]),
                                  "%s has no place in a Service of type ClusterIP.", value);
        finding->level = LEVEL_WARN;
        finding->fix = "Remove it, or set the type to NodePort or LoadBalancer.";
    }
}

static const struct {
    Where place;
    void (*check)(const Visit *visit);
} maps[] = {
    {{NULL, "labels"}, check_labels},
    {{NULL, "nodeSelector"}, check_labels},
    {{NULL, "matchLabels"}, check_labels},
    {{NULL, "annotations"}, check_annotation_keys},
    {{NULL, "requests"}, check_amounts},
    {{NULL, "limits"}, check_amounts},
    {{NULL, "env"}, check_variable},
    {{NULL, "tolerations"}, check_toleration},
    {{NULL, "matchExpressions"}, check_expression},
    {{NULL, "additionalVolumes"}, check_volume_source},
    {{NULL, "securityContext"}, check_privileges},
    {{"tidb", "service"}, check_service},
};

static void check_value(const Visit *visit)
{
    JsonType type = json_type(visit->value);

    if (type == JSON_STRING)
        check_form(visit);
    if (type == JSON_NUMBER)
        check_range(visit);
    for (size_t i = 0; type == JSON_OBJECT && i < COUNT(maps); i++)
        if (is_at(visit->spot, maps[i].place))
            maps[i].check(visit);
}

static void invalid_value(const Change *change, Report *out)
{
    walk_edits(change, out, check_value);
    report_problems(change, out, INVALID_VALUE);
}

static const Rule rules[] = {
    {
        .id = "invalid-value",
        .level = LEVEL_DENY,
        .summary = "A name, path, duration, address or number has a form that Kubernetes or the operator rejects.",
        .fix = "It would fail only once the operator acts on it. Correct the value.",
        .check = {[ON_CLUSTER] = invalid_value},
        .of_state = true,
    },
};

const RuleTable values_rules = {rules, COUNT(rules)};
