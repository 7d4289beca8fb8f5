/* Where a cluster's servers are, and the calls we make to TiDB. It does no I/O. */
#pragma once

#include "api/cluster.h"
#include "api/version.h"
#include "base/http/http.h"

/* What follows a Pod's name in the DNS name that it advertises. */
const char *peer_domain(const TidbCluster *cluster, ComponentId id);

/* The scheme, host and port of a Pod's status server. In place of a Pod it takes one of joined_pd_addresses(). */
const char *server_origin(const TidbCluster *cluster, ComponentId id, const char *pod);

/* "https" under spec.tlsCluster, else "http". */
const char *cluster_scheme(const TidbCluster *cluster);

/* The host of a Service of the cluster that spec.cluster names. */
const char *joined_service_host(const TidbCluster *cluster, ComponentId id);

/* Each "host:port" at which the PD of the cluster that it joins answers. Empty if it joins none. */
Texts joined_pd_addresses(const TidbCluster *cluster);

/* Users choose those addresses, so a call to one is kept from a node's own services. A call to a Pod stays as it is. */
void guard_joined_call(HttpCall *call, const char *pod_or_address);
bool is_joined_address(const char *pod_or_address);

/* Whether its servers start from that PD, having none of their own. */
bool uses_joined_pd(const TidbCluster *cluster);

/* The host of "host:port" or of a URL. */
const char *address_host(const char *address);

/* The ordinal of the Pod that advertises this address, or -1 if it belongs to another cluster. */
int address_ordinal(const TidbCluster *cluster, ComponentId id, const char *address);

/* Pauses or resumes user DDL for the whole cluster. Both are safe to repeat. */
HttpCall tidb_ddl_command(const char *origin, bool pause);
bool tidb_pauses_ddl(Version version);

/* Whether the spec's TiDB has --initialize-sql-file. A tag that is no version counts as new. */
bool tidb_runs_bootstrap_sql(const TidbCluster *cluster);
