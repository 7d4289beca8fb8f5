/* TiFlash takes its addresses and directories from its two config files, where the others take flags. */
#include "api/addresses.h"
#include "reconcile/render/parts.h"

const char *tiflash_pd_address(const TidbCluster *cluster)
{
    return uses_joined_pd(cluster) ? pd_endpoints(cluster, "")
                                   : text_format("%s.%s.svc:2379", set_name(cluster, PD), cluster->meta.namespace);
}

static const char *tidb_status_address(const TidbCluster *cluster)
{
    if (!cluster->spec.component[TIDB].present && !text_empty(cluster->spec.joins.name))
        return text_format("%s:10080", joined_service_host(cluster, TIDB));
    return text_format("%s.%s.svc:10080", set_name(cluster, TIDB), cluster->meta.namespace);
}

static Toml *directories(size_t count, const char *name)
{
    Toml *list = NEW(Toml);

    list->type = TOML_ARRAY;
    for (size_t i = 0; i < count; i++)
        PUSH(list->items, toml_string(text_format("/data%zu/%s", i, name)));
    return list;
}

/* TiFlash refuses to start with both a plain port and certificates. */
static void add_ports(const TidbCluster *cluster, Toml *server)
{
    bool tls = cluster->spec.tls;

    for (size_t i = server->entries.count; tls && i-- > 0;) {
        TomlEntry *entry = &server->entries.items[i];

        if (text_equal(entry->key, "tcp_port") || text_equal(entry->key, "http_port"))
            REMOVE(server->entries, entry);
    }
    if (tiflash_has_old_ports(cluster)) {
        config_default(server, tls ? "tcp_port_secure" : "tcp_port", toml_integer(9000));
        config_default(server, tls ? "https_port" : "http_port", toml_integer(8123));
    }
    if (cluster->spec.prefer_ipv6) {
        config_default(server, "listen_host", toml_string("::"));
        config_default(server, "status.metrics_port", toml_integer(layouts[TIFLASH].metrics_port));
    }
}

void add_tiflash_config(const TidbCluster *cluster, Toml *config)
{
    const ComponentSpec *spec = &cluster->spec.component[TIFLASH];
    /* The init container puts the Pod's ordinal for POD_NUM. Without it, the script passes these as flags. */
    bool direct = tiflash_reads_config_map(spec);
    const char *host = text_format("%s-POD_NUM.%s", set_name(cluster, TIFLASH), peer_domain(cluster, TIFLASH));
    const char *any = any_address(cluster);
    const Pair defaults[] = {
        {"config.tmp_path", "/data0/tmp"},
        {"config.raft.pd_addr", tiflash_pd_address(cluster)},
        {"config.flash.tidb_status_addr", tidb_status_address(cluster)},
        {"config.flash.service_addr", direct ? NULL : text_format("%s:3930", any)},
        {"config.flash.proxy.addr", text_format("%s:20170", any)},
        {"config.flash.proxy.advertise-addr", direct ? NULL : text_format("%s:20170", host)},
        {"config.flash.proxy.data-dir", "/data0/proxy"},
        {"config.flash.proxy.config", direct ? "/etc/tiflash/proxy_templ.toml" : "/data0/proxy.toml"},
        {"proxy.log-level", "info"},
        {"proxy.server.engine-addr", direct ? NULL : text_format("%s:3930", host)},
        {"proxy.server.status-addr", text_format("%s:20292", any)},
        {"proxy.server.advertise-status-addr", direct ? NULL : text_format("%s:20292", host)},
    };

    for (const Pair *setting = defaults; setting < defaults + COUNT(defaults); setting++)
        if (setting->value)
            config_default(config, setting->key, toml_string(setting->value));
    for (const TiflashLog *log = tiflash_logs; log->sidecar; log++)
        config_default(config, log->key, toml_string(log->usual_path));
    if (!toml_get(config, "config.path"))
        config_default(config, "config.storage.main.dir", directories(spec->storage_claims.count, "db"));
    if (!toml_get(config, "config.raft.kvstore_path"))
        config_default(config, "config.storage.raft.dir", directories(1, "kvstore"));
    add_ports(cluster, toml_get(config, "config"));
}
