#include "reconcile/observe/recovery.h"

#include "api/backup/recovery.h"

/* Of rivals, the one that got as far as its claims. */
const Restore *running_restore(const Snapshot *s)
{
    const Restore *running = NULL;

    EACH (object, s->inventory.restores)
        if (restore_is_recovering(*object, s->cluster) &&
            (!running || !volumes_obstacle(*object, s->cluster, s->inventory.claims)))
            running = *object;
    return running;
}

bool in_recovery(const Snapshot *s)
{
    return (s->cluster->spec.recovery_mode || s->ledger.recovery.begun || running_restore(s)) &&
           !cluster_restored_by(s->cluster);
}

const char *restore_title(const Restore *restore)
{
    return text_format("the Restore %s/%s", restore->meta.namespace, restore->meta.name);
}

bool restore_runs(const Snapshot *s)
{
    EACH (object, s->inventory.restores) {
        const Restore *restore = *object;

        if (task_started(&restore->status) && !task_ended(&restore->status))
            return true;
    }
    return false;
}
