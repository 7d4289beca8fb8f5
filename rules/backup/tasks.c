#include "rules/backup/tasks.h"

AskedTasks tasks_of(Subject subject, AnyObject object)
{
    AskedTasks views = {0};

    if (!object.any)
        return views;
    if (subject == ON_BACKUP)
        PUSH(views, (AskedTask){"spec", object.meta, &object.backup->spec.task, .backup = &object.backup->spec,
                                .status = &object.backup->status});
    if (subject == ON_RESTORE)
        PUSH(views, (AskedTask){"spec", object.meta, &object.restore->task, .restore = object.restore,
                                .status = &object.restore->status});
    if (subject != ON_SCHEDULE)
        return views;
    const BackupSpec *snapshot = &object.schedule->backup, *log = &object.schedule->log_backup;
    PUSH(views, (AskedTask){"spec.backupTemplate", object.meta, &snapshot->task, .backup = snapshot});
    if (log->present)
        PUSH(views, (AskedTask){"spec.logBackupTemplate", object.meta, &log->task, .backup = log});
    return views;
}

void each_task(const Change *change, Report *out, TaskCheck *check)
{
    AskedTasks views = tasks_of(change->subject, change->after);

    EACH (view, views)
        check(view, out);
}

bool names_its_scope(const Task *task)
{
    return text_equal(task->type, "db") || text_equal(task->type, "table");
}

static bool same_aim(const AskedTask *a, const AskedTask *b)
{
    return task_same_cluster(a->task, a->meta, b->task, b->meta) && place_same(task_place(a), task_place(b)) &&
           task_of_volumes(a) == task_of_volumes(b) && task_of_log(a) == task_of_log(b);
}

AskedTasks tasks_newly_aimed(const Change *change)
{
    AskedTasks before = tasks_of(change->subject, change->before), after = tasks_of(change->subject, change->after);
    AskedTasks found = {0};

    for (size_t i = 0; i < after.count && !change->after.meta->deleted_at; i++) {
        const AskedTask *now = &after.items[i], *was = i < before.count ? &before.items[i] : NULL;
        const TaskStatus *status = was ? was->status : now->status;

        if (now->task->br.present && task_place(now).scheme && !(status && task_started(status)) &&
            !(was && (same_aim(was, now) || text_empty(now->task->br.cluster))))
            PUSH(found, *now);
    }
    return found;
}

const char *task_field(const AskedTask *view, const char *field)
{
    return text_format("%s.%s", view->path, field);
}

const char *task_storage_field(const AskedTask *view)
{
    const char *member = storage_member(&view->task->storage);

    return member ? task_field(view, member) : view->path;
}

Place task_place(const AskedTask *view)
{
    return place_of(&view->task->storage, view->meta->namespace);
}

bool task_of_volumes(const AskedTask *view)
{
    return view->restore ? restore_from_volumes(view->restore) : backup_mode(view->backup) == BACKUP_VOLUMES;
}

bool task_of_log(const AskedTask *view)
{
    return view->restore ? restore_mode(view->restore) == RESTORE_POINT : backup_mode(view->backup) == BACKUP_LOG;
}

const TidbCluster *task_cluster(const Change *change, const AskedTask *view)
{
    const TidbCluster *cluster = change->facts.cluster;

    /* The facts hold the first template's cluster, and the second may name another. */
    if (cluster && view->backup && change->subject == ON_SCHEDULE &&
        !task_same_cluster(view->task, view->meta, &change->after.schedule->backup.task, view->meta))
        return NULL;
    return cluster;
}

const char *object_title(const Kind *kind, const Meta *meta)
{
    return text_format("%s %s/%s", kind->name, text_shorten(meta->namespace, 64), text_shorten(meta->name, 64));
}

const char *quoted_value(const char *value)
{
    return text_empty(value) ? "nothing" : text_format("\"%s\"", text_shorten(value, 120));
}
