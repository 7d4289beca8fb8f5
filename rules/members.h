/* One member of a cluster, by the name of its Pod. Each gives NULL when there is none. */
#pragma once

#include "tidb/cluster.h"

const StoreStatus *status_store(const ComponentStatus *status, const char *pod); /* of several, one that is Up */
const MemberStatus *status_member(const ComponentStatus *status, const char *pod);
const Pod *pod_named(Objects pods, const char *name);
