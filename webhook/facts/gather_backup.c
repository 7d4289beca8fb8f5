#include "webhook/facts/gather_backup.h"

#include "api/tenancy.h"
#include "rules/backup/tasks.h"
#include "webhook/facts/gather_cluster.h"

static void gather_disks(const WebhookOptions *options, const TidbCluster *cluster, Facts *facts)
{
    gather_volumes(options, cluster->meta.namespace, NULL, cluster->meta.name, facts);
    if (cache_usable(options->volumes))
        facts->volumes = cache_all(options->volumes, NULL);
}

void gather_backup_facts(const WebhookOptions *options, Change *change)
{
    const AskedTask *view = tasks_of(change->subject, change->after).items;
    Facts *facts = &change->facts;

    find_cluster(options, task_namespace(view->task, view->meta), view->task->br.cluster, facts);
    if (facts->cluster)
        facts->leave_missing =
            missing_leave(&facts->cluster->meta, ANNOTATION_BACKUP_NAMESPACES, view->meta->namespace);
    /* It will not run, and a finding would tell of a cluster that its writer may not see. */
    if (facts->leave_missing && options->reconciled && ownership_expected(options->ownership, &facts->cluster->meta))
        facts->cluster = NULL;
    /* Most writes are of status, and need no walk through every Backup. */
    if (change->deletes
            ? change->subject != ON_SCHEDULE
            : tasks_newly_aimed(change).count == 0 && !truncation_moves(change) && !restore_moment_moves(change))
        return;
    facts->backups_known = cache_usable(options->backups);
    if (facts->backups_known)
        facts->backups = cache_all(options->backups, NULL);
    if (view->restore && cache_usable(options->restores))
        facts->restores = cache_all(options->restores, NULL);
    if (facts->cluster && task_of_volumes(view))
        gather_disks(options, facts->cluster, facts);
}
