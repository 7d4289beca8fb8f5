#include "api/kinds.h"

#include "api/backup/restore.h"
#include "api/backup/schedule.h"

const Kind *const subject_kinds[SUBJECT_COUNT] = {
    [ON_CLUSTER] = &cluster_kind, [ON_SET] = &stateful_set_kind, [ON_RESTORE] = &restore_kind,
    [ON_EVICTION] = &pod_kind,    [ON_BACKUP] = &backup_kind,    [ON_SCHEDULE] = &schedule_kind,
    [ON_POD] = &pod_kind,         [ON_CLAIM] = &claim_kind,
};
