/* The settings of TiKV and TiFlash that their data depends on. The rules and the planner compare them alike. */
#pragma once

#include "api/cluster.h"
#include "api/version.h"

/* On a data claim: the settings that its store first served with and the master key that it last started with, as JSON.
 */
#define ANNOTATION_DATA_SETTINGS "tidegate.io/data-settings"

/* Each with its default filled in. A list of directories is sorted, and joined by commas. */
Pairs data_settings(const ComponentSpec *spec, ComponentId id, const Toml *config, Version version);

/* What a claim's note holds. Empty if it has none, or its data is dead. */
Pairs noted_data_settings(const Claim *claim);

/* Without the directories that lie on no volume: what is there is as good as lost, and must be free to move. */
Pairs lasting_settings(const ComponentSpec *spec, ComponentId id, Pairs settings);

typedef enum StartedWith { STARTED_WITH_OTHERS, STARTED_WITH_EITHER, STARTED_WITH_THESE } StartedWith;

/* The note for a store that serves while its config has `settings`. What can never change stays as it was noted. */
const char *data_settings_note(const Claim *claim, Pairs settings, const char *version, StartedWith started);

typedef struct DataHazard {
    const char *key;     /* TiFlash's starts with the name of its file */
    const char *problem; /* a clause that follows the key, and a sentence */
    const char *fix;     /* NULL if it is to keep the value */
    bool of_directory;   /* it is no harm to a store that is replaced, and not restarted */
} DataHazard;
typedef LIST(DataHazard) DataHazards;

/* Why a store whose data has the settings `had` cannot start with `wanted`, or would misread that data. */
DataHazards data_hazards(ComponentId id, Pairs had, Pairs wanted);

/* Directories that would be lost with the Pod. */
DataHazards directories_on_no_volume(const ComponentSpec *spec, ComponentId id, const Toml *config);

bool ttl_meets_tidb(const TidbCluster *cluster);
