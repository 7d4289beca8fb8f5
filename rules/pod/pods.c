/* Specs whose containers, volumes and mounts do not make a valid Pod. It would show only after a working one is gone.
 */
#include "api/pod/layout.h"
#include "rules/facts/edits.h"

/* Something with a name that must be unique in a Pod, and the field that gave it. The operator's own have no field. */
typedef struct Named {
    const char *name, *field;
    Json json;
} Named;
typedef LIST(Named) NamedList;

/* One section's Pod. The operator's own parts are known only for the six components. */
typedef struct Parts {
    const Change *change;
    Report *out;
    bool complete;
    NamedList containers, init_containers, volumes, paths; /* the operator's */
    NamedList added_containers, added_init, added_volumes, added_mounts;
} Parts;

static NamedList items_of(const char *path, Json holder, const char *list)
{
    Json items = json_get(holder, list);
    NamedList named = {0};

    JSON_EACH (item, items) {
        if (named.count == JUDGED_ITEM_LIMIT || (size_t)(item.value.at - items.at) > JUDGED_LIST_LIMIT)
            break;
        const char *field = text_format("%s.%s[%zu]", path, list, named.count);
        PUSH(named, (Named){json_text(json_get(item.value, "name")), field, item.value});
    }
    return named;
}

static const Named *find(NamedList list, const char *name)
{
    EACH (item, list)
        if (!text_empty(name) && text_equal(item->name, name))
            return item;
    return NULL;
}

static void add_own(NamedList *list, const char *name)
{
    PUSH(*list, (Named){.name = name});
}

/* Adds it to `taken`, or reports that its name is there already. */
static void take(const Parts *parts, NamedList *taken, Named item, const char *member, const char *what)
{
    const Named *holder = find(*taken, item.name);

    if (!holder)
        PUSH(*taken, item);
    else
        report(parts->out, text_format("%s.%s", item.field, member), "%s is already the %s %s.", quoted(item.name),
               what, holder->field ? text_format("in %s", holder->field) : "that the operator adds");
}

static const char *without_last_slashes(const char *path)
{
    size_t size = path ? strlen(path) : 0;

    while (size > 1 && path[size - 1] == '/')
        size--;
    return path ? text_slice(path, size) : NULL;
}

static void add_components_parts(Parts *parts, ComponentId id)
{
    const TidbCluster *cluster = parts->change->after.cluster;
    const ComponentSpec *spec = &cluster->spec.component[id];
    TidbCluster *bare = NEW(TidbCluster);
    LogFiles logs = log_files(spec, id);

    /* storageVolumes are the user's, and each has a field to blame. */
    *bare = *cluster;
    bare->spec.component[id].storage_volumes.count = 0;
    Mounts mounts = own_mounts(bare, id, logs);
    EACH (mount, mounts) {
        add_own(&parts->volumes, mount->volume);
        add_own(&parts->paths, mount->path);
    }
    EACH (log, logs)
        add_own(&parts->containers, log->name);
    if (sets_sysctls_in_init(spec))
        add_own(&parts->init_containers, id == TIFLASH ? "sysctl" : "init");
    if (id == TIFLASH && !tiflash_reads_config_map(spec))
        add_own(&parts->init_containers, "init");
    parts->complete = true;
}

static void add_storage_volumes(Parts *parts, const Section *section)
{
    NamedList volumes = items_of(section->path, section->json, "storageVolumes");

    EACH (volume, volumes)
        if (!text_empty(volume->name))
            PUSH(parts->added_volumes,
                 (Named){text_format("%s-%s", section->name, volume->name), volume->field, volume->json});
}

static bool adds_to_pod(Json section)
{
    JSON_EACH (member, section) {
        const char *key = text_or(json_text(member.key), "");

        if (text_after(key, "additional") || text_equal(key, "initContainers") || text_equal(key, "storageVolumes"))
            return true;
    }
    return false;
}

/* An edit elsewhere, such as turning TLS on, can give a Pod a volume or take one away. So every section is judged. */
static void each_pod(const Change *change, Report *out, void (*check)(Parts *))
{
    ComponentId id;

    if (!may_add_to_pods(change->after.cluster))
        return;
    Sections sections = cluster_sections(change->after.cluster);
    EACH (section, sections) {
        if (!adds_to_pod(section->json))
            continue;
        Parts parts = {change, out, .added_containers = items_of(section->path, section->json, "additionalContainers"),
                       .added_init = items_of(section->path, section->json, "initContainers"),
                       .added_mounts = items_of(section->path, section->json, "additionalVolumeMounts")};
        NamedList volumes = items_of(section->path, section->json, "additionalVolumes");

        add_own(&parts.containers, section->name);
        if (component_named(text_after(section->path, "spec."), &id))
            add_components_parts(&parts, id);
        add_storage_volumes(&parts, section);
        EACH (volume, volumes)
            PUSH(parts.added_volumes, *volume);
        check(&parts);
    }
}

static bool lacks_image(const Named *container)
{
    return text_empty(json_text(json_get(container->json, "image")));
}

static void check_images(Parts *parts)
{
    /* An entry with the name of one of the operator's containers is a patch on it. */
    EACH (container, parts->added_containers)
        if (lacks_image(container) && !find(parts->containers, container->name))
            report(parts->out, text_format("%s.image", container->field),
                   "the sidecar %s has no image, so Kubernetes would reject the Pod.",
                   quoted(text_or(container->name, "")));
    EACH (container, parts->added_init)
        if (lacks_image(container))
            report(parts->out, text_format("%s.image", container->field),
                   "the init container %s has no image, so Kubernetes would reject the Pod.",
                   quoted(text_or(container->name, "")));
}

static void container_without_image(const Change *change, Report *out)
{
    each_pod(change, out, check_images);
}

static void check_names(Parts *parts)
{
    NamedList taken = parts->init_containers;

    EACH (container, parts->added_containers)
        take(parts, &taken, *container, "name", "name of a container");
    EACH (container, parts->containers)
        PUSH(taken, *container);
    EACH (container, parts->added_init)
        take(parts, &taken, *container, "name", "name of a container");
    EACH (volume, parts->added_volumes)
        take(parts, &parts->volumes, *volume, "name", "name of a volume");
}

static void take_paths(const Parts *parts, NamedList *taken, NamedList mounts)
{
    EACH (mount, mounts)
        take(parts, taken,
             (Named){without_last_slashes(json_text(json_get(mount->json, "mountPath"))), mount->field, {0}},
             "mountPath", "path of a mount");
}

static NamedList all_added_containers(const Parts *parts)
{
    NamedList all = parts->added_containers;

    UNSHARE(all);
    EACH (container, parts->added_init)
        PUSH(all, *container);
    return all;
}

static void check_paths(Parts *parts)
{
    NamedList containers = all_added_containers(parts);

    take_paths(parts, &parts->paths, parts->added_volumes);
    take_paths(parts, &parts->paths, parts->added_mounts);
    EACH (container, containers)
        take_paths(parts, &(NamedList){0}, items_of(container->field, container->json, "volumeMounts"));
}

static void check_clashes(Parts *parts)
{
    check_names(parts);
    check_paths(parts);
}

/* Ports of one Service clash by name or by number. */
static void check_ports(const Change *change, Report *out)
{
    const ServiceSpec *service = &change->after.cluster->spec.component[TIDB].service;
    Parts parts = {.change = change, .out = out};
    NamedList names = {0}, numbers = {0};
    bool status = bool_or(service->expose_status, true);

    if (status && service->mysql_node_port && service->mysql_node_port == service->status_node_port)
        report(out, "spec.tidb.service.statusNodePort", "%d is already mysqlNodePort.", (int)service->mysql_node_port);
    if (!service->port && !service->port_name && !json_present(service->additional_ports))
        return;
    if (status) {
        add_own(&names, "status");
        add_own(&numbers, text_format("%d/TCP", components[TIDB].status_port));
    }
    const char *field = "spec.tidb.service";
    take(&parts, &names, (Named){text_or(service->port_name, "mysql-client"), field, {0}}, "portName",
         "name of a port");
    take(&parts, &numbers,
         (Named){text_format("%d/TCP", service->port ? (int)service->port : layouts[TIDB].probe_port), field, {0}},
         "port", "port");
    NamedList ports =
        items_of(field, json_get(change->after.cluster->spec.component[TIDB].source, "service"), "additionalPorts");
    EACH (port, ports) {
        const char *number = text_format("%s/%s", text_or(json_source(json_get(port->json, "port")), ""),
                                         text_or(json_text(json_get(port->json, "protocol")), "TCP"));

        take(&parts, &names, *port, "name", "name of a port");
        take(&parts, &numbers, (Named){number, port->field, {0}}, "port", "port");
    }
}

static void clashing_names(const Change *change, Report *out)
{
    each_pod(change, out, check_clashes);
    check_ports(change, out);
}

/* TiDB Operator names the volumes of TiCDC's sink certificates after their Secrets. */
static bool is_upstreams_volume(const Change *change, const char *name)
{
    return !change->facts.reconciled && texts_have(change->after.cluster->spec.component[TICDC].sink_secrets, name);
}

static void require_volumes(const Parts *parts, NamedList mounts)
{
    EACH (mount, mounts) {
        if (text_empty(mount->name) || find(parts->volumes, mount->name) || find(parts->added_volumes, mount->name) ||
            is_upstreams_volume(parts->change, mount->name))
            continue;
        Finding *finding = report(parts->out, text_format("%s.name", mount->field),
                                  "the Pod has no volume %s, so Kubernetes would reject it.", quoted(mount->name));
        EACH (volume, parts->added_volumes)
            if (json_is(json_get(volume->json, "name"), mount->name))
                finding->fix =
                    text_format("In the Pod, that entry of storageVolumes is named %s.", quoted(volume->name));
    }
}

static void check_mounts(Parts *parts)
{
    static const char *const others_volumes[] = {"config", "data", "annotations", "startup-script"};
    NamedList containers = all_added_containers(parts);

    /* Of Pump's, discovery's and a microservice's own volumes we know only what names they may have. */
    for (size_t i = 0; !parts->complete && i < COUNT(others_volumes); i++)
        add_own(&parts->volumes, others_volumes[i]);
    if (!parts->complete && parts->change->after.cluster->spec.tls)
        return;
    require_volumes(parts, parts->added_mounts);
    EACH (container, containers)
        require_volumes(parts, items_of(container->field, container->json, "volumeMounts"));
}

static void mount_without_volume(const Change *change, Report *out)
{
    each_pod(change, out, check_mounts);
    report_problems(change, out, UNMOUNTED_LOG);
}

static const Rule rules[] = {
    {
        .id = "container-without-image",
        .level = LEVEL_DENY,
        .summary = "A sidecar or an init container has no image.",
        .fix = "Give it an image, or remove the entry.",
        .check = {[ON_CLUSTER] = container_without_image},
        .of_state = true,
    },
    {
        .id = "used-twice",
        .level = LEVEL_DENY,
        .summary = "Two containers, volumes or ports have one name, or two mounts have one path.",
        .fix = "Kubernetes takes only one of them. Choose another, or remove the entry.",
        .check = {[ON_CLUSTER] = clashing_names},
        .of_state = true,
    },
    {
        .id = "mount-without-volume",
        .level = LEVEL_DENY,
        .summary = "A mount or a log names a volume that the Pod does not have.",
        .fix = "Add the volume to additionalVolumes, or remove the mount.",
        .check = {[ON_CLUSTER] = mount_without_volume},
        .of_state = true,
    },
};

const RuleTable pods_rules = {rules, COUNT(rules)};
