#include "api/backup/unfinished.h"

#include "api/backup/restore.h"

static const char *entry_of(const Meta *restore)
{
    return text_format("%s/%s/%s", restore->namespace, restore->name, text_or(restore->uid, ""));
}

static Texts entries_on(const Meta *cluster)
{
    return text_split(pairs_get(cluster->annotations, ANNOTATION_UNFINISHED_RESTORE), ',');
}

bool is_noted_unfinished(const Meta *cluster, const Meta *restore)
{
    return texts_have(entries_on(cluster), entry_of(restore));
}

const char *unfinished_note(const Meta *cluster, const Meta *restore, bool unfinished)
{
    Texts entries = entries_on(cluster), kept = {0};

    EACH (entry, entries)
        if (!text_equal(*entry, entry_of(restore)))
            PUSH(kept, *entry);
    if (unfinished)
        PUSH(kept, entry_of(restore));
    return kept.count > 0 ? texts_join(kept, ",") : NULL;
}

/* One that is complete has taken its entry away, though a cache may not show that yet. */
static bool may_finish(const char *entry, Objects restores)
{
    EACH (object, restores) {
        const Restore *restore = *object;

        if (text_equal(entry, entry_of(&restore->meta)))
            return !task_failed(&restore->status) && !restore->meta.deleted_at;
    }
    return false;
}

const char *abandoned_restore(const Meta *cluster, Objects restores)
{
    Texts entries = entries_on(cluster);

    EACH (entry, entries) {
        const char *uid = strrchr(*entry, '/');

        if (!may_finish(*entry, restores))
            return text_format(
                "the Restore %s did not complete, so the data may be incomplete, and backups and their retention "
                "are held. Once the data is whole, run: kubectl -n %s annotate tidbclusters %s " ANNOTATION_UNFINISHED_RESTORE
                "-",
                text_shorten(uid ? text_slice(*entry, (size_t)(uid - *entry)) : *entry, 320), cluster->namespace,
                cluster->name);
    }
    return NULL;
}

bool is_noted_finished(const Meta *cluster, const Meta *restore)
{
    return texts_have(text_split(pairs_get(cluster->annotations, ANNOTATION_FINISHED_RESTORES), ','),
                      text_or(restore->uid, ""));
}

const char *finished_note(const Meta *cluster, const Meta *restore)
{
    enum { KEPT = 32 };
    Texts earlier = text_split(pairs_get(cluster->annotations, ANNOTATION_FINISHED_RESTORES), ','), uids = {0};

    PUSH(uids, text_or(restore->uid, ""));
    EACH (uid, earlier)
        if (uids.count < KEPT && !text_equal(*uid, restore->uid))
            PUSH(uids, *uid);
    return texts_join(uids, ",");
}
