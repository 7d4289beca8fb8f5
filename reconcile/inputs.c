/* The user's inputs in normal form: what is absent, empty or a default is left out, and quantities are numbers. */
#include <inttypes.h>
#include <string.h>

#include "base/encode.h"
#include "reconcile/render.h"

static cJSON *text(const char *value, const char *by_default)
{
    return text_empty(value) || text_equal(value, by_default) ? NULL : STR(value);
}

static cJSON *flag(bool set)
{
    return set ? BOOL(true) : NULL;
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

        /* Stock adds `resources: {}` to containers. Elsewhere an empty map means something, as in `emptyDir: {}`. */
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

static cJSON *sidecars(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    LogFiles files = log_files(spec, id);
    cJSON *volumes = cJSON_CreateObject();

    if (files.count == 0)
        return NULL;
    EACH (file, files)
        tree_set(volumes, file->name, STR(file->volume));
    return OBJ({"volumes", volumes}, {"image", text(cluster->spec.helper_image, NULL)},
               {"imagePullPolicy", text(cluster->spec.helper_pull_policy, "IfNotPresent")},
               {"resources", resources(&spec->tailer.resources)},
               {"securityContext", passed(spec->tailer.security_context)});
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
        {"hostNetwork", flag(bool_or(pod->host_network, false))},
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
        {"privileged", flag(spec->privileged)},
        {"resources", resources(&spec->resources)},
        {"capacity", id == TIKV && capacity.text ? amount(capacity) : NULL},
        {"storageMounts", mounts(spec)},
        {"additionalVolumes", passed(spec->additional_volumes_json)},
        {"additionalVolumeMounts", passed(spec->additional_mounts)},
        {"additionalContainers", passed(spec->additional_containers)},
        {"initContainers", passed(spec->init_containers)},
        {"env", passed(spec->env)},
        {"envFrom", passed(spec->env_from)},
        {"lifecycle", passed(spec->lifecycle)},
        {"terminationGracePeriodSeconds", maybe_number(spec->grace_period)},
        {"hasProbe", flag(probe->present && id != TIDB)},
        {"probeType", text(probe->type, "tcp")},
        {"probeDelay", maybe_number(probe->initial_delay)},
        {"probePeriod", maybe_number(probe->period)},
        {"sidecars", sidecars(cluster, id)},
        {"namedStatusPort", flag(spec->named_status_port)},
        {"bootstrapSQL", text(spec->bootstrap_sql, NULL)},
        {"timezone", text(all->timezone, NULL)},
        {"clusterDomain", text(all->cluster_domain, NULL)},
        {"preferIPv6", flag(all->prefer_ipv6)},
        {"dataSubDir", text(spec->data_sub_dir, NULL)},
        {"dynamicConfiguration", flag(id == TIKV && all->dynamic_configuration)},
        {"startTimeout", int_or(spec->start_timeout, 30) != 30 ? maybe_number(spec->start_timeout) : NULL},
        {"initWaitTime", int_or(spec->init_wait, 0) != 0 ? maybe_number(spec->init_wait) : NULL},
        {"arguments", texts(spec->arguments)},
        {"plugins", texts(spec->plugins)},
        {"dashboardInternalProxy", maybe_flag(spec->dashboard_internal_proxy)})));
    // clang-format on
}

const char *normal_config(ComponentId id, Toml *config)
{
    if (id == TIDB && !toml_get(config, "log.file.max-backups"))
        toml_set(config, "log.file.max-backups", toml_integer(3));
    return toml_write(config);
}

const char *render_config(const TidbCluster *cluster, ComponentId id, Toml *config)
{
    const ComponentSpec *spec = &cluster->spec.component[id];

    if (spec->dashboard_internal_proxy.set)
        toml_set(config, "dashboard.internal-proxy", toml_bool(spec->dashboard_internal_proxy.value));
    if (!text_empty(spec->bootstrap_sql))
        toml_set(config, "initialize-sql-file", toml_string("/etc/tidb-bootstrap/bootstrap.sql"));
    return normal_config(id, config);
}

const char *spec_problem(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *name = components[id].name, *sub_dir = text_or(spec->data_sub_dir, "");
    LogFiles files = log_files(spec, id);
    Millis duration;

    if (strlen(set_name(cluster, id)) > 52)
        return text_format("metadata.name is too long: the StatefulSet %s may have 52 characters",
                           set_name(cluster, id));
    if (components[id].holds_data && resource_amount(spec->resources.requests, "storage").whole <= 0)
        return text_format("spec.%s.requests.storage is missing", name);
    EACH (volume, spec->storage_volumes)
        if (text_empty(volume->name) || volume->size.whole <= 0)
            return text_format("every entry of spec.%s.storageVolumes needs a name and a storageSize", name);
    if (*sub_dir == '/' || texts_have(text_split(sub_dir, '/'), ".."))
        return text_format("spec.%s.dataSubDir must be a relative path without \"..\"", name);
    if (spec->evict_leader_timeout && (!duration_parse(spec->evict_leader_timeout, &duration) || duration <= 0))
        return text_format("spec.%s.evictLeaderTimeout must be a positive duration, such as 10m", name);
    if (spec->leaders_back_timeout && !duration_parse(spec->leaders_back_timeout, &duration))
        return text_format("spec.%s.waitLeaderTransferBackTimeout must be a duration, such as 400s", name);
    EACH (file, files)
        if (!file->directory)
            return text_format("spec.%s mounts no volume %s for its %s", name, text_shorten(file->volume, 64),
                               file->name);
    return NULL;
}
