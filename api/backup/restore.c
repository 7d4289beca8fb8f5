#include "api/backup/restore.h"

// clang-format off
static const Field restore_fields[] = {
    STRUCT("metadata", meta_fields, Restore, meta),
    WITHIN("spec",
           SOURCE(Restore, spec),
           FIELD("restoreMode", TEXT, Restore, mode),
           EMBED(task_fields, Restore, task),
           FIELD("pitrRestoredTs", TEXT, Restore, restored_ts),
           FIELD("logRestoreStartTs", TEXT, Restore, log_start_ts),
           STRUCT("pitrFullBackupStorageProvider", storage_fields, Restore, full_backup),
           FIELD("prune", TEXT, Restore, prune),
           FIELD("backoffLimit", INT, Restore, backoff_limit),
           FIELD("federalVolumeRestorePhase", TEXT, Restore, volume_phase),
           FIELD("volumeAZ", TEXT, Restore, volume_zone),
           FIELD("warmup", TEXT, Restore, warmup),
           FIELD("warmupStrategy", TEXT, Restore, warmup_strategy),
           FIELD("tolerateSingleTiKVOutage", BOOL, Restore, tolerate_outage)),
    STRUCT("status", task_status_fields, Restore, status),
    END_FIELDS,
};
// clang-format on

const Kind restore_kind = {
    .api_version = "pingcap.com/v1alpha1",
    .name = "Restore",
    .plural = "restores",
    .namespaced = true,
    .size = sizeof(Restore),
    .fields = restore_fields,
    .faults_offset = offsetof(Restore, faults),
    .spec_offset = offsetof(Restore, spec),
    .optional = true,
};

RestoreMode restore_mode(const Restore *restore)
{
    static const char *const names[] = {
        [RESTORE_SNAPSHOT] = "snapshot", [RESTORE_POINT] = "pitr", [RESTORE_VOLUMES] = "volume-snapshot"};
    RestoreMode mode = RESTORE_SNAPSHOT;

    while (mode < RESTORE_MODE_UNKNOWN && !text_equal(text_or(restore->mode, names[RESTORE_SNAPSHOT]), names[mode]))
        mode++;
    return mode;
}

bool restore_from_volumes(const Restore *restore)
{
    return restore_mode(restore) == RESTORE_VOLUMES;
}

bool restore_only_checks(const Restore *restore)
{
    return restore_from_volumes(restore) && text_equal(restore->warmup_strategy, "check-wal-only");
}

const char *restore_target_namespace(const Restore *restore)
{
    return task_namespace(&restore->task, &restore->meta);
}

bool restore_same_source(const Restore *a, const Restore *b)
{
    Place here = place_of(&a->task.storage, a->meta.namespace), there = place_of(&b->task.storage, b->meta.namespace);

    return restore_mode(a) == restore_mode(b) && (here.scheme ? place_same(here, there) : !there.scheme);
}
