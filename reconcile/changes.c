#include "reconcile/changes.h"

#include <string.h>

#include "api/backup/restore.h"
#include "reconcile/gauges.h"

/* The names of a cluster's Pods and claims hold its name, but where a dash belongs is ambiguous, so each cut is tried.
 */
static void touch_by_name(Queue *queue, const Meta *meta, const Kind *kind)
{
    const char *component = pairs_get(meta->labels, LABEL_COMPONENT), *end = NULL;
    const char *suffix = text_format("-%s-", text_or(component, ""));

    for (const char *at = meta->name; (at = strstr(at, suffix)); at++)
        end = at;
    for (const char *start = meta->name; end && start && start < end;) {
        wake(queue, &cluster_kind, meta->namespace, text_slice(start, (size_t)(end - start)));
        start = kind == &claim_kind && strchr(start, '-') ? strchr(start, '-') + 1 : NULL;
    }
}

static void touch_target(Queue *queue, const Restore *restore)
{
    if (!text_empty(restore->task.br.cluster))
        wake(queue, &cluster_kind, restore_target_namespace(restore), restore->task.br.cluster);
}

/* Volumes and nodes are not followed: the next pass comes soon enough for them. */
void wake_clusters(Queue *queue, const Kind *kind, const void *before, const void *after)
{
    const Meta *versions[] = {before, after};

    if (kind == &cluster_kind)
        gauges_follow(before, after);
    for (size_t i = 0; i < COUNT(versions); i++) {
        const Meta *meta = versions[i];
        const Owner *controller = meta ? meta_controller(meta) : NULL;

        if (!meta)
            continue;
        if (kind == &restore_kind)
            touch_target(queue, (const Restore *)meta);
        else if (controller && text_equal(controller->kind, cluster_kind.name) && controller->name)
            wake(queue, &cluster_kind, meta->namespace, controller->name);
        else if (kind == &pod_kind || kind == &claim_kind)
            touch_by_name(queue, meta, kind);
        else if (kind == &budget_kind && (!before || !after || versions[0]->generation != versions[1]->generation))
            wake(queue, &cluster_kind, meta->namespace, NULL);
    }
}
