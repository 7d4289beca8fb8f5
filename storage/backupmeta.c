#include "storage/backupmeta.h"

#include <ctype.h>
#include <string.h>

#include "api/version.h"

enum { NAME_LIMIT = 253 };

/* No table here reads a map, so the path of a fault holds only our own words. */
// clang-format off
static const Field volume_fields[] = {
    FIELD("volume_id", TEXT, BackupVolume, id),
    FIELD("snapshot_id", TEXT, BackupVolume, snapshot),
    END_FIELDS,
};

static const Field store_fields[] = {
    FIELD("store_id", ID, BackupStore, id),
    ITEMS("volumes", LIST, volume_fields, BackupStore, volumes),
    END_FIELDS,
};

static const Field pv_fields[] = {
    WITHIN("metadata",
           FIELD("name", TEXT, BackupPv, name),
           WITHIN("annotations", FIELD(ANNOTATION_VOLUME_ID, TEXT, BackupPv, annotated_id))),
    WITHIN("spec",
           WITHIN("claimRef", FIELD("name", TEXT, BackupPv, claim)),
           WITHIN("csi", FIELD("volumeHandle", TEXT, BackupPv, handle)),
           WITHIN("awsElasticBlockStore", FIELD("volumeID", TEXT, BackupPv, handle))),
    END_FIELDS,
};

static const Field claim_fields[] = {
    WITHIN("metadata", FIELD("name", TEXT, BackupClaim, name)),
    END_FIELDS,
};

static const Field file_fields[] = {
    WITHIN("cluster_info",
           FIELD("cluster_version", TEXT, BackupMeta, version),
           FIELD("full_backup_type", TEXT, BackupMeta, type),
           FIELD("resolved_ts", ID, BackupMeta, resolved_ts)),
    WITHIN("tikv", ITEMS("stores", LIST, store_fields, BackupMeta, stores)),
    WITHIN("kubernetes",
           ITEMS("pvs", LIST, pv_fields, BackupMeta, pvs),
           ITEMS("pvcs", LIST, claim_fields, BackupMeta, claims)),
    END_FIELDS,
};
// clang-format on

/* Counted before anything is decoded, which bounds both the memory and the matching of volumes. */
static bool within_limits(Json file, Json cluster)
{
    Json stores = JSON_AT(file, "tikv", "stores"), kubernetes = json_get(file, "kubernetes");
    size_t volumes = 0;

    JSON_EACH (store, stores)
        volumes += json_count(json_get(store.value, "volumes"));
    return MOST(volumes, json_count(stores)) <= BACKUPMETA_ITEM_LIMIT &&
           json_count(json_get(kubernetes, "pvs")) <= BACKUPMETA_ITEM_LIMIT &&
           json_count(json_get(kubernetes, "pvcs")) <= BACKUPMETA_ITEM_LIMIT && cluster.size <= 3 * MIB;
}

static const char *refused_by_br(const BackupMeta *meta)
{
    if (!text_equal(meta->type, "aws-ebs"))
        return "its cluster_info.full_backup_type is not aws-ebs";
    if (!version_parse(meta->version).known)
        return "its cluster_info.cluster_version is not a version";
    if (meta->resolved_ts == 0)
        return "it has no cluster_info.resolved_ts";
    return meta->stores.count == 0 ? "it lists no stores" : NULL;
}

#define NOT_JSON "it is not JSON, so it is not from a volume-snapshot backup"

/* A file that was edited by hand or cut short is told apart from the protobuf of the other modes. */
static const char *why_not_json(const char *text, size_t size, const Error *err)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};

    for (size_t i = 0; i < COUNT(marks); i++)
        if (size >= strlen(marks[i]) && memcmp(text, marks[i], strlen(marks[i])) == 0)
            return "it is not JSON that br reads: it starts with a byte order mark, and must be UTF-8 without one";
    for (size_t i = 0; i < size && *text != '{'; i++)
        if ((unsigned char)text[i] < ' ' && !isspace((unsigned char)text[i]))
            return NOT_JSON;
    return text_format("it is %s", err->message);
}

BackupFile backupmeta_read(const char *text, size_t size)
{
    BackupMeta meta = {0};
    Json file;
    Error err;

    if (!json_check(text, size, &file, &err))
        return (BackupFile){BACKUP_UNUSABLE, .problem = why_not_json(text, size, &err)};
    if (json_type(file) != JSON_OBJECT)
        return (BackupFile){BACKUP_UNUSABLE, .problem = NOT_JSON};
    Json cluster = JSON_AT(file, "kubernetes", "crd_tidb_cluster");
    if (!within_limits(file, cluster))
        return (BackupFile){BACKUP_UNREADABLE,
                            .problem = text_format("it lists more than %d volumes, or a TidbCluster over 3 MiB",
                                                   BACKUPMETA_ITEM_LIMIT)};
    if (!decode_or_fail(file, file_fields, &meta, &err))
        return (BackupFile){BACKUP_UNUSABLE, .problem = text_format("its %s", err.message)};
    const char *problem = refused_by_br(&meta);
    if (!problem && json_type(cluster) != JSON_OBJECT)
        problem = "it has no kubernetes.crd_tidb_cluster";
    if (problem)
        return (BackupFile){BACKUP_UNUSABLE, .problem = problem};
    meta.cluster = kind_decode(&cluster_kind, cluster);
    return (BackupFile){BACKUP_READ, .meta = meta};
}

bool backupmeta_annotated_with(const BackupPv *pv, const BackupVolume *volume)
{
    return !text_empty(volume->id) && text_equal(pv->annotated_id, volume->id);
}

/* The handle is the disk's ID, or aws://<zone>/<ID>. */
bool backupmeta_backed_by(const BackupPv *pv, const BackupVolume *volume)
{
    const char *slash = pv->handle ? strrchr(pv->handle, '/') : NULL;

    return !text_empty(volume->id) && text_equal(slash ? slash + 1 : pv->handle, volume->id);
}

const char *backupmeta_quote(const char *name)
{
    size_t size = strspn(text_or(name, ""), "abcdefghijklmnopqrstuvwxyz0123456789.-");

    return size > 0 && size <= NAME_LIMIT && !name[size] ? name : "(no valid name)";
}
