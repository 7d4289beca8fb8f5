#include "backup/br/readiness.h"

#include <inttypes.h>

#include "api/pod/layout.h"

static int64_t ready_pods(const TaskView *view, ComponentId id)
{
    int64_t ready = 0;

    EACH (object, view->pods) {
        const Pod *pod = *object;

        ready += text_equal(pod->meta.component, components[id].name) && pod_ready(pod) && !pod->meta.deleted_at;
    }
    return ready;
}

/* br passes over a dead store in a snapshot backup, and an outage or a stuck scale-out is no time to go without one. */
static int64_t stores_to_wait_for(const TaskView *view, int64_t wanted)
{
    int64_t joined = LEAST(wanted, (int64_t)view->cluster->status.component[TIKV].stores.count);

    return view->backup && backup_mode(&view->backup->spec) == BACKUP_SNAPSHOT && joined >= 3 ? joined - 1 : wanted;
}

/* Status can lag behind a Pod that has just died, and a Pod is Ready before its store is. */
const char *tikv_shortfall(const TaskView *view)
{
    const ComponentStatus *status = &view->cluster->status.component[TIKV];
    int64_t wanted = view->cluster->spec.component[TIKV].replicas, up = 0;

    EACH (store, status->stores)
        up += text_equal(store->state, "Up");
    up = LEAST(up, ready_pods(view, TIKV));
    if (wanted == 0 && !cluster_joins(view->cluster))
        return "it has no TiKV";
    return up < stores_to_wait_for(view, wanted)
               ? text_format("%" PRId64 " of %" PRId64 " TiKV stores serve", up, wanted)
               : NULL;
}

/* Ready needs TiDB. If it has changed since TiDB's StatefulSet was made, it has held at some time since. */
static bool cluster_was_ready(const TaskView *view)
{
    const Meta *set = object_named(view->sets, set_name(view->cluster, TIDB));
    const Condition *ready = condition_find(view->cluster->status.conditions, "Ready");

    return set && ready && ready->changed_at > set->created_at;
}

static bool was_backed_up(const TaskView *view)
{
    EACH (object, view->backups) {
        const Backup *other = *object;

        if (task_complete(&other->status) && other->status.started_at > view->cluster->meta.created_at &&
            task_same_cluster(view->task, view->meta, &other->spec.task, &other->meta))
            return true;
    }
    return false;
}

/*
 * br reads the system tables at once, and only TiDB creates them, before it opens its port. A Backup does not wait
 * for a TiDB that has served before: an outage is no time to go without one.
 */
const char *tidb_shortfall(const TaskView *view)
{
    const ComponentSpec *tidb = &view->cluster->spec.component[TIDB];

    if (tidb->replicas == 0 || tidb->pod.suspended || ready_pods(view, TIDB) > 0 ||
        (view->backup && (cluster_was_ready(view) || was_backed_up(view))))
        return NULL;
    return "no TiDB serves, and br needs the system tables that TiDB creates at its first start";
}

/* br counts the stores that PD lists, dead or alive. */
const char *tiflash_shortfall(const TaskView *view)
{
    const ComponentSpec *tiflash = &view->cluster->spec.component[TIFLASH];
    int64_t joined = (int64_t)view->cluster->status.component[TIFLASH].stores.count;

    if (joined >= tiflash->replicas)
        return NULL;
    return text_format("%s, and with too few br drops the tables' TiFlash copies. To do without them, lower "
                       "spec.tiflash.replicas",
                       tiflash->pod.suspended
                           ? "its stores are suspended"
                           : text_format("%" PRId64 " of %" PRId64 " stores have joined", joined, tiflash->replicas));
}
