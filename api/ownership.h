/* Which clusters are tidegate's to reconcile. The reconciler and the webhook ask the same function. */
#pragma once

#include <stdatomic.h>

#include "kube/objects.h"

/* On a TidbCluster. `tidegate release` sets the first value, and the reconciler's last write sets the second. */
#define ANNOTATION_RELEASE "tidegate.io/release"
#define RELEASE_REQUESTED "requested"
#define RELEASE_DONE "done"

/* Whether stock runs anywhere in the Kubernetes cluster. */
typedef enum StockPresence { STOCK_ABSENT, STOCK_UNKNOWN, STOCK_LIVE } StockPresence;

/* Zero takes every cluster. Any thread may read it. */
typedef struct Custody {
    Selector selector;
    _Atomic StockPresence stock; /* followed only when there is no selector */
} Custody;

typedef enum Holding { HELD, NOT_SELECTED, RELEASED, LEFT_TO_STOCK, STOCK_NOT_RULED_OUT } Holding;

/* `cluster` is a TidbCluster's. A NULL `custody` counts as zero. */
Holding custody_of(const Custody *custody, const Meta *cluster);

/* The Advanced StatefulSet that owns a Pod, or NULL. */
const char *advanced_set_of(const Meta *pod);
