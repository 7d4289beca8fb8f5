/* The start scripts. They need POSIX sh and little else, and every value from the spec is one quoted word. */
#include <inttypes.h>

#include "api/addresses.h"
#include "base/encode.h"
#include "reconcile/render/parts.h"

static const char preamble[] = "#!/bin/sh\n"
                               "set -eu\n"
                               "trap 'exit 143' TERM INT\n"
                               "\n"
                               "# Sets $value to one of this Pod's annotations. The file is read, never run.\n"
                               "annotation() {\n"
                               "    value=\n"
                               "    while IFS= read -r line || [ -n \"$line\" ]; do\n"
                               "        case $line in \"$1\"=*) value=${line#*\\\"}; value=${value%\\\"} ;; esac\n"
                               "    done </etc/podinfo/annotations\n"
                               "}\n"
                               "\n"
                               "annotation runmode\n"
                               "if [ \"$value\" = debug ]; then\n"
                               "    echo 'runmode is debug, so the server is not started'\n"
                               "    while :; do sleep 1; done\n"
                               "fi\n"
                               "\n"
                               "pod=${POD_NAME:-$(uname -n)}\n";

static const char pd_wait_for_name[] =
    "# PD needs its own name. Some images cannot look it up, so PD is tried all the same in the end.\n"
    "until getent hosts \"$host\" >/dev/null 2>&1 || nslookup \"$host\" >/dev/null 2>&1; do\n"
    "    [ \"$patience\" -gt 0 ] || break\n"
    "    patience=$((patience - 1))\n"
    "    sleep 1\n"
    "done\n";

static const char pd_choose_start[] =
    "# A disk with a log resumes. Left to itself an empty one would found a second cluster, so it waits for leave.\n"
    "if [ -d \"$data/member/wal\" ]; then\n"
    "    :\n"
    "elif [ -s \"$data/join\" ]; then\n"
    "    set -- \"$@\" \"--join=$(sed 's/[^,=]*=//g' \"$data/join\")\"\n"
    "else\n"
    "    echo 'the disk is empty: waiting for the annotation " ANNOTATION_PD_START "'\n"
    "    while :; do\n"
    "        annotation " ANNOTATION_PD_START "\n"
    "        case $value in\n"
    "        found) set -- \"$@\" \"--initial-cluster=$name=$scheme://$host:2380\"; break ;;\n"
    "        join=?*) set -- \"$@\" \"--$value\"; break ;;\n"
    "        esac\n"
    "        sleep 1\n"
    "    done\n"
    "fi\n";

/* The password goes from file to file, and is never on a command line. An adopted template mounts neither. */
static const char tidb_set_password[] =
    "# TiDB runs this file once, as it creates the database. With no password at hand, root is locked, not left open.\n"
    "if [ -d " PASSWORD_SQL_DIRECTORY " ]; then\n"
    "    password=" PASSWORD_DIRECTORY "/root\n"
    "    [ -s \"$password\" ] || password=/proc/sys/kernel/random/uuid\n"
    "    {\n"
    "        printf %s \"ALTER USER 'root'@'%' IDENTIFIED BY '\"\n"
    "        sed \"s/[\\\\']/&&/g\" \"$password\"\n"
    "        echo \"';\"\n"
    "        [ ! -f " BOOTSTRAP_SQL_DIRECTORY "/bootstrap.sql ] || cat " BOOTSTRAP_SQL_DIRECTORY "/bootstrap.sql\n"
    "    } >" PASSWORD_SQL_DIRECTORY "/bootstrap.sql\n"
    "    set -- \"$@\" --initialize-sql-file=" PASSWORD_SQL_DIRECTORY "/bootstrap.sql\n"
    "fi\n";

const char *data_directory(const TidbCluster *cluster, ComponentId id)
{
    const char *sub_dir = text_or(cluster->spec.component[id].data_sub_dir, "");

    return text_format("/var/lib/%s%s%s", components[id].name, *sub_dir ? "/" : "", sub_dir);
}

static const char *pd_flag(const TidbCluster *cluster)
{
    return shell_quote(text_format("--pd=%s", pd_endpoints(cluster, text_format("%s://", cluster_scheme(cluster)))));
}

static void add_flag(Buf *script, const char *word)
{
    buf_format(script, "set -- \"$@\" %s\n", word);
}

static void add_pd(Buf *script, const TidbCluster *cluster)
{
    const ComponentSpec *spec = &cluster->spec.component[PD];

    buf_format(script, "scheme=%s\nname=%s\ndata=%s\npatience=%" PRId64 "\n\n", cluster_scheme(cluster),
               text_empty(cluster->spec.cluster_domain) && !cluster->spec.across_k8s ? "$pod" : "$host",
               shell_quote(data_directory(cluster, PD)), int_or(spec->start_timeout, 30));
    if (int_or(spec->init_wait, 0) > 0)
        buf_format(script, "sleep %" PRId64 "\n", spec->init_wait.value);
    buf_format(script,
               "%s\n"
               "set -- \"--name=$name\" \"--data-dir=$data\" --config=/etc/pd/pd.toml \\\n"
               "    \"--peer-urls=$scheme://%s:2380\" \"--advertise-peer-urls=$scheme://$host:2380\" \\\n"
               "    \"--client-urls=$scheme://%s:2379\" \"--advertise-client-urls=$scheme://$host:2379\"\n"
               "\n%s",
               pd_wait_for_name, any_address(cluster), any_address(cluster), pd_choose_start);
}

static void add_tikv(Buf *script, const TidbCluster *cluster)
{
    buf_format(script,
               "set -- %s \"--advertise-addr=$host:20160\" '--addr=%s:20160' '--status-addr=%s:20180' \\\n"
               "    %s \"--capacity=${CAPACITY:-0}\" --config=/etc/tikv/tikv.toml\n",
               pd_flag(cluster), any_address(cluster), any_address(cluster),
               shell_quote(text_format("--data-dir=%s", data_directory(cluster, TIKV))));
    if (cluster->spec.dynamic_configuration)
        add_flag(script, "\"--advertise-status-addr=$host:20180\"");
    buf_add(script, "[ -z \"${STORE_LABELS:-}\" ] || set -- \"$@\" \"--labels=$STORE_LABELS\"\n");
}

static void add_tidb(Buf *script, const TidbCluster *cluster)
{
    const ComponentSpec *spec = &cluster->spec.component[TIDB];

    buf_format(script,
               "set -- --store=tikv %s \"--advertise-address=$host\" --host=%s --config=/etc/tidb/tidb.toml\n"
               "[ -z \"${SLOW_LOG_FILE:-}\" ] || set -- \"$@\" \"--log-slow-query=$SLOW_LOG_FILE\"\n",
               shell_quote(text_format("--path=%s", pd_endpoints(cluster, ""))),
               cluster->spec.prefer_ipv6 ? "::" : "0.0.0.0");
    if (spec->plugins.count > 0) {
        add_flag(script, "--plugin-dir=/plugins");
        add_flag(script, shell_quote(text_format("--plugin-load=%s", texts_join(spec->plugins, ","))));
    }
    if (spec->create_password && tidb_runs_bootstrap_sql(cluster))
        buf_add(script, tidb_set_password);
    EACH (argument, spec->arguments)
        add_flag(script, shell_quote(*argument));
}

static void add_tiflash(Buf *script, const TidbCluster *cluster)
{
    if (!tiflash_reads_config_map(&cluster->spec.component[TIFLASH])) {
        buf_add(script, "set -- --config-file /data0/config.toml\n");
        return;
    }
    buf_format(script,
               "set -- --config-file /etc/tiflash/config_templ.toml -- %s \\\n"
               "    \"--flash.proxy.advertise-addr=$host:20170\" \"--flash.service_addr=$host:3930\"\n",
               shell_quote(text_format("--raft.pd_addr=%s", tiflash_pd_address(cluster))));
    if (cluster->spec.dynamic_configuration)
        add_flag(script, "\"--flash.proxy.advertise-status-addr=$host:20292\"");
}

static void add_ticdc(Buf *script, const TidbCluster *cluster)
{
    const char *files = certificate_directory(TICDC);
    Texts flags = ticdc_config_flags(&cluster->spec.component[TICDC]);

    buf_format(script, "set -- %s '--addr=%s:8301' \"--advertise-addr=$host:8301\"\n", pd_flag(cluster),
               any_address(cluster));
    EACH (flag, flags)
        add_flag(script, shell_quote(*flag));
    if (cluster->spec.tls)
        add_flag(script, text_format("--ca=%s/ca.crt --cert=%s/tls.crt --key=%s/tls.key", files, files, files));
}

static void add_tiproxy(Buf *script, const TidbCluster *cluster)
{
    (void)cluster;
    buf_add(script,
            "set -- --config=/etc/proxy/proxy.toml\n"
            "# Early releases lack this flag.\n"
            "case $(/bin/tiproxy --help 2>&1) in *advertise-addr*) set -- \"$@\" \"--advertise-addr=$host\" ;; esac\n");
}

const char *render_script(const TidbCluster *cluster, ComponentId id)
{
    static void (*const add_flags[COMPONENT_COUNT])(Buf *, const TidbCluster *) = {
        [PD] = add_pd,           [TIKV] = add_tikv,   [TIDB] = add_tidb,
        [TIFLASH] = add_tiflash, [TICDC] = add_ticdc, [TIPROXY] = add_tiproxy,
    };
    Buf script = {0};

    buf_format(&script, "%shost=$pod.%s\n", preamble, shell_quote(peer_domain(cluster, id)));
    add_flags[id](&script, cluster);
    buf_format(&script, "\nexec %s \"$@\"\n", layouts[id].program);
    return script.data;
}
