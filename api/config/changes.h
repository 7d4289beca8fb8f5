/* What an edit of a config changes, and how each key can take effect. The rules and the planner both go by it. */
#pragma once

#include "api/config/entries.h"

typedef struct KeyChange {
    const char *key;
    const ConfigKey *row;  /* NULL if no release has it */
    const Toml *was, *now; /* NULL where it is unset */
    Timing timing;         /* AT_FIRST_START only where even a restart would not apply it */
} KeyChange;
typedef LIST(KeyChange) KeyChanges;

/* By key. A value that is only written in another way is no change. */
KeyChanges config_changes(const Config *before, const Config *after);

bool changes_have(KeyChanges changes, Timing timing);

const char *some_of(Texts names); /* "a, b and 3 more" */

/* "online: a, b; pending until a restart: c". With `restarts`, the edit restarts the Pods whatever its keys are. */
const char *marked_keys(ComponentId id, KeyChanges changes, bool restarts);

/* Whether that release takes a new value for the key while it runs. */
bool is_online(const ConfigKey *row, ComponentId id, Release release);
