/* The Pod template. */
#include <inttypes.h>

#include "reconcile/render.h"

typedef struct NamedPort {
    const char *name;
    int number;
} NamedPort;

static const struct {
    NamedPort ports[2];
    int probe_port;
} servers[COMPONENT_COUNT] = {
    [PD] = {{{"server", 2380}, {"client", 2379}}, 2379},
    [TIKV] = {{{"server", 20160}, {"status", 20180}}, 20160},
    [TIDB] = {{{"server", 4000}, {"status", 10080}}, 4000},
};

static cJSON *text_unless_empty(const char *text)
{
    return STR(text_or(text, NULL));
}

static cJSON *passed(Json value)
{
    return tree_unless_empty(tree_from(value));
}

static const char *storage_volume_name(ComponentId id, const StorageVolume *volume)
{
    return text_format("%s-%s", components[id].name, text_or(volume->name, ""));
}

ClaimTemplates wanted_claims(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *storage_class = text_or(spec->storage_class, NULL), *attributes = text_or(spec->attributes_class, NULL);
    ClaimTemplates claims = {0};

    if (components[id].holds_data)
        PUSH(claims, (ClaimTemplate){components[id].name, storage_class, attributes,
                                     resource_amount(spec->resources.requests, "storage")});
    EACH (volume, spec->storage_volumes)
        PUSH(claims, (ClaimTemplate){storage_volume_name(id, volume), text_or(volume->storage_class, storage_class),
                                     text_or(volume->attributes_class, attributes), volume->size});
    return claims;
}

/* Finds where the main container mounts the volume that the user chose for a log. */
static void place_in_chosen_volume(const ComponentSpec *spec, ComponentId id, const char *chosen, LogFile *file)
{
    *file = (LogFile){.name = file->name, .volume = chosen};
    JSON_EACH (mount, spec->additional_mounts)
        if (json_is(json_get(mount.value, "name"), chosen))
            file->directory = json_text(json_get(mount.value, "mountPath"));
    EACH (volume, spec->storage_volumes) {
        if (text_equal(volume->name, chosen)) {
            file->volume = storage_volume_name(id, volume);
            file->directory = text_or(volume->mount_path, NULL);
        }
    }
}

LogFiles log_files(const ComponentSpec *spec, ComponentId id)
{
    const struct {
        ComponentId id;
        const LogFileSpec *choice;
        bool by_default;
        const char *file;
        LogFile usual;
    } logs[] = {
        {TIKV, &spec->rocksdb_log, false, "rocksdb.info", {"rocksdblog", "tikv", .directory = "/var/lib/tikv"}},
        {TIKV, &spec->raft_log, false, "raftdb.info", {"raftlog", "tikv", .directory = "/var/lib/tikv"}},
        {TIDB, &spec->slow_log, true, "slowlog", {"slowlog", "slowlog", "/var/log/tidb", .own_volume = true}},
    };
    LogFiles files = {0};

    for (size_t i = 0; i < COUNT(logs); i++) {
        if (logs[i].id != id || !bool_or(logs[i].choice->separate, logs[i].by_default))
            continue;
        LogFile *file = PUSH(files, logs[i].usual);
        const char *name = logs[i].file;
        if (!text_empty(logs[i].choice->volume)) {
            place_in_chosen_volume(spec, id, logs[i].choice->volume, file);
            name = id == TIDB ? logs[i].choice->volume : name;
        } else if (!text_empty(spec->data_sub_dir)) {
            name = text_format("%s/%s", spec->data_sub_dir, name);
        }
        file->path = text_format("%s/%s", text_or(file->directory, ""), name);
    }
    return files;
}

static cJSON *resource_map(ResourceList list)
{
    cJSON *map = cJSON_CreateObject();

    EACH (resource, list)
        if (!text_equal(resource->name, "storage"))
            tree_set(map, resource->name, STR(resource->amount.text));
    return tree_unless_empty(map);
}

static cJSON *resources(const Resources *wanted)
{
    return OBJ({"requests", resource_map(wanted->requests)}, {"limits", resource_map(wanted->limits)},
               {"claims", passed(wanted->claims)});
}

static cJSON *variable(const char *name, const char *value)
{
    return OBJ({"name", STR(name)}, {"value", text_unless_empty(value)});
}

static cJSON *field_variable(const char *name, const char *path)
{
    return OBJ({"name", STR(name)}, {"valueFrom", OBJ({"fieldRef", OBJ({"fieldPath", STR(path)})})});
}

/* TiKV reads GB and MB as binary units, and 0 as the whole disk. */
static const char *capacity(const ComponentSpec *spec)
{
    const int64_t mebibyte = 1 << 20, gibibyte = 1 << 30;
    int64_t bytes = resource_amount(spec->resources.limits, "storage").whole;

    if (bytes <= 0)
        return "0";
    return bytes % gibibyte == 0 ? text_format("%" PRId64 "GB", bytes / gibibyte)
                                 : text_format("%" PRId64 "MB", bytes / mebibyte);
}

static cJSON *item_with(const cJSON *list, const char *key, const cJSON *wanted)
{
    cJSON *item;

    cJSON_ArrayForEach (item, list)
        if (TREE_AT(wanted, key) && tree_equal(TREE_AT(item, key), TREE_AT(wanted, key)))
            return item;
    return NULL;
}

static cJSON *environment(const TidbCluster *cluster, ComponentId id, LogFiles logs)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const char *set = set_name(cluster, id), *peers = service_name(cluster, id, SERVICE_PEER);
    cJSON *namespace = field_variable("NAMESPACE", "metadata.namespace"),
          *pod = field_variable("POD_NAME", "metadata.name");
    cJSON *zone = variable("TZ", cluster->spec.timezone), *name = variable("CLUSTER_NAME", cluster->meta.name);
    cJSON *all;

    if (id == PD)
        all = ARR(namespace, variable("PEER_SERVICE_NAME", peers), variable("SERVICE_NAME", set),
                  variable("SET_NAME", set), zone, pod);
    else if (id == TIKV)
        all = ARR(namespace, name, variable("HEADLESS_SERVICE_NAME", peers), variable("CAPACITY", capacity(spec)), zone,
                  pod);
    else
        all = ARR(name, zone, variable("BINLOG_ENABLED", "false"),
                  variable("SLOW_LOG_FILE", logs.count ? logs.items[0].path : NULL), pod, namespace,
                  variable("HEADLESS_SERVICE_NAME", peers));
    JSON_EACH (item, spec->env) {
        cJSON *theirs = tree_from(item.value);

        if (!item_with(all, "name", theirs))
            tree_append(all, theirs);
    }
    return all;
}

static cJSON *mount(const char *name, const char *path, bool read_only)
{
    return OBJ({"name", STR(name)}, {"mountPath", STR(path)}, {"readOnly", read_only ? BOOL(true) : NULL});
}

static cJSON *mounts(const ComponentSpec *spec, ComponentId id, LogFiles logs)
{
    const char *name = components[id].name;
    cJSON *all = ARR(mount("annotations", "/etc/podinfo", true), mount("config", text_format("/etc/%s", name), true),
                     mount("startup-script", "/usr/local/bin", true),
                     components[id].holds_data ? mount(name, text_format("/var/lib/%s", name), false) : NULL,
                     text_empty(spec->bootstrap_sql) ? NULL : mount("tidb-bootstrap-sql", "/etc/tidb-bootstrap", true));

    EACH (volume, spec->storage_volumes)
        if (!text_empty(volume->mount_path))
            tree_append(all, mount(storage_volume_name(id, volume), volume->mount_path, false));
    EACH (log, logs)
        if (log->own_volume)
            tree_append(all, mount(log->volume, log->directory, false));
    tree_append_all(all, spec->additional_mounts);
    return all;
}

static cJSON *file_volume(const char *name, const char *config_map, const char *key, const char *file)
{
    return OBJ({"name", STR(name)}, {"configMap", OBJ({"name", STR(config_map)},
                                                      {"items", ARR(OBJ({"key", STR(key)}, {"path", STR(file)}))})});
}

static cJSON *volumes(const ComponentSpec *spec, ComponentId id, const char *config_map, LogFiles logs)
{
    cJSON *annotations =
        OBJ({"path", STR("annotations")}, {"fieldRef", OBJ({"fieldPath", STR("metadata.annotations")})});
    cJSON *all = ARR(
        OBJ({"name", STR("annotations")}, {"downwardAPI", OBJ({"items", ARR(annotations)})}),
        file_volume("config", config_map, CONFIG_KEY, text_format("%s.toml", components[id].name)),
        file_volume("startup-script", config_map, SCRIPT_KEY, text_format("%s_start_script.sh", components[id].name)));

    if (!text_empty(spec->bootstrap_sql))
        tree_append(all, file_volume("tidb-bootstrap-sql", spec->bootstrap_sql, "bootstrap-sql", "bootstrap.sql"));
    EACH (log, logs)
        if (log->own_volume)
            tree_append(all, OBJ({"name", STR(log->volume)}, {"emptyDir", cJSON_CreateObject()}));
    tree_append_all(all, spec->additional_volumes_json);
    return all;
}

/* PD and TiKV get none unless asked: PD must be reachable before it is ready. */
static cJSON *readiness_probe(const ProbeSpec *probe, ComponentId id)
{
    bool by_command = id == TIDB && text_equal(probe->type, "command");
    cJSON *command = ARR(STR("curl"), STR("--fail"), STR("--location"), STR("http://127.0.0.1:10080/status"));

    if (!probe->present && id != TIDB)
        return NULL;
    return OBJ({"tcpSocket", by_command ? NULL : OBJ({"port", INT(servers[id].probe_port)})},
               {"exec", by_command ? OBJ({"command", command}) : NULL},
               {"initialDelaySeconds", INT(int_or(probe->initial_delay, 10))},
               {"periodSeconds", probe->period.set ? INT(probe->period.value) : NULL});
}

static cJSON *main_container(const TidbCluster *cluster, ComponentId id, LogFiles logs)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    cJSON *ports = cJSON_CreateArray(), *security = passed(spec->security_context);

    for (size_t i = 0; i < (id != TIKV || spec->named_status_port ? 2U : 1U); i++)
        tree_append(ports, OBJ({"name", STR(servers[id].ports[i].name)},
                               {"containerPort", INT(servers[id].ports[i].number)}, {"protocol", STR("TCP")}));
    if (spec->privileged)
        security = tree_merge(security, OBJ({"privileged", BOOL(true)}));
    // clang-format off
    return OBJ({"name", STR(components[id].name)},
               {"image", STR(component_image(cluster, id))},
               {"imagePullPolicy", STR(text_or(spec->pod.image_pull_policy, "IfNotPresent"))},
               {"command", ARR(STR("/bin/sh"), STRF("/usr/local/bin/%s_start_script.sh", components[id].name))},
               {"ports", ports},
               {"env", environment(cluster, id, logs)},
               {"envFrom", passed(spec->env_from)},
               {"resources", resources(&spec->resources)},
               {"volumeMounts", mounts(spec, id, logs)},
               {"readinessProbe", readiness_probe(&spec->readiness_probe, id)},
               {"lifecycle", passed(spec->lifecycle)},
               {"securityContext", security});
    // clang-format on
}

static cJSON *log_sidecar(const TidbCluster *cluster, const ComponentSpec *spec, const LogFile *log)
{
    const char *policy = text_or(cluster->spec.helper_pull_policy, cluster->spec.pod.image_pull_policy);

    return OBJ({"name", STR(log->name)}, {"image", STR(text_or(cluster->spec.helper_image, "busybox:1.26.2"))},
               {"imagePullPolicy", STR(text_or(policy, "IfNotPresent"))},
               {"command", ARR(STR("sh"), STR("-c"), STR("touch \"$0\"; exec tail -n0 -F \"$0\""), STR(log->path))},
               {"resources", resources(&spec->tailer.resources)},
               {"securityContext", passed(spec->tailer.security_context)},
               {"volumeMounts", ARR(mount(log->volume, log->directory, false))});
}

static void merge_by_key(cJSON *list, const cJSON *changes, const char *key);

/* A strategic merge patch on a container: a merge patch, but for the lists that Kubernetes merges by key. */
static void patch_item(cJSON *item, const cJSON *change)
{
    static const Pair keyed_lists[] = {
        {"env", "name"}, {"volumeMounts", "mountPath"}, {"ports", "containerPort"}, {"volumeDevices", "devicePath"}};
    cJSON *rest = tree_copy(change);

    for (const Pair *list = keyed_lists; list < keyed_lists + COUNT(keyed_lists); list++) {
        if (TREE_AT(item, list->key) && cJSON_IsArray(TREE_AT(rest, list->key))) {
            merge_by_key(TREE_AT(item, list->key), TREE_AT(rest, list->key), list->value);
            tree_set(rest, list->key, NULL);
        }
    }
    if (TREE_AT(rest, "value") || TREE_AT(rest, "valueFrom")) { /* a variable has only one of the two */
        tree_set(item, "value", NULL);
        tree_set(item, "valueFrom", NULL);
    }
    tree_merge(item, rest);
}

static void merge_by_key(cJSON *list, const cJSON *changes, const char *key)
{
    const cJSON *change;

    cJSON_ArrayForEach (change, changes) {
        cJSON *existing = item_with(list, key, change);

        if (existing)
            patch_item(existing, change);
        else
            tree_append(list, tree_copy(change));
    }
}

static cJSON *spread_constraints(Json wanted, Pairs selector)
{
    cJSON *constraints = passed(wanted), *constraint;

    cJSON_ArrayForEach (constraint, constraints) {
        if (!cJSON_IsObject(constraint))
            continue;
        cJSON *labels = tree_merge(tree_from_pairs(selector), tree_branch(constraint, "matchLabels"));
        tree_set(constraint, "matchLabels", NULL);
        tree_set(constraint, "labelSelector", OBJ({"matchLabels", labels}));
        tree_set(constraint, "whenUnsatisfiable", STR("DoNotSchedule"));
        tree_set(constraint, "maxSkew", INT(MOST(tree_int(TREE_AT(constraint, "maxSkew")), 1)));
    }
    return constraints;
}

cJSON *render_template(const TidbCluster *cluster, ComponentId id, const char *config_map)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const PodSettings *pod = &spec->pod;
    bool host_network = bool_or(pod->host_network, false);
    Pairs selector = selector_labels(cluster, id), scraping = {0};
    LogFiles logs = log_files(spec, id);
    cJSON *containers = cJSON_CreateArray();

    pairs_set(&scraping, "prometheus.io/scrape", "true");
    pairs_set(&scraping, "prometheus.io/path", "/metrics");
    pairs_set(&scraping, "prometheus.io/port", text_format("%d", components[id].status_port));
    EACH (log, logs)
        tree_append(containers, log_sidecar(cluster, spec, log));
    tree_append(containers, main_container(cluster, id, logs));
    merge_by_key(containers, tree_from(spec->additional_containers), "name");

    // clang-format off
    return OBJ(
        {"metadata", OBJ({"labels", tree_from_pairs(pairs_merge(pod->labels, selector))},
                         {"annotations", tree_from_pairs(pairs_merge(scraping, pod->annotations))})},
        {"spec", OBJ(
            {"containers", containers},
            {"initContainers", passed(spec->init_containers)},
            {"volumes", volumes(spec, id, config_map, logs)},
            {"affinity", passed(pod->affinity)},
            {"nodeSelector", tree_unless_empty(tree_from_pairs(pod->node_selector))},
            {"tolerations", passed(pod->tolerations)},
            {"topologySpreadConstraints", spread_constraints(pod->topology_spread, selector)},
            {"schedulerName", text_unless_empty(pod->scheduler)},
            {"priorityClassName", text_unless_empty(pod->priority_class)},
            {"hostNetwork", host_network ? BOOL(true) : NULL},
            {"dnsPolicy", STR(text_or(pod->dns_policy, host_network ? "ClusterFirstWithHostNet" : "ClusterFirst"))},
            {"dnsConfig", passed(pod->dns_config)},
            {"imagePullSecrets", passed(pod->image_pull_secrets)},
            {"securityContext", passed(pod->pod_security_context)},
            {"serviceAccountName", text_unless_empty(pod->service_account)},
            {"automountServiceAccountToken", spec->automount_token.set ? BOOL(spec->automount_token.value) : NULL},
            {"terminationGracePeriodSeconds", spec->grace_period.set ? INT(spec->grace_period.value) : NULL})});
    // clang-format on
}
