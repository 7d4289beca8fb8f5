/* The start scripts. They need POSIX sh and little else, and every value from the spec is one quoted word. */
#include <inttypes.h>

#include "base/encode.h"
#include "reconcile/render.h"
#include "tidb/servers.h"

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
    "        found) set -- \"$@\" \"--initial-cluster=$name=http://$host:2380\"; break ;;\n"
    "        join=?*) set -- \"$@\" \"--$value\"; break ;;\n"
    "        esac\n"
    "        sleep 1\n"
    "    done\n"
    "fi\n";

const char *data_directory(const TidbCluster *cluster, ComponentId id)
{
    const char *sub_dir = text_or(cluster->spec.component[id].data_sub_dir, "");

    return text_format("/var/lib/%s%s%s", components[id].name, *sub_dir ? "/" : "", sub_dir);
}

static const char *any_address(const TidbCluster *cluster)
{
    return cluster->spec.prefer_ipv6 ? "[::]" : "0.0.0.0";
}

static void add_flag(Buf *script, const char *word)
{
    buf_format(script, "set -- \"$@\" %s\n", word);
}

static void add_pd(Buf *script, const TidbCluster *cluster)
{
    const ComponentSpec *spec = &cluster->spec.component[PD];

    buf_format(script, "name=%s\ndata=%s\npatience=%" PRId64 "\n\n",
               text_empty(cluster->spec.cluster_domain) ? "$pod" : "$host", shell_quote(data_directory(cluster, PD)),
               int_or(spec->start_timeout, 30));
    if (int_or(spec->init_wait, 0) > 0)
        buf_format(script, "sleep %" PRId64 "\n", spec->init_wait.value);
    buf_format(script,
               "%s\n"
               "set -- \"--name=$name\" \"--data-dir=$data\" --config=/etc/pd/pd.toml \\\n"
               "    '--peer-urls=http://%s:2380' \"--advertise-peer-urls=http://$host:2380\" \\\n"
               "    '--client-urls=http://%s:2379' \"--advertise-client-urls=http://$host:2379\"\n"
               "\n%s",
               pd_wait_for_name, any_address(cluster), any_address(cluster), pd_choose_start);
}

static void add_tikv(Buf *script, const TidbCluster *cluster)
{
    buf_format(script,
               "set -- %s \"--advertise-addr=$host:20160\" '--addr=%s:20160' '--status-addr=%s:20180' \\\n"
               "    %s \"--capacity=${CAPACITY:-0}\" --config=/etc/tikv/tikv.toml\n",
               shell_quote(text_format("--pd=http://%s:2379", set_name(cluster, PD))), any_address(cluster),
               any_address(cluster), shell_quote(text_format("--data-dir=%s", data_directory(cluster, TIKV))));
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
               shell_quote(text_format("--path=%s:2379", set_name(cluster, PD))),
               cluster->spec.prefer_ipv6 ? "::" : "0.0.0.0");
    if (spec->plugins.count > 0) {
        add_flag(script, "--plugin-dir=/plugins");
        add_flag(script, shell_quote(text_format("--plugin-load=%s", texts_join(spec->plugins, ","))));
    }
    EACH (argument, spec->arguments)
        add_flag(script, shell_quote(*argument));
}

const char *render_script(const TidbCluster *cluster, ComponentId id)
{
    static void (*const add_flags[COMPONENT_COUNT])(Buf *, const TidbCluster *) = {
        [PD] = add_pd,
        [TIKV] = add_tikv,
        [TIDB] = add_tidb,
    };
    Buf script = {0};

    buf_format(&script, "%shost=$pod.%s\n", preamble, shell_quote(peer_domain(cluster, id)));
    add_flags[id](&script, cluster);
    buf_format(&script, "\nexec /%s-server \"$@\"\n", components[id].name);
    return script.data;
}
