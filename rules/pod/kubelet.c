/* Pod settings that the API server takes, and that a kubelet rejects or that do not do what they say. */
#include <inttypes.h>

#include "api/children.h"
#include "api/ownership.h"
#include "api/pod/layout.h"
#include "rules/facts/component_edit.h"
#include "rules/facts/edits.h"
#include "rules/facts/past.h"

/* A setting that a component may have from the cluster is blamed on where it is written, and only once. */
static const char *field_of(const ComponentSpec *spec, ComponentId id, const char *name)
{
    return json_present(json_get(spec->source, name)) ? text_format("spec.%s.%s", components[id].name, name)
                                                      : text_format("spec.%s", name);
}

static bool is_reported(const Report *out, const char *field)
{
    EACH (finding, out->findings)
        if (text_equal(finding->field, field))
            return true;
    return false;
}

/* The server's container wins over its Pod. */
static Json security_of(const ComponentSpec *spec, ComponentId id, const char *name)
{
    JSON_EACH (container, spec->additional_containers)
        if (json_is(json_get(container.value, "name"), components[id].name) &&
            json_present(JSON_AT(container.value, "securityContext", name)))
            return JSON_AT(container.value, "securityContext", name);
    Json own = json_get(spec->security_context, name);
    return json_present(own) ? own : json_get(spec->pod.pod_security_context, name);
}

static const char *security_field(const ComponentSpec *spec, ComponentId id, const char *name)
{
    return field_of(spec, id,
                    json_present(json_get(spec->security_context, name)) ? "securityContext" : "podSecurityContext");
}

static void check_root(const ComponentSpec *spec, ComponentId id, Report *out)
{
    int64_t user = 0;

    if (!json_true(security_of(spec, id, "runAsNonRoot")) || is_reported(out, security_field(spec, id, "runAsNonRoot")))
        return;
    bool named = json_int(security_of(spec, id, "runAsUser"), &user);
    if (user != 0)
        return;
    Finding *finding = report(out, security_field(spec, id, "runAsNonRoot"),
                              "has runAsNonRoot with %s, so the kubelet would not start the container.",
                              named ? "runAsUser 0" : "no runAsUser, and PingCAP's images run as root");
    finding->fix = "Set runAsUser and fsGroup to an ID other than 0.";
    if (!named)
        only_warn(finding, "A policy or another image may supply a user, so this is only a warning.");
}

static bool starts_with_any(const char *text, const char *prefixes)
{
    Texts list = text_split(prefixes, ' ');

    EACH (prefix, list)
        if (text_after(text, *prefix))
            return true;
    return false;
}

static void check_sysctls(const ComponentSpec *spec, ComponentId id, Report *out)
{
    static const char namespaced[] = "net. kernel.shm kernel.msg kernel.sem fs.mqueue.";
    static const char safe[] =
        "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies "
        "net.ipv4.ping_group_range net.ipv4.ip_unprivileged_port_start net.ipv4.tcp_keepalive_ "
        "net.ipv4.ip_local_reserved_ports net.ipv4.tcp_fin_timeout net.ipv4.tcp_rmem net.ipv4.tcp_wmem";
    size_t seen = 0;

    JSON_EACH (sysctl, sets_sysctls_in_init(spec) ? (Json){0} : json_get(spec->pod.pod_security_context, "sysctls")) {
        const char *name = texts_join(text_split(json_text(json_get(sysctl.value, "name")), '/'), ".");
        const char *field = text_format("%s.sysctls[%zu]", field_of(spec, id, "podSecurityContext"), seen++);

        if (seen > RULE_FINDING_LIMIT || !*name || is_reported(out, field))
            continue;
        if (!starts_with_any(name, namespaced))
            report(out, field, "%s is a setting of the whole node, so the kubelet would reject the Pod.", quoted(name));
        else if (text_after(name, "net.") && bool_or(spec->pod.host_network, false))
            report(out, field, "%s cannot be set under hostNetwork, so the Pod would be rejected.", quoted(name));
        else if (!starts_with_any(name, safe))
            report(out, field, "%s is rejected by a kubelet that does not list it in allowedUnsafeSysctls.",
                   quoted(name))
                ->level = LEVEL_WARN;
    }
}

static void check_dns(const ComponentSpec *spec, ComponentId id, Report *out)
{
    const PodSettings *pod = &spec->pod;
    bool on_host = bool_or(pod->host_network, false) && text_equal(pod->dns_policy, "ClusterFirst");

    if ((!on_host && !text_equal(pod->dns_policy, "Default")) ||
        json_present(json_get(pod->dns_config, "nameservers")) || is_reported(out, field_of(spec, id, "dnsPolicy")))
        return;
    Finding *finding = report(out, field_of(spec, id, "dnsPolicy"),
                              "%s%s gives the Pods the node's resolver, which seldom knows the names of their peers.",
                              pod->dns_policy, on_host ? " under hostNetwork" : "");
    finding->level = LEVEL_WARN;
    finding->fix = "Remove it.";
}

static void pod_rejected(const Change *change, Report *out)
{
    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &change->after.cluster->spec.component[id];

        if (!spec->present)
            continue;
        check_root(spec, id, out);
        check_sysctls(spec, id, out);
        check_dns(spec, id, out);
    }
}

static void user_changed(const Change *change, Report *out)
{
    EACH_COMPONENT (id) {
        const ComponentSpec *old = stored_component(change, id), *spec = &change->after.cluster->spec.component[id];
        int64_t was = 0, now = 0;

        if (!old || !components[id].holds_data || !json_int(security_of(spec, id, "runAsUser"), &now) || now == 0)
            continue;
        json_int(security_of(old, id, "runAsUser"), &was);
        Group group = group_of(change, id);
        if (was != now && !json_present(json_get(spec->pod.pod_security_context, "fsGroup")) &&
            (group_has_run(&group) || cluster_life(change) == LIFE_UNKNOWN) &&
            !is_reported(out, security_field(spec, id, "runAsUser")))
            report(out, security_field(spec, id, "runAsUser"),
                   "runAsUser becomes %" PRId64
                   ", and %s's data was written by %s. With no fsGroup, the first Pod that "
                   "restarts could not open it.",
                   now, components[id].title, was ? text_format("user %" PRId64, was) : "root");
    }
}

static void upstream_scheduler(const Change *change, Report *out)
{
    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &change->after.cluster->spec.component[id];

        if (change->facts.reconciled && text_equal(spec->pod.scheduler, UPSTREAM_SCHEDULER) &&
            !is_reported(out, field_of(spec, id, "schedulerName")))
            report(out, field_of(spec, id, "schedulerName"), "%s.", UPSTREAM_SCHEDULER_GOES);
    }
}

static void check_variables(const Change *change, ComponentId id, Report *out)
{
    static Pair instead[] = {
        {"TZ", "spec.timezone"}, {"CAPACITY", "limits.storage"}, {"SLOW_LOG_FILE", "slowLogVolumeName"}};
    const ClusterSpec *all = &change->after.cluster->spec;
    Texts names = {0};

    JSON_EACH (variable, all->component[id].env) {
        const char *name = json_text(json_get(variable.value, "name"));
        const char *source = pairs_get((Pairs){instead, COUNT(instead), 0}, name);
        const char *field = text_format("spec.%s.env[%zu]", components[id].name, names.count);

        /* Under hostNetwork alone does TiDB Operator set POD_NAME, and then to what people mean by it. */
        if (is_own_variable(id, name) && !json_present(JSON_AT(variable.value, "valueFrom", "fieldRef")) &&
            !(text_equal(name, "TZ") && json_is(json_get(variable.value, "value"), text_or(all->timezone, "UTC"))))
            report(out, field, "%s has no effect: the operator sets that variable itself.", name)->fix =
                source ? text_format("Remove it. It follows %s.", source) : out->rule->fix;
        else if (name && texts_have(names, name))
            report(out, field, "%s is in the list already, and only the first counts.", quoted(name));
        if (PUSH(names, name) - names.items >= JUDGED_ITEM_LIMIT)
            break;
    }
}

static void check_labels(const TidbCluster *cluster, ComponentId id, Report *out)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    Pairs own = spec->pod.labels.count > 0 ? selector_labels(cluster, id) : (Pairs){0};

    EACH (label, own) {
        const char *theirs = pairs_get(spec->pod.labels, label->key);
        const char *field = text_format(
            "%s[%s]", JSON_AT(spec->source, "labels", label->key).at ? field_of(spec, id, "labels") : "spec.labels",
            label->key);

        if (theirs && !text_equal(theirs, label->value) && !is_reported(out, field))
            report(out, field, "%s has no effect: the operator selects its Pods by that label.", quoted(theirs));
    }
}

static void value_overridden(const Change *change, Report *out)
{
    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &change->after.cluster->spec.component[id];

        check_variables(change, id, out);
        check_labels(change->after.cluster, id, out);
        if (id != TIDB && text_equal(spec->readiness_probe.type, "command") && change->facts.reconciled)
            report(out, text_format("spec.%s.readinessProbe.type", components[id].name),
                   "command has no effect: only TiDB has such a probe, and this one tries the port.");
    }
}

static const Rule rules[] = {
    {
        .id = "kubelet-rejects",
        .level = LEVEL_DENY,
        .summary =
            "A kubelet would reject a Pod for its user or its sysctls, or give it a resolver that knows no peer.",
        .fix = "Set it on the nodes, or have an init container do so with the annotation tidb.pingcap.com/sysctl-init.",
        .check = {[ON_CLUSTER] = pod_rejected},
        .of_state = true,
    },
    {
        .id = "user-changed",
        .level = LEVEL_WARN,
        .summary = "A component with data gets another runAsUser, and no fsGroup.",
        .fix = "Set podSecurityContext.fsGroup in the same edit, so that the kubelet opens the files to it.",
        .check = {[ON_CLUSTER] = user_changed},
    },
    {
        .id = "scheduler-goes-away",
        .level = LEVEL_WARN,
        .summary = "Under tidegate's reconciler, schedulerName is that of TiDB Operator's own scheduler.",
        .fix = "Remove it, and spread the Pods with topologySpreadConstraints.",
        .check = {[ON_CLUSTER] = upstream_scheduler},
        .of_state = true,
    },
    {
        .id = "value-overridden",
        .level = LEVEL_WARN,
        .summary = "A variable, a label or a probe's type is one that the operator overrides.",
        .fix = "Remove it.",
        .check = {[ON_CLUSTER] = value_overridden},
        .of_state = true,
    },
};

const RuleTable kubelet_rules = {rules, COUNT(rules)};
