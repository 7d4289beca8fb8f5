/* The components of a cluster, and the names, labels and annotations that TiDB Operator's API gives their objects. */
#pragma once

#include "kube/objects.h"

typedef enum ComponentId { PD, TIKV, TIDB, TIFLASH, TICDC, TIPROXY, COMPONENT_COUNT } ComponentId;

#define EACH_COMPONENT(id) for (ComponentId id = PD; id < COMPONENT_COUNT; id++)

/* The rows that decode each component's block into Type.component[]. */
// clang-format off
#define EVERY_COMPONENT(ROW, table, Type) \
    ROW("pd", table, Type, component[PD]), ROW("tikv", table, Type, component[TIKV]), \
    ROW("tidb", table, Type, component[TIDB]), ROW("tiflash", table, Type, component[TIFLASH]), \
    ROW("ticdc", table, Type, component[TICDC]), ROW("tiproxy", table, Type, component[TIPROXY])
// clang-format on

typedef struct Component {
    const char *name;  /* in field paths, labels and object names, and of its main container */
    const char *title; /* in sentences */
    const char *base_image;
    int status_port;
    bool has_stores; /* its Pods register with PD as stores */
    bool holds_data;
    bool fails_over;
} Component;

extern const Component components[COMPONENT_COUNT];

bool component_named(const char *name, ComponentId *out);

/* The values of LABEL_NAME and LABEL_MANAGED_BY on all that belongs to a cluster. Selectors are immutable. */
#define APP_NAME "tidb-cluster"
#define APP_MANAGER "tidb-operator"
#define CLUSTER_OBJECTS LABEL_NAME "=" APP_NAME "," LABEL_MANAGED_BY "=" APP_MANAGER

#define LABEL_CLUSTER_ID "tidb.pingcap.com/cluster-id"
#define LABEL_MEMBER_ID "tidb.pingcap.com/member-id"
#define LABEL_STORE_ID "tidb.pingcap.com/store-id"
#define LABEL_POD_NAME "tidb.pingcap.com/pod-name"

/* On a claim that a scale-in left behind: its data is dead. */
#define ANNOTATION_DEFER_DELETING "tidb.pingcap.com/pvc-defer-deleting"

/* On a claim or a Backup: the cluster ID of its data. On a claim also the highest version whose container has started
 * on it. */
#define ANNOTATION_CLUSTER_ID "tidegate.io/cluster-id"
#define ANNOTATION_STARTED_VERSION "tidegate.io/started-version"

/* On a PD Pod: what it may do with an empty disk. Either "found", or "join=" and client URLs joined by commas. */
#define ANNOTATION_PD_START "tidegate.io/pd-start"

/* The number after the last dash of a Pod's or claim's name, or -1. */
int ordinal_of(const char *name);
