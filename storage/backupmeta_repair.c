/* Making a backupmeta restorable, in memory. */
#include "base/json/tree.h"
#include "storage/backupmeta.h"

typedef struct Choice {
    const BackupMeta *meta;
    const BackupVolume **volume_of_pv; /* by the PV's place in the file; NULL for one that no store uses */
    bool *claim_used;
} Choice;

/* The disk behind a PV counts for more than its annotation, which is only a copy. */
static int likeness(const BackupPv *pv, const BackupVolume *volume)
{
    return 2 * backupmeta_backed_by(pv, volume) + backupmeta_annotated_with(pv, volume);
}

static const char *use_claim(Choice *choice, const BackupPv *pv)
{
    EACH (claim, choice->meta->claims) {
        bool *used = &choice->claim_used[claim - choice->meta->claims.items];

        if (text_empty(pv->claim) || !text_equal(claim->name, pv->claim))
            continue;
        if (*used)
            return "has the same claim as another volume";
        *used = true;
        return NULL;
    }
    return "has a PV whose claim is not in the file";
}

/* Returns NULL, or what is wrong with the volume. */
static const char *use_volume(Choice *choice, const BackupVolume *volume)
{
    const BackupPv *best = NULL;
    int most = 0;
    bool tied = false;

    if (text_empty(volume->id))
        return "has no volume_id";
    if (text_empty(volume->snapshot))
        return "has no snapshot_id";
    EACH (pv, choice->meta->pvs) {
        int score = likeness(pv, volume);

        if (score >= most && score > 0) {
            tied = score == most;
            most = score;
            best = pv;
        }
    }
    if (!best)
        return "is the disk of no PV in the file";
    if (tied)
        return "fits several PVs equally";
    const BackupVolume **use = &choice->volume_of_pv[best - choice->meta->pvs.items];
    if (*use)
        return "has the same PV as another volume";
    *use = volume;
    return use_claim(choice, best);
}

static bool choose(Choice *choice, Error *err)
{
    EACH (store, choice->meta->stores) {
        unsigned long long id = store->id;

        if (store->volumes.count == 0)
            return failed(err, "store %llu has no volume", id);
        EACH (volume, store->volumes) {
            const char *problem = use_volume(choice, volume);

            if (problem)
                return failed(err, "%s of store %llu %s",
                              text_empty(volume->id) ? "a volume" : backupmeta_quote(volume->id), id, problem);
        }
    }
    return true;
}

/* The object with one member set. The others are not parsed, so every number and escape stays as it was written. */
static cJSON *with(Json object, const char *key, cJSON *value)
{
    cJSON *copy = cJSON_CreateObject();
    bool set = false;

    JSON_EACH (member, object) {
        bool replaced = json_is(member.key, key);

        if (!replaced || !set)
            cJSON_AddItemToObjectCS(copy, json_text(member.key), replaced ? value : RAW(member.value));
        set |= replaced;
    }
    if (!set)
        cJSON_AddItemToObjectCS(copy, key, value);
    return copy;
}

static cJSON *annotated(Json pv, const char *volume_id)
{
    Json meta = json_get(pv, "metadata");

    return with(pv, "metadata",
                with(meta, "annotations", with(json_get(meta, "annotations"), ANNOTATION_VOLUME_ID, STR(volume_id))));
}

static cJSON *used_pvs(const Choice *choice, Json all, Texts *changes)
{
    cJSON *kept = cJSON_CreateArray();
    size_t i = 0;

    JSON_EACH (item, all) {
        const BackupPv *pv = &choice->meta->pvs.items[i];
        const BackupVolume *volume = choice->volume_of_pv[i++];
        const char *name = backupmeta_quote(pv->name);

        if (!volume) {
            PUSH(*changes, text_format("left out PV %s, which no store uses", name));
        } else if (backupmeta_annotated_with(pv, volume)) {
            tree_append(kept, RAW(item.value));
        } else {
            tree_append(kept, annotated(item.value, volume->id));
            PUSH(*changes,
                 text_format("set " ANNOTATION_VOLUME_ID " of PV %s to %s", name, backupmeta_quote(volume->id)));
        }
    }
    return kept;
}

static cJSON *used_claims(const Choice *choice, Json all, Texts *changes)
{
    cJSON *kept = cJSON_CreateArray();
    size_t i = 0;

    JSON_EACH (item, all) {
        if (choice->claim_used[i])
            tree_append(kept, RAW(item.value));
        else
            PUSH(*changes, text_format("left out claim %s, which no store uses",
                                       backupmeta_quote(choice->meta->claims.items[i].name)));
        i++;
    }
    return kept;
}

bool backupmeta_repair(const char *text, size_t size, BackupRepair *out, Error *err)
{
    BackupFile read = backupmeta_read(text, size);
    Texts changes = {0};
    Json file;

    if (read.state != BACKUP_READ || !json_check(text, size, &file, NULL))
        return failed(err, "%s", read.problem);
    Json kubernetes = json_get(file, "kubernetes");
    Json pvs = json_get(kubernetes, "pvs"), claims = json_get(kubernetes, "pvcs");
    if (json_count(pvs) != read.meta.pvs.count || json_count(claims) != read.meta.claims.count)
        return failed(err, "its lists of PVs and claims repeat, or hold nulls");
    Choice choice = {&read.meta, NEW_ARRAY(const BackupVolume *, read.meta.pvs.count + 1),
                     NEW_ARRAY(bool, read.meta.claims.count + 1)};
    if (!choose(&choice, err))
        return false;

    cJSON *repaired = with(kubernetes, "pvs", used_pvs(&choice, pvs, &changes));
    cJSON_ReplaceItemInObjectCaseSensitive(repaired, "pvcs", used_claims(&choice, claims, &changes));
    *out = (BackupRepair){changes.count > 0 ? tree_print(with(file, "kubernetes", repaired)) : text_slice(text, size),
                          changes};
    return true;
}
