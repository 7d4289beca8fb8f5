/* Values that the CRD lets through and that Kubernetes or the operator then rejects, wherever in a spec they stand. */
#include <ctype.h>

#include "kube/syntax.h"
#include "rules/edits.h"

/* A field, by its name and that of the map or list that holds it. No `within` means anywhere. */
typedef struct Where {
    const char *within, *name;
} Where;

static bool is_at(const Spot *spot, Where place)
{
    const Spot *named = spot->name ? spot : spot->parent;

    return text_equal(named->name, place.name) && (!place.within || text_equal(spot_name(named->parent), place.within));
}

/* "<value> <complaint>", with the old value if there was another. */
static Finding *complain(const Visit *visit, const char *complaint)
{
    const char *now = shown(visit->value);

    return report(visit->out, spot_path(visit->spot), "%s%s %s.", now,
                  it_was(shown(stored_value(visit->change, visit->spot)), now), complaint);
}

static const char *member_path(const Visit *visit, const char *name)
{
    return spot_path(&(Spot){visit->spot, name, 0});
}

static const char *member_text(const Visit *visit, const char *name)
{
    return json_text(json_get(visit->value, name));
}

/* Fixed choices. */

static const struct {
    Where place;
    const char *choices;
} fixed_choices[] = {
    {{NULL, "imagePullPolicy"}, "Always, IfNotPresent, Never"},
    {{NULL, "configUpdateStrategy"}, "InPlace, RollingUpdate"},
    {{NULL, "statefulSetUpdateStrategy"}, "RollingUpdate, OnDelete"},
    {{NULL, "podManagementPolicy"}, "Parallel, OrderedReady"},
    {{NULL, "dnsPolicy"}, "ClusterFirst, ClusterFirstWithHostNet, Default, None"},
    {{"spec", "pvReclaimPolicy"}, "Retain, Delete, Recycle"},
    {{"spec", "startScriptVersion"}, "v1, v2"},
    {{"spec", "startScriptV2FeatureFlags"}, "WaitForDnsNameIpMatch, PreferPDAddressesOverDiscovery"},
    {{NULL, "startUpScriptVersion"}, "v1"},
    {{"pd", "mode"}, "ms"},
    {{"pdms", "name"}, "tso, scheduling"},
    {{"tiproxy", "certLayout"}, "v1"},
    {{"service", "type"}, "ClusterIP, NodePort, LoadBalancer"},
    {{"services", "type"}, "ClusterIP, NodePort, LoadBalancer"},
    {{"service", "externalTrafficPolicy"}, "Cluster, Local"},
    {{"readinessProbe", "type"}, "tcp, command"},
    {{"livenessProbe", "type"}, "tcp, command"},
    {{"additionalPorts", "protocol"}, "TCP, UDP, SCTP"},
    {{"ports", "protocol"}, "TCP, UDP, SCTP"},
    {{"httpGet", "scheme"}, "HTTP, HTTPS"},
    {{"tolerations", "operator"}, "Equal, Exists, Lt, Gt"},
    {{"tolerations", "effect"}, "NoSchedule, PreferNoSchedule, NoExecute"},
    {{"matchExpressions", "operator"}, "In, NotIn, Exists, DoesNotExist, Gt, Lt"},
    {{"matchFields", "operator"}, "In, NotIn"},
    {{NULL, "nodeAffinityPolicy"}, "Honor, Ignore"},
    {{NULL, "nodeTaintsPolicy"}, "Honor, Ignore"},
    {{NULL, "mountPropagation"}, "None, HostToContainer, Bidirectional"},
    {{NULL, "terminationMessagePolicy"}, "File, FallbackToLogsOnError"},
    {{"initContainers", "restartPolicy"}, "Always, OnFailure, Never"},
    {{NULL, "fsGroupChangePolicy"}, "Always, OnRootMismatch"},
    {{"seccompProfile", "type"}, "RuntimeDefault, Localhost, Unconfined"},
    {{"appArmorProfile", "type"}, "RuntimeDefault, Localhost, Unconfined"},
    {{"hostPath", "type"}, "Directory, DirectoryOrCreate, File, FileOrCreate, Socket, CharDevice, BlockDevice"},
    {{NULL, "accessModes"}, "ReadWriteOnce, ReadWriteOncePod, ReadOnlyMany, ReadWriteMany"},
    {{NULL, "volumeMode"}, "Filesystem, Block"},
};

static void check_choice(const Visit *visit)
{
    if (json_type(visit->value) != JSON_STRING || json_is(visit->value, ""))
        return;
    for (size_t i = 0; i < COUNT(fixed_choices); i++)
        if (is_at(visit->spot, fixed_choices[i].place) &&
            !texts_have(text_split(fixed_choices[i].choices, ','), json_text(visit->value)))
            complain(visit, "is not one of its choices")->fix =
                text_format("Use one of: %s.", fixed_choices[i].choices);
}

static void unknown_choice(const Change *change, Report *out)
{
    walk_edits(change, out, check_choice);
}

/* Forms of text and ranges of numbers. */

static bool is_duration(const char *text)
{
    Millis duration;

    return duration_parse(text, &duration);
}

static bool is_positive_duration(const char *text)
{
    Millis duration;

    return duration_parse(text, &duration) && duration > 0;
}

static bool stays_inside(const char *path)
{
    return *path != '/' && !texts_have(text_split(path, '/'), "..");
}

static bool is_file_name(const char *text)
{
    return !text_empty(text) && !strchr(text, '/') && *text != '.';
}

static bool has_no_blank(const char *text)
{
    return !strpbrk(text, " \t\r\n");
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

static bool is_quantity(const char *text)
{
    Quantity amount;

    return quantity_parse(text, &amount) && quantity_compare(amount, (Quantity){0}) >= 0;
}

static bool is_size(const char *text)
{
    Quantity amount;

    return quantity_parse(text, &amount) && amount.whole > 0;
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
    {{NULL, "baseImage"}, has_no_blank, "an image's name", false},
    {{NULL, "image"}, has_no_blank, "an image's name", false},
    {{NULL, "evictLeaderTimeout"}, is_positive_duration, "a positive duration, such as 10m", true},
    {{NULL, "waitLeaderTransferBackTimeout"}, is_duration, "a duration, such as 400s", true},
    {{NULL, "gracefulShutdownTimeout"}, is_duration, "a duration, such as 10m", true},
    {{NULL, "dataSubDir"}, INNER_PATH, false},
    {{NULL, "subPath"}, INNER_PATH, false},
    {{NULL, "subPathExpr"}, INNER_PATH, false},
    {{NULL, "binaryName"}, is_file_name, "a file's name", false},
    {{"additionalContainers", "name"}, DNS_LABEL, false},
    {{"initContainers", "name"}, DNS_LABEL, false},
    {{"additionalVolumes", "name"}, DNS_LABEL, false},
    {{"additionalPorts", "name"}, DNS_LABEL, false},
    {{"service", "portName"}, DNS_LABEL, false},
    {{"storageVolumes", "name"}, ends_volume_name, "a name of at most 55 lower-case letters, digits and dashes", false},
    {{"storageVolumes", "storageSize"}, is_size, "a size above zero, such as 10Gi", false},
    {{"emptyDir", "sizeLimit"}, is_quantity, "a size, such as 10Gi", false},
    {{NULL, "storageClassName"}, OBJECT_NAME, false},
    {{NULL, "volumeAttributesClassName"}, OBJECT_NAME, false},
    {{NULL, "priorityClassName"}, OBJECT_NAME, false},
    {{NULL, "serviceAccount"}, OBJECT_NAME, false},
    {{NULL, "bootstrapSQLConfigMapName"}, OBJECT_NAME, false},
    {{NULL, "tlsClientSecretName"}, OBJECT_NAME, false},
    {{NULL, "tlsClientSecretNames"}, OBJECT_NAME, true},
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
            complain(visit, text_format("is not %s", forms[i].form));
}

static void check_range(const Visit *visit)
{
    int64_t number;

    for (size_t i = 0; i < COUNT(ranges); i++) {
        if (!is_at(visit->spot, ranges[i].place) ||
            (json_int(visit->value, &number) && number >= ranges[i].least && number <= ranges[i].most))
            continue;
        complain(visit, ranges[i].most == INT32_MAX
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
            complain(&amount, "is not a quantity of zero or more, such as 500m or 2Gi");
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
}

/* Members that must be there. */

static const Where required[] = {
    {"pd", "replicas"},
    {"tikv", "replicas"},
    {"tidb", "replicas"},
    {"tiflash", "replicas"},
    {"ticdc", "replicas"},
    {"tiproxy", "replicas"},
    {"pump", "replicas"},
    {"pdms", "replicas"},
    {"pdms", "name"},
    {"storageVolumes", "name"},
    {"storageVolumes", "storageSize"},
    {"additionalContainers", "name"},
    {"initContainers", "name"},
    {"additionalVolumes", "name"},
    {"additionalVolumeMounts", "name"},
    {"additionalVolumeMounts", "mountPath"},
    {"volumeMounts", "name"},
    {"volumeMounts", "mountPath"},
    {"persistentVolumeClaim", "claimName"},
    {"configMap", "name"},
    {"hostPath", "path"},
    {"nfs", "server"},
    {"nfs", "path"},
    {"csi", "driver"},
    {"ephemeral", "volumeClaimTemplate"},
    {"env", "name"},
    {"configMapKeyRef", "name"},
    {"configMapKeyRef", "key"},
    {"secretKeyRef", "name"},
    {"secretKeyRef", "key"},
    {"configMapRef", "name"},
    {"secretRef", "name"},
    {"ports", "containerPort"},
    {"additionalPorts", "name"},
    {"additionalPorts", "port"},
    {"topologySpreadConstraints", "topologyKey"},
    {"podAffinityTerm", "topologyKey"},
    {"preferredDuringSchedulingIgnoredDuringExecution", "weight"},
    {"matchExpressions", "key"},
    {"matchExpressions", "operator"},
    {"customizedStartupProbe", "image"},
    {"customizedStartupProbe", "binaryName"},
};

static void require(const Visit *visit, const char *name)
{
    Json value = json_get(visit->value, name);
    Spot spot = {visit->spot, name, 0};

    if (!json_present(value) || json_is(value, ""))
        report(visit->out, spot_path(&spot), "is missing%s.",
               it_was(shown(stored_value(visit->change, &spot)), shown(value)));
}

static void check_members(const Visit *visit)
{
    const char *name = spot_name(visit->spot);

    if (json_type(visit->value) != JSON_OBJECT)
        return;
    for (const Where *place = required; place < required + COUNT(required); place++)
        if (text_equal(name, place->within))
            require(visit, place->name);
    /* For Pods this is a list of terms. For nodes it is a map. */
    if (!visit->spot->name && text_equal(name, "requiredDuringSchedulingIgnoredDuringExecution"))
        require(visit, "topologyKey");
}

static void missing_field(const Change *change, Report *out)
{
    walk_edits(change, out, check_members);
}

/* Requests and limits. */

static bool exceeds_limit(Json holder, const char *resource, Quantity *request, Quantity *limit)
{
    Json wanted = JSON_AT(holder, "requests", resource), most = JSON_AT(holder, "limits", resource);

    return json_present(wanted) && json_present(most) && !quantity_read(wanted, request) &&
           !quantity_read(most, limit) && quantity_compare(*request, *limit) > 0;
}

static void check_requests(const Visit *visit)
{
    int count = 0;

    JSON_EACH (resource, json_get(visit->value, "requests")) {
        const char *name = json_text(resource.key);
        Quantity request, limit, old_request, old_limit;

        if (++count > RULE_FINDING_LIMIT || !exceeds_limit(visit->value, name, &request, &limit))
            continue;
        Json stored = stored_value(visit->change, visit->spot);
        if (exceeds_limit(stored, name, &old_request, &old_limit) && quantity_compare(request, old_request) <= 0 &&
            quantity_compare(limit, old_limit) >= 0)
            continue;
        bool storage = text_equal(name, "storage");
        const char *wanted = shown(resource.value), *most = shown(JSON_AT(visit->value, "limits", name));
        Finding *finding =
            report(visit->out, text_format("%s.%s", member_path(visit, "requests"), text_shorten(name, 80)),
                   "%s%s is above %s.%s, %s%s, so %s.", wanted,
                   it_was(shown(JSON_AT(stored, "requests", name)), wanted), member_path(visit, "limits"),
                   text_shorten(name, 80), most, it_was(shown(JSON_AT(stored, "limits", name)), most),
                   storage ? "a store would leave part of its volume unused" : "Kubernetes would reject the Pod");
        /* That limit reaches no container and no claim. */
        finding->level = storage ? LEVEL_WARN : finding->level;
    }
}

static void request_above_limit(const Change *change, Report *out)
{
    walk_edits(change, out, check_requests);
}

static const Rule rules[] = {
    {
        .id = "unknown-choice",
        .level = LEVEL_DENY,
        .summary = "A field with fixed choices holds another value. Case counts.",
        .fix = "Use one of its choices.",
        .check = {[ON_CLUSTER] = unknown_choice},
        .of_state = true,
    },
    {
        .id = "invalid-value",
        .level = LEVEL_DENY,
        .summary = "A name, path, duration, address or number has a form that Kubernetes or the operator rejects.",
        .fix = "It would fail only once the operator acts on it. Correct the value.",
        .check = {[ON_CLUSTER] = invalid_value},
        .of_state = true,
    },
    {
        .id = "missing-field",
        .level = LEVEL_DENY,
        .summary = "A component, container, volume, mount, variable or port lacks a field that it needs.",
        .fix = "No valid object can be made without it. Set it.",
        .check = {[ON_CLUSTER] = missing_field},
        .of_state = true,
    },
    {
        .id = "request-above-limit",
        .level = LEVEL_DENY,
        .summary = "A container asks for more of a resource than its limit. For storage this is a warning.",
        .fix = "Raise the limit, or lower the request.",
        .check = {[ON_CLUSTER] = request_above_limit},
        .of_state = true,
    },
};

const RuleTable values_rules = {rules, COUNT(rules)};
