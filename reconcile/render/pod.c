/* The Pod template. */
#include "reconcile/render/parts.h"

static cJSON *text_unless_empty(const char *text)
{
    return STR(text_or(text, NULL));
}

static cJSON *file_item(const char *key, const char *file)
{
    return OBJ({"key", STR(key)}, {"path", STR(file)});
}

static cJSON *config_map_volume(const char *name, const char *config_map, cJSON *items)
{
    return OBJ({"name", STR(name)}, {"configMap", OBJ({"name", STR(config_map)}, {"items", tree_unless_empty(items)})});
}

static cJSON *scratch_volume(const char *name, const char *medium)
{
    return OBJ({"name", STR(name)}, {"emptyDir", OBJ({"medium", STR(medium)})});
}

static void add_config_volumes(cJSON *all, ComponentId id, const char *config_map)
{
    const Layout *layout = &layouts[id];

    tree_append(
        all, config_map_volume("config", config_map,
                               ARR(layout->config_file ? file_item(CONFIG_KEY, layout->config_file) : NULL,
                                   layout->script == SCRIPT_BESIDE_CONFIG ? file_item(SCRIPT_KEY, "start.sh") : NULL)));
    if (layout->script == SCRIPT_IN_OWN_VOLUME)
        tree_append(
            all, config_map_volume("startup-script", config_map,
                                   ARR(file_item(SCRIPT_KEY, text_format("%s_start_script.sh", components[id].name)))));
}

static cJSON *volumes(const TidbCluster *cluster, ComponentId id, const char *config_map, LogFiles logs)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    SecretMounts secrets = secret_mounts(cluster, id);
    cJSON *annotations =
        OBJ({"path", STR("annotations")}, {"fieldRef", OBJ({"fieldPath", STR("metadata.annotations")})});
    cJSON *all = ARR(OBJ({"name", STR("annotations")}, {"downwardAPI", OBJ({"items", ARR(annotations)})}));

    add_config_volumes(all, id, config_map);
    if (!text_empty(spec->bootstrap_sql))
        tree_append(all, config_map_volume("tidb-bootstrap-sql", spec->bootstrap_sql,
                                           ARR(file_item("bootstrap-sql", "bootstrap.sql"))));
    if (spec->create_password) {
        /* People delete this Secret once they have changed the password, and TiDB must still start. */
        tree_append(all,
                    OBJ({"name", STR("root-password")},
                        {"secret", OBJ({"secretName", STR(password_secret_name(cluster))}, {"optional", BOOL(true)})}));
        tree_append(all, scratch_volume("root-password-sql", "Memory"));
    }
    if (spec->startup_probe.present)
        tree_append(all, scratch_volume("startup-probe", NULL));
    EACH (secret, secrets)
        tree_append(all, OBJ({"name", STR(secret->volume)}, {"secret", OBJ({"secretName", STR(secret->secret)})}));
    EACH (log, logs)
        if (log->own_volume)
            tree_append(all, scratch_volume(log->volume, NULL));
    tree_append_all(all, spec->additional_volumes_json);
    return all;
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
    cJSON *constraints = passed_on(wanted), *constraint;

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

static cJSON *containers(const TidbCluster *cluster, ComponentId id, LogFiles logs)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    cJSON *server = main_container(cluster, id, logs), *all = ARR(layouts[id].sidecars_last ? server : NULL);

    EACH (log, logs)
        tree_append(all, log_sidecar(cluster, spec, log));
    tree_append(all, layouts[id].sidecars_last ? NULL : server);
    merge_by_key(all, tree_from(spec->additional_containers), "name");
    return all;
}

static Pairs scrape_annotations(ComponentId id)
{
    Pairs scraping = {0};

    pairs_set(&scraping, "prometheus.io/scrape", "true");
    pairs_set(&scraping, "prometheus.io/path", layouts[id].metrics_path);
    pairs_set(&scraping, "prometheus.io/port", text_format("%d", layouts[id].metrics_port));
    if (id == TIFLASH)
        pairs_set(&scraping, "tiflash.proxy.prometheus.io/port", text_format("%d", components[id].status_port));
    return scraping;
}

static cJSON *pod_security_context(const ComponentSpec *spec)
{
    cJSON *context = passed_on(spec->pod.pod_security_context);

    if (sets_sysctls_in_init(spec))
        tree_set(context, "sysctls", NULL);
    return context;
}

cJSON *render_template(const TidbCluster *cluster, ComponentId id, const char *config_map)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    const PodSettings *pod = &spec->pod;
    bool host_network = bool_or(pod->host_network, false);
    Pairs selector = selector_labels(cluster, id);
    LogFiles logs = log_files(spec, id);

    // clang-format off
    return OBJ(
        {"metadata", OBJ({"labels", tree_from_pairs(pairs_merge(pod->labels, selector))},
                         {"annotations", tree_from_pairs(pairs_merge(scrape_annotations(id), pod->annotations))})},
        {"spec", OBJ(
            {"containers", containers(cluster, id, logs)},
            {"initContainers", init_containers(cluster, id)},
            {"volumes", volumes(cluster, id, config_map, logs)},
            {"affinity", passed_on(pod->affinity)},
            {"nodeSelector", tree_unless_empty(tree_from_pairs(pod->node_selector))},
            {"tolerations", passed_on(pod->tolerations)},
            {"topologySpreadConstraints", spread_constraints(pod->topology_spread, selector)},
            {"schedulerName", text_unless_empty(pod->scheduler)},
            {"priorityClassName", text_unless_empty(pod->priority_class)},
            {"hostNetwork", host_network ? BOOL(true) : NULL},
            {"dnsPolicy", STR(text_or(pod->dns_policy, host_network ? "ClusterFirstWithHostNet" : "ClusterFirst"))},
            {"dnsConfig", passed_on(pod->dns_config)},
            {"imagePullSecrets", passed_on(pod->image_pull_secrets)},
            {"securityContext", pod_security_context(spec)},
            {"serviceAccountName", text_unless_empty(pod->service_account)},
            {"automountServiceAccountToken", spec->automount_token.set ? BOOL(spec->automount_token.value) : NULL},
            {"terminationGracePeriodSeconds", spec->grace_period.set ? INT(spec->grace_period.value) : NULL})});
    // clang-format on
}
