#include "cli/input/seen_backups.h"

/* One volume may be mounted at any path, so its places are all compared. */
static const char *url_of(const Backup *backup)
{
    Place place = place_of(&backup->spec.task.storage, backup->meta.namespace);

    return text_equal(place.scheme, "local") ? place.server : text_format("%s/", place_url(place));
}

void see_backup(SeenBackups *seen, Json object, const char *namespace)
{
    Backup *backup = kind_decode(&backup_kind, object);

    backup->meta.namespace = text_or(namespace, "default");
    EACH (earlier, *seen) {
        if (text_equal(earlier->backup->meta.name, backup->meta.name) &&
            text_equal(earlier->backup->meta.namespace, backup->meta.namespace)) {
            *earlier = (SeenBackup){backup, url_of(backup)};
            return;
        }
    }
    PUSH(*seen, (SeenBackup){backup, url_of(backup)});
}

void add_rivals(SeenBackups seen, const Backup *backup, Objects *rivals)
{
    const char *url = url_of(backup);
    bool log = backup_mode(&backup->spec) == BACKUP_LOG;

    EACH (other, seen)
        if (text_after(url, other->url) || text_after(other->url, url) ||
            (log && backup_log_wish(&other->backup->spec) != LOG_STOP &&
             text_equal(other->backup->spec.task.br.cluster, backup->spec.task.br.cluster)))
            PUSH(*rivals, other->backup);
}
