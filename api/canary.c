#include "api/canary.h"

const char *canary_key(ComponentId id)
{
    return id == TIKV ? "tidb.pingcap.com/tikv-partition" : id == TIDB ? "tidb.pingcap.com/tidb-partition" : NULL;
}

const char *canary_text(const TidbCluster *cluster, ComponentId id)
{
    return cluster && canary_key(id) ? pairs_get(cluster->meta.annotations, canary_key(id)) : NULL;
}

/* One that cannot be read holds every Pod back: its author meant to hold some. */
int canary_of(const TidbCluster *cluster, ComponentId id)
{
    const char *text = canary_text(cluster, id);
    uint64_t floor = 0;

    return text && !text_to_uint(text, REPLICAS_LIMIT, &floor) ? REPLICAS_LIMIT : (int)floor;
}

const char *held_image(const char *list, int ordinal)
{
    Texts entries = text_split(list, ' ');
    const char *prefix = text_format("%d=", ordinal);

    EACH (entry, entries)
        if (text_after(*entry, prefix))
            return text_after(*entry, prefix);
    return NULL;
}
