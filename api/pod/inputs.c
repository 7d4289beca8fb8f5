/* The user's inputs in normal form: what is absent, empty or a default is left out, and quantities are numbers. */
#include <inttypes.h>

#include "api/addresses.h"
#include "api/pod/config.h"
#include "api/pod/layout.h"
#include "base/encode.h"

static cJSON *text(const char *value, const char *by_default)
{
    return text_empty(value) || text_equal(value, by_default) ? NULL : STR(value);
}

static cJSON *maybe_flag(MaybeBool maybe)
{
    return maybe.set ? BOOL(maybe.value) : NULL;
}

static cJSON *maybe_number(MaybeInt maybe)
{
    return maybe.set ? INT(maybe.value) : NULL;
}

static cJSON *amount(Quantity quantity)
{
    return STRF("%" PRId64 ".%09" PRId32, quantity.whole, quantity.nanos);
}

static bool holds_quantities(const char *key)
{
    return text_equal(key, "requests") || text_equal(key, "limits") || text_equal(key, "sizeLimit");
}

static cJSON *normal_value(Json value, bool is_quantity)
{
    JsonType type = json_type(value);
    Quantity quantity;

    if (type != JSON_OBJECT && type != JSON_ARRAY) {
        if (is_quantity && !quantity_read(value, &quantity))
            return amount(quantity);
        return json_present(value) && !json_is(value, "") ? tree_from(value) : NULL;
    }
    cJSON *normal = type == JSON_OBJECT ? cJSON_CreateObject() : cJSON_CreateArray();
    JSON_EACH (member, value) {
        const char *key = json_text(member.key);
        cJSON *child = normal_value(member.value, is_quantity || holds_quantities(key));

        /* TiDB Operator adds `resources: {}` to containers. Elsewhere an empty map means something, as in `emptyDir:
         * {}`. */
        if (key && child && (child->child || !text_equal(key, "resources")))
            cJSON_AddItemToObject(normal, key, child);
        else if (!key)
            tree_append(normal, child ? child : STR(""));
    }
    return normal;
}

static cJSON *passed(Json value)
{
    return tree_unless_empty(normal_value(value, false));
}

static cJSON *pairs(Pairs values)
{
    return tree_unless_empty(tree_from_pairs(values));
}

static cJSON *texts(Texts values)
{
    return tree_unless_empty(tree_from_texts(values));
}

static cJSON *amounts(ResourceList list)
{
    cJSON *normal = cJSON_CreateObject();

    EACH (resource, list)
        if (!text_equal(resource->name, "storage"))
            tree_set(normal, resource->name, amount(resource->amount));
    return tree_unless_empty(normal);
}

static cJSON *resources(const Resources *wanted)
{
    return tree_unless_empty(OBJ({"requests", amounts(wanted->requests)}, {"limits", amounts(wanted->limits)},
                                 {"claims", passed(wanted->claims)}));
}

static cJSON *spread(Json constraints)
{
    cJSON *normal = passed(constraints), *constraint;

    cJSON_ArrayForEach (constraint, normal)
        if (tree_int(TREE_AT(constraint, "maxSkew")) == 1)
            tree_set(constraint, "maxSkew", NULL);
    return normal;
}

static cJSON *mounts(const ComponentSpec *spec)
{
    cJSON *normal = cJSON_CreateObject();

    EACH (volume, spec->storage_volumes)
        tree_set(normal, text_or(volume->name, ""), text(volume->mount_path, NULL));
    return tree_unless_empty(normal);
}

static cJSON *helper(const TidbCluster *cluster, const TailerSpec *settings)
{
    return OBJ({"image", text(cluster->spec.helper_image, NULL)},
               {"imagePullPolicy", text(cluster->spec.helper_pull_policy, "IfNotPresent")},
               {"resources", resources(&settings->resources)}, {"securityContext", passed(settings->security_context)});
}

static cJSON *sidecars(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    LogFiles files = log_files(spec, id);
    cJSON *volumes = cJSON_CreateObject();

    if (files.count == 0)
        return NULL;
    EACH (file, files)
        tree_set(volumes, file->name, STR(id == TIFLASH ? file->path : file->volume));
    cJSON *normal = helper(cluster, &spec->tailer);
    tree_set(normal, "volumes", volumes);
    return normal;
}

static cJSON *startup_probe(const StartupProbeSpec *probe)
{
    if (!probe->present)
        return NULL;
    return OBJ({"image", STR(probe->image)}, {"binary", STR(probe->binary)}, {"args", texts(probe->arguments)},
               {"timing", ARR(INT(probe->initial_delay), INT(probe->timeout), INT(probe->period),
                              INT(probe->failure_threshold))});
}

static cJSON *tiflash(const TidbCluster *cluster)
{
    const ComponentSpec *spec = &cluster->spec.component[TIFLASH];

    return OBJ({"claims", UINT(spec->storage_claims.count)}, {"initializer", helper(cluster, &spec->initializer)},
               {"oldPorts", FLAG(tiflash_has_old_ports(cluster))},
               {"dynamicConfiguration", FLAG(tiflash_reads_config_map(spec) && cluster->spec.dynamic_configuration)});
}

const char *template_inputs(const TidbCluster *cluster, ComponentId id)
{
    const ClusterSpec *all = &cluster->spec;
    const ComponentSpec *spec = &all->component[id];
    const PodSettings *pod = &spec->pod;
    const ProbeSpec *probe = &spec->readiness_probe;
    Quantity capacity = resource_amount(spec->resources.limits, "storage");

    /* The keys are part of the digest. A new input must add nothing while it is unset. */
    // clang-format off
    return digest(tree_canonical(OBJ(
        {"image", STR(component_image(cluster, id))},
        {"imagePullPolicy", text(pod->image_pull_policy, "IfNotPresent")},
        {"imagePullSecrets", passed(pod->image_pull_secrets)},
        {"priorityClassName", text(pod->priority_class, NULL)},
        {"schedulerName", text(pod->scheduler, "default-scheduler")},
        {"dnsPolicy", text(pod->dns_policy, bool_or(pod->host_network, false) ? "ClusterFirstWithHostNet" : "ClusterFirst")},
        {"dnsConfig", passed(pod->dns_config)},
        {"hostNetwork", FLAG(bool_or(pod->host_network, false))},
        {"serviceAccount", text(pod->service_account, NULL)},
        {"automountServiceAccountToken", maybe_flag(spec->automount_token)},
        {"affinity", passed(pod->affinity)},
        {"tolerations", passed(pod->tolerations)},
        {"topologySpreadConstraints", spread(pod->topology_spread)},
        {"nodeSelector", pairs(pod->node_selector)},
        {"labels", pairs(pod->labels)},
        {"annotations", pairs(pod->annotations)},
        {"podSecurityContext", passed(pod->pod_security_context)},
        {"securityContext", passed(spec->security_context)},
        {"privileged", FLAG(spec->privileged)},
        {"resources", resources(&spec->resources)},
        {"capacity", components[id].has_stores && capacity.text ? amount(capacity) : NULL},
        {"storageMounts", mounts(spec)},
        {"additionalVolumes", passed(spec->additional_volumes_json)},
        {"additionalVolumeMounts", passed(spec->additional_mounts)},
        {"additionalContainers", passed(spec->additional_containers)},
        {"initContainers", passed(spec->init_containers)},
        {"env", passed(spec->env)},
        {"envFrom", passed(spec->env_from)},
        {"lifecycle", passed(spec->lifecycle)},
        {"terminationGracePeriodSeconds", maybe_number(spec->grace_period)},
        {"hasProbe", FLAG(probe->present && id != TIDB)},
        {"probeType", text(probe->type, "tcp")},
        {"probeDelay", maybe_number(probe->initial_delay)},
        {"probePeriod", maybe_number(probe->period)},
        {"sidecars", sidecars(cluster, id)},
        {"namedStatusPort", FLAG(spec->named_status_port)},
        {"bootstrapSQL", text(spec->bootstrap_sql, NULL)},
        {"timezone", text(all->timezone, NULL)},
        {"clusterDomain", text(all->cluster_domain, NULL)},
        {"preferIPv6", FLAG(all->prefer_ipv6)},
        {"dataSubDir", text(spec->data_sub_dir, NULL)},
        {"dynamicConfiguration", FLAG(id == TIKV && all->dynamic_configuration)},
        {"startTimeout", int_or(spec->start_timeout, 30) != 30 ? maybe_number(spec->start_timeout) : NULL},
        {"initWaitTime", int_or(spec->init_wait, 0) != 0 ? maybe_number(spec->init_wait) : NULL},
        {"arguments", texts(spec->arguments)},
        {"plugins", texts(spec->plugins)},
        {"tls", tls_inputs(cluster, id)},
        {"joinedPD", id != PD && uses_joined_pd(cluster) ? texts(joined_pd_addresses(cluster)) : NULL},
        {"acrossK8s", FLAG(id == PD && all->across_k8s)},
        {"createPassword", FLAG(spec->create_password)},
        {"startupProbe", startup_probe(&spec->startup_probe)},
        {"sysctlInit", sets_sysctls_in_init(spec) ? helper(cluster, &(TailerSpec){0}) : NULL},
        {"tiflash", id == TIFLASH ? tiflash(cluster) : NULL},
        {"ticdc", id == TICDC ? OBJ({"flags", texts(ticdc_config_flags(spec))}, {"tz", STR(config_text(spec, id, "tz"))}) : NULL},
        {"dashboardInternalProxy", maybe_flag(spec->dashboard_internal_proxy)})));
    // clang-format on
}
