/* Backups and Restores that clash with other Backups and Restores, or with the cluster that they name. */
#include "api/backup/accounts.h"
#include "api/backup/sources.h"
#include "api/tenancy.h"
#include "api/version.h"
#include "rules/backup/tasks.h"

typedef void LiveCheck(const Change *change, const AskedTask *view, Report *out);

static void each_new_task(const Change *change, Report *out, LiveCheck *check)
{
    AskedTasks views = tasks_newly_aimed(change);

    EACH (view, views)
        check(change, view, out);
}

/* The object itself, or a Backup that this schedule made. */
static bool is_own(const Change *change, Subject subject, const Meta *other)
{
    const Meta *meta = change->after.meta;

    if (!text_equal(other->namespace, meta->namespace))
        return false;
    if (change->subject == ON_SCHEDULE)
        return text_equal(pairs_get(other->labels, LABEL_SCHEDULE), meta->name);
    return change->subject == subject && text_equal(other->name, meta->name);
}

/* One that has no leave never runs, so it must not keep the cluster's owner from running hers. */
static bool may_run(const Change *change, const Meta *other)
{
    const TidbCluster *cluster = change->facts.cluster;

    if (!change->facts.reconciled)
        return true;
    return cluster ? namespace_has_leave(&cluster->meta, ANNOTATION_BACKUP_NAMESPACES, other->namespace)
                   : text_equal(other->namespace, change->after.meta->namespace);
}

/* Another namespace's names are not this one's to see. */
static const char *title_for(const Change *change, const Kind *kind, const Meta *other)
{
    return text_equal(other->namespace, change->after.meta->namespace)
               ? object_title(kind, other)
               : text_format("a %s in another namespace", kind->name);
}

static Place place_of_backup(const Backup *backup)
{
    return place_of(&backup->spec.task.storage, backup->meta.namespace);
}

/* Dumpling makes a file with a name of its own, and an invalid Backup never writes. */
static bool occupies_its_place(const Backup *backup)
{
    return backup->spec.task.br.present && (task_started(&backup->status) || !task_failed(&backup->status));
}

static void destination_in_use(const Change *change, Report *out)
{
    const AskedTask *view = tasks_newly_aimed(change).items;

    if (!view)
        return;
    Place place = task_place(view);
    /* tidegate keeps the data of a place that holds another. TiDB Operator erases both. */
    Level nested = change->facts.reconciled ? LEVEL_WARN : LEVEL_DENY;
    EACH (item, change->facts.backups) {
        const Backup *other = *item;

        if (is_own(change, ON_BACKUP, &other->meta) || !occupies_its_place(other))
            continue;
        Place taken = place_of_backup(other);
        const char *title = title_for(change, &backup_kind, &other->meta), *url = text_shorten(place_url(place), 200);
        if (place_same(place, taken)) {
            report(out, task_field(view, text_format("%s.prefix", storage_member(&view->task->storage))),
                   "%s is already the destination of %s.", url, title);
        } else if (place_holds(taken, place) && backup_may_clean(&other->spec)) {
            report(out, task_storage_field(view), "%s lies inside the destination of %s, whose cleanPolicy is %s.", url,
                   title, other->spec.clean_policy)
                ->level = nested;
        } else if (place_holds(place, taken) && backup_may_clean(view->backup)) {
            report(out, task_storage_field(view), "%s holds the destination of %s, and cleanPolicy is %s.", url, title,
                   view->backup->clean_policy)
                ->level = nested;
        }
    }
}

static void check_log_rivals(const Change *change, const AskedTask *view, Report *out)
{
    if (!task_of_log(view) || backup_log_wish(view->backup) == LOG_STOP)
        return;
    EACH (item, change->facts.backups) {
        const Backup *other = *item;

        if (backup_mode(&other->spec) == BACKUP_LOG && !task_ended(&other->status) &&
            !is_own(change, ON_BACKUP, &other->meta) && may_run(change, &other->meta) &&
            task_same_cluster(view->task, view->meta, &other->spec.task, &other->meta))
            report(out, task_field(view, "br.cluster"), "%s already has a log backup, %s, which has not stopped.",
                   quoted_value(view->task->br.cluster), title_for(change, &backup_kind, &other->meta));
    }
}

static void second_log_backup(const Change *change, Report *out)
{
    each_new_task(change, out, check_log_rivals);
}

static bool mounts_over(Json mounts, const LocalLocation *local, const char *folder)
{
    JSON_EACH (mount, mounts) {
        Storage mounted = {.local = *local};

        mounted.local.mount_path = json_text(json_get(mount.value, "mountPath"));
        const char *rest = text_after(folder, place_of(&mounted, NULL).bucket);
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return false;
}

static void check_share(const ComponentSpec *tikv, const char *holder, const Storage *storage, Report *out)
{
    Place place = place_of(storage, NULL);

    if (!text_equal(place.scheme, "local") || text_empty(storage->local.mount_path))
        return;
    const char *folder = text_format("%s/%s", place.bucket, place.folder);
    bool mounted = mounts_over(tikv->additional_mounts, &storage->local, folder);
    JSON_EACH (container, tikv->additional_containers)
        if (json_is(json_get(container.value, "name"), components[TIKV].name))
            mounted = mounted || mounts_over(json_get(container.value, "volumeMounts"), &storage->local, folder);
    if (!mounted)
        report(out, text_format("%s.local.volumeMount.mountPath", holder),
               "TiKV mounts no additional volume at %s. Each store reads and writes the files itself, so they would "
               "be scattered over its containers.",
               quoted_value(storage->local.mount_path));
}

static void check_shares(const Change *change, const AskedTask *view, Report *out)
{
    const TidbCluster *cluster = task_cluster(change, view);

    if (!cluster || !cluster->spec.component[TIKV].present || task_of_volumes(view))
        return;
    check_share(&cluster->spec.component[TIKV], view->path, &view->task->storage, out);
    if (view->restore && task_of_log(view))
        check_share(&cluster->spec.component[TIKV], "spec.pitrFullBackupStorageProvider", &view->restore->full_backup,
                    out);
}

static void share_not_mounted(const Change *change, Report *out)
{
    each_new_task(change, out, check_shares);
}

/* Where a backupmeta was read, restore-target-mismatch says this, and what to create. */
static void cluster_missing(const Change *change, Report *out)
{
    const AskedTask *view = tasks_newly_aimed(change).items;

    if (view && change->facts.cluster_absent && change->facts.backup.state != BACKUP_READ &&
        !text_equal(view->path, "spec.logBackupTemplate"))
        report(out, task_field(view, "br.cluster"), "there is no TidbCluster %s in the namespace %s yet.",
               quoted_value(view->task->br.cluster), quoted_value(task_namespace(view->task, view->meta)));
}

static void check_log_version(const Change *change, const AskedTask *view, Report *out)
{
    const TidbCluster *cluster = task_cluster(change, view);

    if (!cluster || !task_of_log(view) || !cluster->spec.component[TIKV].present)
        return;
    const char *tag = image_tag(component_image(cluster, TIKV));
    if (version_compare_minor(version_parse(tag), (Version){true, 6, 1, 0}) < 0)
        report(out, task_field(view, view->restore ? "restoreMode" : "backupMode"),
               "needs TiKV v6.1 or later, and %s runs %s.", object_title(&cluster_kind, &cluster->meta),
               quoted_value(tag));
}

static void log_too_old(const Change *change, Report *out)
{
    each_new_task(change, out, check_log_version);
}

static void check_source(const Change *change, const char *field, Place place, BackupMode needed, Report *out)
{
    static const char *const titles[] = {[BACKUP_SNAPSHOT] = "snapshot",
                                         [BACKUP_LOG] = "log",
                                         [BACKUP_VOLUMES] = "volume-snapshot",
                                         [BACKUP_MODE_UNKNOWN] = "snapshot"};
    const Backup *source = NULL;

    EACH (item, change->facts.backups) {
        const Backup *backup = *item;

        /* The second one to a place fails, and leaves the first one's data as it was. */
        if (occupies_its_place(backup) && place_same(place, place_of_backup(backup)) &&
            (!source || task_complete(&backup->status) || task_failed(&source->status)))
            source = backup;
    }
    if (!source)
        return;
    const char *title = title_for(change, &backup_kind, &source->meta), *url = text_shorten(place_url(place), 200);
    if (!text_equal(titles[backup_mode(&source->spec)], titles[needed])) {
        report(out, field, "%s is where %s keeps a %s backup, but this restore needs a %s backup.", url, title,
               titles[backup_mode(&source->spec)], titles[needed])
            ->fix = "Correct restoreMode or the prefix.";
    } else if (needed != BACKUP_LOG && !task_complete(&source->status)) {
        bool failed = task_failed(&source->status);
        Finding *finding = report(out, field, "%s is the destination of %s, which %s.", url, title,
                                  failed ? "failed" : "is not complete yet");

        /* A failed Backup may have found the place taken by a sound one whose object is gone. */
        finding->level = failed && needed == BACKUP_VOLUMES ? LEVEL_DENY : LEVEL_WARN;
    }
}

static void source_unsound(const Change *change, Report *out)
{
    const AskedTask *view = tasks_newly_aimed(change).items;

    if (!view || options_move_storage(view->task))
        return;
    check_source(change, task_storage_field(view), task_place(view),
                 task_of_log(view)       ? BACKUP_LOG
                 : task_of_volumes(view) ? BACKUP_VOLUMES
                                         : BACKUP_SNAPSHOT,
                 out);
    if (task_of_log(view))
        check_source(change, "spec.pitrFullBackupStorageProvider",
                     restore_base_place(view->restore, view->meta->namespace), BACKUP_SNAPSHOT, out);
}

/* Restores of different tables can run side by side. One of volumes has its cluster to itself. */
static void rival_restore(const Change *change, Report *out)
{
    const AskedTask *view = tasks_newly_aimed(change).items;

    if (!view)
        return;
    EACH (item, change->facts.restores) {
        const Restore *other = *item;
        bool mine = task_of_volumes(view), theirs = restore_from_volumes(other);

        if (is_own(change, ON_RESTORE, &other->meta) || task_ended(&other->status) || other->meta.deleted_at ||
            !may_run(change, &other->meta))
            continue;
        if ((mine || theirs) && task_same_cluster(view->task, view->meta, &other->task, &other->meta))
            report(out, "spec.br.cluster", "%s is still restoring into %s.",
                   title_for(change, &restore_kind, &other->meta), quoted_value(view->task->br.cluster));
        else if (mine && theirs && !change->facts.reconciled && restore_same_source(view->restore, other))
            report(out, task_storage_field(view),
                   "%s is still restoring from the same place, and each would overwrite the other's restoremeta.",
                   title_for(change, &restore_kind, &other->meta));
    }
}

/* tidegate can set root's password only as the database is created, so it could not put it back. */
static void root_password_replaced(const Change *change, Report *out)
{
    const AskedTask *view = tasks_newly_aimed(change).items;
    const TidbCluster *cluster = change->facts.cluster;

    if (view && cluster && change->facts.reconciled && cluster->spec.component[TIDB].create_password &&
        accounts_fate(view->restore, cluster) == ACCOUNTS_REPLACED_UNASKED)
        report(out, "spec.br.options",
               "br would give root the password of the backup, which may be empty, in place of the one that "
               "createPassword sets in %s.",
               object_title(&cluster_kind, &cluster->meta));
}

static const Rule rules[] = {
    {
        .id = "backup-destination-in-use",
        .level = LEVEL_DENY,
        .summary =
            "Another Backup has the same destination. Or one lies inside another that cleans, which is a warning where tidegate reconciles.",
        .fix = "br would refuse it, and cleaning either Backup could take the other's data. Give each its own prefix.",
        .check = {[ON_BACKUP] = destination_in_use},
    },
    {
        .id = "log-backup-second",
        .level = LEVEL_DENY,
        .summary = "A cluster that has a log backup is given another.",
        .fix = "A cluster can have only one. Set the other's logSubcommand to log-stop, and wait until it is Stopped.",
        .check = {[ON_BACKUP] = second_log_backup, [ON_SCHEDULE] = second_log_backup},
    },
    {
        .id = "log-backup-version",
        .level = LEVEL_DENY,
        .summary = "A log backup or a point-in-time restore names a cluster that is too old for it.",
        .fix = "Upgrade the cluster first, or use snapshots.",
        .check = ON_EVERY_TASK(log_too_old),
    },
    {
        .id = "backup-share-not-mounted",
        .level = LEVEL_DENY,
        .summary = "The storage is `local`, and TiKV does not mount it.",
        .fix = "First add the same share to spec.tikv.additionalVolumes and additionalVolumeMounts, at the same path.",
        .check = ON_EVERY_TASK(share_not_mounted),
    },
    {
        .id = "backup-cluster-missing",
        .level = LEVEL_WARN,
        .summary = "The TidbCluster under `br` does not exist.",
        .fix =
            "Nothing runs until it does. If it is not about to be created, check br.cluster and br.clusterNamespace.",
        .check = ON_EVERY_TASK(cluster_missing),
    },
    {
        .id = "restore-source-unsound",
        .level = LEVEL_DENY,
        .summary = "The Backup at a Restore's location is of another mode, failed, or is not complete.",
        .fix = "Restore from a Backup that is Complete.",
        .check = {[ON_RESTORE] = source_unsound},
    },
    {
        .id = "restore-rival",
        .level = LEVEL_DENY,
        .summary = "Another Restore is under way, and one of the two restores volumes.",
        .fix = "Wait for it to end, or delete it.",
        .check = {[ON_RESTORE] = rival_restore},
    },
    {
        .id = "restore-replaces-password",
        .level = LEVEL_DENY,
        .summary = "A Restore would replace the root password of a cluster with createPassword, and does not say so.",
        .fix = "Add --with-sys-table=true to br.options to take the backup's accounts and passwords, or "
               "--with-sys-table=false to keep the cluster's.",
        .check = {[ON_RESTORE] = root_password_replaced},
    },
};

const RuleTable task_live_rules = {rules, COUNT(rules)};
