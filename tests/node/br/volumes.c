/* The modes for EBS snapshots. The node plays EC2. */
#include <stdlib.h>

#include "base/file.h"
#include "storage/backupmeta.h"
#include "tests/node/br/br.h"

#define HOLD_LEASE (10 * SECOND) /* the real one is two minutes */
#define VOLUME_SIZE ((uint64_t)1 << 30)
#define ZONE "zone-a"

void br_hold(Br *br)
{
    br_reach_stores(br, true);
    br_midway(br);
    br_ask_pd(br, "hold", OBJ({"millis", INT(HOLD_LEASE)}));
    br_info(br, "GC is paused.", NULL);
    br_info(br, "Schedulers are paused.", NULL);
    br_info(br, "All ready.", NULL);
    while (!br_terminated(SECOND / 2)) {
        ARENA_SCOPE();

        br_ask_pd(br, "hold", OBJ({"millis", INT(HOLD_LEASE)}));
        br_midway(br);
    }
    br_ask_pd(br, "hold", OBJ({"millis", INT(0)}));
}

static cJSON *parse(const Br *br, const char *text)
{
    Json meta;

    if (!json_check(text, strlen(text), &meta, NULL) || json_type(meta) != JSON_OBJECT)
        br_fail(br, "invalid character looking for beginning of value");
    return tree_from(meta);
}

typedef LIST(cJSON *) Volumes;

static Volumes volumes_in(const cJSON *meta)
{
    const cJSON *stores = TREE_AT(meta, "tikv", "stores");
    Volumes volumes = {0};

    for (const cJSON *store = stores ? stores->child : NULL; store; store = store->next)
        for (cJSON *volume = TREE_AT(store, "volumes") ? TREE_AT(store, "volumes")->child : NULL; volume;
             volume = volume->next)
            PUSH(volumes, volume);
    return volumes;
}

static void report(const Br *br, size_t volumes, uint64_t ts)
{
    br_summary(br, text_format("%s success", br->title),
               text_format("[size=%" PRIu64 "] [resolved_ts=%" PRIu64 "]", volumes * VOLUME_SIZE, ts));
}

void br_backup_volumes(Br *br)
{
    const char *path = text_or(br_flag(br, "volume-file"), "./backup.json");
    Buf text = {0};

    br->title = "EBS backup";
    if (!file_read(path, BACKUPMETA_SIZE_LIMIT, &text, NULL))
        br_fail(br, "open %s: no such file or directory", path);

    cJSON *meta = parse(br, buf_text(&text));
    if (cJSON_GetArraySize(TREE_AT(meta, "tikv", "stores")) == 0) {
        br_info(br, "nothing to backup", NULL);
        br_summary(br, "EBS backup failed, please check the log for details.", NULL);
        return;
    }

    BrPlace place = br_place(br, "storage");
    Json cluster = br_reach_stores(br, true);
    const char *version = json_text(json_get(cluster, "version"));
    Volumes volumes = volumes_in(meta);

    br_claim(br, &place);
    EACH (volume, volumes) {
        const char *id = text_or(tree_text(TREE_AT(*volume, "volume_id")), ""),
                   *snapshot = br_ask_node(br, "snapshot", id);

        if (!snapshot)
            br_fail(br, "InvalidVolume.NotFound: The volume '%s' does not exist.", id);
        tree_set(*volume, "mount_path", NULL);
        tree_merge(*volume, OBJ({"snapshot_id", STR(snapshot)}, {"restore_volume_id", STR("")},
                                {"volume_az", STR(ZONE)}, {"status", STR("")}));
    }
    tree_set(meta, "cluster_info",
             OBJ({"cluster_version", STR(text_or(text_after(version, "v"), version))},
                 {"full_backup_type", STR("aws-ebs")}, {"resolved_ts", RAW(json_get(cluster, "ts"))},
                 {"replicas", cJSON_CreateNull()}));
    tree_set(meta, "region", STR(""));

    /* The file is there before the snapshots have finished, so it proves nothing. */
    br_write(br, &place, BACKUPMETA_FILE, tree_print(meta));
    br_midway(br);
    report(br, volumes.count, number_at(cluster, "ts"));
}

static void create_volumes(Br *br, cJSON *meta, uint64_t ts)
{
    Volumes volumes = volumes_in(meta);

    br_ask_pd(br, "mark", OBJ({"ts", UINT(ts)}));
    br_midway(br);
    EACH (volume, volumes) {
        const char *snapshot = text_or(tree_text(TREE_AT(*volume, "snapshot_id")), ""),
                   *id = br_ask_node(br, "volume", snapshot);

        if (!id)
            br_fail(br, "InvalidSnapshot.NotFound: The snapshot '%s' does not exist.", snapshot);
        tree_set(*volume, "restore_volume_id", STR(id));
    }
    br_write_file(br, text_or(br_flag(br, "output-file"), "output.json"), tree_print(meta), 0600);
    report(br, volumes.count, ts);
}

void br_restore_volumes(Br *br)
{
    bool prepares = br_switch(br, "prepare", false);

    if (prepares)
        br->title = "EBS restore";

    BrPlace place = br_place(br, "storage");
    const char *text = br_read(br, &place, BACKUPMETA_FILE);
    if (!text)
        br_fail(br, "%s/backupmeta: NoSuchKey: The specified key does not exist.", place.name);

    cJSON *meta = parse(br, text);
    Json info = tree_json(TREE_AT(meta, "cluster_info"));
    uint64_t ts = number_at(info, "resolved_ts");
    int stores = cJSON_GetArraySize(TREE_AT(meta, "tikv", "stores"));

    if (!version_parse(text_or(json_text(json_get(info, "cluster_version")), "")).known)
        br_fail(br, "invalid cluster version");
    if (!ts || !stores)
        br_fail(br, "%s", ts ? "tikv info is empty" : "invalid resolved ts");
    if (!json_is(json_get(info, "full_backup_type"), "aws-ebs"))
        br_fail(br, "invalid meta file, only support aws-ebs now");
    if (prepares) {
        create_volumes(br, meta, ts);
        return;
    }
    br_midway(br);
    br_ask_pd(br, "recover-data", OBJ({"storage", STR(place.name)}, {"ts", UINT(ts)}, {"stores", INT(stores)}));
    /* The tables are taken to have a copy on each TiFlash store that their cluster had. */
    br_await_tiflash(
        br, number_at(JSON_AT(tree_json(meta), "kubernetes", "crd_tidb_cluster", "spec", "tiflash"), "replicas"));
    br_succeed(br, text_format("[resolve-ts=%" PRIu64 "]", ts));
}
