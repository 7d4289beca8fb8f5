#include "backup/volume/clustermeta.h"

#include "api/backup/recovery.h"
#include "api/claims.h"
#include "api/pod/layout.h"
#include "backup/volume/restored_volumes.h"

static bool mounts(const Pod *pod, const char *claim)
{
    EACH (volume, pod->spec.volumes)
        if (text_equal(volume->claim, claim))
            return true;
    return false;
}

static const StoreStatus *store_on(const TidbCluster *cluster, const char *pod)
{
    EACH (store, cluster->status.component[TIKV].stores)
        if (text_equal(store->pod, pod))
            return store;
    return NULL;
}

static bool add_disks_of(const TidbCluster *cluster, int ordinal, Objects pods, Objects claims, UsedDisks *out,
                         Error *err)
{
    const char *name = pod_name(cluster, TIKV, ordinal);
    const StoreStatus *store = store_on(cluster, name);
    const Pod *pod = object_named(pods, name);
    ClaimTemplates templates = wanted_claims(cluster, TIKV);
    uint64_t id = 0;

    if (!store || !text_to_uint(store->key, UINT64_MAX, &id) || !pod)
        return failed(err, "%s has no %s", name, pod ? "store" : "Pod");
    if (!text_equal(store->state, "Up"))
        return failed(err, "the store on %s is %s", name, text_or(store->state, "not Up"));
    EACH (template, templates) {
        const char *claim_name = tikv_claim_name(cluster, template->name, ordinal);
        const Claim *claim = object_named(claims, claim_name);

        if (!claim || !claim->volume || !mounts(pod, claim_name))
            return failed(err, "%s does not mount a bound claim %s", name, claim_name);
        if (claim_identity(claim) != id)
            return failed(err, "the claim %s is not labelled with store %s yet", claim_name, store->key);
        PUSH(*out, (UsedDisk){id, template->name, claim});
    }
    return true;
}

bool disks_in_use(const TidbCluster *cluster, Objects pods, Objects claims, UsedDisks *out, Error *err)
{
    const ComponentStatus *status = &cluster->status.component[TIKV];
    UsedDisks disks = {0};

    if (cluster->spec.recovery_mode && !cluster_restored_by(cluster))
        return failed(err, "the cluster has spec.recoveryMode, so its data may not be whole");
    if (!text_equal(status->phase, "Normal") || status->stores.count == 0)
        return failed(err, "TiKV is in the phase %s", text_or(status->phase, "before its first store"));
    if (status->set.replicas != (int64_t)status->stores.count)
        return failed(err, "TiKV has %lld Pods and %zu stores", (long long)status->set.replicas, status->stores.count);
    for (size_t ordinal = 0; ordinal < status->stores.count; ordinal++)
        if (!add_disks_of(cluster, (int)ordinal, pods, claims, &disks, err))
            return false;
    *out = disks;
    return true;
}

/* All that a restore reads, by tidegate or by TiDB Operator. The rest would only take room. */
static cJSON *trimmed(Json object)
{
    Json meta = json_get(object, "metadata");
    cJSON *annotations = tree_from(json_get(meta, "annotations"));

    if (annotations)
        tree_set(annotations, ANNOTATION_KUBECTL_APPLIED, NULL);
    return OBJ({"metadata", OBJ({"name", RAW(json_get(meta, "name"))}, {"namespace", RAW(json_get(meta, "namespace"))},
                                {"labels", RAW(json_get(meta, "labels"))}, {"annotations", annotations})},
               {"spec", RAW(json_get(object, "spec"))});
}

static cJSON *replicas_of(const TidbCluster *cluster, ComponentId id)
{
    return OBJ({"replicas", INT(cluster->spec.component[id].replicas)});
}

/* A restore needs a replica for each store, so failover's extras are counted in. */
static cJSON *cluster_as_backed_up(const TidbCluster *cluster, int stores)
{
    cJSON *spec = tree_from(cluster->spec.source);

    tree_set(tree_branch(spec, "tikv"), "replicas", INT(stores));
    return OBJ({"metadata", OBJ({"name", STR(cluster->meta.name)}, {"namespace", STR(cluster->meta.namespace)},
                                {"uid", STR(cluster->meta.uid)})},
               {"spec", spec});
}

bool render_clustermeta(const TidbCluster *cluster, UsedDisks disks, const DiskObjects *objects, const char **out,
                        Error *err)
{
    Pairs paths = claim_mounts(&cluster->spec.component[TIKV], TIKV);
    cJSON *stores = cJSON_CreateArray(), *pvs = cJSON_CreateArray(), *claims = cJSON_CreateArray(), *volumes = NULL;

    if (disks.count > RESTORED_VOLUME_LIMIT)
        return failed(err, "TiKV has %zu volumes, and tidegate restores at most %d", disks.count,
                      RESTORED_VOLUME_LIMIT);
    for (size_t i = 0; i < disks.count; i++) {
        const UsedDisk *disk = &disks.items[i];
        const char *id = volume_ebs_id(kind_decode(&volume_kind, objects[i].volume));
        bool first = i == 0 || disk[-1].store != disk->store;
        cJSON *pv = trimmed(objects[i].volume);

        if (!id)
            return failed(err, "the volume of the claim %s is not on EBS", disk->claim->meta.name);
        if (first)
            tree_append(stores, OBJ({"store_id", UINT(disk->store)}, {"volumes", volumes = cJSON_CreateArray()}));
        tree_append(volumes, OBJ({"volume_id", STR(id)}, {"type", STR(first ? "storage.data-dir" : "")},
                                 {"mount_path", STR(text_or(pairs_get(paths, disk->template), ""))},
                                 {"snapshot_id", STR("")}, {"restore_volume_id", STR("")}));
        tree_set(tree_branch(TREE_AT(pv, "metadata"), "annotations"), ANNOTATION_VOLUME_ID, STR(id));
        tree_append(pvs, pv);
        tree_append(claims, trimmed(objects[i].claim));
    }
    int own = cJSON_GetArraySize(stores);
    int64_t all = own + (int64_t)cluster->status.component[TIKV].peer_stores.count;
    *out = tree_print(OBJ(
        {"tikv", OBJ({"replicas", INT(all)}, {"stores", stores})}, {"pd", replicas_of(cluster, PD)},
        {"tidb", replicas_of(cluster, TIDB)},
        {"kubernetes", OBJ({"pvs", pvs}, {"pvcs", claims}, {"crd_tidb_cluster", cluster_as_backed_up(cluster, own)})}));
    return strlen(*out) <= CLUSTERMETA_SIZE_LIMIT ||
           failed(err, "the TidbCluster, its claims and its PVs take more than the 1000 KiB that a ConfigMap holds");
}
