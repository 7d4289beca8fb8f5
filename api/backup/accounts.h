/* Whether a Restore puts the backup's accounts, and so root's password, in place of the cluster's. Pure. */
#pragma once

#include "api/backup/restore.h"

typedef enum AccountsFate {
    ACCOUNTS_KEPT,
    ACCOUNTS_REPLACED_UNASKED, /* br does so by default */
    ACCOUNTS_REPLACED_AS_ASKED,
} AccountsFate;

/* Of a restore of a snapshot, or to a point in time. `cluster` may be NULL. */
AccountsFate accounts_fate(const Restore *restore, const TidbCluster *cluster);
