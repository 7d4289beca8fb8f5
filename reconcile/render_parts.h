/* What the render_*.c files and inputs.c share. */
#pragma once

#include "reconcile/render.h"

typedef struct NamedPort {
    const char *name; /* NULL ends a list */
    int number;
} NamedPort;

typedef enum ScriptPlace {
    SCRIPT_IN_OWN_VOLUME, /* in /usr/local/bin */
    SCRIPT_BESIDE_CONFIG,
    SCRIPT_IN_COMMAND,
} ScriptPlace;

/* How a component's Pods differ. Adopted Pods share their ConfigMap with ours, so all of this is as stock has it. */
typedef struct Layout {
    const char *program;
    const char *config_directory, *config_file; /* TiFlash has two files, named by their keys */
    ScriptPlace script;
    const char *variables[8]; /* that its container gets, in order */
    NamedPort ports[7], peer_ports[5];
    int probe_port, metrics_port;
    const char *metrics_path;
    bool sidecars_last;
} Layout;

extern const Layout layouts[COMPONENT_COUNT];

#define BOOTSTRAP_SQL_DIRECTORY "/etc/tidb-bootstrap"
#define PASSWORD_DIRECTORY "/etc/tidb-init"
#define PASSWORD_SQL_DIRECTORY "/var/lib/tidb-init"
#define STARTUP_PROBE_DIRECTORY "/var/lib/customized-startup-probe"

/* Storage. */

/* A log file that a server writes to a volume, and a sidecar prints. */
typedef struct LogFile {
    const char *name; /* of the sidecar */
    const char *volume, *directory, *path;
    bool own_volume; /* an emptyDir made for it */
} LogFile;
typedef LIST(LogFile) LogFiles;

/* `directory` is NULL where the spec names a volume that is not mounted. */
LogFiles log_files(const ComponentSpec *spec, ComponentId id);

typedef struct TiflashLog {
    const char *sidecar, *key, *usual_path; /* NULL ends the list */
} TiflashLog;

extern const TiflashLog tiflash_logs[];

/* The path of each claim template that is mounted, by its name. */
Pairs claim_mounts(const ComponentSpec *spec, ComponentId id);

/* Secrets. */
typedef struct SecretMount {
    const char *volume, *secret, *directory;
} SecretMount;
typedef LIST(SecretMount) SecretMounts;

SecretMounts secret_mounts(const TidbCluster *cluster, ComponentId id);
const char *certificate_directory(ComponentId id); /* of its certificate within the cluster */
void add_tls_config(const TidbCluster *cluster, ComponentId id, Toml *config);
cJSON *tls_inputs(const TidbCluster *cluster, ComponentId id); /* NULL while nothing is set */

/* Config. */
void config_default(Toml *config, const char *path, Toml *value);
const char *config_text(const ComponentSpec *spec, ComponentId id, const char *path); /* the user's; NULL if unset */
void add_tiflash_config(const TidbCluster *cluster, Toml *config);
bool tiflash_has_old_ports(const TidbCluster *cluster);
bool tiflash_reads_config_map(const ComponentSpec *spec); /* directly, with no init container */
const char *tiflash_pd_address(const TidbCluster *cluster);
Texts ticdc_config_flags(const ComponentSpec *spec); /* the flags that its config stands for */

/* Where its servers find PD, joined by commas, each after `prefix`. */
const char *pd_endpoints(const TidbCluster *cluster, const char *prefix);
const char *any_address(const TidbCluster *cluster);

/* Containers. */
cJSON *passed_on(Json value);     /* NULL if it is empty */
cJSON *literal(const char *text); /* a word of a command, safe from the kubelet's $(NAME) */
cJSON *field_variable(const char *name, const char *path);
cJSON *volume_mount(const char *name, const char *path, bool read_only);
cJSON *container_resources(const Resources *wanted);
cJSON *item_with(const cJSON *list, const char *key, const cJSON *wanted);

cJSON *main_container(const TidbCluster *cluster, ComponentId id, LogFiles logs);
cJSON *log_sidecar(const TidbCluster *cluster, const ComponentSpec *spec, const LogFile *log);
cJSON *init_containers(const TidbCluster *cluster, ComponentId id);
bool sets_sysctls_in_init(const ComponentSpec *spec);
