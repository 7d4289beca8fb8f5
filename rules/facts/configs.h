/* A spec's configs, read by the table of keys. */
#pragma once

#include "api/config/changes.h"
#include "rules/checks.h"

/* No server has half as many. */
enum { JUDGED_KEY_LIMIT = 2000 };

/* False if the component is absent, or its config is not TOML or has more keys and tables than that. */
bool config_in(const TidbCluster *cluster, ComponentId id, Config *out);

/* The keys that an edit changes in a component that it had before. False if a side cannot be read. */
bool edited_keys(const Change *change, ComponentId id, KeyChanges *out);

/* Whether the reconciler would send PD a new max-replicas or isolation-level. */
bool edit_moves_data(const Change *change);
