/* The desired objects, with TiDB Operator's names, labels and ports. All of it is pure. */
#pragma once

#include "api/children.h"
#include "api/pod/config.h"
#include "api/pod/layout.h"
#include "base/json/tree.h"
#include "controller/children.h"
#include "reconcile/observe/ledger.h"

/* A Rendering's config: the normal form and the keys that other fields stand for. Takes the tree over. */
const char *render_config(const TidbCluster *cluster, ComponentId id, Toml *config);

/* The data of a Rendering's ConfigMap. */
Pairs config_map_data(ComponentId id, const Rendering *rendering);

/* The way back: a Rendering's config from a ConfigMap's data, or NULL if a file is missing. */
const char *config_in_data(ComponentId id, Pairs data);

const char *render_script(const TidbCluster *cluster, ComponentId id);
cJSON *render_template(const TidbCluster *cluster, ComponentId id, const char *config_map);

/* A stored template without the fault that keeps its server from ever starting. Absent if it has none. */
Json mended_template(ComponentId id, Json template);

cJSON *render_set(const TidbCluster *cluster, ComponentId id, const ComponentLedger *entry);
cJSON *render_config_map(const TidbCluster *cluster, ComponentId id, const Rendering *rendering);
cJSON *render_ledger(const TidbCluster *cluster, const char *text);

cJSON *render_budget(const TidbCluster *cluster, ComponentId id);

/* The labels, annotations and spec of a Service, or NULL if the cluster has none in that role. */
cJSON *render_service(const TidbCluster *cluster, ComponentId id, ServiceRole role);

const char *data_directory(const TidbCluster *cluster, ComponentId id);
