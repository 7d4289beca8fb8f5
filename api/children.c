#include "api/children.h"

Pairs selector_labels(const TidbCluster *cluster, ComponentId id)
{
    Pairs labels = {0};

    PUSH(labels, (Pair){LABEL_NAME, APP_NAME});
    PUSH(labels, (Pair){LABEL_MANAGED_BY, APP_MANAGER});
    PUSH(labels, (Pair){LABEL_INSTANCE, cluster_instance(cluster)});
    PUSH(labels, (Pair){LABEL_COMPONENT, components[id].name});
    return labels;
}

const char *budget_name(const TidbCluster *cluster, ComponentId id)
{
    return text_format("%s-tidegate", set_name(cluster, id));
}

const char *service_name(const TidbCluster *cluster, ComponentId id, ServiceRole role)
{
    return text_format("%s-%s%s", cluster->meta.name, components[id].name, role == SERVICE_PEER ? "-peer" : "");
}
