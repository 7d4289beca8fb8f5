#include "api/backup/recovery.h"

#include "api/pod/layout.h"
#include "api/tenancy.h"

static bool restore_names(const Restore *restore, const Meta *cluster)
{
    return text_equal(restore->task.br.cluster, cluster->name) &&
           text_equal(restore_target_namespace(restore), cluster->namespace) &&
           namespace_has_leave(cluster, ANNOTATION_BACKUP_NAMESPACES, restore->meta.namespace);
}

Objects restores_naming(Objects restores, const Meta *cluster)
{
    Objects found = {0};

    EACH (restore, restores)
        if (restore_names(*restore, cluster))
            PUSH(found, *restore);
    return found;
}

bool restore_is_recovering(const Restore *restore, const TidbCluster *cluster)
{
    const char *target = pairs_get(restore->meta.annotations, ANNOTATION_TARGET_UID);

    return restore_from_volumes(restore) && restore_names(restore, &cluster->meta) && target &&
           text_equal(target, cluster->meta.uid) && !task_ended(&restore->status) && !restore->meta.deleted_at;
}

const char *tikv_claim_name(const TidbCluster *cluster, const char *template, int ordinal)
{
    return text_format("%s-%s", template, pod_name(cluster, TIKV, ordinal));
}

Texts tikv_claim_names(const TidbCluster *cluster)
{
    ClaimTemplates templates = wanted_claims(cluster, TIKV);
    Texts names = {0};

    for (int ordinal = 0; ordinal < LEAST(cluster->spec.component[TIKV].replicas, REPLICAS_LIMIT); ordinal++)
        EACH (template, templates)
            if (names.count < DECODE_ITEM_LIMIT)
                PUSH(names, tikv_claim_name(cluster, template->name, ordinal));
    return names;
}

bool claim_restored_by(const Claim *claim, const Restore *restore)
{
    const char *maker = pairs_get(claim->meta.annotations, ANNOTATION_RESTORED_BY);

    return maker && text_equal(maker, restore->meta.uid);
}

const char *claims_obstacle(const Restore *restore, const TidbCluster *cluster, Objects claims)
{
    Texts expected = tikv_claim_names(cluster), found = {0};

    if (expected.count == 0)
        return "the cluster has no TiKV replicas";
    EACH (object, claims) {
        const Claim *claim = *object;
        bool needed = texts_have(expected, claim->meta.name), ours = claim_restored_by(claim, restore);

        if (ours && !needed)
            return text_format("no TiKV Pod would mount the restored claim %s. Give spec.tikv the replicas and "
                               "storageVolumes of the backup",
                               claim->meta.name);
        if (needed && !ours)
            return text_format("the claim %s was not made by this Restore", claim->meta.name);
        if (needed && claim->meta.deleted_at)
            return text_format("the claim %s is being deleted", claim->meta.name);
        if (needed)
            PUSH(found, claim->meta.name);
    }
    EACH (name, expected)
        if (!texts_have(found, *name))
            return text_format("there is no claim %s", *name);
    return NULL;
}

const char *volumes_obstacle(const Restore *restore, const TidbCluster *cluster, Objects claims)
{
    if (!restore || !restore_is_recovering(restore, cluster))
        return "no volume-snapshot Restore of this cluster is running";
    if (!condition_true(restore->status.conditions, CONDITION_VOLUMES_READY))
        return "its volumes are not ready yet";
    if (restore_only_checks(restore) && !task_reached(&restore->status, CONDITION_STORES_UP))
        return "its warmupStrategy is check-wal-only";
    return claims_obstacle(restore, cluster, claims);
}

const char *restored_mark(const TidbCluster *cluster, const Restore *restore)
{
    return text_format("%s/%s", cluster->meta.uid, restore->meta.uid);
}

const char *cluster_restored_by(const TidbCluster *cluster)
{
    return text_after(pairs_get(cluster->meta.annotations, ANNOTATION_RESTORED_BY),
                      text_format("%s/", text_or(cluster->meta.uid, "")));
}

int64_t stores_needed(const Restore *restore, const TidbCluster *cluster)
{
    int64_t all = cluster->spec.component[TIKV].replicas;

    return restore->tolerate_outage && all > 2 ? all - 1 : all;
}
