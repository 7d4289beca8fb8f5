/* What differs between the six components in the lifecycle. */
#pragma once

#include "api/component.h"

#define BIT(id) (1U << (id))

typedef enum StartNeed { NEEDS_NOTHING, NEEDS_PD, NEEDS_A_STORE } StartNeed;

typedef struct ComponentLifecycle {
    StartNeed needs;
    unsigned changes_after, suspends_after; /* sets of components */
    const char *unready_reason;             /* TiDB Operator's, for the condition Ready */
    const char *request, *request_expiry;   /* the Pod annotation that asks for a restart, and its deadline */
    bool reports_image, reports_synced;     /* TiDB Operator's schema prunes these elsewhere */
} ComponentLifecycle;

extern const ComponentLifecycle lifecycles[COMPONENT_COUNT];

/* Each component comes after those that it changes after. */
extern const ComponentId planning_order[COMPONENT_COUNT];

#define ANNOTATION_EVICT_LEADER "tidb.pingcap.com/evict-leader"
#define ANNOTATION_TRANSFER_LEADER "tidb.pingcap.com/pd-transfer-leader"
#define ANNOTATION_GRACEFUL_SHUTDOWN "tidb.pingcap.com/tidb-graceful-shutdown"
#define ANNOTATION_REPLACE_VOLUME "tidb.pingcap.com/replace-volume"
