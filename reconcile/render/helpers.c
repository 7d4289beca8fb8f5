/* The containers that run before or beside a server. */
#include "reconcile/render/parts.h"

static cJSON *helper(const TidbCluster *cluster, const char *name, const TailerSpec *settings, cJSON *command,
                     cJSON *mounts)
{
    const char *policy = text_or(cluster->spec.helper_pull_policy, cluster->spec.pod.image_pull_policy);

    return OBJ({"name", STR(name)}, {"image", STR(text_or(cluster->spec.helper_image, "busybox:1.26.2"))},
               {"imagePullPolicy", STR(text_or(policy, "IfNotPresent"))}, {"command", command},
               {"resources", container_resources(&settings->resources)},
               {"securityContext", passed_on(settings->security_context)}, {"volumeMounts", mounts});
}

cJSON *log_sidecar(const TidbCluster *cluster, const ComponentSpec *spec, const LogFile *log)
{
    return helper(cluster, log->name, &spec->tailer,
                  ARR(STR("sh"), STR("-c"), STR("touch \"$0\"; exec tail -n0 -F \"$0\""), literal(log->path)),
                  ARR(volume_mount(log->volume, log->directory, false)));
}

/* It asks for the server's resources, so that the Pod's QoS class stays what it would be without it. */
static cJSON *sysctl_setter(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    cJSON *command = ARR(STR("sysctl"), STR("-w"));

    JSON_EACH (sysctl, json_get(spec->pod.pod_security_context, "sysctls"))
        tree_append(command, literal(text_format("%s=%s", text_or(json_text(json_get(sysctl.value, "name")), ""),
                                                 text_or(json_text(json_get(sysctl.value, "value")), ""))));
    cJSON *container =
        helper(cluster, id == TIFLASH ? "sysctl" : "init", &(TailerSpec){.resources = spec->resources}, command, NULL);
    tree_set(container, "securityContext", OBJ({"privileged", BOOL(true)}));
    return container;
}

static cJSON *tiflash_config_writer(const TidbCluster *cluster)
{
    static const char script[] = "set -eu\n"
                                 "for file in config proxy; do\n"
                                 "    sed \"s/POD_NUM/${POD_NAME##*-}/g\" \"/etc/tiflash/${file}_templ.toml\" "
                                 ">\"/data0/$file.toml\"\n"
                                 "done\n";
    cJSON *container =
        helper(cluster, "init", &cluster->spec.component[TIFLASH].initializer, ARR(STR("sh"), STR("-c"), STR(script)),
               ARR(volume_mount("data0", "/data0", false), volume_mount("config", "/etc/tiflash", true)));

    tree_set(container, "env", ARR(field_variable("POD_NAME", "metadata.name")));
    return container;
}

static cJSON *probe_copier(const ComponentSpec *spec)
{
    const StartupProbeSpec *probe = &spec->startup_probe;

    return OBJ(
        {"name", STR("startup-probe")}, {"image", STR(probe->image)}, {"imagePullPolicy", STR("IfNotPresent")},
        {"command", ARR(STR("/bin/sh"), STR("-c"), STR("cp \"/$0\" " STARTUP_PROBE_DIRECTORY), literal(probe->binary))},
        {"securityContext", passed_on(spec->security_context)},
        {"volumeMounts", ARR(volume_mount("startup-probe", STARTUP_PROBE_DIRECTORY, false))});
}

cJSON *init_containers(const TidbCluster *cluster, ComponentId id)
{
    const ComponentSpec *spec = &cluster->spec.component[id];
    cJSON *all = ARR(sets_sysctls_in_init(spec) ? sysctl_setter(cluster, id) : NULL,
                     id == TIFLASH && !tiflash_reads_config_map(spec) ? tiflash_config_writer(cluster) : NULL,
                     spec->startup_probe.present ? probe_copier(spec) : NULL);

    tree_append_all(all, spec->init_containers);
    return tree_unless_empty(all);
}
