#include "tests/model/recovery.h"

#include "tests/model/state.h"

enum { SAFE_ID_GAP = 100000000 }; /* what --from-old-member adds to the allocator */

static void drop_members_but(Model *model, ModelCluster *cluster, Member *survivor)
{
    EACH (member, cluster->members) {
        if (*member == survivor)
            continue;
        (*member)->removed = true;
        PUSH(cluster->former_members, *member);
    }
    cluster->members.count = 0;
    PUSH(cluster->members, survivor);
    model_vacate(model, cluster, VACANT_NO_QUORUM, NULL);
}

static Member *member_on(const ModelCluster *cluster, const Disk *disk)
{
    EACH (member, cluster->members)
        if (disk->has_data && (*member)->disk == disk)
            return *member;
    return NULL;
}

void model_force_new_cluster(Model *model, const Disk *disk)
{
    ARENA_USE(&model->arena);

    EACH (cluster, model->clusters)
        if (member_on(*cluster, disk))
            drop_members_but(model, *cluster, member_on(*cluster, disk));
}

const char *model_pd_recover(Model *model, Process *pd, uint64_t cluster_id, uint64_t alloc_id)
{
    ModelCluster *cluster = model_cluster_of(model, pd);

    if (!cluster || pd->spec.kind != PD || !server_alive((Server *)pd) || !model_has_quorum(cluster))
        return "context deadline exceeded";
    if (!cluster_id) {
        if (!cluster->bootstrapped_at)
            return "failed to recover: the cluster is already bootstrapped";
        cluster->last_id += SAFE_ID_GAP;
        /* It deletes every key that begins with "s", and the time of the bootstrap is under "status". */
        cluster->bootstrap_time_erased = true;
        EACH (store, cluster->stores)
            (*store)->erased = true;
        return NULL;
    }
    if (!alloc_id)
        return "please specify safe alloc-id";
    if (cluster_id == cluster->id && cluster->bootstrapped_at)
        return "failed to recover: the cluster is already bootstrapped";
    cluster->recovered = (Recovery){cluster_id, alloc_id};
    return NULL;
}

/* The regions are on the stores' disks, so they stay. All that was only in PD is the new one's. */
static void take_over(Model *model, ModelCluster *lost, const ModelCluster *fresh, Member *member)
{
    drop_members_but(model, lost, member);
    lost->last_id = fresh->recovered.alloc_id;
    lost->replication = fresh->replication;
    lost->store_down = fresh->store_down;
    lost->evictions.count = 0;
    lost->confused_until = 0;
    lost->bootstrap_time_erased = false;
    EACH (region, lost->regions)
        region->report = (Report){0};
    EACH (store, lost->stores)
        (*store)->erased = true;
    model_unlist_erased_stores(model, lost);
}

void model_unlist_erased_stores(Model *model, ModelCluster *cluster)
{
    bool data_cut_off = false;

    for (size_t i = cluster->stores.count; i-- > 0;) {
        Store *store = cluster->stores.items[i];

        if (!store->erased)
            continue;
        REMOVE(cluster->stores, &cluster->stores.items[i]);
        store->unlisted = true;
        if (store->state == MODEL_STORE_TOMBSTONE)
            continue;
        store->state = MODEL_STORE_UP;
        store->labels = (Pairs){0};
        store->heartbeat = store->saved_heartbeat = 0;
        store->has_statistics = store->destroyed = false;
        data_cut_off |= store->peers > 0;
        PUSH(cluster->unlisted_stores, store);
    }
    /* A client that is once told that a store does not exist never asks for it again. */
    EACH (server, model->running)
        if (data_cut_off && (*server)->cluster == cluster && !components[(*server)->process.spec.kind].holds_data)
            (*server)->process.stranded = true;
}

void model_finish_recovery(Model *model, const Disk *disk)
{
    EACH (entry, model->clusters) {
        ModelCluster *fresh = *entry;
        Member *member = fresh->recovered.cluster_id ? member_on(fresh, disk) : NULL;

        if (!member)
            continue;
        EACH (lost, model->clusters) {
            if (*lost != fresh && (*lost)->id == fresh->recovered.cluster_id) {
                take_over(model, *lost, fresh, member);
                REMOVE(model->clusters, entry);
                return;
            }
        }
        /* A mistyped ID: a cluster that no store belongs to. */
        fresh->id = fresh->recovered.cluster_id;
        fresh->recovered = (Recovery){0};
    }
}

Store *model_relist_store(ModelCluster *cluster, uint64_t id)
{
    EACH (unlisted, cluster->unlisted_stores) {
        if ((*unlisted)->id == id) {
            Store *store = *PUSH(cluster->stores, *unlisted);

            store->unlisted = false;
            REMOVE(cluster->unlisted_stores, unlisted);
            return store;
        }
    }
    return NULL;
}
