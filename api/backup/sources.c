#include "api/backup/sources.h"

bool options_move_storage(const Task *task)
{
    EACH (option, task->br.options)
        if (text_after(*option, "-s") || text_after(*option, "--storage") || text_after(*option, "--s3.endpoint"))
            return true;
    return false;
}

Place restore_base_place(const Restore *restore, const char *namespace)
{
    Storage base = restore->full_backup;

    if (restore->task.storage.s3.present)
        base.s3.endpoint = restore->task.storage.s3.endpoint;
    return place_of(&base, namespace);
}

static bool holds_on_any_server(Place outer, Place inner)
{
    inner.server = outer.server;
    if (place_holds(outer, inner))
        return true;
    inner.root = outer.root;
    return place_holds(outer, inner);
}

bool restore_may_read(const Restore *restore, Place place)
{
    EACH (option, restore->task.br.options)
        if (place.scheme && text_contains(*option, place_url(place)))
            return true;
    return holds_on_any_server(place, place_of(&restore->task.storage, restore->meta.namespace)) ||
           holds_on_any_server(place, restore_base_place(restore, restore->meta.namespace));
}

const Restore *restore_reading(Objects restores, const Backup *backup)
{
    Place place = place_of(&backup->spec.task.storage, backup->meta.namespace);

    EACH (object, restores) {
        const Restore *restore = *object;

        if (!task_ended(&restore->status) && !restore->meta.deleted_at && restore_may_read(restore, place))
            return restore;
    }
    return NULL;
}
