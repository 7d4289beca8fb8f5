#include "api/backup/task.h"

#include "api/version.h"

// clang-format off
static const Field br_fields[] = {
    PRESENT(BrSettings, present),
    FIELD("cluster", TEXT, BrSettings, cluster),
    FIELD("clusterNamespace", TEXT, BrSettings, cluster_namespace),
    FIELD("db", TEXT, BrSettings, db),
    FIELD("table", TEXT, BrSettings, table),
    FIELD("logLevel", TEXT, BrSettings, log_level),
    FIELD("statusAddr", TEXT, BrSettings, status_address),
    FIELD("timeAgo", TEXT, BrSettings, time_ago),
    FIELD("concurrency", MAYBE_INT, BrSettings, concurrency),
    FIELD("rateLimit", MAYBE_INT, BrSettings, rate_limit),
    FIELD("sendCredToTikv", MAYBE_BOOL, BrSettings, send_credentials),
    FIELD("checksum", MAYBE_BOOL, BrSettings, checksum),
    FIELD("checkRequirements", MAYBE_BOOL, BrSettings, check_requirements),
    FIELD("onLine", MAYBE_BOOL, BrSettings, online),
    FIELD("options", TEXTS, BrSettings, options),
    END_FIELDS,
};

const Field task_fields[] = {
    STRUCT("br", br_fields, Task, br),
    EMBED(storage_fields, Task, storage),
    FIELD("backupType", TEXT, Task, type),
    FIELD("tableFilter", TEXTS, Task, table_filter),
    FIELD("tikvGCLifeTime", TEXT, Task, gc_life_time),
    FIELD("toolImage", TEXT, Task, pod.image),
    FIELD("serviceAccount", TEXT, Task, pod.service_account),
    FIELD("priorityClassName", TEXT, Task, pod.priority_class),
    WITHIN("resources", SOURCE(Task, pod.resources_json), EMBED(resources_fields, Task, pod.resources)),
    FIELD("env", JSON_LIST, Task, pod.env),
    FIELD("tolerations", JSON_LIST, Task, pod.tolerations),
    FIELD("affinity", JSON_MAP, Task, pod.affinity),
    FIELD("imagePullSecrets", JSON_LIST, Task, pod.image_pull_secrets),
    FIELD("podSecurityContext", JSON_MAP, Task, pod.security_context),
    FIELD("additionalVolumes", JSON_LIST, Task, pod.volumes),
    FIELD("additionalVolumeMounts", JSON_LIST, Task, pod.mounts),
    FIELD("automountServiceAccountToken", MAYBE_BOOL, Task, pod.automount_token),
    WITHIN("from", PRESENT(Task, has_sql_access)),
    WITHIN("to", PRESENT(Task, has_sql_access)),
    FIELD("storageSize", TEXT, Task, scratch_size),
    END_FIELDS,
};

const Field task_status_fields[] = {
    SOURCE(TaskStatus, source),
    FIELD("phase", TEXT, TaskStatus, phase),
    FIELD("commitTs", TEXT, TaskStatus, commit_ts),
    ITEMS("conditions", LIST, condition_fields, TaskStatus, conditions),
    FIELD("timeStarted", TIME, TaskStatus, started_at),
    FIELD("timeCompleted", TIME, TaskStatus, completed_at),
    END_FIELDS,
};
// clang-format on

const char *task_namespace(const Task *task, const Meta *owner)
{
    return text_or(task->br.cluster_namespace, owner->namespace);
}

const char *task_image(const Task *task, const TidbCluster *cluster)
{
    const char *image = text_or(task->pod.image, "pingcap/br");
    const char *tag = cluster ? image_tag(component_image(cluster, TIKV)) : "";

    return *image_tag(image) || strchr(image, '@') || !*tag ? image : text_format("%s:%s", image, tag);
}

bool task_same_cluster(const Task *a, const Meta *a_owner, const Task *b, const Meta *b_owner)
{
    return !text_empty(a->br.cluster) && text_equal(a->br.cluster, b->br.cluster) &&
           text_equal(task_namespace(a, a_owner), task_namespace(b, b_owner));
}

bool task_reached(const TaskStatus *status, const char *condition)
{
    return status->conditions.count > 0 ? condition_true(status->conditions, condition)
                                        : text_equal(status->phase, condition);
}

bool task_started(const TaskStatus *status)
{
    static const char *const signs[] = {
        "Scheduled",      "Prepare", "Running", "Complete", "Failed", "Paused", "Stopped", "VolumeBackupInitialized",
        "VolumeComplete",
    };

    for (size_t i = 0; i < COUNT(signs); i++)
        if (task_reached(status, signs[i]))
            return true;
    return false;
}

bool task_failed(const TaskStatus *status)
{
    return task_reached(status, "Failed") || task_reached(status, "Invalid");
}

bool task_complete(const TaskStatus *status)
{
    return task_reached(status, "Complete") && !task_failed(status);
}

bool task_ended(const TaskStatus *status)
{
    return task_complete(status) || task_failed(status) || task_reached(status, "Stopped");
}
