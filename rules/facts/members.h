/* What status and the spec say of the members of a cluster. */
#pragma once

#include "api/cluster.h"
#include "tidb/pd.h"

/* By the name of a Pod. Each gives NULL when there is none. */
const StoreStatus *status_store(const ComponentStatus *status, const char *pod); /* of several, one that is Up */
const MemberStatus *status_member(const ComponentStatus *status, const char *pod);

/* Of a Pod's name, or of a PD member's, which may have a domain after it. Negative if it has none. */
int member_ordinal(const char *name);

size_t healthy_members(MemberStatuses members, int64_t below_ordinal);

/* A state that is not known counts as Disconnected. */
StoreState store_state_of(const StoreStatus *store);

/* max-replicas in spec.pd.config, or 0. */
int64_t written_max_replicas(const TidbCluster *cluster);
