/* What a stricter CRD would demand: fields that must be there, and fields with fixed choices. */
#include "rules/facts/edits.h"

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
            complain_of(visit, "is not one of its choices")->fix =
                text_format("Use one of: %s.", fixed_choices[i].choices);
}

static void unknown_choice(const Change *change, Report *out)
{
    walk_edits(change, out, check_choice);
    report_problems(change, out, UNKNOWN_CHOICE);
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
    report_problems(change, out, MISSING_FIELD);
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
        .id = "missing-field",
        .level = LEVEL_DENY,
        .summary = "A component, container, volume, mount, variable or port lacks a field that it needs.",
        .fix = "No valid object can be made without it. Set it.",
        .check = {[ON_CLUSTER] = missing_field},
        .of_state = true,
    },
};

const RuleTable schema_rules = {rules, COUNT(rules)};
