/* What is really so, for invariants and tests. */
#include "tests/model/state.h"

size_t model_cluster_count(const Model *model)
{
    return model->clusters.count;
}

ModelCluster *model_cluster_at(const Model *model, size_t index)
{
    return index < model->clusters.count ? model->clusters.items[index] : NULL;
}

ModelCluster *model_cluster_of(const Model *model, const Process *process)
{
    (void)model;
    return process ? ((const Server *)process)->cluster : NULL;
}

static StoreTruth store_truth(const ModelCluster *cluster, const Store *store)
{
    return (StoreTruth){store->id,          store->host,
                        store->state,       store_alive(store),
                        store->catching_up, model_evicts(cluster, store->id),
                        store->leaders,     store->peers,
                        store->labels,      (Process *)store->server,
                        store->disk,        store->leading_since,
                        store->tiflash,     store->learners};
}

ClusterTruth model_truth(const Model *model, const ModelCluster *cluster)
{
    ClusterTruth truth = {
        .id = cluster->id,
        .bootstrapped = cluster->bootstrapped_at != 0,
        .has_quorum = model_has_quorum(cluster),
        .leader = cluster->leader ? (Process *)cluster->leader->server : NULL,
        .leader_since = cluster->leader_since,
        .prepared = cluster->leader && cluster->prepared,
        .version = cluster->version,
        .max_replicas = cluster->replication.max_replicas,
        .ddl_paused = cluster->ddl_paused,
        .evictions = (int)cluster->evictions.count,
        .regions = (int)cluster->regions.count,
    };

    (void)model;
    EACH (region, cluster->regions)
        truth.regions_without_quorum += !placement_has_quorum(&region->placement);
    EACH (listed, cluster->members) {
        const Member *member = *listed;

        PUSH(truth.members, (MemberTruth){member->id, member->name, member->host, member->started,
                                          server_alive(member->server), (Process *)member->server, member->disk});
    }
    EACH (store, cluster->stores)
        PUSH(truth.stores, store_truth(cluster, *store));
    EACH (store, cluster->unlisted_stores)
        PUSH(truth.unlisted_stores, store_truth(cluster, *store));
    return truth;
}

int model_regions_needing(const Model *model, const ModelCluster *cluster, uint64_t store_id)
{
    const Store *store = model_store(cluster, store_id);
    int count = 0;

    (void)model;
    if (store && store_current(store))
        EACH (region, cluster->regions)
            count += placement_find(&region->placement, store) >= 0 &&
                     placement_count(&region->placement, store_current) == region->placement.count / 2 + 1;
    return count;
}

int model_regions_shared(const ModelCluster *cluster, uint64_t store_id, uint64_t other_id, Millis since)
{
    int count = 0;

    EACH (region, cluster->regions)
        count += region->moved_at <= since && placement_find(&region->placement, model_store(cluster, store_id)) >= 0 &&
                 placement_find(&region->placement, model_store(cluster, other_id)) >= 0;
    return count;
}

static bool has_disk(const Store *store)
{
    return store->disk != NULL;
}

static bool expendable_in(const ModelCluster *cluster, const Disk *disk)
{
    size_t others = 0;
    bool used = false;

    EACH (member, cluster->members) {
        used |= (*member)->disk == disk;
        others += (*member)->disk && (*member)->disk != disk && (*member)->started;
    }
    if (used && others <= cluster->members.count / 2)
        return false;
    if (cluster->bootstrapper && cluster->bootstrapper->disk == disk)
        return false;
    EACH (region, cluster->regions)
        for (int i = 0; i < region->placement.count; i++)
            if (region->placement.peers[i]->disk == disk &&
                placement_count(&region->placement, has_disk) - 1 <= region->placement.count / 2)
                return false;
    return true;
}

bool model_disk_expendable(const Model *model, const Disk *disk)
{
    EACH (cluster, model->clusters)
        if (!expendable_in(*cluster, disk))
            return false;
    return true;
}
