/* Config that hides a server from the operator, or that will not do what it says. */
#include "api/pod/config.h"
#include "api/pod/layout.h"
#include "rules/facts/edits.h"

/* "<key> = <value> <complaint>". */
static Finding *complain(const Change *change, Report *out, ComponentId id, const char *key, const char *complaint)
{
    const ComponentSpec *old = stored_component(change, id);
    const char *now = value_shown(config_value(&change->after.cluster->spec.component[id], id, key));
    const char *was = old ? value_shown(config_value(old, id, key)) : NULL, *field = config_field(id, &key);

    return report(out, field, "%s = %s%s %s.", key, now, it_was(was, now), complaint);
}

/* Whether its config could hold a fault that was not stored. If not, it is not even parsed. */
static bool needs_judging(const Change *change, ComponentId id)
{
    const ClusterSpec *all = &change->after.cluster->spec;
    const ComponentSpec *spec = &all->component[id], *old = stored_component(change, id);

    if (!json_present(spec->config))
        return false;
    if (!old || !json_identical(old->config, spec->config))
        return true;
    const ClusterSpec *was = &change->before.cluster->spec;
    return was->tls != all->tls || was->dynamic_configuration != all->dynamic_configuration ||
           was->component[TIDB].client_tls != all->component[TIDB].client_tls ||
           old->create_password != spec->create_password || old->plugins.count != spec->plugins.count ||
           !text_equal(old->bootstrap_sql, spec->bootstrap_sql);
}

/* Endpoints. */

typedef enum Aspect { PORT, HOST, ADDRESS, SWITCH } Aspect;

typedef struct Endpoint {
    ComponentId id;
    const char *key;
    Aspect aspect;
    int port;
    const char *use, *flag; /* the flag is TiDB's for the same setting */
} Endpoint;

#define HEALTH "asks for its health"
#define CLIENTS "sends clients"
#define PEERS "sends the other servers"

static const Endpoint endpoints[] = {
    {TIDB, "status.status-port", PORT, 10080, HEALTH, "status"},
    {TIDB, "status.status-host", HOST, 10080, HEALTH, "status-host"},
    {TIDB, "status.report-status", SWITCH, 10080, HEALTH, "report-status"},
    {TIDB, "port", PORT, 4000, CLIENTS, "P"},
    {TIFLASH, "proxy.server.status-addr", ADDRESS, 20292, HEALTH, NULL},
    {TIFLASH, "proxy.server.advertise-status-addr", ADDRESS, 20292, HEALTH, NULL},
    {TIFLASH, "config.flash.proxy.status-addr", ADDRESS, 20292, HEALTH, NULL},
    {TIFLASH, "config.flash.proxy.advertise-status-addr", ADDRESS, 20292, HEALTH, NULL},
    {TIFLASH, "config.flash.service_addr", ADDRESS, 3930, PEERS, NULL},
    {TIFLASH, "proxy.server.engine-addr", ADDRESS, 3930, PEERS, NULL},
    {TIFLASH, "config.flash.proxy.addr", ADDRESS, 20170, PEERS, NULL},
    {TIFLASH, "config.flash.proxy.advertise-addr", ADDRESS, 20170, PEERS, NULL},
    {TIFLASH, "config.status.metrics_port", PORT, 8234, "sends Prometheus", NULL},
    {TIPROXY, "api.addr", ADDRESS, 3080, HEALTH, NULL},
    {TIPROXY, "proxy.addr", ADDRESS, 6000, CLIENTS, NULL},
};

/* One address cannot be that of every Pod, so only the wildcards are left. */
static bool reaches_every_pod(const char *host)
{
    return text_empty(host) || text_equal(host, "0.0.0.0") || text_equal(host, "::") || text_equal(host, "[::]");
}

static bool is_loopback(const char *address)
{
    return text_after(address, "127.") || text_after(address, "localhost:") || text_after(address, "[::1]");
}

static bool serves(const Endpoint *endpoint, const char *value)
{
    const char *port = text_format(":%d", endpoint->port);
    Texts addresses = text_split(value, ','); /* TiProxy can listen on several */

    switch (endpoint->aspect) {
    case PORT:
        return text_equal(value, port + 1);
    case HOST:
        return reaches_every_pod(value);
    case SWITCH:
        return !texts_have(text_split("false,False,FALSE,f,F,0", ','), value);
    case ADDRESS:
        EACH (address, addresses)
            if (text_ends_with(*address, port) && !is_loopback(*address))
                return true;
    }
    return false;
}

static const char *consequence(const Endpoint *endpoint)
{
    return text_format("%s port %d, where the operator %s, so a healthy %s would look dead",
                       endpoint->aspect == SWITCH ? "switches off" : "takes it away from", endpoint->port,
                       endpoint->use, components[endpoint->id].title);
}

/* Go takes -name=value, --name=value and, but for a switch, -name value. */
static const char *flag_value(Texts words, const char *flag, bool is_switch)
{
    const char *value = NULL;

    EACH (word, words) {
        const char *rest = **word == '-' ? text_after(*word + strspn(*word, "-"), flag) : NULL;

        if (rest && *rest == '=')
            value = rest + 1;
        else if (rest && !*rest && (is_switch || word + 1 < words.items + words.count))
            value = is_switch ? "true" : word[1];
    }
    return value;
}

static void check_arguments(const ComponentSpec *tidb, Report *out)
{
    static const Endpoint host = {TIDB, "host", HOST, 4000, CLIENTS, "host"};
    Texts words = text_split(texts_join(tidb->arguments, " "), ' ');

    for (size_t i = 0; i <= COUNT(endpoints); i++) {
        const Endpoint *endpoint = i < COUNT(endpoints) ? &endpoints[i] : &host;
        const char *value = endpoint->flag ? flag_value(words, endpoint->flag, endpoint->aspect == SWITCH) : NULL;

        if (value && !serves(endpoint, value))
            report(out, "spec.tidb.arguments", "--%s=%s %s.", endpoint->flag, text_shorten(value, 100),
                   consequence(endpoint));
    }
}

static void endpoint_moved(const Change *change, Report *out)
{
    /* With a certificate, a server answers only by TLS. */
    static const char *const certificates[COMPONENT_COUNT] = {[PD] = "security.cert-path",
                                                              [TIKV] = "security.cert-path",
                                                              [TIDB] = "security.cluster-ssl-cert",
                                                              [TICDC] = "security.cert-path",
                                                              [TIFLASH] = "proxy.security.cert-path",
                                                              [TIPROXY] = "security.server-http-tls.cert"};
    const ClusterSpec *all = &change->after.cluster->spec;

    if (all->component[TIDB].arguments.count > 0)
        check_arguments(&all->component[TIDB], out);
    EACH_COMPONENT (id) {
        const ComponentSpec *spec = &all->component[id];

        if (!needs_judging(change, id))
            continue;
        for (const Endpoint *endpoint = endpoints; endpoint < endpoints + COUNT(endpoints); endpoint++) {
            const char *value = endpoint->id == id ? config_text(spec, id, endpoint->key) : NULL;

            if (value && !serves(endpoint, value))
                complain(change, out, id, endpoint->key, consequence(endpoint));
        }
        if (!all->tls && !(id == TIPROXY && all->component[TIDB].client_tls) &&
            !text_empty(config_text(spec, id, certificates[id])))
            complain(change, out, id, certificates[id],
                     "makes it answer only by TLS, while the operator and the other servers call it without")
                ->fix = "Remove the key. TLS between components is spec.tlsCluster.";
    }
}

/* Keys that have no effect. */

typedef bool Applies(const ClusterSpec *all);

static bool advertises_status(const ClusterSpec *all)
{
    return all->dynamic_configuration;
}

static bool tails_slow_log(const ClusterSpec *all)
{
    return bool_or(all->component[TIDB].slow_log.separate, true);
}

static bool loads_plugins(const ClusterSpec *all)
{
    return all->component[TIDB].plugins.count > 0;
}

static bool has_bootstrap_sql(const ClusterSpec *all)
{
    return !text_empty(all->component[TIDB].bootstrap_sql);
}

static bool sets_dashboard_proxy(const ClusterSpec *all)
{
    return all->component[PD].dashboard_internal_proxy.set;
}

static bool has_tls(const ClusterSpec *all)
{
    return all->tls;
}

static bool has_store_labels(const ClusterSpec *all)
{
    JSON_EACH (variable, all->component[TIKV].env)
        if (json_is(json_get(variable.value, "name"), "STORE_LABELS"))
            return true;
    return false;
}

static const struct {
    ComponentId id;
    const char *key;
    const char *instead; /* the field that decides it, if there is one */
    Applies *when;
} overridden[] = {
    {PD, .key = "name"},
    {PD, "data-dir", .instead = "spec.pd.dataSubDir"},
    {PD, .key = "client-urls"},
    {PD, .key = "peer-urls"},
    {PD, .key = "advertise-client-urls"},
    {PD, .key = "advertise-peer-urls"},
    {PD, .key = "initial-cluster"},
    {PD, "join", .instead = "spec.cluster or spec.pdAddresses"},
    {PD, "dashboard.internal-proxy", "spec.pd.enableDashboardInternalProxy", sets_dashboard_proxy},
    {TIKV, .key = "server.addr"},
    {TIKV, .key = "server.advertise-addr"},
    {TIKV, .key = "server.status-addr"},
    {TIKV, "server.advertise-status-addr", .when = advertises_status},
    {TIKV, "server.labels", "the variable STORE_LABELS", has_store_labels},
    {TIKV, "storage.data-dir", .instead = "spec.tikv.dataSubDir"},
    {TIKV, "raftstore.capacity", .instead = "spec.tikv.limits.storage"},
    {TIKV, "pd.endpoints", .instead = "spec.cluster"},
    {TIDB, .key = "store"},
    {TIDB, "path", .instead = "spec.cluster"},
    {TIDB, .key = "host"},
    {TIDB, .key = "advertise-address"},
    {TIDB, "log.slow-query-file", "spec.tidb.separateSlowLog and slowLogVolumeName", tails_slow_log},
    {TIDB, "plugin.dir", .when = loads_plugins},
    {TIDB, "plugin.load", "spec.tidb.plugins", loads_plugins},
    {TIDB, "initialize-sql-file", "spec.tidb.bootstrapSQLConfigMapName", has_bootstrap_sql},
    {TICDC, .key = "addr"},
    {TICDC, .key = "advertise-addr"},
    {TICDC, "security.ca-path", .when = has_tls},
    {TICDC, "security.cert-path", .when = has_tls},
    {TICDC, "security.key-path", .when = has_tls},
    {TIPROXY, .key = "workdir"},
    {TIPROXY, "proxy.pd-addrs", .instead = "spec.cluster"},
    {TIPROXY, .key = "proxy.advertise-addr"},
};

#define OVERRIDDEN "has no effect: the operator sets it when it starts the server"

/* `own` is a table of the paths that the operator writes. */
static void check_own_paths(const Change *change, Report *out, ComponentId id, const Toml *own, const char *prefix)
{
    EACH (entry, own->entries) {
        const char *key = text_format("%s%s", prefix, entry->key);
        const char *theirs = config_text(&change->after.cluster->spec.component[id], id, key);

        if (theirs && entry->value->type == TOML_TABLE)
            check_own_paths(change, out, id, entry->value, text_format("%s.", key));
        else if (theirs && entry->value->type == TOML_STRING && !text_equal(theirs, entry->value->text))
            complain(change, out, id, key, OVERRIDDEN);
    }
}

static void config_overridden(const Change *change, Report *out)
{
    const TidbCluster *cluster = change->after.cluster;

    EACH_COMPONENT (id) {
        if (!needs_judging(change, id))
            continue;
        for (size_t i = 0; i < COUNT(overridden); i++) {
            if (overridden[i].id != id || !config_value(&cluster->spec.component[id], id, overridden[i].key) ||
                (overridden[i].when && !overridden[i].when(&cluster->spec)))
                continue;
            Finding *finding = complain(change, out, id, overridden[i].key, OVERRIDDEN);
            if (overridden[i].instead)
                finding->fix = text_format("Remove the key. It follows %s.", overridden[i].instead);
        }
        Toml *own = toml_table();
        add_tls_config(cluster, id, own);
        check_own_paths(change, out, id, own, "");
    }
}

static void config_rejected(const Change *change, Report *out)
{
    const ComponentSpec *all = change->after.cluster->spec.component;
    const Toml *names = needs_judging(change, PD) ? config_value(&all[PD], PD, "security.cert-allowed-cn") : NULL;

    if (names && names->items.count > 1)
        complain(change, out, PD, "security.cert-allowed-cn", "has several names, and the operator supports one for PD")
            ->fix = "Keep one name, and give it to every client of PD.";
    if (change->facts.reconciled)
        report_problems(change, out, SQL_FILE_TAKEN);
}

static const Rule rules[] = {
    {
        .id = "endpoint-moved",
        .level = LEVEL_DENY,
        .summary = "A config key or an argument moves or switches off a port that the operator relies on.",
        .fix = "Remove the setting. For clients to use another port, set it in the Service.",
        .check = {[ON_CLUSTER] = endpoint_moved},
        .of_state = true,
    },
    {
        .id = "config-conflict",
        .level = LEVEL_DENY,
        .summary = "PD's cert-allowed-cn has several names, or TiDB's initialize-sql-file meets createPassword.",
        .fix = "Remove the key.",
        .check = {[ON_CLUSTER] = config_rejected},
        .of_state = true,
    },
    {
        .id = "config-overridden",
        .level = LEVEL_WARN,
        .summary = "A config key is one that the start script or the operator overrides.",
        .fix = "Remove the key.",
        .check = {[ON_CLUSTER] = config_overridden},
        .of_state = true,
    },
};

const RuleTable config_rules = {rules, COUNT(rules)};
