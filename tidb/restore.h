/* A Restore. */
#pragma once

#include "tidb/storage.h"

typedef struct Restore {
    Meta meta;
    Json spec;
    const char *mode; /* restoreMode. A Restore has no backupMode */
    const char *cluster, *cluster_namespace;
    Storage storage;
    Faults faults; /* fields that could not be read, and were left zero */
} Restore;

extern const Kind restore_kind;

bool restore_from_volumes(const Restore *restore);

/* The namespace of the TidbCluster that it restores into. */
const char *restore_target_namespace(const Restore *restore);

/* Whether both read the same backup in the same way. */
bool restore_same_source(const Restore *a, const Restore *b);
