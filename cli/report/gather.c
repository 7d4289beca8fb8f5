#include "cli/report/gather.h"

#include "api/backup/restore.h"
#include "api/backup/schedule.h"
#include "base/encode.h"

#define OWN_OBJECTS LABEL_NAME "=tidegate"
#define SIDECAR "reconciler" /* the chart's second container, in that mode */
#define LOG_SIZE_LIMIT (4 * MIB)
#define ALL_LOGS_LIMIT (64 * MIB)
enum { LOG_LINES = 2000, NEWEST_TASKS = 100 };

/* An object of any kind, whole. */
typedef struct Whole {
    Meta meta;
    Json source;
} Whole;

static const Field whole_fields[] = {SOURCE(Whole, source), STRUCT("metadata", meta_fields, Whole, meta), END_FIELDS};

static const Kind event_kind = {"v1", "Event", "events", .namespaced = true};
static const Kind deployment_kind = {"apps/v1", "Deployment", "deployments", .namespaced = true};
static const Kind hook_kinds[] = {
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", .plural = "validatingwebhookconfigurations"},
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", .plural = "mutatingwebhookconfigurations"},
};

static Objects list_whole(Report *report, const Kind *kind, const char *namespace, const char *selector)
{
    Kind whole = {kind->api_version, kind->name, kind->plural, kind->namespaced, sizeof(Whole), .fields = whole_fields};
    Objects objects = {0};
    ApiReply reply = api_list(report->call->outside, &whole, kind->namespaced ? namespace : NULL, selector, &objects);

    if (reply.outcome != API_OK)
        PUSH(report->missing, text_format("%s: %s", kind->plural, reply.problem));
    return objects;
}

static void add_objects(Report *report, const char *folder, const Kind *kind, Objects objects)
{
    cJSON *list = cJSON_CreateArray();

    EACH (object, objects) {
        const Whole *whole = *object;

        tree_append(list, tree_from(whole->source));
        if (kind != &event_kind)
            PUSH(report->names, whole->meta.name);
    }
    if (objects.count > 0)
        PUSH(report->documents, (Document){text_format("%s/%s.json", folder, kind->plural), list});
}

static int newest_first(const void *a, const void *b)
{
    Millis one = (*(const Meta *const *)a)->created_at, other = (*(const Meta *const *)b)->created_at;

    return (one < other) - (one > other);
}

static void add_tasks(Report *report, const Kind *kind)
{
    const Meta *cluster = &report->cluster->meta;
    Objects all = list_whole(report, kind, cluster->namespace, NULL), ours = {0};

    SORT(all, newest_first);
    EACH (object, all) {
        Json spec = json_get(((const Whole *)*object)->source, "spec");
        Json br = kind == &schedule_kind ? JSON_AT(spec, "backupTemplate", "br") : json_get(spec, "br");

        if (ours.count < NEWEST_TASKS && json_is(json_get(br, "cluster"), cluster->name) &&
            text_equal(text_or(json_text(json_get(br, "clusterNamespace")), cluster->namespace), cluster->namespace))
            PUSH(ours, *object);
    }
    add_objects(report, "cluster", kind, ours);
}

/* After the objects that they are about. A Pod that is gone is known by its name. */
static void add_events(Report *report)
{
    Objects all = list_whole(report, &event_kind, report->cluster->meta.namespace, NULL), ours = {0};

    EACH (object, all) {
        const char *about = text_or(json_text(JSON_AT(((const Whole *)*object)->source, "involvedObject", "name")), "");
        bool concerns = texts_have(report->names, about);

        EACH_COMPONENT (id)
            concerns |= text_equal(about, pod_name(report->cluster, id, ordinal_of(about)));
        if (concerns)
            PUSH(ours, *object);
    }
    add_objects(report, "cluster", &event_kind, ours);
}

/* tidegate names an object as "Kind namespace/name". Other tenants' are not this report's to pass on. */
static const char *without_other_tenants(const char *log, const char *namespace)
{
    Texts lines = text_split(log, '\n');
    Buf kept = {0};

    EACH (line, lines)
        if (text_contains(*line, text_format(" %s/", namespace)) || text_contains(*line, " the Lease ") ||
            !flag_matches("[A-Z][A-Za-z]+ [a-z0-9-]+/[a-z0-9.-]*[: ]", *line))
            buf_format(&kept, "%s\n", *line);
    return buf_text(&kept);
}

/* The end of a container's log, and of its run before, if it has restarted. */
static void add_logs(Report *report, const char *folder, const Pod *pod, const char *container, bool shared)
{
    const ContainerStatus *status = pod_container(pod, container);
    const char *stem = text_equal(container, SIDECAR) ? text_format("%s-" SIDECAR, pod->meta.name) : pod->meta.name;

    for (int previous = 0; status && previous <= (status->restarts > 0); previous++) {
        const char *name = text_format("%s/%s%s.log", folder, text_shorten(stem, 70), previous ? ".previous" : "");
        HttpCall call = {.url = text_format("%s/log?container=%s&tailLines=%d&limitBytes=%zu%s",
                                            kind_path(&pod_kind, pod->meta.namespace, pod->meta.name),
                                            url_escape(container), LOG_LINES, LOG_SIZE_LIMIT,
                                            previous ? "&previous=true" : "")};

        if (report->log_bytes >= ALL_LOGS_LIMIT) {
            PUSH(report->missing, text_format("%s: the logs have passed %zu MiB", name, ALL_LOGS_LIMIT / MIB));
            continue;
        }
        report->call->outside->call_api(report->call->outside, &call);
        report->log_bytes += call.reply_size;
        if (http_ok(&call))
            PUSH(report->texts, (Pair){name, shared ? without_other_tenants(call.reply, report->cluster->meta.namespace)
                                                    : call.reply});
        else
            PUSH(report->missing, text_format("%s: %s", name, api_reply(&call).problem));
    }
}

static void add_cluster(Report *report, Json source, bool server_logs)
{
    static const Kind *const children[] = {&stateful_set_kind, &pod_kind,        &claim_kind,
                                           &service_kind,      &config_map_kind, &budget_kind};
    const char *selector = text_format(CLUSTER_OBJECTS "," LABEL_INSTANCE "=%s", cluster_instance(report->cluster));

    PUSH(report->documents, (Document){"cluster/tidbcluster.json", tree_from(source)});
    for (size_t i = 0; i < COUNT(children); i++) {
        Objects objects = list_whole(report, children[i], report->cluster->meta.namespace, selector);

        add_objects(report, "cluster", children[i], objects);
        for (size_t at = 0; server_logs && children[i] == &pod_kind && at < objects.count; at++) {
            const Pod *pod = kind_decode(&pod_kind, ((const Whole *)objects.items[at])->source);

            add_logs(report, "cluster/logs", pod, text_or(pod->meta.component, ""), false);
        }
    }
    add_tasks(report, &backup_kind);
    add_tasks(report, &restore_kind);
    add_tasks(report, &schedule_kind);
    add_events(report);
}

static void add_tidegate(Report *report, const char *namespace)
{
    for (size_t i = 0; i < COUNT(hook_kinds); i++) {
        Objects hooks = list_whole(report, &hook_kinds[i], NULL, OWN_OBJECTS);

        add_objects(report, "tidegate", &hook_kinds[i], hooks);
        EACH (object, hooks)
            JSON_EACH (hook, json_get(((const Whole *)*object)->source, "webhooks"))
        namespace = text_or(namespace, json_text(JSON_AT(hook.value, "clientConfig", "service", "namespace")));
    }
    namespace = text_or(namespace, "tidegate");
    Objects pods = list_whole(report, &pod_kind, namespace, OWN_OBJECTS);

    add_objects(report, "tidegate", &deployment_kind, list_whole(report, &deployment_kind, namespace, OWN_OBJECTS));
    add_objects(report, "tidegate", &pod_kind, pods);
    PUSH(report->names, namespace);
    if (pods.count == 0)
        PUSH(report->missing, text_format("tidegate's log: no Pod of it was found in the namespace %s", namespace));
    EACH (object, pods) {
        const Pod *pod = kind_decode(&pod_kind, ((const Whole *)*object)->source);

        EACH (container, pod->spec.containers)
            if (text_after(container->name, "tidegate") || text_equal(container->name, SIDECAR) ||
                pod->spec.containers.count == 1)
                add_logs(report, "tidegate/logs", pod, container->name, true);
    }
}

static void add_status(Report *report)
{
    Invocation *call = report->call;
    HttpCall version = {.url = "/version"};
    Objects clusters = {0};
    Detail detail;
    Error err;

    call->outside->call_api(call->outside, &version);
    PUSH(report->documents,
         (Document){"versions.json",
                    OBJ({"time", STR(time_format(clock_wall()))}, {"commandLine", STR(TIDEGATE_VERSION)},
                        {"kubernetes", tree_from(json_get(api_reply(&version).body, "gitVersion"))})});
    PUSH(clusters, report->cluster);
    BackupIndex backups = read_backups(call->outside, call->namespace, clusters);
    if (read_detail(call, report->cluster, &backups, &detail, &err))
        PUSH(report->documents, (Document){"status.json", detail_json(&detail)});
    else
        PUSH(report->missing, text_format("status.json: %s", err.message));
}

Report gather_report(Invocation *call, const TidbCluster *cluster, Json source, ReportScope scope)
{
    Report report = {call, .cluster = cluster};

    PUSH(report.names, cluster->meta.name);
    add_status(&report);
    add_cluster(&report, source, scope.server_logs);
    add_tidegate(&report, scope.own_namespace);
    PUSH(report.names, call->namespace);
    return report;
}
