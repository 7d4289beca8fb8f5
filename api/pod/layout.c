#include "api/pod/layout.h"

#include "api/version.h"

// clang-format off
const Layout layouts[COMPONENT_COUNT] = {
    [PD] = {
        "/pd-server", "/etc/pd", "pd.toml", SCRIPT_IN_OWN_VOLUME,
        .variables = {"NAMESPACE", "PEER_SERVICE_NAME", "SERVICE_NAME", "SET_NAME", "TZ", "POD_NAME"},
        .ports = {{"server", 2380}, {"client", 2379}},
        .peer_ports = {{"tcp-peer-2380", 2380}, {"tcp-peer-2379", 2379}},
        .probe_port = 2379, .metrics_port = 2379, .metrics_path = "/metrics",
    },
    [TIKV] = {
        "/tikv-server", "/etc/tikv", "tikv.toml", SCRIPT_IN_OWN_VOLUME,
        .variables = {"NAMESPACE", "CLUSTER_NAME", "HEADLESS_SERVICE_NAME", "CAPACITY", "TZ", "POD_NAME"},
        .ports = {{"server", 20160}},
        .peer_ports = {{"peer", 20160}},
        .probe_port = 20160, .metrics_port = 20180, .metrics_path = "/metrics",
    },
    [TIDB] = {
        "/tidb-server", "/etc/tidb", "tidb.toml", SCRIPT_IN_OWN_VOLUME,
        .variables = {"CLUSTER_NAME", "TZ", "BINLOG_ENABLED", "SLOW_LOG_FILE", "POD_NAME", "NAMESPACE",
                      "HEADLESS_SERVICE_NAME"},
        .ports = {{"server", 4000}, {"status", 10080}},
        .peer_ports = {{"status", 10080}},
        .probe_port = 4000, .metrics_port = 10080, .metrics_path = "/metrics",
    },
    [TIFLASH] = {
        "/tiflash/tiflash server", "/etc/tiflash", NULL, SCRIPT_IN_COMMAND,
        .variables = {"NAMESPACE", "CLUSTER_NAME", "HEADLESS_SERVICE_NAME", "CAPACITY", "TZ", "POD_NAME"},
        .ports = {{"tiflash", 3930}, {"proxy", 20170}, {"tcp", 9000}, {"http", 8123}, {"internal", 9009},
                  {"metrics", 8234}},
        .peer_ports = {{"tiflash", 3930}, {"proxy", 20170}, {"metrics", 8234}, {"proxy-metrics", 20292}},
        .probe_port = 3930, .metrics_port = 8234, .metrics_path = "/metrics", .sidecars_last = true,
    },
    [TICDC] = {
        "/cdc server", "/etc/ticdc", "ticdc.toml", SCRIPT_IN_COMMAND,
        .variables = {"POD_NAME", "NAMESPACE", "HEADLESS_SERVICE_NAME", "TZ"},
        .ports = {{"ticdc", 8301}},
        .peer_ports = {{"ticdc", 8301}},
        .probe_port = 8301, .metrics_port = 8301, .metrics_path = "/metrics",
    },
    [TIPROXY] = {
        "/bin/tiproxy", "/etc/proxy", "proxy.toml", SCRIPT_BESIDE_CONFIG,
        .variables = {"POD_NAME", "NAMESPACE", "HEADLESS_SERVICE_NAME", "TZ"},
        .ports = {{"tiproxy", 6000}, {"tiproxy-api", 3080}, {"tiproxy-peer", 3081}},
        .peer_ports = {{"tiproxy-api", 3080}, {"tiproxy-peer", 3081}},
        .probe_port = 6000, .metrics_port = 3080, .metrics_path = "/api/metrics",
    },
};
// clang-format on

bool is_own_variable(ComponentId id, const char *name)
{
    for (const char *const *own = layouts[id].variables; *own; own++)
        if (text_equal(*own, name))
            return true;
    return false;
}

const TiflashLog tiflash_logs[] = {
    {"serverlog", "config.logger.log", "/data0/logs/server.log"},
    {"errorlog", "config.logger.errorlog", "/data0/logs/error.log"},
    {"clusterlog", "config.flash.flash_cluster.log", "/data0/logs/flash_cluster_manager.log"},
    {0},
};

bool tiflash_reads_config_map(const ComponentSpec *spec)
{
    return text_equal(pairs_get(spec->pod.annotations, "tiflash.tidb.pingcap.com/mount-cm-in-tiflash-container"),
                      "true");
}

bool tiflash_has_old_ports(const TidbCluster *cluster)
{
    Version version = version_parse(image_tag(component_image(cluster, TIFLASH)));

    return version_compare(version, (Version){true, 7, 1, 0}) < 0 ||
           pairs_get(cluster->meta.annotations, "tidb.pingcap.com/tiflash-710-keep-ports");
}

bool sets_sysctls_in_init(const ComponentSpec *spec)
{
    return text_equal(pairs_get(spec->pod.annotations, "tidb.pingcap.com/sysctl-init"), "true") &&
           json_count(json_get(spec->pod.pod_security_context, "sysctls")) > 0;
}

bool tidb_runs_bootstrap_sql(const TidbCluster *cluster)
{
    return version_compare(version_parse(image_tag(component_image(cluster, TIDB))), (Version){true, 6, 5, 1}) >= 0;
}
