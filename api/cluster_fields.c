/* How a TidbCluster is read: the tables, and the values that a component inherits from the cluster. */
#include <string.h>

#include "api/cluster.h"

#define DNS_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."
enum { DNS_NAME_LIMIT = 253, PD_ADDRESS_LIMIT = 16 };

static const char *read_resources(Json value, void *out)
{
    if (json_type(value) != JSON_OBJECT)
        return text_format("must be a map of quantities, not %s", json_type_name(json_type(value)));
    if (value.size > DECODE_PAIR_LIMIT && json_count(value) > DECODE_PAIR_LIMIT)
        return text_format("has more entries than the limit of %d", DECODE_PAIR_LIMIT);
    JSON_EACH (member, value) {
        Resource resource = {.name = json_text(member.key)};

        if (!json_present(member.value))
            continue;
        const char *problem = quantity_read(member.value, &resource.amount);
        if (problem)
            return text_format("has %s, which %s", text_shorten(resource.name, 64), problem);
        PUSH(*(ResourceList *)out, resource);
    }
    return NULL;
}

static const char *read_config(Json value, void *out)
{
    if (json_type(value) != JSON_STRING && json_type(value) != JSON_OBJECT)
        return text_format("must be TOML text or a map, not %s", json_type_name(json_type(value)));
    *(Json *)out = json_keep(value);
    return NULL;
}

static const char *read_count(Json value, void *out)
{
    int64_t count;

    if (json_type(value) != JSON_NUMBER)
        return text_format("must be a whole number, not %s", json_type_name(json_type(value)));
    if (!json_int(value, &count) || count < 0 || count > REPLICAS_LIMIT)
        return text_format("must be a whole number from 0 to %d", REPLICAS_LIMIT);
    *(int64_t *)out = count;
    return NULL;
}

/* These become part of the URLs that tidegate calls. */
static const char *read_dns_name(Json value, void *out)
{
    const char *name = json_text(value);

    if (!name || strlen(name) > DNS_NAME_LIMIT || name[strspn(name, DNS_CHARACTERS)])
        return "must be a DNS name";
    *(const char **)out = name;
    return NULL;
}

static bool is_pd_url(const char *url)
{
    const char *address = text_or(text_after(url, "http://"), text_after(url, "https://"));
    size_t size = address ? strspn(address, DNS_CHARACTERS ":[]") : 0;

    return size > 0 && size <= DNS_NAME_LIMIT && (!address[size] || text_equal(address + size, "/"));
}

static const char *read_pd_addresses(Json value, void *out)
{
    Texts urls = {0};

    if (json_type(value) != JSON_ARRAY || json_count(value) > PD_ADDRESS_LIMIT)
        return text_format("must be a list of at most %d URLs", PD_ADDRESS_LIMIT);
    JSON_EACH (url, value)
        if (!is_pd_url(*PUSH(urls, json_text(url.value))))
            return text_format("has an entry [%zu] that is not a URL such as http://pd.example:2379", urls.count - 1);
    *(Texts *)out = urls;
    return NULL;
}

/* Keeps the list twice: as text for the Pod, and as structs for the rules. */
static const char *read_additional_volumes(Json value, void *out)
{
    ComponentSpec *spec = out;
    size_t index = 0;

    if (json_type(value) != JSON_ARRAY)
        return text_format("must be a list, not %s", json_type_name(json_type(value)));
    if (json_count(value) > ADDITIONAL_VOLUME_LIMIT)
        return text_format("has more entries than the limit of %d", ADDITIONAL_VOLUME_LIMIT);
    spec->additional_volumes_json = json_keep(value);
    JSON_EACH (item, value) {
        Error err;

        if (!decode_or_fail(item.value, pod_volume_fields, PUSH(spec->additional_volumes, (PodVolume){0}), &err))
            return text_format("has an entry [%zu] where %s", index, err.message);
        index++;
    }
    return NULL;
}

// clang-format off
const Field pod_settings_fields[] = {
    FIELD("version", TEXT, PodSettings, version),
    FIELD("imagePullPolicy", TEXT, PodSettings, image_pull_policy),
    FIELD("priorityClassName", TEXT, PodSettings, priority_class),
    FIELD("schedulerName", TEXT, PodSettings, scheduler),
    FIELD("dnsPolicy", TEXT, PodSettings, dns_policy),
    FIELD("serviceAccount", TEXT, PodSettings, service_account),
    FIELD("configUpdateStrategy", TEXT, PodSettings, config_update_strategy),
    FIELD("statefulSetUpdateStrategy", TEXT, PodSettings, set_update_strategy),
    FIELD("podManagementPolicy", TEXT, PodSettings, pod_management),
    FIELD("hostNetwork", MAYBE_BOOL, PodSettings, host_network),
    WITHIN("suspendAction",
           PRESENT(PodSettings, has_suspend_action),
           FIELD("suspendStatefulSet", BOOL, PodSettings, suspended)),
    FIELD("affinity", JSON_MAP, PodSettings, affinity),
    FIELD("podSecurityContext", JSON_MAP, PodSettings, pod_security_context),
    FIELD("dnsConfig", JSON_MAP, PodSettings, dns_config),
    FIELD("tolerations", JSON_LIST, PodSettings, tolerations),
    FIELD("imagePullSecrets", JSON_LIST, PodSettings, image_pull_secrets),
    FIELD("topologySpreadConstraints", JSON_LIST, PodSettings, topology_spread),
    FIELD("nodeSelector", PAIRS, PodSettings, node_selector),
    FIELD("labels", PAIRS, PodSettings, labels),
    FIELD("annotations", PAIRS, PodSettings, annotations),
    END_FIELDS,
};

const Field resources_fields[] = {
    CUSTOM("requests", read_resources, Resources, requests),
    CUSTOM("limits", read_resources, Resources, limits),
    FIELD("claims", JSON_LIST, Resources, claims),
    END_FIELDS,
};

static const Field storage_volume_fields[] = {
    FIELD("name", TEXT, StorageVolume, name),
    FIELD("storageClassName", TEXT, StorageVolume, storage_class),
    FIELD("volumeAttributesClassName", TEXT, StorageVolume, attributes_class),
    FIELD("mountPath", TEXT, StorageVolume, mount_path),
    CUSTOM("storageSize", quantity_read, StorageVolume, size),
    END_FIELDS,
};

const Field service_fields[] = {
    PRESENT(ServiceSpec, present),
    FIELD("type", TEXT, ServiceSpec, type),
    FIELD("clusterIP", TEXT, ServiceSpec, cluster_ip),
    FIELD("portName", TEXT, ServiceSpec, port_name),
    FIELD("loadBalancerIP", TEXT, ServiceSpec, load_balancer_ip),
    FIELD("loadBalancerClass", TEXT, ServiceSpec, load_balancer_class),
    FIELD("externalTrafficPolicy", TEXT, ServiceSpec, external_traffic_policy),
    FIELD("port", INT, ServiceSpec, port),
    FIELD("mysqlNodePort", INT, ServiceSpec, mysql_node_port),
    FIELD("statusNodePort", INT, ServiceSpec, status_node_port),
    FIELD("exposeStatus", MAYBE_BOOL, ServiceSpec, expose_status),
    FIELD("labels", PAIRS, ServiceSpec, labels),
    FIELD("annotations", PAIRS, ServiceSpec, annotations),
    FIELD("loadBalancerSourceRanges", JSON_LIST, ServiceSpec, load_balancer_ranges),
    FIELD("additionalPorts", JSON_LIST, ServiceSpec, additional_ports),
    END_FIELDS,
};

static const Field probe_fields[] = {
    PRESENT(ProbeSpec, present),
    FIELD("type", TEXT, ProbeSpec, type),
    FIELD("initialDelaySeconds", MAYBE_INT, ProbeSpec, initial_delay),
    FIELD("periodSeconds", MAYBE_INT, ProbeSpec, period),
    END_FIELDS,
};

static const Field startup_probe_fields[] = {
    PRESENT(StartupProbeSpec, present),
    FIELD("image", TEXT, StartupProbeSpec, image),
    FIELD("binaryName", TEXT, StartupProbeSpec, binary),
    FIELD("args", TEXTS, StartupProbeSpec, arguments),
    FIELD("initialDelaySeconds", INT, StartupProbeSpec, initial_delay),
    FIELD("timeoutSeconds", INT, StartupProbeSpec, timeout),
    FIELD("periodSeconds", INT, StartupProbeSpec, period),
    FIELD("failureThreshold", INT, StartupProbeSpec, failure_threshold),
    FIELD("successThreshold", JSON, StartupProbeSpec, success_threshold),
    END_FIELDS,
};

static const Field storage_claim_fields[] = {
    STRUCT("resources", resources_fields, StorageClaim, resources),
    FIELD("storageClassName", TEXT, StorageClaim, storage_class),
    FIELD("volumeAttributesClassName", TEXT, StorageClaim, attributes_class),
    END_FIELDS,
};

static const Field tailer_fields[] = {
    FIELD("image", TEXT, TailerSpec, image),
    FIELD("imagePullPolicy", TEXT, TailerSpec, pull_policy),
    EMBED(resources_fields, TailerSpec, resources),
    FIELD("securityContext", JSON_MAP, TailerSpec, security_context),
    END_FIELDS,
};

/* It is searched from the top, so what every stored cluster has comes first. */
const Field component_spec_fields[] = {
    SOURCE(ComponentSpec, source),
    PRESENT(ComponentSpec, present),
    CUSTOM("replicas", read_count, ComponentSpec, replicas),
    FIELD("baseImage", TEXT, ComponentSpec, base_image),
    FIELD("image", TEXT, ComponentSpec, image),
    CUSTOM("config", read_config, ComponentSpec, config),
    EMBED(resources_fields, ComponentSpec, resources),
    STRUCT("service", service_fields, ComponentSpec, service),
    FIELD("maxFailoverCount", MAYBE_INT, ComponentSpec, max_failover),
    FIELD("spareVolReplaceReplicas", MAYBE_INT, ComponentSpec, spares),
    WITHIN("scalePolicy",
           FIELD("scaleInParallelism", MAYBE_INT, ComponentSpec, scale_in_parallelism),
           FIELD("scaleOutParallelism", MAYBE_INT, ComponentSpec, scale_out_parallelism)),
    FIELD("startTimeout", MAYBE_INT, ComponentSpec, start_timeout),
    FIELD("initWaitTime", MAYBE_INT, ComponentSpec, init_wait),
    FIELD("storageClassName", TEXT, ComponentSpec, storage_class),
    FIELD("volumeAttributesClassName", TEXT, ComponentSpec, attributes_class),
    FIELD("dataSubDir", TEXT, ComponentSpec, data_sub_dir),
    ITEMS("storageVolumes", LIST, storage_volume_fields, ComponentSpec, storage_volumes),
    {NAMED("additionalVolumes"), .type = FIELD_CUSTOM, .read = read_additional_volumes},
    FIELD("additionalVolumeMounts", JSON_LIST, ComponentSpec, additional_mounts),
    FIELD("additionalContainers", JSON_LIST, ComponentSpec, additional_containers),
    FIELD("initContainers", JSON_LIST, ComponentSpec, init_containers),
    FIELD("env", JSON_LIST, ComponentSpec, env),
    FIELD("envFrom", JSON_LIST, ComponentSpec, env_from),
    FIELD("securityContext", JSON_MAP, ComponentSpec, security_context),
    FIELD("lifecycle", JSON_MAP, ComponentSpec, lifecycle),
    FIELD("automountServiceAccountToken", MAYBE_BOOL, ComponentSpec, automount_token),
    FIELD("terminationGracePeriodSeconds", MAYBE_INT, ComponentSpec, grace_period),
    STRUCT("readinessProbe", probe_fields, ComponentSpec, readiness_probe),
    FIELD("recoverFailover", BOOL, ComponentSpec, recover_failover),
    WITHIN("failover", FIELD("recoverByUID", TEXT, ComponentSpec, recover_by_uid)),
    FIELD("enableDashboardInternalProxy", MAYBE_BOOL, ComponentSpec, dashboard_internal_proxy),
    FIELD("evictLeaderTimeout", TEXT, ComponentSpec, evict_leader_timeout),
    FIELD("waitLeaderTransferBackTimeout", TEXT, ComponentSpec, leaders_back_timeout),
    FIELD("gracefulShutdownTimeout", TEXT, ComponentSpec, graceful_shutdown_timeout),
    FIELD("storeLabels", TEXTS, ComponentSpec, store_labels),
    FIELD("privileged", BOOL, ComponentSpec, privileged),
    FIELD("enableNamedStatusPort", BOOL, ComponentSpec, named_status_port),
    FIELD("separateRocksDBLog", MAYBE_BOOL, ComponentSpec, rocksdb_log.separate),
    FIELD("rocksDBLogVolumeName", TEXT, ComponentSpec, rocksdb_log.volume),
    FIELD("separateRaftLog", MAYBE_BOOL, ComponentSpec, raft_log.separate),
    FIELD("raftLogVolumeName", TEXT, ComponentSpec, raft_log.volume),
    FIELD("separateSlowLog", MAYBE_BOOL, ComponentSpec, slow_log.separate),
    FIELD("slowLogVolumeName", TEXT, ComponentSpec, slow_log.volume),
    STRUCT("logTailer", tailer_fields, ComponentSpec, tailer),
    STRUCT("slowLogTailer", tailer_fields, ComponentSpec, tailer),
    FIELD("arguments", TEXTS, ComponentSpec, arguments),
    FIELD("plugins", TEXTS, ComponentSpec, plugins),
    FIELD("bootstrapSQLConfigMapName", TEXT, ComponentSpec, bootstrap_sql),
    WITHIN("initializer",
           FIELD("createPassword", BOOL, ComponentSpec, create_password),
           EMBED(tailer_fields, ComponentSpec, initializer)),
    WITHIN("tlsClient",
           FIELD("enabled", BOOL, ComponentSpec, client_tls),
           FIELD("disableClientAuthn", BOOL, ComponentSpec, no_client_authn),
           FIELD("skipInternalClientCA", BOOL, ComponentSpec, skip_client_ca)),
    FIELD("tokenBasedAuthEnabled", BOOL, ComponentSpec, token_auth),
    STRUCT("customizedStartupProbe", startup_probe_fields, ComponentSpec, startup_probe),
    FIELD("mountClusterClientSecret", BOOL, ComponentSpec, mount_client_secret),
    FIELD("tlsClientSecretName", TEXT, ComponentSpec, client_secret),
    ITEMS("storageClaims", LIST, storage_claim_fields, ComponentSpec, storage_claims),
    FIELD("tlsClientSecretNames", TEXTS, ComponentSpec, sink_secrets),
    FIELD("certLayout", TEXT, ComponentSpec, cert_layout),
    FIELD("sslEnableTiDB", BOOL, ComponentSpec, tls_to_tidb),
    EMBED(pod_settings_fields, ComponentSpec, pod),
    FIELD("binlogEnabled", JSON, ComponentSpec, binlog),
    FIELD("mode", JSON, ComponentSpec, mode),
    FIELD("startUpScriptVersion", JSON, ComponentSpec, script_version),
    END_FIELDS,
};

static const Field spec_fields[] = {
    SOURCE(ClusterSpec, source),
    EVERY_COMPONENT(SHARED, component_spec_fields, ClusterSpec),
    FIELD("pump", JSON, ClusterSpec, pump),
    FIELD("pdms", JSON, ClusterSpec, microservices),
    FIELD("discovery", JSON, ClusterSpec, discovery),
    FIELD("timezone", TEXT, ClusterSpec, timezone),
    FIELD("pvReclaimPolicy", TEXT, ClusterSpec, pv_reclaim_policy),
    CUSTOM("clusterDomain", read_dns_name, ClusterSpec, cluster_domain),
    WITHIN("helper",
           FIELD("image", TEXT, ClusterSpec, helper_image),
           FIELD("imagePullPolicy", TEXT, ClusterSpec, helper_pull_policy)),
    FIELD("paused", BOOL, ClusterSpec, paused),
    FIELD("enablePVReclaim", BOOL, ClusterSpec, enable_pv_reclaim),
    FIELD("enablePVCReplace", BOOL, ClusterSpec, replace_claims),
    FIELD("enableDynamicConfiguration", BOOL, ClusterSpec, dynamic_configuration),
    FIELD("preferIPv6", BOOL, ClusterSpec, prefer_ipv6),
    WITHIN("tlsCluster",
           FIELD("enabled", BOOL, ClusterSpec, tls),
           FIELD("enableDiscoveryMTLS", JSON, ClusterSpec, discovery_tls)),
    FIELD("acrossK8s", BOOL, ClusterSpec, across_k8s),
    FIELD("recoveryMode", BOOL, ClusterSpec, recovery_mode),
    WITHIN("cluster",
           CUSTOM("name", read_dns_name, ClusterSpec, joins.name),
           CUSTOM("namespace", read_dns_name, ClusterSpec, joins.namespace),
           CUSTOM("clusterDomain", read_dns_name, ClusterSpec, joins.domain)),
    FIELD("services", JSON_LIST, ClusterSpec, services),
    CUSTOM("pdAddresses", read_pd_addresses, ClusterSpec, pd_addresses),
    EMBED(pod_settings_fields, ClusterSpec, pod),
    FIELD("startScriptVersion", JSON, ClusterSpec, script_version),
    FIELD("startScriptV2FeatureFlags", JSON, ClusterSpec, script_flags),
    END_FIELDS,
};

static const Field member_fields[] = {
    FIELD("id", ID, MemberStatus, id),
    FIELD("clientURL", TEXT, MemberStatus, client_url),
    FIELD("health", BOOL, MemberStatus, healthy),
    FIELD("lastTransitionTime", TIME, MemberStatus, changed_at),
    END_FIELDS,
};

static const Field store_fields[] = {
    FIELD("podName", TEXT, StoreStatus, pod),
    FIELD("state", TEXT, StoreStatus, state),
    FIELD("leaderCount", INT, StoreStatus, leaders),
    FIELD("lastTransitionTime", TIME, StoreStatus, changed_at),
    END_FIELDS,
};

static const Field failure_fields[] = {
    FIELD("podName", TEXT, FailureStatus, pod),
    FIELD("storeID", ID, FailureStatus, id),
    FIELD("memberID", ID, FailureStatus, id),
    FIELD("storeDeleted", BOOL, FailureStatus, deleted),
    FIELD("memberDeleted", BOOL, FailureStatus, deleted),
    FIELD("createdAt", TIME, FailureStatus, created_at),
    END_FIELDS,
};

static const Field volume_fields[] = {
    CUSTOM("currentCapacity", quantity_read, VolumeStatus, current_capacity),
    CUSTOM("modifiedCapacity", quantity_read, VolumeStatus, modified_capacity),
    FIELD("boundCount", INT, VolumeStatus, bound),
    END_FIELDS,
};

static const Field component_status_fields[] = {
    FIELD("phase", TEXT, ComponentStatus, phase),
    FIELD("image", TEXT, ComponentStatus, image),
    FIELD("failoverUID", TEXT, ComponentStatus, failover_uid),
    FIELD("synced", BOOL, ComponentStatus, synced),
    FIELD("passwordInitialized", BOOL, ComponentStatus, password_initialized),
    FIELD("bootStrapped", BOOL, ComponentStatus, bootstrapped),
    STRUCT("statefulSet", set_status_fields, ComponentStatus, set),
    ITEMS("members", MAP, member_fields, ComponentStatus, members),
    ITEMS("peerMembers", MAP, member_fields, ComponentStatus, peer_members),
    ITEMS("stores", MAP, store_fields, ComponentStatus, stores),
    ITEMS("peerStores", MAP, store_fields, ComponentStatus, peer_stores),
    ITEMS("tombstoneStores", MAP, store_fields, ComponentStatus, tombstones),
    ITEMS("failureStores", MAP, failure_fields, ComponentStatus, failures),
    ITEMS("failureMembers", MAP, failure_fields, ComponentStatus, failures),
    ITEMS("volumes", MAP, volume_fields, ComponentStatus, volumes),
    END_FIELDS,
};

static const Field status_fields[] = {
    SOURCE(ClusterStatus, source),
    FIELD("clusterID", TEXT, ClusterStatus, cluster_id),
    ITEMS("conditions", LIST, condition_fields, ClusterStatus, conditions),
    EVERY_COMPONENT(STRUCT, component_status_fields, ClusterStatus),
    END_FIELDS,
};

static const Field cluster_fields[] = {
    STRUCT("metadata", meta_fields, TidbCluster, meta),
    STRUCT("spec", spec_fields, TidbCluster, spec),
    SHARED("status", status_fields, TidbCluster, status),
    END_FIELDS,
};
// clang-format on

static Json json_or(Json own, Json inherited)
{
    return json_present(own) ? own : inherited;
}

static Json list_or(Json own, Json inherited)
{
    return json_count(own) > 0 ? own : inherited;
}

/* Some settings are replaced by any value, even an empty one, and others only by one that says something. */
void inherit_pod_settings(PodSettings *own, const PodSettings *cluster)
{
    own->version = own->version ? own->version : cluster->version;
    own->image_pull_policy = own->image_pull_policy ? own->image_pull_policy : cluster->image_pull_policy;
    own->priority_class = own->priority_class ? own->priority_class : cluster->priority_class;
    own->scheduler = own->scheduler ? own->scheduler : cluster->scheduler;
    own->config_update_strategy = text_or(own->config_update_strategy, cluster->config_update_strategy);
    own->host_network = own->host_network.set ? own->host_network : cluster->host_network;
    own->suspended = own->has_suspend_action ? own->suspended : cluster->suspended;
    own->affinity = json_or(own->affinity, cluster->affinity);
    own->pod_security_context = json_or(own->pod_security_context, cluster->pod_security_context);
    own->dns_config = json_or(own->dns_config, cluster->dns_config);

    own->tolerations = list_or(own->tolerations, cluster->tolerations);
    own->image_pull_secrets = list_or(own->image_pull_secrets, cluster->image_pull_secrets);
    own->topology_spread = list_or(own->topology_spread, cluster->topology_spread);
    own->dns_policy = text_or(own->dns_policy, cluster->dns_policy);
    own->service_account = text_or(own->service_account, cluster->service_account);
    own->set_update_strategy = text_or(own->set_update_strategy, cluster->set_update_strategy);
    own->pod_management = text_or(own->pod_management, cluster->pod_management);

    own->node_selector = pairs_merge(cluster->node_selector, own->node_selector);
    own->labels = pairs_merge(cluster->labels, own->labels);
    own->annotations = pairs_merge(cluster->annotations, own->annotations);
}

/* Older spellings, which count where the newer one is absent. */
static void read_legacy_fields(ClusterSpec *spec)
{
    ServiceSpec *pd_service = &spec->component[PD].service;

    spec->helper_image = text_or(spec->helper_image, spec->component[TIDB].tailer.image);
    spec->helper_pull_policy = text_or(spec->helper_pull_policy, spec->component[TIDB].tailer.pull_policy);
    JSON_EACH (service, spec->services)
        if (json_is(json_get(service.value, "name"), "pd"))
            pd_service->type = text_or(pd_service->type, json_text(json_get(service.value, "type")));
}

/* As when one template makes the manifest of every cluster of a group, the first included. */
static bool names_itself(const TidbCluster *cluster)
{
    const ClusterReference *joins = &cluster->spec.joins;

    return text_equal(joins->name, cluster->meta.name) &&
           text_equal(text_or(joins->namespace, cluster->meta.namespace), cluster->meta.namespace) &&
           text_equal(text_or(joins->domain, cluster->spec.cluster_domain), cluster->spec.cluster_domain);
}

static void finish_cluster(void *object)
{
    TidbCluster *cluster = object;

    EACH_COMPONENT (id) {
        ComponentSpec *spec = &cluster->spec.component[id];

        if (!spec->present)
            continue;
        inherit_pod_settings(&spec->pod, &cluster->spec.pod);
        spec->full_image = component_image(cluster, id);
    }
    read_legacy_fields(&cluster->spec);
    if (names_itself(cluster))
        cluster->spec.joins = (ClusterReference){0};
    /* TiProxy reloads its file, and a restart would drop the connections that it exists to keep. */
    cluster->spec.component[TIPROXY].pod.config_update_strategy = "InPlace";
}

const Kind cluster_kind = {
    .api_version = "pingcap.com/v1alpha1",
    .name = "TidbCluster",
    .plural = "tidbclusters",
    .namespaced = true,
    .size = sizeof(TidbCluster),
    .fields = cluster_fields,
    .faults_offset = offsetof(TidbCluster, faults),
    .spec_offset = offsetof(TidbCluster, spec.source),
    .finish = finish_cluster,
};
