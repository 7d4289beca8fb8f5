/* Kubernetes' own types, which the CRDs store as written: a value of the wrong shape there fails only in a Pod. */
#include "rules/facts/edits.h"

typedef enum Form { ANY, TEXT, WHOLE, SWITCH, MAP, TEXT_MAP, MAPS, TEXTS, WHOLES, FORM_COUNT } Form;

/* A name has one form wherever it stands, but for those of form_of(). Each list starts and ends with a space. */
static const struct {
    const char *title;
    JsonType type, item;
    const char *names;
} forms[FORM_COUNT] = {
    [TEXT] =
        {"a string", JSON_STRING,
         .names =
             " name image key operator value effect topologyKey mountPath subPath subPathExpr path prefix workingDir medium"
             " secretName claimName fieldPath resource protocol scheme type imagePullPolicy restartPolicy server driver"
             " mountPropagation fsGroupChangePolicy storageClassName containerName host "},
    [WHOLE] =
        {"a whole number", JSON_NUMBER,
         .names =
             " containerPort hostPort nodePort defaultMode mode weight tolerationSeconds runAsUser runAsGroup fsGroup maxSkew"
             " minDomains initialDelaySeconds periodSeconds timeoutSeconds failureThreshold successThreshold seconds"
             " expirationSeconds terminationGracePeriodSeconds "},
    [SWITCH] =
        {"true or false", JSON_BOOL,
         .names =
             " readOnly optional privileged runAsNonRoot readOnlyRootFilesystem allowPrivilegeEscalation stdin stdinOnce tty "},
    [MAP] =
        {"a map", JSON_OBJECT,
         .names =
             " affinity nodeAffinity podAffinity podAntiAffinity podAffinityTerm preference labelSelector namespaceSelector"
             " podSecurityContext securityContext capabilities seLinuxOptions seccompProfile appArmorProfile dnsConfig"
             " lifecycle postStart preStop exec httpGet tcpSocket grpc sleep livenessProbe readinessProbe startupProbe"
             " resources requests limits valueFrom fieldRef resourceFieldRef configMapKeyRef secretKeyRef configMapRef"
             " secretRef configMap secret emptyDir hostPath persistentVolumeClaim nfs csi ephemeral volumeClaimTemplate"
             " spec projected downwardAPI serviceAccountToken "},
    [TEXT_MAP] = {"a map of strings", JSON_OBJECT, JSON_STRING, " matchLabels volumeAttributes "},
    [MAPS] =
        {"a list of maps", JSON_ARRAY, JSON_OBJECT,
         " tolerations nodeSelectorTerms matchExpressions matchFields preferredDuringSchedulingIgnoredDuringExecution"
         " additionalContainers initContainers additionalVolumes additionalVolumeMounts additionalPorts env envFrom ports"
         " volumeMounts volumeDevices sysctls items sources httpHeaders imagePullSecrets topologySpreadConstraints "},
    [TEXTS] =
        {"a list of strings", JSON_ARRAY, JSON_STRING,
         " command args values add drop namespaces nameservers searches accessModes matchLabelKeys mismatchLabelKeys "},
    [WHOLES] = {"a list of whole numbers", JSON_ARRAY, JSON_NUMBER, " supplementalGroups "},
};

/* Where those types begin, in the spec or in a section of it. */
static const char roots[] =
    " affinity tolerations podSecurityContext securityContext dnsConfig lifecycle env envFrom additionalContainers"
    " initContainers additionalVolumes additionalVolumeMounts additionalPorts imagePullSecrets topologySpreadConstraints ";

static bool is_listed(const char *names, const char *name)
{
    size_t size = name ? strlen(name) : 0;

    for (const char *at = names; size > 0 && !strchr(name, ' ') && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

static Form form_of(const Spot *spot)
{
    const char *within = spot_name(spot->parent);

    if (text_equal(spot->name, "requiredDuringSchedulingIgnoredDuringExecution"))
        return text_equal(within, "nodeAffinity") ? MAP : MAPS;
    if (text_equal(spot->name, "options"))
        return text_equal(within, "dnsConfig") ? MAPS : ANY;
    if (text_equal(spot->name, "port"))
        return text_equal(within, "additionalPorts") || text_equal(within, "grpc") ? WHOLE : ANY;
    if (text_equal(spot->name, "image") && text_equal(within, "additionalVolumes"))
        return MAP;
    /* invalid-value has words of its own for this one. */
    if (text_equal(spot->name, "value") && text_equal(within, "env"))
        return ANY;
    for (Form form = TEXT; form < FORM_COUNT; form++)
        if (is_listed(forms[form].names, spot->name))
            return form;
    return ANY;
}

static void complain(Report *out, const Spot *spot, Json value, const char *wanted)
{
    JsonType type = json_type(value);
    Finding *finding = report(out, spot_path(spot), "must be %s, not %s.", wanted,
                              type >= JSON_ARRAY ? json_type_name(type) : shown(value));

    if (text_after(wanted, "a list"))
        finding->fix = "Start each entry with a dash, or put it in square brackets.";
    else if (text_equal(wanted, "a string") && type < JSON_STRING)
        finding->fix = "Put it in quotes.";
}

/* Only names that are known are entered: a later Kubernetes may give one of them another form within a new field. */
static void check_shape(Report *out, const Spot *spot, Json value, Form form) /* NOLINT(misc-no-recursion) */
{
    static const Form of_item[] = {[JSON_STRING] = TEXT, [JSON_NUMBER] = WHOLE, [JSON_OBJECT] = MAP};
    size_t index = 0;

    if (form == ANY || !json_present(value))
        return;
    if (json_type(value) != forms[form].type) {
        complain(out, spot, value, forms[form].title);
        return;
    }
    JSON_EACH (member, value) {
        Spot here = {spot, member.keyed ? json_text(member.key) : NULL, index++};

        if (index > JUDGED_ITEM_LIMIT)
            break;
        check_shape(out, &here, member.value, form == MAP ? form_of(&here) : of_item[forms[form].item]);
    }
}

static void check_roots(const Visit *visit)
{
    if (json_type(visit->value) != JSON_OBJECT)
        return;
    for (const Spot *spot = visit->spot; spot; spot = spot->parent)
        if (spot->name && (is_listed(roots, spot->name) || has_users_keys(spot->name)))
            return;
    JSON_EACH (member, visit->value) {
        Spot here = {visit->spot, json_text(member.key), 0};

        if (is_listed(roots, here.name))
            check_shape(visit->out, &here, member.value, form_of(&here));
    }
}

static void wrong_shape(const Change *change, Report *out)
{
    static const Spot spec = {.name = "spec"};
    EditedMembers edits = spec_edits(change);

    EACH (edit, edits) {
        Spot here = {&spec, edit->key, 0};

        if (is_listed(roots, edit->key))
            check_shape(out, &here, edit->now, form_of(&here));
    }
    walk_edits(change, out, check_roots);
}

static const Rule rules[] = {
    {
        .id = "wrong-shape",
        .level = LEVEL_DENY,
        .summary = "A value inside affinity, tolerations, a container, a volume or the like has the wrong type.",
        .fix = "Kubernetes could not read the Pod. Correct the value.",
        .check = {[ON_CLUSTER] = wrong_shape},
        .of_state = true,
    },
};

const RuleTable shape_rules = {rules, COUNT(rules)};
