/* What the render_*.c files share. */
#pragma once

#include "reconcile/render/render.h"

/* Config. */
void add_tiflash_config(const TidbCluster *cluster, Toml *config);
const char *tiflash_pd_address(const TidbCluster *cluster);

/* Containers. */
#define USUAL_TIME_ZONE "UTC"

cJSON *passed_on(Json value);     /* NULL if it is empty */
cJSON *literal(const char *text); /* a word of a command, safe from the kubelet's $(NAME) */
cJSON *field_variable(const char *name, const char *path);
cJSON *volume_mount(const char *name, const char *path, bool read_only);
cJSON *container_resources(const Resources *wanted);
cJSON *item_with(const cJSON *list, const char *key, const cJSON *wanted);

cJSON *main_container(const TidbCluster *cluster, ComponentId id, LogFiles logs);
cJSON *log_sidecar(const TidbCluster *cluster, const ComponentSpec *spec, const LogFile *log);
cJSON *init_containers(const TidbCluster *cluster, ComponentId id);
