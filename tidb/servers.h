/* Where a cluster's servers are, and the calls we make to TiDB. It does no I/O. */
#pragma once

#include "api/addresses.h"
#include "api/version.h"
#include "base/http/http.h"

/* The scheme, host and port of a Pod's status server. In place of a Pod it takes one of joined_pd_addresses(). */
const char *server_origin(const TidbCluster *cluster, ComponentId id, const char *pod);

/* Users choose those addresses, so a call to one is kept from a node's own services. A call to a Pod stays as it is. */
void guard_joined_call(HttpCall *call, const char *pod_or_address);
bool is_joined_address(const char *pod_or_address);

/* Pauses or resumes user DDL for the whole cluster. Both are safe to repeat. */
HttpCall tidb_ddl_command(const char *origin, bool pause);
bool tidb_pauses_ddl(Version version);

/* Gives a TiDB or a TiProxy labels that PD would take too. They last until it exits. */
HttpCall labels_command(ComponentId id, const char *origin, Pairs labels);
bool takes_labels(ComponentId id, Version version);
