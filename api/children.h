/* The names, labels and annotations of the objects that belong to a cluster. */
#pragma once

#include "api/cluster.h"

/* In a ConfigMap. */
#define CONFIG_KEY "config-file"
#define SCRIPT_KEY "startup-script"

/* On a StatefulSet: what we wrote at which generation. */
#define ANNOTATION_WRITTEN "tidegate.io/written"

/* On a Service or a disruption budget: the labels, annotations and spec that we set, so that we can take back exactly
 * those. */
#define ANNOTATION_APPLIED "tidegate.io/applied"

Pairs selector_labels(const TidbCluster *cluster, ComponentId id);
const char *budget_name(const TidbCluster *cluster, ComponentId id);

typedef enum ServiceRole { SERVICE_PEER, SERVICE_END_USER, SERVICE_ROLE_COUNT } ServiceRole;

const char *service_name(const TidbCluster *cluster, ComponentId id, ServiceRole role);
